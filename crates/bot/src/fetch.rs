//! Gets a message's files from its network, within the limits.

use std::io::{self, Write};

use damda_core::channel::{ChannelFault, Incoming, RemoteFile};
use damda_core::folder::temporary_file;
use damda_core::quote::quoted;
use damda_core::units;
use damda_engine::{Attachment, InputMessage};
use damda_media::{Input, MediaError};
use tempfile::NamedTempFile;

use crate::retry::MAX_ATTEMPTS;
use crate::runner::ChannelRunner;

impl ChannelRunner {
    /// The message with its files; `None` if one may be got at another attempt.
    pub(crate) async fn fetch(&self, message: &Incoming, attempt: u32) -> Option<InputMessage> {
        let mut attachments = Vec::new();
        let mut heard = String::new();
        for file in message.files() {
            let input = self.download(file).await;
            if let Some(words) = file.transcript.as_ref().filter(|words| !words.trim().is_empty())
                && !self.is_audible(input.as_ref().ok()).await
            {
                heard += &(quoted("transcript", Some(&file.name), words) + "\n");
                continue;
            }
            let input = match input {
                Err((_, true)) if attempt < MAX_ATTEMPTS => return None,
                outcome => outcome.map_err(|(error, _)| error),
            };
            attachments.push(Attachment { name: file.name.clone(), input });
        }
        let earlier = message.quoted.iter().filter(|earlier| !earlier.text.trim().is_empty());
        let earlier: String =
            earlier.map(|earlier| quoted("in_reply_to", None, &earlier.text) + "\n").collect();
        let name = message.address.is_group.then(|| message.sender_name.clone());
        Some(InputMessage {
            name,
            ..InputMessage::by_user(&(earlier + &heard + &message.content.text), attachments)
        })
    }

    async fn is_audible(&self, input: Option<&Input>) -> bool {
        let Some(input) = input else { return false };
        matches!(
            Box::pin(self.context.engine.attachments().media().duration(input)).await,
            Ok(Some(_))
        )
    }

    /// An error comes with whether it may pass.
    async fn download(&self, file: &RemoteFile) -> Result<Input, (MediaError, bool)> {
        let settings = self.context.engine.attachments().media().settings();
        let most = self
            .rules
            .max_download_bytes
            .unwrap_or(self.capabilities.max_download_bytes)
            .min(settings.largest_file());
        let too_large =
            |actual| (MediaError::OverLimit { actual, allowed: units::bytes(most) }, false);
        let unwritable = |error: io::Error| (error.into(), true);
        match file.bytes {
            _ if !settings.enabled => return Err((MediaError::Disabled, false)),
            Some(bytes) if bytes > most => return Err(too_large(units::bytes(bytes))),
            _ => {}
        }
        let mut out = Capped { file: temporary_file().map_err(unwritable)?, written: 0, most };
        match self.channel.download(file, &mut out).await {
            Err(_) if out.written > most => {
                Err(too_large(format!("at least {}", units::bytes(out.written))))
            }
            Err(error) => {
                Err((MediaError::Fetch(error.message), error.kind != ChannelFault::Rejected))
            }
            Ok(()) => {
                let input = Input::from_temporary(out.file.into_temp_path()).map_err(unwritable)?;
                Ok(input
                    .with_name(&file.name)
                    .with_content_type(file.mime.as_deref().unwrap_or_default()))
            }
        }
    }
}

/// A declared size may be missing or wrong.
struct Capped {
    file: NamedTempFile,
    written: u64,
    most: u64,
}

impl Write for Capped {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.written += bytes.len() as u64;
        if self.written > self.most {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.file.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
