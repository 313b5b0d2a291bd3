//! Translates DingTalk's message callbacks into incoming messages.

use damda_core::channel::{Address, Incoming, RemoteFile, Written};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::payloads::{Item, Message, NETWORK, RichText, Text};
use super::route::Route;
use crate::decode::{self, Integer};

const GROUP_CONVERSATION: Integer = Integer(2);

/// Gives `None` if the sender or the chat is not known.
pub(super) fn message(data: &Value) -> Option<Incoming> {
    let message: Message = decode::event(NETWORK, "message", data)?;
    let sender = message.sender_staff_id.clone().or(message.sender_id);
    let sender = decode::require(NETWORK, "message", "senderId", sender)?;
    let is_group = message.conversation_type == GROUP_CONVERSATION;
    let chat = match is_group {
        true => decode::require(NETWORK, "message", "conversationId", message.conversation_id)?,
        false => sender.clone(),
    };
    let content = match &message.text {
        Some(text) if message.msgtype == "text" => Some(text_content(text)),
        _ => content_of(&message.msgtype, &message.content),
    };
    let replied_to = message.text.and_then(|text| text.replied_msg);
    let webhook_expiry = message.session_webhook_expired_time;
    let route = Route { webhook: message.session_webhook, staff: message.sender_staff_id };
    Some(Incoming {
        id: message.msg_id.clone(),
        address: Address {
            chat,
            is_group,
            message: message.msg_id,
            reply_by: webhook_expiry.and_then(|millis| Timestamp::from_millisecond(millis.0).ok()),
            route: Some(json!(route).to_string()),
            ..Address::default()
        },
        sender_name: message.sender_nick.unwrap_or_else(|| sender.clone()),
        sender,
        content: content.unwrap_or_default(),
        quoted: replied_to
            .map(|earlier| content_of(&earlier.msg_type, &earlier.content).unwrap_or_default()),
        // A group delivers only the messages that mention the bot.
        is_for_bot: true,
        ..Incoming::default()
    })
}

/// Gives `None` for content that is unsupported or malformed.
fn content_of(kind: &str, content: &Value) -> Option<Written> {
    let content = decode::embedded(content);
    match kind {
        "text" => Some(text_content(&decode::event(NETWORK, kind, &content)?)),
        // Rich text serves as an album: its text and all its pictures are one message.
        "richText" => {
            let pieces = decode::event::<RichText>(NETWORK, kind, &content)?.rich_text;
            let text: String = pieces.iter().map(|piece| piece.text.as_str()).collect();
            let files = pieces.into_iter().filter_map(|piece| file("picture", piece)).collect();
            Some(Written { text: text.trim().into(), files })
        }
        "picture" | "audio" | "video" | "file" => {
            let file = file(kind, decode::event(NETWORK, kind, &content)?);
            let file = decode::require(NETWORK, kind, "downloadCode", file)?;
            Some(Written { text: String::new(), files: vec![file] })
        }
        _ => None,
    }
}

fn text_content(text: &Text) -> Written {
    Written { text: text.as_str().trim().into(), files: Vec::new() }
}

fn file(kind: &str, item: Item) -> Option<RemoteFile> {
    Some(RemoteFile {
        locator: item.download_code.or(item.picture_download_code)?,
        name: item.file_name.unwrap_or_else(|| kind.into()),
        // DingTalk does not state a recording's codec. This is a hint, and the bytes decide.
        mime: (kind == "audio").then(|| "audio/ogg".into()),
        bytes: None,
        transcript: item.recognition,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::merged;

    fn translate(fields: Value) -> Option<Incoming> {
        let data = json!({
            "msgId": "msg1",
            "conversationId": "cid1",
            "conversationType": "2",
            "senderId": "$:LWCP_v1:$a",
            "senderStaffId": "staff1",
            "senderNick": "Nickname",
            "sessionWebhook": "https://dingtalk.example/robot/sendBySession?session=1",
            "sessionWebhookExpiredTime": 1_767_231_000_000_i64,
        });
        message(&merged(data, fields))
    }

    #[test]
    fn a_group_message_that_quotes_a_rich_text() {
        let pieces = json!([{"text": "Which "}, {"downloadCode": "code1"}, {"text": "one?"}]);
        let earlier =
            json!({"msgType": "richText", "content": json!({"richText": pieces}).to_string()});
        insta::assert_json_snapshot!(
            "message",
            translate(json!({
                "msgtype": "text",
                "text": {"content": " This one", "isReplyMsg": true, "repliedMsg": earlier},
            }))
        );
    }

    #[test]
    fn a_recording_from_someone_outside_the_organization() {
        insta::assert_json_snapshot!(
            "recording",
            translate(json!({
                "conversationType": "1",
                "senderStaffId": null,
                "msgtype": "audio",
                "content": {"downloadCode": "code1", "duration": 4000, "recognition": "明天见"},
            }))
        );
    }

    #[test]
    fn unsupported_or_malformed_content_gives_an_empty_message() {
        for kind in ["unknownMsgType", "text", "picture", "richText"] {
            let content = translate(json!({"msgtype": kind, "content": {}})).unwrap().content;
            assert!(content.text.is_empty() && content.files.is_empty(), "{kind}");
        }
    }

    #[test]
    fn a_message_without_a_chat_is_skipped() {
        assert!(translate(json!({"conversationId": null})).is_none());
        assert!(translate(json!({"conversationType": "group"})).is_none());
    }
}
