//! Puts uploaded files in the place of their ids.

use damda_engine::{Attachment, InputItem, TurnRequest};
use damda_store::OwnerName;

use crate::error::{ApiError, Result};
use crate::state::Server;

/// An id stands in a message as a URL of this scheme until it is looked up.
const SCHEME: &str = "upload:";

pub(crate) fn item(file_id: &str) -> InputItem {
    InputItem::Url(format!("{SCHEME}{file_id}"))
}

/// SDKs cannot name an end user when they upload, so the key's own files serve all of them.
pub(crate) async fn attach(server: &Server, question: &mut TurnRequest) -> Result<()> {
    let stored = server.engine.conversations();
    for item in question.messages.iter_mut().flat_map(|message| &mut message.items) {
        let InputItem::Url(url) = item else { continue };
        let Some(id) = url.strip_prefix(SCHEME) else { continue };
        let found = match stored.upload(&question.owner, id).await? {
            None => stored.upload(&OwnerName { user: None, ..question.owner.clone() }, id).await?,
            found => found,
        };
        let upload = found.ok_or_else(|| {
            ApiError::not_found(&format!("file `{id:.60}` for this key and user"))
        })?;
        let input = server.engine.attachments().original(&upload.owner, &upload.media).await;
        let input = input.map(damda_media::Input::with_usual_limits);
        *item = InputItem::File(Attachment { name: upload.media.name, input });
    }
    Ok(())
}
