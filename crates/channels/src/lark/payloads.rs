//! The JSON objects of Lark's API that the adapter reads.

use serde::Deserialize;
use serde_json::Value;

use crate::decode::Integer;

/// The name in logs about payloads, which are the same on Feishu.
pub(super) const NETWORK: &str = "Lark";

/// The wrapper around most successful replies.
#[derive(Deserialize)]
pub(super) struct Reply<T> {
    pub(super) data: T,
}

#[derive(Default, Deserialize)]
pub(super) struct ErrorReply {
    pub(super) code: Option<Integer>,
    #[serde(default)]
    pub(super) msg: String,
}

#[derive(Deserialize)]
pub(super) struct TokenReply {
    pub(super) tenant_access_token: String,
    pub(super) expire: Option<Integer>,
}

/// The reply to `GET bot/v3/info`.
#[derive(Deserialize)]
pub(super) struct BotReply {
    pub(super) bot: Bot,
}

#[derive(Deserialize)]
pub(super) struct Bot {
    pub(super) open_id: String,
    #[serde(default)]
    pub(super) app_name: String,
}

/// The data of the reply to `POST /callback/ws/endpoint`.
#[derive(Deserialize)]
pub(super) struct Endpoint {
    #[serde(rename = "URL")]
    pub(super) url: String,
    #[serde(rename = "ClientConfig", default)]
    pub(super) client_config: ClientConfig,
}

#[derive(Default, Deserialize)]
pub(super) struct ClientConfig {
    #[serde(rename = "PingInterval")]
    pub(super) ping_interval_secs: Option<Integer>,
}

/// The data of the reply to `POST cardkit/v1/cards`.
#[derive(Deserialize)]
pub(super) struct CreatedCard {
    pub(super) card_id: String,
}

/// The data of the reply to `GET im/v1/messages/{id}`.
#[derive(Deserialize)]
pub(super) struct FetchedMessages {
    #[serde(default)]
    pub(super) items: Vec<FetchedMessage>,
}

#[derive(Deserialize)]
pub(super) struct FetchedMessage {
    #[serde(default)]
    pub(super) deleted: bool,
    pub(super) msg_type: String,
    pub(super) body: FetchedBody,
    #[serde(default)]
    pub(super) mentions: Vec<FetchedMention>,
}

#[derive(Deserialize)]
pub(super) struct FetchedBody {
    /// See [`Message::content`].
    #[serde(default)]
    pub(super) content: Value,
}

/// This differs from [`Mention`] in its `id`, which is a string here and is not needed.
#[derive(Deserialize)]
pub(super) struct FetchedMention {
    pub(super) key: String,
    #[serde(default)]
    pub(super) name: String,
}

#[derive(Deserialize)]
pub(super) struct Envelope {
    pub(super) header: EventHeader,
    /// Its shape depends on the header's `event_type`.
    pub(super) event: Value,
}

#[derive(Deserialize)]
pub(super) struct EventHeader {
    pub(super) event_type: String,
}

/// An `im.message.receive_v1` event.
#[derive(Deserialize)]
pub(super) struct MessageEvent {
    pub(super) sender: Sender,
    pub(super) message: Message,
}

#[derive(Deserialize)]
pub(super) struct Sender {
    pub(super) sender_id: UserId,
    pub(super) sender_type: String,
}

#[derive(Deserialize)]
pub(super) struct UserId {
    pub(super) open_id: String,
}

#[derive(Deserialize)]
pub(super) struct Message {
    pub(super) message_id: String,
    pub(super) chat_id: String,
    pub(super) chat_type: String,
    pub(super) thread_id: Option<String>,
    /// The message that it replies to.
    pub(super) parent_id: Option<String>,
    #[serde(default)]
    pub(super) message_type: String,
    /// JSON text, whose shape depends on the message's type.
    #[serde(default)]
    pub(super) content: Value,
    #[serde(default)]
    pub(super) mentions: Vec<Mention>,
}

#[derive(Deserialize)]
pub(super) struct Mention {
    /// The placeholder that stands for it in the text, such as `@_user_1`.
    pub(super) key: String,
    /// A mention of everyone has none.
    pub(super) id: Option<MentionedId>,
    #[serde(default)]
    pub(super) name: String,
}

#[derive(Deserialize)]
pub(super) struct MentionedId {
    pub(super) open_id: Option<String>,
}

/// The content of a `text` message.
#[derive(Deserialize)]
pub(super) struct Text {
    pub(super) text: String,
}

/// The content of an `image` message, and the data of the reply to an image's upload.
#[derive(Deserialize)]
pub(super) struct Image {
    pub(super) image_key: String,
}

/// The content of a `file`, `audio` or `media` message, and the data of the reply to its upload.
#[derive(Deserialize)]
pub(super) struct File {
    pub(super) file_key: String,
    pub(super) file_name: Option<String>,
}

/// The content of a `post` message.
#[derive(Deserialize)]
pub(super) struct Post {
    #[serde(default)]
    pub(super) title: String,
    /// One list of nodes for each line.
    pub(super) content: Vec<Vec<PostNode>>,
}

/// Which fields a node has depends on its tag.
#[derive(Deserialize)]
pub(super) struct PostNode {
    pub(super) tag: String,
    #[serde(default)]
    pub(super) text: String,
    pub(super) href: Option<String>,
    /// In an `at` node, this is the key of a [`Mention`].
    #[serde(default)]
    pub(super) user_id: String,
    pub(super) image_key: Option<String>,
    pub(super) file_key: Option<String>,
    pub(super) file_name: Option<String>,
}
