//! Translates the body of a webhook call into incoming messages and failed deliveries.

use std::collections::HashMap;

use damda_core::channel::{Address, Incoming, RemoteFile, Written};
use jiff::Timestamp;
use serde_json::Value;

use super::payloads::{
    Change, Contact, Entry, Media, Message, MessagesChange, NETWORK, Notification, Status,
};
use crate::decode;

const REPLY_WINDOW_SECS: i64 = 24 * 3600;
/// Messages of these types need no answer.
const IGNORED_TYPES: [&str; 4] = ["reaction", "system", "revoke", "request_welcome"];

/// What one webhook call brings for the bot's phone number.
#[derive(Default)]
pub(super) struct Batch {
    /// The oldest is first.
    pub(super) messages: Vec<Incoming>,
    pub(super) failures: Vec<FailedDelivery>,
}

/// A message of the bot's that WhatsApp accepted, and then could not deliver.
pub(super) struct FailedDelivery {
    pub(super) chat: String,
    pub(super) message_id: String,
    pub(super) cause: String,
}

/// Skips whatever cannot be read, because refusing the call would only bring the same body again
/// for days.
pub(super) fn batch(body: &Value, phone_number_id: &str) -> Batch {
    let mut batch = Batch::default();
    let notification = decode::event::<Notification>(NETWORK, "notification", body);
    let entries = notification.map(|notification| notification.entry).unwrap_or_default();
    let changes = decode::events::<Entry>(NETWORK, "entry", &entries)
        .into_iter()
        .flat_map(|entry| decode::events::<Change>(NETWORK, "change", &entry.changes))
        .filter(|change| change.field == "messages")
        .filter_map(|change| decode::event::<MessagesChange>(NETWORK, "value", &change.value))
        // An application's other numbers share its webhook.
        .filter(|change| change.metadata.phone_number_id == phone_number_id);
    for change in changes {
        batch.messages.extend(messages(&change));
        let statuses = decode::events::<Status>(NETWORK, "status", &change.statuses);
        batch.failures.extend(statuses.into_iter().filter_map(failure));
    }
    // WhatsApp sends a batch in no particular order.
    batch.messages.sort_by_key(|message| message.address.reply_by);
    batch
}

fn failure(status: Status) -> Option<FailedDelivery> {
    if status.status != "failed" {
        return None;
    }
    let error = status.errors.into_iter().next().unwrap_or_default();
    Some(FailedDelivery {
        chat: status.recipient_user_id.or(status.recipient_id).unwrap_or_default(),
        message_id: status.id,
        cause: format!("WhatsApp did not deliver it ({:.200})", error.describe()),
    })
}

fn messages(change: &MessagesChange) -> Vec<Incoming> {
    let contacts = decode::events::<Contact>(NETWORK, "contact", &change.contacts);
    let mut contacts_by_id = HashMap::new();
    for contact in &contacts {
        contacts_by_id.extend(contact.user_id.iter().chain(&contact.wa_id).map(|id| (id, contact)));
    }
    let only_contact = contacts.first().filter(|_| change.contacts.len() == 1);
    let bot_number =
        change.metadata.display_phone_number.replace(|c: char| !c.is_ascii_digit(), "");
    let messages = decode::events::<Message>(NETWORK, "message", &change.messages);
    let translated = messages.iter().filter_map(|message| {
        let mut sender_ids = message.from_user_id.iter().chain(&message.from);
        let contact = sender_ids.find_map(|id| contacts_by_id.get(id).copied()).or(only_contact);
        translate(message, contact, &bot_number)
    });
    translated.collect()
}

/// A person is known by their business-scoped id, which stays the same when they hide or change
/// their phone number.
fn translate(message: &Message, contact: Option<&Contact>, bot_number: &str) -> Option<Incoming> {
    if IGNORED_TYPES.contains(&message.kind.as_str()) {
        return None;
    }
    let phone = message.from.as_ref().or_else(|| contact?.wa_id.as_ref());
    let user_id = message.from_user_id.as_ref().or_else(|| contact?.user_id.as_ref());
    let sender = decode::require(NETWORK, "message", "from", user_id.or(phone))?;
    let name = contact.and_then(|contact| contact.profile.name.as_ref());

    // An edit holds the new content as a message without an id.
    let edit = message.edit.as_ref();
    let revised = edit.and_then(|edit| {
        let mut revised = edit.message.clone();
        revised.insert("id".into(), edit.original_message_id.as_str().into());
        decode::event::<Message>(NETWORK, "edit", &revised.into())
    });
    if message.kind == "edit" && revised.is_none() {
        return None;
    }
    let current = revised.as_ref().unwrap_or(message);
    let context = &current.context;
    let mut content = content_of(current).unwrap_or_default();
    let is_forwarded = context.forwarded || context.frequently_forwarded;
    if is_forwarded {
        content = content.forwarded();
    }
    let mention = format!("@{bot_number}");
    let mentions_bot = !is_forwarded && !bot_number.is_empty() && content.text.contains(&mention);
    // A mention that is the whole message is kept, so that the message is not empty.
    if mentions_bot && content.text != mention {
        content.text = content.text.replace(&mention, "").trim().into();
    }

    let window_end = message.timestamp.map(|secs| secs.0.saturating_add(REPLY_WINDOW_SECS));
    Some(Incoming {
        id: message.id.clone(),
        address: Address {
            chat: message.group_id.as_ref().unwrap_or(sender).clone(),
            is_group: message.group_id.is_some(),
            message: current.id.clone(),
            reply_by: window_end.and_then(|secs| Timestamp::from_second(secs).ok()),
            route: phone.cloned(),
            ..Address::default()
        },
        sender: sender.clone(),
        sender_alias: phone.cloned(),
        sender_name: name.unwrap_or(sender).clone(),
        content,
        quoted_id: context.id.clone(),
        edited: revised.as_ref().map(|revised| revised.id.clone()),
        is_for_bot: mentions_bot || context.from.as_deref() == Some(bot_number),
        ..Incoming::default()
    })
}

