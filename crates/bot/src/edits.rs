//! A new version of a message: the latest question is answered again, and any other is corrected.

use damda_core::channel::Incoming;
use damda_core::{Conversation, Message, MessageId, Part};
use damda_engine::{Attachment, InputItem, InputMessage, TurnError};
use damda_store::{EditTarget, OwnerName};

use crate::runner::ChannelRunner;

/// The blocks that Damda puts before a person's own words.
const LEADING_TAGS: [&str; 2] = ["in_reply_to", "transcript"];

/// An edited question that is to be answered.
pub(crate) struct Revision {
    old: Message,
    text: String,
    /// Whether the old turn is the end of the conversation, so that the new one takes its place.
    is_last: bool,
}

impl Revision {
    pub(crate) fn replaces_seq(&self) -> Option<u64> {
        self.is_last.then_some(self.old.seq)
    }

    /// The old question, if it stays in place until the new one is answered.
    pub(crate) fn leftover(&self) -> Option<&MessageId> {
        (!self.is_last).then_some(&self.old.id)
    }

    /// An edit repeats its message's files. Only on some networks can it bring others.
    pub(crate) fn has_new_files(&self, edit: &Incoming) -> bool {
        let is_stored = |bytes| self.old.media().any(|media| media.bytes == bytes);
        let files = &edit.content.files;
        files.len() >= self.old.media().count()
            && files.iter().any(|file| file.bytes.is_some_and(|bytes| !is_stored(bytes)))
    }
}

impl ChannelRunner {
    /// Gives `None` if there is nothing to answer. `key` is the retry key of the edit's own turn.
    pub(crate) async fn apply_edit(
        &self,
        (owner, current): (&OwnerName, &Conversation),
        edit: &Incoming,
        key: &str,
        is_asked: bool,
    ) -> Result<Option<Revision>, TurnError> {
        let conversations = self.context.engine.conversations();
        let original = edit.edited.as_deref().unwrap_or_default();
        // A command, and what has been forgotten, are not stored.
        let Some(target) = conversations.edit_target(&current.owner, original).await? else {
            return Ok(None);
        };
        let EditTarget { conversation, message: old, has_later_turns, .. } = target;
        let old_text = old.text();
        let text = format!("{}{}", leading_blocks(&old_text), edit.content.text);
        let revision = Revision { old, text, is_last: !target.has_later_messages };
        // Networks also report a link's preview or a reaction as an edit.
        let is_unchanged = revision.text.trim() == old_text.trim() && !revision.has_new_files(edit);
        let was_asked = target.key.is_some();
        let is_newly_asked = is_asked && !was_asked;
        if is_unchanged && !is_newly_asked && target.key.as_deref() != Some(key) {
            return Ok(None);
        }
        if (is_asked || was_asked) && conversation == current.id && !has_later_turns {
            return Ok(Some(revision));
        }
        let Revision { old: mut message, text, .. } = revision;
        message.parts.retain(|part| !matches!(part, Part::Text { .. }));
        message.parts.push(Part::text(text));
        if let Some(conversation) = conversations.find(owner, conversation.as_str()).await? {
            conversations.correct(&conversation, &message).await?;
        }
        Ok(None)
    }

    /// The new words, with the files that the question had.
    pub(crate) async fn revised(
        &self,
        current: &Conversation,
        revision: &Revision,
    ) -> InputMessage {
        let mut message = InputMessage::by_user(&revision.text, Vec::new());
        for (at, media) in revision.old.media().enumerate() {
            let input = self.context.engine.attachments().original(&current.owner, media).await;
            message
                .items
                .insert(at, InputItem::File(Attachment { name: media.name.clone(), input }));
        }
        InputMessage { name: revision.old.name.clone(), ..message }
    }
}

fn leading_blocks(text: &str) -> &str {
    let mut end = 0;
    while let Some(tag) =
        LEADING_TAGS.iter().find(|tag| text[end..].starts_with(&format!("<{tag}")))
        && let closing = format!("</{tag}>\n")
        && let Some(at) = text[end..].find(&closing)
    {
        end += at + closing.len();
    }
    &text[..end]
}

#[cfg(test)]
mod tests {
    use damda_core::quote::quoted;

    use super::*;

    #[test]
    fn an_edit_keeps_what_its_message_quoted() {
        let blocks = format!(
            "{}\n{}\n",
            quoted("in_reply_to", None, "a </in_reply_to>\n b"),
            quoted("transcript", Some("a.silk"), "words")
        );
        assert_eq!(leading_blocks(&format!("{blocks}Why?")), blocks);
        assert_eq!(leading_blocks("<transcript> is a tag"), "");
    }
}
