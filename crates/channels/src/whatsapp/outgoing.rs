//! Builds the bodies of the bot's WhatsApp messages.

use damda_core::Kind;
use damda_core::channel::{Address, Span, Upload};
use serde_json::{Value, json};

use super::payloads::NETWORK;
use crate::error::Result;
use crate::markup::markdown::{Markdown, too_long_for};

const MAX_CHARS: usize = 4096;
/// WhatsApp has no escapes, and no links with a text of their own.
const MARKDOWN: Markdown = Markdown {
    bold: "*",
    italic: "_",
    struck: "~",
    escape: String::from,
    link: |text, url| format!("{text} ({url})"),
    has_languages: false,
};

/// `number` counts the replies to one message, from 1.
pub(super) fn text_message(to: &Address, spans: &[Span], number: usize) -> Result<Value> {
    let text = MARKDOWN.write(spans);
    if text.encode_utf16().count() > MAX_CHARS {
        return Err(too_long_for(NETWORK));
    }
    Ok(message(to, "text", json!({"body": text, "preview_url": false}), number))
}

pub(super) fn media_message(to: &Address, file: &Upload, media_id: &str, number: usize) -> Value {
    let mut media = json!({"id": media_id});
    match file.kind {
        Kind::Document => media["filename"] = file.name.as_str().into(),
        Kind::Audio if file.mime == "audio/ogg" => media["voice"] = true.into(),
        _ => {}
    }
    message(to, file.kind.as_str(), media, number)
}

/// Typing can be shown only by marking the person's message as read.
pub(super) fn typing(to: &Address) -> Value {
    json!({
        "messaging_product": "whatsapp",
        "status": "read",
        "message_id": to.message,
        "typing_indicator": {"type": "text"},
    })
}

/// A person is addressed by their phone number, which is the address's route, if they show it. In
/// a group, the first reply quotes the message that it answers.
fn message(to: &Address, kind: &str, content: Value, number: usize) -> Value {
    let mut body = match &to.route {
        _ if to.is_group => json!({"recipient_type": "group", "to": to.chat}),
        Some(phone) => json!({"recipient_type": "individual", "to": phone}),
        None => json!({"recipient_type": "individual", "recipient": to.chat}),
    };
    body["messaging_product"] = "whatsapp".into();
    body["type"] = kind.into();
    body[kind] = content;
    if to.is_group && number == 1 {
        body["context"] = json!({"message_id": to.message});
    }
    body
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{direct_chat, group_thread, styled_text, voice_file};

    #[test]
    fn requests() {
        let by_phone = Address { route: Some("15550002".into()), ..direct_chat() };
        insta::assert_json_snapshot!(json!({
            "group": text_message(&group_thread(), &styled_text(), 1).unwrap(),
            "by_phone": media_message(&by_phone, &voice_file(), "88", 1),
            "by_id": media_message(&direct_chat(), &voice_file(), "88", 1),
            "typing": typing(&direct_chat()),
        }));
    }
}
