//! Builds the bodies of the bot's QQ messages.

use damda_core::channel::{Address, Span, plain_text};
use serde::Serialize;
use serde_json::{Value, json};

use crate::markup::markdown::WORD_JOINER;

const TEXT_TYPE: u8 = 0;
const MEDIA_TYPE: u8 = 7;

#[derive(Serialize)]
pub(super) struct OutgoingMessage {
    msg_type: u8,
    content: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    media: Option<Value>,
}

impl OutgoingMessage {
    /// Text is sent plain, because Markdown needs a permission that few bots have. QQ's own tags
    /// are broken up, so that a model cannot ping anyone.
    pub(super) fn text(spans: &[Span]) -> Self {
        let content = plain_text(spans).replace("<qqbot", &format!("<{WORD_JOINER}qqbot"));
        Self { msg_type: TEXT_TYPE, content, media: None }
    }

    pub(super) fn media(file_info: &str) -> Self {
        let media = Some(json!({"file_info": file_info}));
        Self { msg_type: MEDIA_TYPE, content: " ".into(), media }
    }

    /// QQ refuses any URL that the bot has not registered. With full-width dots it is accepted,
    /// and a person can still read it.
    pub(super) fn with_disguised_urls(self) -> Self {
        let mut pieces = self.content.split('.');
        let mut content = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let is_in_host_name = content.ends_with(char::is_alphanumeric)
                && piece.starts_with(|next: char| next.is_ascii_alphabetic());
            content.push(if is_in_host_name { '．' } else { '.' });
            content.push_str(piece);
        }
        Self { content, ..self }
    }

    /// QQ accepts each `number` once for the message that is being answered.
    pub(super) fn as_reply(&self, to: &Address, number: usize) -> Value {
        let mut body = json!(self);
        body["msg_id"] = to.message.as_str().into();
        body["msg_seq"] = number.into();
        body
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{direct_chat, span};

    #[test]
    fn requests() {
        let text = OutgoingMessage::text(&[span("It is 2.5 at example.org. Bye.", &[])]);
        insta::assert_json_snapshot!(json!({
            "reply": text.as_reply(&direct_chat(), 2),
            "without_urls": text.with_disguised_urls(),
            "media": OutgoingMessage::media("info"),
        }));
    }

    #[test]
    fn a_tag_cannot_ping() {
        let message = OutgoingMessage::text(&[span("<qqbot-at-everyone />", &[])]);
        assert_eq!(message.content, "<\u{2060}qqbot-at-everyone />");
    }
}
