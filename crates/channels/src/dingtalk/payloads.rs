//! The objects of DingTalk's API that the adapter reads.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::decode::Integer;

pub(super) const NETWORK: &str = "DingTalk";

/// The newer API sends `code` and `message`, and the older one `errcode` and `errmsg`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ErrorReply {
    pub(super) code: String,
    pub(super) message: String,
    pub(super) errcode: Option<Integer>,
    pub(super) errmsg: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TokenReply {
    pub(super) access_token: String,
    pub(super) expire_in: Option<Integer>,
}

/// The reply to `POST /v1.0/gateway/connections/open`.
#[derive(Deserialize)]
pub(super) struct StreamTicket {
    pub(super) endpoint: String,
    pub(super) ticket: String,
}

/// The reply to `POST /v1.0/robot/messageFiles/download`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct DownloadLocation {
    pub(super) download_url: String,
}

/// The reply to `POST /media/upload`.
#[derive(Deserialize)]
pub(super) struct UploadedMedia {
    pub(super) media_id: String,
}

/// The reply to `POST /v1.0/robot/oToMessages/batchSend`, which lists who was not reached.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct BatchSendReply {
    pub(super) invalid_staff_id_list: Vec<IgnoredAny>,
    pub(super) flow_controlled_staff_id_list: Vec<IgnoredAny>,
}

/// A frame of Stream mode.
#[derive(Deserialize)]
pub(super) struct Frame {
    #[serde(rename = "type")]
    pub(super) kind: String,
    pub(super) headers: FrameHeaders,
    /// JSON text, whose shape depends on the topic.
    #[serde(default)]
    pub(super) data: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct FrameHeaders {
    pub(super) topic: Option<String>,
    pub(super) message_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Message {
    pub(super) msg_id: String,
    /// It is 1 for a direct chat, and 2 for a group.
    pub(super) conversation_type: Integer,
    pub(super) conversation_id: Option<String>,
    pub(super) sender_id: Option<String>,
    /// Someone outside the bot's organization has none.
    pub(super) sender_staff_id: Option<String>,
    pub(super) sender_nick: Option<String>,
    pub(super) session_webhook: Option<String>,
    /// In milliseconds since the epoch.
    pub(super) session_webhook_expired_time: Option<Integer>,
    #[serde(default)]
    pub(super) msgtype: String,
    /// The content of a text message.
    pub(super) text: Option<Text>,
    /// The content of any other message, whose shape depends on `msgtype`.
    #[serde(default)]
    pub(super) content: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Text {
    content: Option<String>,
    /// A quoted message has this in place of `content`.
    text: Option<String>,
    pub(super) replied_msg: Option<RepliedMessage>,
}

impl Text {
    pub(super) fn as_str(&self) -> &str {
        self.content.as_deref().or(self.text.as_deref()).unwrap_or_default()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RepliedMessage {
    #[serde(default)]
    pub(super) msg_type: String,
    /// An object or JSON text, whose shape depends on `msg_type`.
    #[serde(default)]
    pub(super) content: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RichText {
    pub(super) rich_text: Vec<Item>,
}

/// The content of a picture, recording, video or file, or one piece of a rich text.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Item {
    #[serde(default)]
    pub(super) text: String,
    pub(super) download_code: Option<String>,
    pub(super) picture_download_code: Option<String>,
    pub(super) file_name: Option<String>,
    /// DingTalk's transcript of a recording.
    pub(super) recognition: Option<String>,
}
