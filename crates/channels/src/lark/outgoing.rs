//! Builds the content of the bot's Lark messages.

use damda_core::channel::Span;
use serde_json::{Value, json};

use super::payloads::NETWORK;
use crate::error::Result;
use crate::markup::markdown::{COMMON, Markdown, WORD_JOINER, too_long_for, unstyled};

/// A request may have 30 KB, and its text is encoded twice, as JSON within JSON.
const MAX_ENCODED_BYTES: usize = 28_000;
const MARKDOWN: Markdown = Markdown { escape: |mark| format!("&#{};", u32::from(mark)), ..COMMON };

pub(super) struct OutgoingMessage {
    pub(super) msg_type: &'static str,
    pub(super) content: Value,
}

impl OutgoingMessage {
    pub(super) fn post(spans: &[Span]) -> Result<Self> {
        let node = match unstyled(spans) {
            Some(text) => json!({"tag": "text", "text": text}),
            None => json!({"tag": "md", "text": markdown(spans)?}),
        };
        Ok(Self { msg_type: "post", content: json!({"zh_cn": {"title": "", "content": [[node]]}}) })
    }

    pub(super) fn card(card_id: &str) -> Self {
        let content = json!({"type": "card", "data": {"card_id": card_id}});
        Self { msg_type: "interactive", content }
    }

    /// Gives the request's body, apart from its recipient. Lark accepts each `uuid` once an hour.
    pub(super) fn body(&self, uuid: &str) -> Value {
        json!({"msg_type": self.msg_type, "content": self.content.to_string(), "uuid": uuid})
    }
}

/// Code is not escaped, so a mention tag is broken up there to keep it from pinging anyone.
pub(super) fn markdown(spans: &[Span]) -> Result<String> {
    let markdown = MARKDOWN.write(spans).replace("<at ", &format!("<{WORD_JOINER}at "));
    if json!(json!(markdown).to_string()).to_string().len() > MAX_ENCODED_BYTES {
        return Err(too_long_for(NETWORK));
    }
    Ok(markdown)
}

#[cfg(test)]
mod tests {
    use damda_core::channel::{ChannelFault, Style};

    use super::*;
    use crate::testing::span;

    #[test]
    fn requests() {
        let post = |styles| OutgoingMessage::post(&[span("a*b", styles)]).unwrap().body("key1");
        insta::assert_json_snapshot!(json!({
            "plain": post(&[]),
            "styled": post(&[Style::Bold]),
            "card": OutgoingMessage::card("7355").body("7355"),
        }));
    }

    #[test]
    fn a_mention_tag_cannot_ping_even_in_code() {
        for styles in [&[][..], &[Style::Code]] {
            assert!(!markdown(&[span("<at id=all></at>", styles)]).unwrap().contains("<at "));
        }
    }

    #[test]
    fn the_limit_counts_the_encoded_bytes() {
        let error = markdown(&[span(&"\u{1}".repeat(4000), &[Style::Bold])]).unwrap_err();
        assert_eq!(error.kind, ChannelFault::MarkupRefused);
    }
}
