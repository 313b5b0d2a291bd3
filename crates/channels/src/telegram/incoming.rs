//! An update, as a message.

use damda_core::channel::{Address, Incoming, RemoteFile, Written};
use serde_json::Value;

use crate::web::{items, text};

/// Each field that holds a file, with the name and type of one that declares none.
const FILES: [(&str, &str, Option<&str>); 6] = [
    ("voice", "voice.ogg", Some("audio/ogg")),
    ("audio", "audio", Some("audio/mpeg")),
    ("video", "video.mp4", Some("video/mp4")),
    ("video_note", "video-note.mp4", Some("video/mp4")),
    // An animation has a `document` too, so it comes first.
    ("animation", "animation.mp4", Some("video/mp4")),
    ("document", "file", None),
];
/// What people send and Damda cannot read. Any other message without content is a service's.
const UNREADABLE: [&str; 6] = ["poll", "dice", "game", "story", "paid_media", "checklist"];

/// Text in these styles is shown, and not said.
const QUOTING: [&str; 4] = ["blockquote", "expandable_blockquote", "code", "pre"];

pub(super) struct Bot {
    pub(super) id: i64,
    pub(super) username: String,
}

fn file(found: &Value, name: &str, mime: Option<&str>) -> Option<RemoteFile> {
    Some(RemoteFile {
        locator: found["file_id"].as_str()?.into(),
        name: found["file_name"].as_str().unwrap_or(name).into(),
        mime: found["mime_type"].as_str().or(mime).map(Into::into),
        bytes: found["file_size"].as_u64(),
        transcript: None,
    })
}

fn written(message: &Value) -> Written {
    let (sticker, place, contact) =
        (&message["sticker"], &message["location"], &message["contact"]);
    let sizes = items(&message["photo"]).iter();
    let photo = sizes
        .max_by_key(|size| size["width"].as_u64())
        .and_then(|size| file(size, "photo.jpg", Some("image/jpeg")));
    // A moving sticker is shown by its still.
    let moves = sticker["is_animated"] == true || sticker["is_video"] == true;
    let still = || {
        file(
            if moves { &sticker["thumbnail"] } else { sticker },
            "sticker.webp",
            Some("image/webp"),
        )
    };
    let other = || FILES.iter().find_map(|(field, name, mime)| file(&message[field], name, *mime));
    let text = match message["text"].as_str().or(message["caption"].as_str()) {
        Some(text) => text.to_owned(),
        None if sticker.is_object() => format!("[a sticker] {}", text(&sticker["emoji"])),
        None if place.is_object() => {
            format!("[a place: latitude {}, longitude {}]", place["latitude"], place["longitude"])
        }
        None if contact.is_object() => format!(
            "[a contact: {}, {}]",
            text(&contact["first_name"]),
            text(&contact["phone_number"])
        ),
        None => String::new(),
    };
    Written { text, files: Vec::from_iter(photo.or_else(still).or_else(other)) }
}

impl Bot {
    /// The text without the bot's name, if it had it.
    fn unnamed(&self, text: &str) -> Option<String> {
        let (name, lowercase) =
            (format!("@{}", self.username.to_ascii_lowercase()), text.to_ascii_lowercase());
        let goes_on = |at: usize| {
            text[at..].starts_with(|next: char| next.is_ascii_alphanumeric() || next == '_')
        };
        let (at, _) = lowercase.match_indices(&name).find(|(at, _)| !goes_on(at + name.len()))?;
        Some(format!("{}{}", &text[..at], &text[at + name.len()..]).trim().to_owned())
    }

    /// `None` for anything that is not a person's new message.
    pub(super) fn message(&self, update: &Value) -> Option<Incoming> {
        let message = update.get("message")?;
        let (from, chat, number) =
            (&message["from"], message["chat"]["id"].as_i64()?, message["message_id"].as_i64()?);
        let mut content = written(message);
        let is_empty = content.text.is_empty() && content.files.is_empty();
        // A group's anonymous administrators write as a bot, in the group's name.
        let is_bot = from["is_bot"] == true && message["sender_chat"]["id"] != chat;
        if is_bot || (is_empty && UNREADABLE.iter().all(|field| message.get(field).is_none())) {
            return None;
        }
        // In a topic, a message that answers nothing is said to answer the topic's opening.
        let answered = message
            .get("reply_to_message")
            .filter(|earlier| earlier.get("forum_topic_created").is_none());
        let mut quoted = answered.map(written);
        if let Some(part) = message["quote"]["text"].as_str() {
            quoted.get_or_insert_default().text = part.into();
        }
        let mut entities =
            items(&message["entities"]).iter().chain(items(&message["caption_entities"]));
        let is_forwarded =
            message["forward_origin"].is_object() || message["forward_date"].is_number();
        if is_forwarded {
            content = content.forwarded();
        } else if content.text.starts_with('/')
            && entities
                .any(|entity| entity["offset"] == 0 && QUOTING.contains(&text(&entity["type"])))
        {
            content.text.insert_str(0, "> ");
        }
        let first_word = content.text.split_whitespace().next().unwrap_or_default();
        let is_command = first_word.starts_with('/') && !first_word.contains('@');
        let unnamed = self.unnamed(&content.text).filter(|_| !is_forwarded);
        let is_for_bot = is_command
            || unnamed.is_some()
            || answered.is_some_and(|earlier| earlier["from"]["id"] == self.id);
        if let Some(text) = unnamed.filter(|text| !text.is_empty() || !content.files.is_empty()) {
            content.text = text;
        }
        let thread =
            message["message_thread_id"].as_i64().filter(|_| message["is_topic_message"] == true);
        Some(Incoming {
            // Update ids start anew after a quiet week.
            id: format!("{}:{chat}:{number}", self.id),
            address: Address {
                chat: chat.to_string(),
                thread: thread.map(|thread| thread.to_string()),
                is_group: message["chat"]["type"] != "private",
                message: number.to_string(),
                ..Default::default()
            },
            sender: from["id"].as_i64()?.to_string(),
            sender_name: format!("{} {}", text(&from["first_name"]), text(&from["last_name"]))
                .trim()
                .into(),
            content,
            quoted,
            album: message["media_group_id"].as_str().map(Into::into),
            is_for_bot,
            ..Default::default()
        })
    }
}
