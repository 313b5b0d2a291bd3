//! Stored messages with their files, as a caller would send them.

use damda_core::{Conversation, MessageId, Part, Role, Status};
use damda_store::{Page, StoreError};

use super::originals::Attachments;
use crate::request::{Attachment, InputItem, InputMessage};

const PAGE: u32 = 500;

impl Attachments {
    /// The messages that still count, up to and including `last`.
    pub async fn history_until(
        &self,
        conversation: &Conversation,
        last: &MessageId,
    ) -> Result<Vec<InputMessage>, StoreError> {
        let end =
            self.store.message(&conversation.id, last).await?.ok_or(StoreError::LeaseLost)?.seq;
        let mut history = Vec::new();
        let mut after = 0;
        while after < end {
            let page = self.store.messages(&conversation.id, Page::after(after, PAGE)).await?;
            after = page.last().map_or(end, |message| message.seq);
            for message in page {
                let counts = matches!(message.status, Status::Active | Status::Summarized);
                if !counts || message.role == Role::Summary || message.seq > end {
                    continue;
                }
                let mut items = Vec::new();
                for part in message.parts {
                    items.push(match part {
                        Part::Media(media) => {
                            let input = self.original(&conversation.owner, &media).await;
                            InputItem::File(Attachment { name: media.name, input })
                        }
                        other => InputItem::Part(other),
                    });
                }
                history.push(InputMessage { role: message.role, name: message.name, items });
            }
        }
        Ok(history)
    }
}