/// Gives `None` for content that is unsupported or malformed.
fn content_of(message: &Message) -> Option<Written> {
    let kind = message.kind.as_str();
    let text = |text: &str| Written { text: text.trim().into(), files: Vec::new() };
    let media = |media: &Media| Written { files: vec![file(kind, media)], ..text(&media.caption) };
    let content = match kind {
        "text" => message.text.as_ref().map(|content| text(&content.body)),
        "image" => message.image.as_ref().map(media),
        "audio" => message.audio.as_ref().map(media),
        "video" => message.video.as_ref().map(media),
        "document" => message.document.as_ref().map(media),
        "sticker" => message.sticker.as_ref().map(media),
        "location" => message.location.as_ref().map(|place| {
            let coordinates = format!("{}, {}", place.latitude, place.longitude);
            text(&format!("[a location] {coordinates} {} {}", place.name, place.address))
        }),
        "button" => message.button.as_ref().map(|button| text(&button.text)),
        "interactive" => {
            let reply = message.interactive.as_ref()?;
            Some(text(&reply.button_reply.as_ref().or(reply.list_reply.as_ref())?.title))
        }
        _ => return None,
    };
    decode::require(NETWORK, "message's content", kind, content)
}

fn file(kind: &str, media: &Media) -> RemoteFile {
    RemoteFile {
        locator: media.id.clone(),
        name: media.filename.as_deref().unwrap_or(kind).into(),
        mime: media.mime_type.clone(),
        ..RemoteFile::default()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::merged;

    fn change(fields: Value) -> Value {
        let metadata = json!({"display_phone_number": "+1 555-0001", "phone_number_id": "555"});
        json!({"field": "messages", "value": merged(json!({"metadata": metadata}), fields)})
    }

    fn translate_changes(changes: &[Value]) -> Batch {
        batch(&json!({"entry": [7, {"id": "1", "changes": changes}]}), "555")
    }

    fn text_message(timestamp: &str, text: &str) -> Value {
        json!({
            "id": format!("wamid.{timestamp}"),
            "from": "15550002",
            "timestamp": timestamp,
            "type": "text",
            "text": {"body": text},
        })
    }

    fn texts(batch: Batch) -> Vec<String> {
        batch.messages.into_iter().map(|message| message.content.text).collect()
    }

    #[test]
    fn a_document_in_a_group_that_mentions_the_bot() {
        let contacts = json!([
            {"user_id": "US.9", "profile": {"name": "Other"}},
            {"user_id": "US.2", "wa_id": "15550002", "profile": {"name": "Writer"}},
        ]);
        let message = json!({
            "id": "wamid.7",
            "from": "15550002",
            "group_id": "GROUP",
            "timestamp": "1767225600",
            "context": {"id": "wamid.6", "from": "15550009"},
            "type": "document",
            "document": {
                "id": "77",
                "mime_type": "application/pdf",
                "filename": "a.pdf",
                "caption": "@15550001 read this",
            },
        });
        let changes = [change(json!({"contacts": contacts, "messages": [message]}))];
        insta::assert_json_snapshot!("message", translate_changes(&changes).messages);
    }

    #[test]
    fn a_batch_is_sorted_and_loses_only_what_cannot_be_read() {
        let malformed = merged(text_message("3", ""), json!({"text": "not an object"}));
        let reaction = merged(text_message("4", ""), json!({"type": "reaction"}));
        let anonymous = merged(text_message("5", "anonymous"), json!({"from": null}));
        let messages = json!([text_message("2", "second"), {}, 1, malformed, reaction, anonymous]);
        let other_number = json!({
            "metadata": {"phone_number_id": "556"},
            "messages": [text_message("6", "for another number")],
        });
        let batch = translate_changes(&[
            change(json!({"messages": messages})),
            json!({"field": "messages", "value": []}),
            change(other_number),
            change(json!({"messages": [text_message("1", "first")]})),
        ]);
        assert_eq!(texts(batch), ["first", "second", ""]);
    }

    #[test]
    fn a_forward_is_quoted_and_a_location_is_described() {
        let forward = merged(text_message("1", "/new"), json!({"context": {"forwarded": true}}));
        let place = json!({"latitude": 37.5, "longitude": 127.0, "name": "Station"});
        let location =
            merged(text_message("2", ""), json!({"type": "location", "location": place}));
        let batch = translate_changes(&[change(json!({"messages": [forward, location]}))]);
        let expected = ["<forwarded>\n/new\n</forwarded>", "[a location] 37.5, 127.0 Station"];
        assert_eq!(texts(batch), expected);
    }

    #[test]
    fn only_a_failed_status_is_reported() {
        let errors = json!([{"code": 131_026, "title": "Message undeliverable"}]);
        let statuses = json!([
            {"id": "wamid.1", "status": "read", "recipient_id": "15550002"},
            {"id": "wamid.2", "status": "failed", "recipient_id": "15550002", "errors": errors},
        ]);
        let failures = translate_changes(&[change(json!({"statuses": statuses}))]).failures;
        let [failure] = &failures[..] else { panic!("one failure was expected") };
        assert_eq!([&failure.chat, &failure.message_id], ["15550002", "wamid.2"]);
        assert_eq!(failure.cause, "WhatsApp did not deliver it (131026: Message undeliverable)");
    }
}
