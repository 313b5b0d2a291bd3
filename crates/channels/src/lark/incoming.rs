//! Translates Lark's events and fetched messages into incoming messages.

use std::cmp::Reverse;

use damda_core::channel::{Address, Incoming, RemoteFile, Written};
use serde_json::Value;

use super::payloads::{
    Envelope, FetchedMessage, File, Image, Mention, MessageEvent, NETWORK, Post, PostNode, Text,
};
use crate::decode;
use crate::transport::http::url_encode;

const MESSAGE_EVENT: &str = "im.message.receive_v1";

/// Gives `None` for anything that is not a person's message.
pub(super) fn message(event: &Value, bot_id: &str) -> Option<Incoming> {
    let envelope: Envelope = decode::event(NETWORK, "event", event)?;
    if envelope.header.event_type != MESSAGE_EVENT {
        return None;
    }
    let MessageEvent { sender, message } = decode::event(NETWORK, MESSAGE_EVENT, &envelope.event)?;
    if sender.sender_type != "user" {
        return None;
    }
    let is_bot = |mention: &Mention| {
        mention.id.as_ref().is_some_and(|id| id.open_id.as_deref() == Some(bot_id))
    };
    let mut content = content_of(&message.message_id, &message.message_type, &message.content)
        .unwrap_or_default();
    let names = message.mentions.iter().map(|mention| {
        // The bot's name is removed, unless it is the whole message.
        let is_removed = is_bot(mention) && content.text.trim() != mention.key;
        let name = if is_removed { String::new() } else { format!("@{}", mention.name) };
        (mention.key.as_str(), name)
    });
    content.text = with_names(&content.text, names.collect());
    Some(Incoming {
        id: message.message_id.clone(),
        address: Address {
            chat: message.chat_id,
            thread: message.thread_id,
            is_group: message.chat_type != "p2p",
            message: message.message_id,
            ..Address::default()
        },
        sender: sender.sender_id.open_id.clone(),
        // An event has no names, and looking one up needs access to the whole directory.
        sender_name: sender.sender_id.open_id,
        content,
        quoted_id: message.parent_id,
        is_for_bot: message.mentions.iter().any(is_bot),
        ..Incoming::default()
    })
}

/// Gives the content of an earlier message, which was fetched because a new one quotes it.
pub(super) fn fetched(message_id: &str, message: &FetchedMessage) -> Written {
    let content =
        content_of(message_id, &message.msg_type, &message.body.content).unwrap_or_default();
    let names =
        message.mentions.iter().map(|mention| (mention.key.as_str(), format!("@{}", mention.name)));
    Written { text: with_names(&content.text, names.collect()), ..content }
}

/// Replaces each mention's key with the text that is paired with it.
fn with_names(text: &str, mut names: Vec<(&str, String)>) -> String {
    // Longer keys go first, because `@_user_1` is a prefix of `@_user_10`.
    names.sort_by_key(|(key, _)| Reverse(key.len()));
    let named = names.iter().fold(text.to_owned(), |text, (key, name)| text.replace(key, name));
    named.trim().into()
}

/// Gives `None` for content that is unsupported or malformed.
fn content_of(message_id: &str, kind: &str, content: &Value) -> Option<Written> {
    let content = decode::embedded(content);
    let file = match kind {
        "text" => {
            let Text { text } = decode::event(NETWORK, kind, &content)?;
            return Some(Written { text, files: Vec::new() });
        }
        "post" => return post(message_id, &content),
        "image" => image(message_id, &decode::event::<Image>(NETWORK, kind, &content)?.image_key),
        "audio" | "file" | "media" => {
            let File { file_key, file_name } = decode::event(NETWORK, kind, &content)?;
            file(message_id, kind, &file_key, file_name.as_deref())
        }
        _ => return None,
    };
    Some(Written { text: String::new(), files: vec![file] })
}

fn post(message_id: &str, content: &Value) -> Option<Written> {
    // A post may be wrapped in an object whose key is a locale, such as `en_us`.
    let mut locales = content.as_object().into_iter().flat_map(|fields| fields.values());
    let localized = locales.find(|post| post.get("content").is_some_and(Value::is_array));
    let post: Post = decode::event(NETWORK, "post", localized.unwrap_or(content))?;
    let mut text = post.title;
    let mut files = Vec::new();
    for line in &post.content {
        text.push('\n');
        text.extend(line.iter().map(node_text));
        files.extend(line.iter().filter_map(|node| node_file(message_id, node)));
    }
    Some(Written { text, files })
}

