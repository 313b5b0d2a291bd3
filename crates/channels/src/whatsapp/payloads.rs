//! The objects of WhatsApp's Cloud API that the adapter reads.

use serde::Deserialize;
use serde_json::{Number, Value};

use crate::decode::Integer;

pub(super) const NETWORK: &str = "WhatsApp";

#[derive(Default, Deserialize)]
pub(super) struct ErrorReply {
    #[serde(default)]
    pub(super) error: Error,
}

/// An error, in a reply or in a failed status.
#[derive(Default, Deserialize)]
pub(super) struct Error {
    pub(super) code: Option<Integer>,
    title: Option<String>,
    message: Option<String>,
    #[serde(default)]
    error_data: ErrorData,
}

#[derive(Default, Deserialize)]
struct ErrorData {
    details: Option<String>,
}

impl Error {
    /// Gives the code, and the most specific description that there is.
    pub(super) fn describe(&self) -> String {
        let descriptions = [&self.error_data.details, &self.message, &self.title];
        let description = descriptions.into_iter().flatten().next();
        let description = description.map_or("no reason is given", String::as_str);
        match self.code {
            Some(Integer(131_047)) => {
                "131047: more than 24 hours have passed since the person last wrote".into()
            }
            Some(Integer(code)) => format!("{code}: {description}"),
            None => description.into(),
        }
    }
}

/// The reply to `GET /{phone-number-id}`.
#[derive(Deserialize)]
pub(super) struct PhoneNumber {
    pub(super) display_phone_number: String,
    #[serde(default)]
    pub(super) verified_name: String,
}

/// The reply to `GET /{media-id}`.
#[derive(Deserialize)]
pub(super) struct MediaLocation {
    pub(super) url: String,
}

/// The reply to `POST /{phone-number-id}/messages`.
#[derive(Deserialize)]
pub(super) struct SendReply {
    pub(super) messages: Vec<Created>,
}

/// A message that has been sent, or a file that has been uploaded.
#[derive(Deserialize)]
pub(super) struct Created {
    pub(super) id: String,
}

/// The body of a call to the webhook.
#[derive(Deserialize)]
pub(super) struct Notification {
    /// Each is an [`Entry`].
    pub(super) entry: Vec<Value>,
}

#[derive(Deserialize)]
pub(super) struct Entry {
    /// Each is a [`Change`].
    pub(super) changes: Vec<Value>,
}

#[derive(Deserialize)]
pub(super) struct Change {
    pub(super) field: String,
    /// This is a [`MessagesChange`] if the field is `messages`.
    #[serde(default)]
    pub(super) value: Value,
}

#[derive(Deserialize)]
pub(super) struct MessagesChange {
    pub(super) metadata: Metadata,
    /// Each is a [`Contact`].
    #[serde(default)]
    pub(super) contacts: Vec<Value>,
    /// Each is a [`Message`].
    #[serde(default)]
    pub(super) messages: Vec<Value>,
    /// Each is a [`Status`].
    #[serde(default)]
    pub(super) statuses: Vec<Value>,
}

#[derive(Deserialize)]
pub(super) struct Metadata {
    pub(super) phone_number_id: String,
    #[serde(default)]
    pub(super) display_phone_number: String,
}

#[derive(Deserialize)]
pub(super) struct Contact {
    /// The business-scoped id.
    pub(super) user_id: Option<String>,
    /// The phone number, which a person may hide.
    pub(super) wa_id: Option<String>,
    #[serde(default)]
    pub(super) profile: Profile,
}

#[derive(Default, Deserialize)]
pub(super) struct Profile {
    pub(super) name: Option<String>,
}

/// A message. Its content is in the field that its type names.
#[derive(Deserialize)]
pub(super) struct Message {
    pub(super) id: String,
    /// The sender's phone number, which a person may hide.
    pub(super) from: Option<String>,
    /// The sender's business-scoped id.
    pub(super) from_user_id: Option<String>,
    pub(super) group_id: Option<String>,
    /// In seconds since the epoch.
    pub(super) timestamp: Option<Integer>,
    #[serde(default)]
    pub(super) context: Context,
    #[serde(rename = "type", default)]
    pub(super) kind: String,

    pub(super) text: Option<Text>,
    pub(super) image: Option<Media>,
    pub(super) audio: Option<Media>,
    pub(super) video: Option<Media>,
    pub(super) document: Option<Media>,
    pub(super) sticker: Option<Media>,
    pub(super) location: Option<Location>,
    pub(super) button: Option<Button>,
    pub(super) interactive: Option<Interactive>,
    pub(super) edit: Option<Edit>,
}

#[derive(Deserialize)]
pub(super) struct Edit {
    pub(super) original_message_id: String,
    pub(super) message: serde_json::Map<String, Value>,
}

/// The reply to `GET /{business account}/subscribed_apps`.
#[derive(Deserialize)]
pub(super) struct SubscribedApps {
    pub(super) data: Vec<Value>,
}

/// What a message replies to, or that it is forwarded.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Context {
    pub(super) id: Option<String>,
    pub(super) from: Option<String>,
    pub(super) forwarded: bool,
    pub(super) frequently_forwarded: bool,
}

#[derive(Deserialize)]
pub(super) struct Text {
    pub(super) body: String,
}

#[derive(Deserialize)]
pub(super) struct Media {
    pub(super) id: String,
    pub(super) mime_type: Option<String>,
    pub(super) filename: Option<String>,
    #[serde(default)]
    pub(super) caption: String,
}

#[derive(Deserialize)]
pub(super) struct Location {
    pub(super) latitude: Number,
    pub(super) longitude: Number,
    #[serde(default)]
    pub(super) name: String,
    #[serde(default)]
    pub(super) address: String,
}

#[derive(Deserialize)]
pub(super) struct Button {
    pub(super) text: String,
}

#[derive(Deserialize)]
pub(super) struct Interactive {
    pub(super) button_reply: Option<Choice>,
    pub(super) list_reply: Option<Choice>,
}

#[derive(Deserialize)]
pub(super) struct Choice {
    pub(super) title: String,
}

/// A delivery receipt for one of the bot's messages.
#[derive(Deserialize)]
pub(super) struct Status {
    pub(super) id: String,
    pub(super) status: String,
    pub(super) recipient_user_id: Option<String>,
    pub(super) recipient_id: Option<String>,
    #[serde(default)]
    pub(super) errors: Vec<Error>,
}
