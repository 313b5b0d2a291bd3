//! Builds the bodies of the bot's Discord messages.

use damda_core::channel::{Address, Span, Upload};
use reqwest::multipart::Form;
use serde_json::{Value, json};

use super::payloads::NETWORK;
use crate::error::Result;
use crate::markup::markdown::{COMMON, Markdown, too_long_for, unstyled};
use crate::transport::http::file_part;

const MAX_CHARS: usize = 2000;
const SUPPRESS_EMBEDS: u32 = 1 << 2;
const MARKDOWN: Markdown = Markdown {
    link: |text, url| format!("[{}](<{}>)", text.replace(']', "\\]"), url.replace('>', "%3E")),
    ..COMMON
};

pub(super) fn text_message(to: &Address, spans: &[Span], nonce: Option<&str>) -> Result<Value> {
    Ok(message(to, &markdown(spans)?, nonce))
}

pub(super) fn file_message(to: &Address, file: &Upload, nonce: &str) -> Form {
    Form::new()
        .text("payload_json", message(to, "", Some(nonce)).to_string())
        .part("files[0]", file_part(file))
        .percent_encode_noop()
}

pub(super) fn edit(spans: &[Span]) -> Result<Value> {
    Ok(json!({"content": markdown(spans)?, "allowed_mentions": {"parse": []}}))
}

/// The message pings nobody, and Discord fetches none of its links. Discord drops a message whose
/// nonce it has just seen.
fn message(to: &Address, content: &str, nonce: Option<&str>) -> Value {
    let mut body =
        json!({"content": content, "allowed_mentions": {"parse": []}, "flags": SUPPRESS_EMBEDS});
    if let Some(nonce) = nonce {
        body["nonce"] = nonce.into();
        body["enforce_nonce"] = true.into();
    }
    if to.is_group {
        body["message_reference"] = json!({"message_id": to.message, "fail_if_not_exists": false});
    }
    body
}

/// A text without styles is sent unescaped if its escapes would make it too long.
fn markdown(spans: &[Span]) -> Result<String> {
    let markdown = MARKDOWN.write(spans);
    if markdown.encode_utf16().count() <= MAX_CHARS {
        return Ok(markdown);
    }
    unstyled(spans).ok_or_else(|| too_long_for(NETWORK))
}

#[cfg(test)]
mod tests {
    use damda_core::channel::{ChannelFault, Style};

    use super::*;
    use crate::testing::{direct_chat, group_thread, span};

    #[test]
    fn requests() {
        let link = [span("a link", &[Style::Link("https://example.org".into())])];
        insta::assert_json_snapshot!(json!({
            "preview": text_message(&direct_chat(), &link, None).unwrap(),
            "group": text_message(&group_thread(), &link, Some("key1")).unwrap(),
            "edit": edit(&link).unwrap(),
        }));
    }

    #[test]
    fn markup_that_makes_a_text_too_long_is_refused_or_left_out() {
        let stars = "*".repeat(1500);
        let error = markdown(&[span(&stars, &[Style::Bold])]).unwrap_err();
        assert_eq!(error.kind, ChannelFault::MarkupRefused);
        assert_eq!(markdown(&[span(&stars, &[])]).unwrap(), stars);
    }
}
