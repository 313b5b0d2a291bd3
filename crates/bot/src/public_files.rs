//! Serves the bot's files to a network that takes no uploads.
//!
//! Only a reference is kept, under the reply's random key, so a file ends with its conversation.

use bytes::Bytes;
use damda_core::channel::{Change, ChannelError, ChannelFault, FileUrls};
use damda_core::{MediaRef, OwnerId};

use crate::runner::ChannelRunner;

/// A file in the form that its network takes.
pub struct PublicFile {
    /// Its type.
    pub mime: String,
    /// Its bytes.
    pub data: Bytes,
}

impl ChannelRunner {
    /// Gives `None` if the server has no public address.
    pub(crate) async fn publish(
        &self,
        key: &str,
        owner: &OwnerId,
        media: &MediaRef,
    ) -> Result<Option<FileUrls>, ChannelError> {
        let Some(public_url) = &self.context.public_url else { return Ok(None) };
        let reference = serde_json::json!((owner, media)).to_string();
        let storage = self.context.store.channel_storage(&self.name);
        storage.write(vec![Change::PutBriefly(format!("file/{key}"), reference)]).await?;
        let url = format!("{public_url}/webhooks/{}", self.name);
        Ok(Some(FileUrls {
            file: format!("{url}?file={key}"),
            cover: format!("{url}?cover={key}"),
        }))
    }

    /// Gives `None` for a query that names no file which is still there.
    pub(crate) async fn public_file(
        &self,
        query: &str,
    ) -> Result<Option<PublicFile>, ChannelError> {
        let Some((form @ ("file" | "cover"), key)) = query.split_once('=') else { return Ok(None) };
        let storage = self.context.store.channel_storage(&self.name);
        let Some(reference) = storage.get(&format!("file/{key}")).await? else { return Ok(None) };
        let (owner, media): (OwnerId, MediaRef) = serde_json::from_str(&reference)
            .map_err(|error| ChannelFault::Rejected.because(error))?;
        if form == "file" {
            let file = self.fitted(&owner, &media).await;
            return Ok(file.map(|file| PublicFile { mime: file.mime, data: file.data }));
        }
        let Ok(original) = self.context.engine.attachments().original(&owner, &media).await else {
            return Ok(None);
        };
        Ok(self.cover(&original).await.map(|data| PublicFile { mime: "image/jpeg".into(), data }))
    }
}
