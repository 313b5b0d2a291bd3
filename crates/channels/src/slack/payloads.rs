//! The objects of Slack's APIs that the adapter reads.

use serde::Deserialize;
use serde_json::Value;

pub(super) const NETWORK: &str = "Slack";

/// The reply to `auth.test`.
#[derive(Deserialize)]
pub(super) struct Bot {
    pub(super) user_id: String,
    pub(super) user: String,
    pub(super) team: String,
}

/// The reply to `apps.connections.open`.
#[derive(Deserialize)]
pub(super) struct SocketLocation {
    pub(super) url: String,
}

/// The reply to `files.getUploadURLExternal`.
#[derive(Deserialize)]
pub(super) struct UploadLocation {
    pub(super) upload_url: String,
    pub(super) file_id: String,
}

/// The reply to `chat.postMessage`.
#[derive(Deserialize)]
pub(super) struct Posted {
    pub(super) ts: String,
}

/// What the socket brings.
#[derive(Deserialize)]
pub(super) struct Envelope {
    #[serde(rename = "type")]
    pub(super) kind: String,
    pub(super) envelope_id: Option<String>,
    #[serde(default)]
    pub(super) payload: Value,
}

/// A message, in an event or in a chat's history.
#[derive(Deserialize)]
pub(super) struct Message {
    /// Its time, which is also its id within its chat.
    pub(super) ts: String,
    pub(super) user: Option<String>,
    pub(super) bot_id: Option<String>,
    pub(super) subtype: Option<String>,
    pub(super) thread_ts: Option<String>,
    /// Who began its thread.
    pub(super) parent_user_id: Option<String>,
    pub(super) edited: Option<Edited>,
    #[serde(default)]
    pub(super) text: String,
    #[serde(default)]
    pub(super) files: Vec<File>,
    #[serde(default)]
    pub(super) attachments: Vec<Attachment>,
}

#[derive(Deserialize)]
pub(super) struct Edited {
    pub(super) ts: String,
}

#[derive(Deserialize)]
pub(super) struct File {
    pub(super) id: String,
    pub(super) name: Option<String>,
    pub(super) mimetype: Option<String>,
    pub(super) size: Option<u64>,
    /// It is `slack_audio` for a voice clip, whose type says that it is a video.
    pub(super) subtype: Option<String>,
}

/// A message that is forwarded, or a link's preview.
#[derive(Deserialize)]
pub(super) struct Attachment {
    #[serde(default)]
    pub(super) is_share: bool,
    #[serde(default)]
    pub(super) text: String,
    #[serde(default)]
    pub(super) files: Vec<File>,
}

#[derive(Deserialize)]
pub(super) struct SlashCommand {
    pub(super) command: String,
    #[serde(default)]
    pub(super) text: String,
    pub(super) user_id: String,
    pub(super) channel_id: String,
    pub(super) trigger_id: String,
    pub(super) response_url: String,
}
