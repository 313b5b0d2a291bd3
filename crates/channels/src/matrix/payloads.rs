//! The objects of Matrix's client-server API that the adapter reads.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use crate::decode;

pub(super) const NETWORK: &str = "Matrix";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ErrorReply {
    pub(super) errcode: String,
    pub(super) error: String,
    pub(super) retry_after_ms: Option<f64>,
}

#[derive(Deserialize)]
pub(super) struct WhoAmI {
    pub(super) user_id: String,
    /// An application service's token has none, and so cannot encrypt.
    pub(super) device_id: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct MediaConfig {
    #[serde(rename = "m.upload.size")]
    pub(super) max_upload_bytes: Option<u64>,
}

#[derive(Deserialize)]
pub(super) struct UploadedMedia {
    pub(super) content_uri: String,
}

#[derive(Deserialize)]
pub(super) struct SentEvent {
    pub(super) event_id: String,
}

#[derive(Deserialize)]
pub(super) struct SyncReply {
    pub(super) next_batch: String,
    #[serde(default)]
    pub(super) rooms: Rooms,
}

/// Both maps have room ids as their keys.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Rooms {
    pub(super) invite: Map<String, Value>,
    /// Each value is a [`JoinedRoom`].
    pub(super) join: Map<String, Value>,
}

#[derive(Deserialize)]
pub(super) struct JoinedRoom {
    #[serde(default)]
    pub(super) timeline: Timeline,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Timeline {
    /// Each is an [`Event`], and the oldest is first.
    pub(super) events: Vec<Value>,
    /// Whether earlier events were left out. They can be fetched from `prev_batch`.
    pub(super) limited: bool,
    pub(super) prev_batch: Option<String>,
}

/// The reply to `/messages` or `/members`.
#[derive(Default, Deserialize)]
pub(super) struct Page {
    pub(super) chunk: Vec<Value>,
    /// The token of the next page, if there is one.
    pub(super) end: Option<String>,
}

/// An `m.room.member` event in the reply to `/members`.
#[derive(Deserialize)]
pub(super) struct Member {
    #[serde(rename = "state_key")]
    pub(super) user_id: String,
    #[serde(default, deserialize_with = "client_content")]
    pub(super) content: Content,
}

/// An event in a room. The homeserver writes every field but the content.
#[derive(Deserialize)]
pub(super) struct Event {
    pub(super) event_id: String,
    pub(super) sender: String,
    #[serde(rename = "type")]
    pub(super) kind: String,
    #[serde(default)]
    pub(super) origin_server_ts: i64,
    #[serde(default, deserialize_with = "client_content")]
    pub(super) content: Content,
}

/// An event's content. Any client may write anything here, so no field is required, and one that
/// is malformed is ignored without a warning.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Content {
    /// A redacted event's content has no fields at all.
    #[serde(skip)]
    pub(super) has_fields: bool,
    pub(super) msgtype: String,
    pub(super) body: String,
    pub(super) url: Option<String>,
    /// An encrypted file has this, with its URL and its key, in place of `url`.
    pub(super) file: Option<Map<String, Value>>,
    pub(super) filename: Option<String>,
    pub(super) info: FileInfo,
    #[serde(rename = "m.relates_to")]
    pub(super) relation: Relation,
    #[serde(rename = "m.mentions")]
    pub(super) mentions: Mentions,
    #[serde(rename = "m.forwarded")]
    forwarded: Option<IgnoredAny>,
    #[serde(rename = "com.famedly.app.forwarded")]
    unstable_forwarded: Option<IgnoredAny>,
    /// Only a member event has this and `displayname`.
    pub(super) membership: String,
    pub(super) displayname: Option<String>,
}

impl Content {
    /// Whether it has MSC2723's mark. Most clients forward a message as if it had been typed.
    pub(super) fn is_forwarded(&self) -> bool {
        self.forwarded.is_some() || self.unstable_forwarded.is_some()
    }
}

#[derive(Default, Deserialize)]
pub(super) struct FileInfo {
    pub(super) mimetype: Option<String>,
    pub(super) size: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Relation {
    pub(super) rel_type: String,
    pub(super) event_id: Option<String>,
    #[serde(rename = "m.in_reply_to")]
    pub(super) in_reply_to: Option<InReplyTo>,
    /// Whether `in_reply_to` is there only for clients that do not show threads.
    pub(super) is_falling_back: bool,
}

#[derive(Deserialize)]
pub(super) struct InReplyTo {
    pub(super) event_id: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Mentions {
    /// These are left as JSON, so that malformed ones do not hide the others.
    pub(super) user_ids: Vec<Value>,
}

fn client_content<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Content, D::Error> {
    let json = Value::deserialize(deserializer)?;
    let has_fields = json.as_object().is_some_and(|fields| !fields.is_empty());
    Ok(Content { has_fields, ..decode::best_effort(&json) })
}
