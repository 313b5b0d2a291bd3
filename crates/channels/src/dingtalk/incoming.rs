//! A callback's data, as a message.

use damda_core::channel::{Address, Incoming, RemoteFile, Written};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::web::{given, items, nested, number, text};

fn file(kind: &str, content: &Value) -> Option<RemoteFile> {
    Some(RemoteFile {
        locator: given(&content["downloadCode"]).or(given(&content["pictureDownloadCode"]))?.into(),
        name: given(&content["fileName"]).unwrap_or(kind).into(),
        // Its codec is not stated, and the bytes decide.
        mime: (kind == "audio").then(|| "audio/ogg".into()),
        bytes: None,
        transcript: given(&content["recognition"]).map(Into::into),
    })
}

/// Rich text is the network's album: its words and all its pictures are one message.
fn written(kind: &str, content: &Value) -> Written {
    let (words, files) = match kind {
        "text" => (given(&content["content"]).unwrap_or(text(&content["text"])).into(), Vec::new()),
        "richText" => {
            let pieces = items(&content["richText"]).iter();
            let words = pieces.clone().map(|piece| text(&piece["text"])).collect();
            (words, pieces.filter_map(|piece| file("picture", piece)).collect())
        }
        "picture" | "audio" | "video" | "file" => {
            (String::new(), Vec::from_iter(file(kind, content)))
        }
        _ => Default::default(),
    };
    Written { text: words.trim().into(), files }
}

/// Someone outside the organization has no staff id, and can be answered only through the webhook.
pub(super) fn message(data: &Value) -> Option<Incoming> {
    let (id, kind, staff) =
        (given(&data["msgId"])?, text(&data["msgtype"]), given(&data["senderStaffId"]));
    let (sender, is_group) =
        (staff.or(given(&data["senderId"]))?, number(&data["conversationType"]) == Some(2));
    let earlier = Some(&data["text"]["repliedMsg"]).filter(|earlier| earlier.is_object());
    let webhook_end = number(&data["sessionWebhookExpiredTime"]);
    Some(Incoming {
        id: id.into(),
        address: Address {
            chat: if is_group { given(&data["conversationId"])? } else { sender }.into(),
            is_group,
            message: id.into(),
            reply_by: webhook_end.and_then(|millis| Timestamp::from_millisecond(millis).ok()),
            route: Some(json!({"webhook": data["sessionWebhook"], "staff": staff}).to_string()),
            ..Address::default()
        },
        sender: sender.into(),
        sender_name: given(&data["senderNick"]).unwrap_or(sender).into(),
        content: written(kind, &nested(&data[if kind == "text" { "text" } else { "content" }])),
        quoted: earlier
            .map(|earlier| written(text(&earlier["msgType"]), &nested(&earlier["content"]))),
        // A group delivers nothing else.
        is_for_bot: true,
        ..Incoming::default()
    })
}
