//! An event, as a message.

use std::cmp::Reverse;

use damda_core::channel::{Address, Incoming, RemoteFile, Written};
use serde_json::Value;

use crate::web::{given, items, nested, segment, text};

/// Its locator is the path of the resource.
fn file(message: &str, kind: &str, content: &Value) -> Option<RemoteFile> {
    let (key, resource, name) = match kind {
        "image" | "img" => ("image_key", "image", "image"),
        "audio" | "file" => ("file_key", "file", kind),
        "media" => ("file_key", "file", "video"),
        _ => return None,
    };
    let (message, key) = (segment(message), segment(given(&content[key])?));
    Some(RemoteFile {
        locator: format!("im/v1/messages/{message}/resources/{key}?type={resource}"),
        name: given(&content["file_name"]).unwrap_or(name).into(),
        mime: (kind == "audio").then(|| "audio/ogg".into()),
        ..RemoteFile::default()
    })
}

/// A post is rows of nodes, perhaps under the name of a locale.
fn post(message: &str, content: &Value) -> Written {
    let locales = content.as_object().into_iter().flat_map(|fields| fields.values());
    let post = [content]
        .into_iter()
        .chain(locales)
        .find(|post| post["content"].is_array())
        .unwrap_or(&Value::Null);
    let mut written = Written { text: text(&post["title"]).into(), files: Vec::new() };
    for row in items(&post["content"]) {
        written.text.push('\n');
        for node in items(row) {
            let (tag, words) = (text(&node["tag"]), text(&node["text"]));
            written.files.extend(file(message, tag, node));
            written.text += &match tag {
                "a" if node["href"] != words => format!("{words} ({})", text(&node["href"])),
                "at" => text(&node["user_id"]).into(),
                "code_block" => format!("```\n{}\n```", words.trim_end()),
                _ => words.into(),
            };
        }
    }
    written
}

pub(super) fn written(message: &str, kind: &str, content: &Value) -> Written {
    match kind {
        "text" => Written { text: text(&content["text"]).into(), files: Vec::new() },
        "post" => post(message, content),
        _ => Written { text: String::new(), files: Vec::from_iter(file(message, kind, content)) },
    }
}

/// Names in place of their keys, and nothing in place of the bot's.
pub(super) fn with_names(words: &str, mentions: &Value, bot: &str) -> String {
    let mut mentions: Vec<_> = items(mentions)
        .iter()
        .filter_map(|person| Some((given(&person["key"])?, person)))
        .collect();
    // `@_user_1` is the beginning of `@_user_10`.
    mentions.sort_by_key(|(key, _)| Reverse(key.len()));
    let named = mentions.into_iter().fold(words.to_owned(), |words, (key, person)| {
        let is_dropped = person["id"]["open_id"] == bot && words.trim() != key;
        words.replace(
            key,
            &if is_dropped { String::new() } else { format!("@{}", text(&person["name"])) },
        )
    });
    named.trim().into()
}

/// `None` for anything that is not a person's message.
pub(super) fn message(event: &Value, bot: &str) -> Option<Incoming> {
    let (sender, message) = (&event["event"]["sender"], &event["event"]["message"]);
    if event["header"]["event_type"] != "im.message.receive_v1" || sender["sender_type"] != "user" {
        return None;
    }
    let (id, sender) = (given(&message["message_id"])?, given(&sender["sender_id"]["open_id"])?);
    let mut content = written(id, text(&message["message_type"]), &nested(&message["content"]));
    content.text = with_names(&content.text, &message["mentions"], bot);
    Some(Incoming {
        id: id.into(),
        address: Address {
            chat: given(&message["chat_id"])?.into(),
            thread: given(&message["thread_id"]).map(Into::into),
            is_group: message["chat_type"] != "p2p",
            message: id.into(),
            ..Address::default()
        },
        sender: sender.into(),
        // An event has no names, and asking for one needs access to the whole directory.
        sender_name: sender.into(),
        content,
        quoted_id: given(&message["parent_id"]).map(Into::into),
        is_for_bot: items(&message["mentions"]).iter().any(|person| person["id"]["open_id"] == bot),
        ..Incoming::default()
    })
}
