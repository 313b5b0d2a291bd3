//! The objects of LINE's Messaging API that the adapter reads.

use serde::Deserialize;
use serde_json::{Number, Value};

pub(super) const NETWORK: &str = "LINE";

/// The bot, or a person's profile.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Profile {
    pub(super) display_name: String,
}

#[derive(Deserialize)]
pub(super) struct Notification {
    /// Each is an [`Event`].
    pub(super) events: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Event {
    #[serde(rename = "type")]
    pub(super) kind: String,
    pub(super) webhook_event_id: String,
    /// In milliseconds since the epoch.
    pub(super) timestamp: i64,
    /// It is `standby` while another program has the chat.
    #[serde(default)]
    pub(super) mode: String,
    pub(super) source: Option<Source>,
    pub(super) reply_token: Option<String>,
    pub(super) message: Option<Message>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Source {
    pub(super) user_id: Option<String>,
    pub(super) group_id: Option<String>,
    pub(super) room_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Message {
    pub(super) id: String,
    #[serde(rename = "type")]
    pub(super) kind: String,
    #[serde(default)]
    pub(super) text: String,
    pub(super) mention: Option<Mention>,
    pub(super) quoted_message_id: Option<String>,
    pub(super) file_name: Option<String>,
    pub(super) file_size: Option<u64>,
    pub(super) image_set: Option<ImageSet>,
    /// What a sticker means.
    #[serde(default)]
    pub(super) keywords: Vec<String>,
    #[serde(default)]
    pub(super) title: String,
    #[serde(default)]
    pub(super) address: String,
    pub(super) latitude: Option<Number>,
    pub(super) longitude: Option<Number>,
}

#[derive(Deserialize)]
pub(super) struct Mention {
    pub(super) mentionees: Vec<Mentionee>,
}

/// Its place in the text is counted in UTF-16 units.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Mentionee {
    pub(super) index: usize,
    pub(super) length: usize,
    #[serde(default)]
    pub(super) is_self: bool,
}

#[derive(Deserialize)]
pub(super) struct ImageSet {
    pub(super) id: String,
}
