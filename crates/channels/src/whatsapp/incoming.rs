//! One change in a webhook's batch, as messages.

use std::collections::HashMap;

use damda_core::channel::{Address, Incoming, RemoteFile, Written};
use jiff::Timestamp;
use serde_json::Value;

use crate::web::{given, items, number, text};

const WINDOW_SECS: i64 = 24 * 3600;
/// These ask for no answer.
const SKIPPED: [&str; 5] = ["reaction", "system", "edit", "revoke", "request_welcome"];

fn written(message: &Value) -> Written {
    let kind = text(&message["type"]);
    let (content, mut files) = (&message[kind], Vec::new());
    let words = match kind {
        "text" => text(&content["body"]).into(),
        "image" | "audio" | "video" | "document" | "sticker" => {
            files.extend(given(&content["id"]).map(|id| RemoteFile {
                locator: id.into(),
                name: given(&content["filename"]).unwrap_or(kind).into(),
                mime: given(&content["mime_type"]).map(Into::into),
                ..RemoteFile::default()
            }));
            text(&content["caption"]).into()
        }
        "location" => format!(
            "[a location] {}, {} {} {}",
            content["latitude"],
            content["longitude"],
            text(&content["name"]),
            text(&content["address"]),
        ),
        "button" => text(&content["text"]).into(),
        "interactive" => text(&content[text(&content["type"])]["title"]).into(),
        _ => String::new(),
    };
    Written { text: words.trim().into(), files }
}

pub(super) fn messages(change: &Value) -> Vec<Incoming> {
    let contacts = items(&change["contacts"]);
    let by_id: HashMap<&str, &Value> = contacts
        .iter()
        .flat_map(|contact| {
            ["user_id", "wa_id"]
                .into_iter()
                .filter_map(move |id| Some((given(&contact[id])?, contact)))
        })
        .collect();
    let bot = text(&change["metadata"]["display_phone_number"])
        .replace(|c: char| !c.is_ascii_digit(), "");
    let messages = items(&change["messages"]).iter().filter_map(|message| {
        let named =
            ["from_user_id", "from"].iter().find_map(|id| by_id.get(text(&message[id])).copied());
        let only = contacts.first().filter(|_| contacts.len() == 1);
        self::message(message, named.or(only).unwrap_or(&Value::Null), &bot)
    });
    messages.collect()
}

/// A person is known by the business-scoped id, which stays when they hide or change their number.
fn message(message: &Value, contact: &Value, bot: &str) -> Option<Incoming> {
    if SKIPPED.contains(&text(&message["type"])) {
        return None;
    }
    let (id, group) = (given(&message["id"])?, given(&message["group_id"]));
    let phone = given(&message["from"]).or(given(&contact["wa_id"]));
    let sender = given(&message["from_user_id"]).or(given(&contact["user_id"])).or(phone)?;
    let (mut content, mention) = (written(message), format!("@{bot}"));
    let is_forwarded =
        ["forwarded", "frequently_forwarded"].iter().any(|mark| message["context"][mark] == true);
    if is_forwarded {
        content = content.forwarded();
    }
    let names_bot = !is_forwarded && !bot.is_empty() && content.text.contains(&mention);
    if names_bot && content.text != mention {
        content.text = content.text.replace(&mention, "").trim().into();
    }
    let window_end = number(&message["timestamp"]).map(|secs| secs.saturating_add(WINDOW_SECS));
    Some(Incoming {
        id: id.into(),
        address: Address {
            chat: group.unwrap_or(sender).into(),
            is_group: group.is_some(),
            message: id.into(),
            reply_by: window_end.and_then(|secs| Timestamp::from_second(secs).ok()),
            route: phone.map(Into::into),
            ..Address::default()
        },
        sender: sender.into(),
        sender_alias: phone.map(Into::into),
        sender_name: given(&contact["profile"]["name"]).unwrap_or(sender).into(),
        content,
        quoted_id: given(&message["context"]["id"]).map(Into::into),
        is_for_bot: names_bot || message["context"]["from"] == bot,
        ..Incoming::default()
    })
}
