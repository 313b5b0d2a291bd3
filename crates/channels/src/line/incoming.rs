//! Translates LINE's webhook events into incoming messages.

use damda_core::channel::{Address, Incoming, RemoteFile, Written};
use jiff::Timestamp;

use super::payloads::{Event, Message};

/// LINE promises that a reply token works for a minute.
const REPLY_WINDOW_MILLIS: i64 = 60_000;

/// Gives `None` for anything that is not a person's message. The writer's name is left empty.
pub(super) fn message(event: Event) -> Option<Incoming> {
    let is_edit = event.kind == "messageEdited";
    if (event.kind != "message" && !is_edit) || event.mode == "standby" {
        return None;
    }
    let (source, message) = (event.source?, event.message?);
    let group = source.group_id.or(source.room_id);
    // Someone who writes in a group from the PC app alone has no id.
    let sender = source.user_id.or_else(|| group.clone())?;
    let mut content = content_of(&message);
    let unmentioned = without_mention(&message);
    let is_for_bot = unmentioned.is_some();
    // A mention that is the whole message is kept, so that the message is not empty.
    if let Some(text) = unmentioned.filter(|text| !text.is_empty()) {
        content.text = text;
    }
    Some(Incoming {
        id: if is_edit { event.webhook_event_id } else { message.id.clone() },
        edited: is_edit.then(|| message.id.clone()),
        address: Address {
            is_group: group.is_some(),
            chat: group.unwrap_or_else(|| sender.clone()),
            message: message.id,
            reply_by: Timestamp::from_millisecond(
                event.timestamp.saturating_add(REPLY_WINDOW_MILLIS),
            )
            .ok(),
            route: event.reply_token,
            ..Address::default()
        },
        sender,
        content,
        quoted_id: message.quoted_message_id,
        album: message.image_set.map(|set| set.id),
        is_for_bot,
        ..Incoming::default()
    })
}

fn without_mention(message: &Message) -> Option<String> {
    let mention = message.mention.as_ref()?.mentionees.iter().find(|it| it.is_self)?;
    let range = mention.index..mention.index.saturating_add(mention.length);
    let rest = message.text.encode_utf16().enumerate().filter(|(at, _)| !range.contains(at));
    Some(String::from_utf16_lossy(&Vec::from_iter(rest.map(|(_, unit)| unit))).trim().into())
}

fn content_of(message: &Message) -> Written {
    let words = |text: String| Written { text: text.trim().into(), files: Vec::new() };
    let (name, mime) = match (message.kind.as_str(), &message.latitude, &message.longitude) {
        ("image", ..) => ("photo.jpg", Some("image/jpeg")),
        ("video", ..) => ("video.mp4", Some("video/mp4")),
        ("audio", ..) => ("voice.m4a", Some("audio/mp4")),
        ("file", ..) => (message.file_name.as_deref().unwrap_or("file"), None),
        ("sticker", ..) => {
            return words(format!("[a sticker] {} {}", message.keywords.join(", "), message.text));
        }
        (_, Some(latitude), Some(longitude)) => {
            let Message { title, address, .. } = message;
            return words(format!(
                "[a place: latitude {latitude}, longitude {longitude}] {title} {address}"
            ));
        }
        _ => return words(message.text.clone()),
    };
    let file = RemoteFile {
        locator: message.id.clone(),
        name: name.into(),
        mime: mime.map(Into::into),
        bytes: message.file_size,
        transcript: None,
    };
    Written { text: String::new(), files: vec![file] }
}
