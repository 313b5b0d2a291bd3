//! Takes in a turn's messages: each attachment is checked by fitting it, and the sound ones are
//! kept.

use std::collections::HashMap;

use damda_core::{ContentHash, MediaRef, Message, ModelProfile, Part};
use damda_media::{Fetcher, Fitted, Input, MediaError};
use damda_store::StoreError;

use super::fitter::{FileSource, Fitter};
use super::limits::limits_for_each;
use crate::error::Result;
use crate::listener::Listener;
use crate::report::{AttachmentReport, Digest, Report};
use crate::request::{InputItem, InputMessage};

/// A turn's own messages, with their attachments checked.
#[derive(Default)]
pub(crate) struct Admitted {
    pub(crate) messages: Vec<Message>,
    /// In the order of the report's attachments.
    pub(crate) files: Vec<AdmittedFile>,
    pub(crate) digests: tokio::sync::Mutex<HashMap<ContentHash, Digest>>,
}

/// An attachment after checking.
pub(crate) struct AdmittedFile {
    pub(crate) message_index: usize,
    pub(crate) part_index: usize,
    /// How many attachments its message has.
    pub(crate) count_in_message: usize,
    /// Set if it is to be kept.
    pub(crate) original: Option<(ContentHash, Input)>,
    pub(crate) fitted: Result<Fitted, MediaError>,
}

impl Fitter<'_> {
    pub(crate) async fn admit(
        &self,
        sent: &[InputMessage],
        profile: &ModelProfile,
        report: &mut Report,
        listener: &mut dyn Listener,
    ) -> Result<Admitted> {
        let mut admitted = Admitted::default();
        let fetcher = self.attachments.fetcher_for_turn();
        for (message_index, sent) in sent.iter().enumerate() {
            let count_in_message = sent.items.len() - sent.parts().count();
            let mut parts = Vec::new();
            for (part_index, item) in sent.items.iter().enumerate() {
                let (name, input) = match item {
                    InputItem::Part(part) => {
                        parts.push(part.clone());
                        continue;
                    }
                    InputItem::File(file) => (file.name.clone(), file.input.clone()),
                    InputItem::Url(url) => {
                        let fetching = async { fetcher.clone()?.fetch(url).await };
                        (Fetcher::name_of(url), Box::pin(fetching).await)
                    }
                };
                let identified = self.identify(&name, input).await;
                let fitted = match &identified {
                    Ok((media, input)) => {
                        self.hold(media.hash).await?;
                        self.fit(input, &limits_for_each(profile, count_in_message, true)).await
                    }
                    Err(error) => Err(error.clone()),
                };
                let detected = identified.as_ref().ok().map(|(media, _)| media.mime.clone());
                let mut entry =
                    AttachmentReport { name: name.clone(), detected, ..Default::default() };
                report_outcome(&mut entry, &fitted, listener);
                let is_kept = fitted.as_ref().err().is_none_or(is_recoverable);
                let kept = identified.ok().filter(|_| is_kept);
                parts.push(match &kept {
                    Some((media, _)) => Part::Media(media.clone()),
                    None => Part::Refused { name, reason: entry.error.clone().unwrap_or_default() },
                });
                admitted.files.push(AdmittedFile {
                    message_index,
                    part_index,
                    count_in_message,
                    original: kept.map(|(media, input)| (media.hash, input)),
                    fitted,
                });
                report.attachments.push(entry);
            }
            let mut message = Message::new(sent.role, parts);
            message.name.clone_from(&sent.name);
            admitted.messages.push(message);
        }
        Ok(admitted)
    }

    /// Fits the same attachments to another model, or to what this one turned out to take.
    pub(crate) async fn refit(
        &self,
        admitted: &mut Admitted,
        profile: &ModelProfile,
        report: &mut Report,
        listener: &mut dyn Listener,
    ) {
        for (file, entry) in admitted.files.iter_mut().zip(&mut report.attachments) {
            if let Some((_, input)) = &file.original {
                let limits = limits_for_each(profile, file.count_in_message, true);
                file.fitted = self.fit(input, &limits).await;
                report_outcome(entry, &file.fitted, listener);
            }
        }
    }

    pub(crate) async fn store_originals(&self, admitted: &mut Admitted) -> Result<()> {
        for file in &admitted.files {
            let part = &mut admitted.messages[file.message_index].parts[file.part_index];
            if let (Part::Media(media), Some((_, input))) = (part, &file.original) {
                let reader = input
                    .source()
                    .reader()
                    .map_err(|cause| StoreError::File { path: input.name().into(), cause })?;
                // The file may have changed since it was checked; history must point to what is
                // stored.
                media.hash = self.attachments.put(self.owner, reader).await?;
                self.hold(media.hash).await?;
            }
        }
        Ok(())
    }

    async fn identify(
        &self,
        name: &str,
        input: Result<Input, MediaError>,
    ) -> Result<(MediaRef, Input), MediaError> {
        let input = input?.with_owner(self.owner.clone());
        let format = self.media.detect(&input).await?;
        let source = input.source().clone();
        let hashing = tokio::task::spawn_blocking(move || ContentHash::of_reader(source.reader()?));
        let hash = hashing.await.map_err(std::io::Error::from)??;
        Ok((MediaRef::new(name, format.mime(), hash, input.source().size()), input.with_hash(hash)))
    }
}

/// Installing FFmpeg or fixing a model would end these failures, so the original is worth keeping.
fn is_recoverable(error: &MediaError) -> bool {
    matches!(
        error,
        MediaError::Model(_) | MediaError::NeedsFfmpeg(_) | MediaError::DoesNotFit { .. }
    )
}

/// Puts the outcome in the report, and tells the person of any loss that is new.
fn report_outcome(
    entry: &mut AttachmentReport,
    fitted: &Result<Fitted, MediaError>,
    listener: &mut dyn Listener,
) {
    let notes = fitted.iter().flat_map(|fitted| &fitted.notes);
    let error = fitted.as_ref().err().map(ToString::to_string);
    let losses = notes
        .clone()
        .filter(|note| note.is_loss && !entry.actions.contains(&note.text))
        .map(|note| &note.text);
    for loss in losses {
        listener.file_notice(&entry.name, loss);
    }
    if let Some(refusal) = fitted.as_ref().err().filter(|_| error != entry.error) {
        listener.file_refused(&entry.name, refusal);
    }
    entry.actions = notes.map(ToString::to_string).collect();
    entry.error = error;
}