fn node_text(node: &PostNode) -> String {
    match (node.tag.as_str(), &node.href) {
        ("a", Some(href)) if *href != node.text => format!("{} ({href})", node.text),
        ("at", _) => node.user_id.clone(),
        ("code_block", _) => format!("```\n{}\n```", node.text.trim_end()),
        _ => node.text.clone(),
    }
}

fn node_file(message_id: &str, node: &PostNode) -> Option<RemoteFile> {
    match node.tag.as_str() {
        "img" | "image" => {
            let key = decode::require(NETWORK, "post", "image_key", node.image_key.as_deref())?;
            Some(image(message_id, key))
        }
        kind @ ("audio" | "file" | "media") => {
            let key = decode::require(NETWORK, "post", "file_key", node.file_key.as_deref())?;
            Some(file(message_id, kind, key, node.file_name.as_deref()))
        }
        _ => None,
    }
}

fn image(message_id: &str, key: &str) -> RemoteFile {
    let locator = resource_path(message_id, key, "image");
    RemoteFile { locator, name: "image".into(), ..RemoteFile::default() }
}

fn file(message_id: &str, kind: &str, key: &str, name: Option<&str>) -> RemoteFile {
    let default_name = if kind == "media" { "video" } else { kind };
    RemoteFile {
        locator: resource_path(message_id, key, "file"),
        name: name.unwrap_or(default_name).into(),
        mime: (kind == "audio").then(|| "audio/ogg".into()),
        ..RemoteFile::default()
    }
}

/// A file's locator is the API path from which it is downloaded.
fn resource_path(message_id: &str, key: &str, resource_type: &str) -> String {
    let message_id = url_encode(message_id);
    format!("im/v1/messages/{message_id}/resources/{}?type={resource_type}", url_encode(key))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::merged;

    fn translate(sender_type: &str, fields: Value) -> Option<Incoming> {
        let sender = json!({"sender_id": {"open_id": "ou_5"}, "sender_type": sender_type});
        let message = json!({"message_id": "om_7", "chat_id": "oc_42", "chat_type": "group"});
        let event = json!({
            "schema": "2.0",
            "header": {"event_id": "1", "event_type": MESSAGE_EVENT},
            "event": {"sender": sender, "message": merged(message, fields)},
        });
        super::message(&event, "ou_bot")
    }

    #[test]
    fn a_localized_post_in_a_thread_with_mentions_and_files() {
        let lines = json!([
            [
                {"tag": "at", "user_id": "@_user_1"},
                {"tag": "text", "text": "Ask "},
                {"tag": "at", "user_id": "@_user_10"},
            ],
            [{"tag": "code_block", "text": "a = 1\n"}],
            [{"tag": "a", "text": "this", "href": "https://example.org"}],
            [{"tag": "img", "image_key": "img_1"}, {"tag": "media", "file_key": "file/2"}],
        ]);
        let fields = json!({
            "message_type": "post",
            "content": json!({"en_us": {"title": "Plan", "content": lines}}).to_string(),
            "thread_id": "omt_3",
            "parent_id": "om_6",
            "mentions": [
                {"key": "@_user_1", "id": {"open_id": "ou_bot"}, "name": "Damda"},
                {"key": "@_user_10", "id": {"open_id": "ou_6"}, "name": "guest"},
            ],
        });
        insta::assert_json_snapshot!("message", translate("user", fields));
    }

    #[test]
    fn unsupported_or_malformed_content_gives_an_empty_message() {
        for (kind, content) in [("sticker", r#"{"file_key":"1"}"#), ("text", "{"), ("file", "{}")] {
            let fields = json!({"message_type": kind, "content": content});
            let content = translate("user", fields).unwrap().content;
            assert!(content.text.is_empty() && content.files.is_empty(), "{kind}");
        }
    }

    #[test]
    fn other_apps_and_messages_without_a_chat_are_skipped() {
        assert!(translate("app", json!({})).is_none());
        assert!(translate("user", json!({"chat_id": 42})).is_none());
    }

    #[test]
    fn a_fetched_message_has_its_mentions_named() {
        let item = json!({
            "msg_type": "text",
            "body": {"content": r#"{"text":"@_user_1 hello"}"#},
            "mentions": [{"key": "@_user_1", "id": "ou_6", "id_type": "open_id", "name": "guest"}],
        });
        let message = decode::reply(NETWORK, &item).unwrap();
        assert_eq!(fetched("om_6", &message).text, "@guest hello");
    }
}
