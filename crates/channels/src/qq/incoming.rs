//! Translates QQ's gateway events into incoming messages.

use damda_core::channel::{Address, Incoming, RemoteFile, Written};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::payloads::{Attachment, Message, MessageBody, NETWORK};
use crate::decode::{self, Integer};

const DIRECT_MESSAGE: &str = "C2C_MESSAGE_CREATE";
const GROUP_MENTION: &str = "GROUP_AT_MESSAGE_CREATE";
const GROUP_MESSAGE: &str = "GROUP_MESSAGE_CREATE";

const DIRECT_REPLY_WINDOW: SignedDuration = SignedDuration::from_mins(60);
const GROUP_REPLY_WINDOW: SignedDuration = SignedDuration::from_mins(5);
const QUOTE_TYPE: Integer = Integer(103);

/// Gives `None` for anything that is not a person's message.
pub(super) fn message(event_name: &str, event: &Value) -> Option<Incoming> {
    let is_group = match event_name {
        DIRECT_MESSAGE => false,
        GROUP_MENTION | GROUP_MESSAGE => true,
        _ => return None,
    };
    let message: Message = decode::event(NETWORK, event_name, event)?;
    let author = message.author;
    if author.bot {
        return None;
    }
    let require = |path, field: Option<String>| decode::require(NETWORK, event_name, path, field);
    let sender = match is_group {
        true => require("author.member_openid", author.member_openid)?,
        false => require("author.user_openid", author.user_openid)?,
    };
    let chat = match is_group {
        true => require("group_openid", message.group_openid)?,
        false => sender.clone(),
    };
    let body: MessageBody = decode::event(NETWORK, event_name, event).unwrap_or_default();
    let written_at = message.timestamp.unwrap_or_else(Timestamp::now);
    let reply_window = if is_group { GROUP_REPLY_WINDOW } else { DIRECT_REPLY_WINDOW };
    let is_quote = message.message_type == Some(QUOTE_TYPE);
    let mentions_bot = body.mentions.iter().any(|mention| mention.is_you);
    Some(Incoming {
        id: message.id.clone(),
        address: Address {
            chat,
            is_group,
            message: message.id,
            reply_by: written_at.checked_add(reply_window).ok(),
            ..Address::default()
        },
        sender_name: author.username.unwrap_or_else(|| sender.clone()),
        sender,
        content: content_of(&body),
        quoted: message.msg_elements.first().filter(|_| is_quote).map(content_of),
        is_for_bot: event_name != GROUP_MESSAGE || mentions_bot,
        ..Incoming::default()
    })
}

fn content_of(body: &MessageBody) -> Written {
    let mut text = without_emoji_tags(&body.content);
    for mention in &body.mentions {
        let name = if mention.is_you { String::new() } else { format!("@{}", mention.username) };
        for id in mention.id.iter().chain(&mention.member_openid) {
            text = text.replace(&format!("<@{id}>"), &name).replace(&format!("<@!{id}>"), &name);
        }
    }
    Written { text: text.trim().into(), files: body.attachments.iter().filter_map(file).collect() }
}

/// QQ's built-in emoji arrive as tags full of base64, which mean nothing to a model.
fn without_emoji_tags(content: &str) -> String {
    let mut pieces = content.split("<faceType=");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| match piece.split_once('>') {
        Some((_, after)) => text + "[an emoji]" + after,
        None => text + "<faceType=" + piece,
    })
}

/// Damda does not decode SILK, QQ's voice format, so QQ's WAV copy is used where there is one.
fn file(attachment: &Attachment) -> Option<RemoteFile> {
    let (url, name, size) = match &attachment.voice_wav_url {
        Some(url) => (url, "voice.wav", None),
        None => {
            let url = decode::require(NETWORK, "attachment", "url", attachment.url.as_ref())?;
            (url, attachment.filename.as_deref().unwrap_or("file"), attachment.size)
        }
    };
    let mime = match attachment.content_type.as_str() {
        "voice" => "audio/wav",
        other => other,
    };
    Some(RemoteFile {
        locator: if url.starts_with("//") { format!("https:{url}") } else { url.clone() },
        name: name.into(),
        mime: mime.contains('/').then(|| mime.into()),
        bytes: size.and_then(|size| size.0.try_into().ok()),
        transcript: attachment.asr_refer_text.clone(),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::merged;

    fn translate(event_name: &str, fields: Value) -> Option<Incoming> {
        let event = json!({
            "id": "ROBOT1.0_a",
            "timestamp": "2026-01-01T08:00:00+08:00",
            "author": {"user_openid": "USER", "member_openid": "MEMBER", "username": ""},
            "group_openid": "GROUP",
        });
        message(event_name, &merged(event, fields))
    }

    #[test]
    fn a_group_message_with_voice_that_mentions_the_bot_and_quotes_a_picture() {
        let picture = json!({"content_type": "image/png", "url": "//qq.example/p", "size": "900"});
        let fields = json!({
            "content": r#"<@BOT> ask <@!G> <faceType=1,faceId="5",ext="eyJ0">"#,
            "mentions": [{"id": "BOT", "is_you": true}, {"member_openid": "G", "username": "guest"}],
            "attachments": [{
                "content_type": "voice",
                "filename": "a.amr",
                "url": "https://qq.example/silk",
                "size": 200,
                "voice_wav_url": "https://qq.example/wav",
                "asr_refer_text": "明天见",
            }],
            "message_type": 103,
            "msg_elements": [{"content": "Earlier", "attachments": [picture]}],
        });
        insta::assert_json_snapshot!("message", translate(GROUP_MESSAGE, fields));
    }

    #[test]
    fn a_direct_chat_is_named_by_its_person_and_has_an_hour_for_replies() {
        let address = translate(DIRECT_MESSAGE, json!({"content": "Hi"})).unwrap().address;
        assert_eq!(address.chat, "USER");
        assert_eq!(address.reply_by.unwrap().to_string(), "2026-01-01T01:00:00Z");
    }

    #[test]
    fn a_group_message_without_a_mention_is_not_for_the_bot() {
        assert!(!translate(GROUP_MESSAGE, json!({"content": "Hi"})).unwrap().is_for_bot);
    }

    #[test]
    fn malformed_content_gives_an_empty_message() {
        let message = translate(DIRECT_MESSAGE, json!({"content": {"text": "Hi"}})).unwrap();
        assert_eq!(message.content.text, "");
    }

    #[test]
    fn other_events_bots_and_messages_without_a_group_are_skipped() {
        assert!(translate("FRIEND_ADD", json!({})).is_none());
        let bot = json!({"author": {"user_openid": "OTHER", "bot": true}});
        assert!(translate(DIRECT_MESSAGE, bot).is_none());
        assert!(translate(GROUP_MENTION, json!({"group_openid": ""})).is_none());
    }
}
