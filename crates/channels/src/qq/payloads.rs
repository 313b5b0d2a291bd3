//! The objects of QQ's API that the adapter reads.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::decode::Integer;

pub(super) const NETWORK: &str = "QQ";

#[derive(Default, Deserialize)]
pub(super) struct ErrorReply {
    pub(super) code: Option<Integer>,
    /// Some errors have this in place of `code`.
    pub(super) err_code: Option<Integer>,
    #[serde(default)]
    pub(super) message: String,
}

#[derive(Deserialize)]
pub(super) struct TokenReply {
    pub(super) access_token: String,
    pub(super) expires_in: Option<Integer>,
}

/// The reply to `GET /gateway`.
#[derive(Deserialize)]
pub(super) struct GatewayLocation {
    pub(super) url: String,
}

/// The reply to `POST .../files`.
#[derive(Deserialize)]
pub(super) struct UploadedFile {
    pub(super) file_info: String,
}

/// The reply to `POST .../upload_prepare`.
#[derive(Deserialize)]
pub(super) struct UploadPlan {
    pub(super) upload_id: String,
    pub(super) block_size: Integer,
    /// Each is an [`UploadPart`]. They are decoded one by one, so that a bad one is an error and
    /// is not left out.
    #[serde(default)]
    pub(super) parts: Vec<Value>,
}

#[derive(Deserialize)]
pub(super) struct UploadPart {
    /// The first part has index 1.
    pub(super) index: Integer,
    pub(super) presigned_url: String,
}

/// Who wrote a message, and where. The same object is also decoded as a [`MessageBody`].
#[derive(Deserialize)]
pub(super) struct Message {
    pub(super) id: String,
    pub(super) author: Author,
    /// Only a group's messages have this.
    pub(super) group_openid: Option<String>,
    pub(super) timestamp: Option<Timestamp>,
    pub(super) message_type: Option<Integer>,
    /// In a quoting message, the first of these is the quoted one.
    #[serde(default)]
    pub(super) msg_elements: Vec<MessageBody>,
}

#[derive(Deserialize)]
pub(super) struct Author {
    /// The sender's id in a direct chat.
    pub(super) user_openid: Option<String>,
    /// The sender's id in a group.
    pub(super) member_openid: Option<String>,
    pub(super) username: Option<String>,
    #[serde(default)]
    pub(super) bot: bool,
}

/// The fields that a new message and a quoted one share.
#[derive(Default, Deserialize)]
pub(super) struct MessageBody {
    #[serde(default)]
    pub(super) content: String,
    #[serde(default)]
    pub(super) mentions: Vec<Mention>,
    #[serde(default)]
    pub(super) attachments: Vec<Attachment>,
}

#[derive(Deserialize)]
pub(super) struct Mention {
    pub(super) id: Option<String>,
    pub(super) member_openid: Option<String>,
    #[serde(default)]
    pub(super) username: String,
    #[serde(default)]
    pub(super) is_you: bool,
}

#[derive(Deserialize)]
pub(super) struct Attachment {
    /// A MIME type, or one of the words `voice` and `file`.
    #[serde(default)]
    pub(super) content_type: String,
    pub(super) url: Option<String>,
    pub(super) filename: Option<String>,
    pub(super) size: Option<Integer>,
    /// A WAV copy of a voice message.
    pub(super) voice_wav_url: Option<String>,
    /// QQ's transcript of a voice message.
    pub(super) asr_refer_text: Option<String>,
}
