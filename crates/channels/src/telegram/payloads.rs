//! The objects of Telegram's Bot API that the adapter reads.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Number, Value};

pub(super) const NETWORK: &str = "Telegram";

/// The wrapper around every successful reply.
#[derive(Deserialize)]
pub(super) struct Reply<T> {
    pub(super) result: T,
}

#[derive(Default, Deserialize)]
pub(super) struct ErrorReply {
    pub(super) ok: Option<bool>,
    #[serde(default)]
    pub(super) description: String,
    pub(super) parameters: Option<ResponseParameters>,
}

#[derive(Deserialize)]
pub(super) struct ResponseParameters {
    pub(super) retry_after: Option<f64>,
}

/// The result of `getMe`.
#[derive(Deserialize)]
pub(super) struct Bot {
    pub(super) id: i64,
    pub(super) username: String,
}

/// The result of `getFile`.
#[derive(Deserialize)]
pub(super) struct FileLocation {
    pub(super) file_path: String,
}

/// The result of `getWebhookInfo`.
#[derive(Deserialize)]
pub(super) struct WebhookInfo {
    pub(super) url: Option<String>,
}

/// The result of `sendMessage`.
#[derive(Deserialize)]
pub(super) struct SentMessage {
    pub(super) message_id: i64,
}

/// An update's id, which is decoded on its own so that even an unreadable update is confirmed.
#[derive(Deserialize)]
pub(super) struct UpdateId {
    pub(super) update_id: i64,
}

#[derive(Deserialize)]
pub(super) struct Update {
    #[serde(default)]
    pub(super) update_id: i64,
    pub(super) message: Option<Message>,
    pub(super) edited_message: Option<Message>,
}

#[derive(Deserialize)]
pub(super) struct Message {
    pub(super) message_id: i64,
    pub(super) chat: Chat,
    /// Only a channel's posts lack this, and the bot does not subscribe to those.
    pub(super) from: User,
    pub(super) sender_chat: Option<Chat>,
    pub(super) message_thread_id: Option<i64>,
    #[serde(default)]
    pub(super) is_topic_message: bool,
    pub(super) media_group_id: Option<String>,
    pub(super) reply_to_message: Option<Box<Message>>,
    pub(super) quote: Option<TextQuote>,
    pub(super) forward_origin: Option<IgnoredAny>,
    /// Older servers mark a forward with this.
    pub(super) forward_date: Option<IgnoredAny>,
    pub(super) forum_topic_created: Option<IgnoredAny>,
    /// A group that becomes a supergroup gets a new id. The old chat is told with the first of
    /// these, and the new one with the second.
    pub(super) migrate_to_chat_id: Option<i64>,
    pub(super) migrate_from_chat_id: Option<i64>,

    pub(super) text: Option<String>,
    pub(super) caption: Option<String>,
    pub(super) rich_message: Option<Value>,
    #[serde(default)]
    pub(super) entities: Vec<Entity>,
    #[serde(default)]
    pub(super) caption_entities: Vec<Entity>,
    /// One picture in several sizes.
    #[serde(default)]
    pub(super) photo: Vec<File>,
    pub(super) voice: Option<File>,
    pub(super) audio: Option<File>,
    pub(super) video: Option<File>,
    pub(super) video_note: Option<File>,
    pub(super) animation: Option<File>,
    pub(super) document: Option<File>,
    pub(super) sticker: Option<Sticker>,
    pub(super) location: Option<Location>,
    pub(super) contact: Option<Contact>,

    poll: Option<IgnoredAny>,
    dice: Option<IgnoredAny>,
    game: Option<IgnoredAny>,
    story: Option<IgnoredAny>,
    paid_media: Option<IgnoredAny>,
    checklist: Option<IgnoredAny>,
}

impl Message {
    /// Whether it holds something that people can send and Damda cannot read.
    pub(super) fn has_unsupported_content(&self) -> bool {
        [self.poll, self.dice, self.game, self.story, self.paid_media, self.checklist]
            .iter()
            .any(Option::is_some)
    }
}

#[derive(Deserialize)]
pub(super) struct Chat {
    pub(super) id: i64,
    #[serde(rename = "type")]
    pub(super) kind: String,
}

#[derive(Deserialize)]
pub(super) struct User {
    pub(super) id: i64,
    #[serde(default)]
    pub(super) is_bot: bool,
    #[serde(default)]
    pub(super) first_name: String,
    #[serde(default)]
    pub(super) last_name: String,
}

/// The part of an earlier message that a reply quotes.
#[derive(Deserialize)]
pub(super) struct TextQuote {
    pub(super) text: String,
}

#[derive(Deserialize)]
pub(super) struct Entity {
    #[serde(rename = "type")]
    pub(super) kind: String,
    pub(super) offset: u64,
    #[serde(default)]
    pub(super) length: u64,
    /// Only a `text_link` has this.
    pub(super) url: Option<String>,
}

/// The fields that photos, recordings, videos and documents share.
#[derive(Deserialize)]
pub(super) struct File {
    pub(super) file_id: String,
    pub(super) file_name: Option<String>,
    pub(super) mime_type: Option<String>,
    pub(super) file_size: Option<u64>,
    pub(super) width: Option<u64>,
}

#[derive(Deserialize)]
pub(super) struct Sticker {
    pub(super) file_id: String,
    pub(super) file_size: Option<u64>,
    #[serde(default)]
    pub(super) is_animated: bool,
    #[serde(default)]
    pub(super) is_video: bool,
    #[serde(default)]
    pub(super) emoji: String,
    pub(super) thumbnail: Option<File>,
}

#[derive(Deserialize)]
pub(super) struct Location {
    pub(super) latitude: Number,
    pub(super) longitude: Number,
}

#[derive(Deserialize)]
pub(super) struct Contact {
    #[serde(default)]
    pub(super) first_name: String,
    pub(super) phone_number: String,
}
