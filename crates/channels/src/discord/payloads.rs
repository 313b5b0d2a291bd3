//! The objects of Discord's API that the adapter reads.

use serde::Deserialize;

pub(super) const NETWORK: &str = "Discord";

#[derive(Default, Deserialize)]
pub(super) struct ErrorReply {
    #[serde(default)]
    pub(super) message: String,
    pub(super) retry_after: Option<f64>,
}

/// The reply to `GET /users/@me`.
#[derive(Deserialize)]
pub(super) struct CurrentUser {
    pub(super) username: String,
}

/// The reply to `GET /gateway/bot`.
#[derive(Deserialize)]
pub(super) struct GatewayLocation {
    pub(super) url: String,
}

/// The reply to `GET /channels/{id}`.
#[derive(Deserialize)]
pub(super) struct ChannelInfo {
    #[serde(rename = "type")]
    pub(super) kind: u64,
    /// A thread's channel, or a channel's category.
    pub(super) parent_id: Option<String>,
}

/// A message that was sent, or the bot's application.
#[derive(Deserialize)]
pub(super) struct Identified {
    pub(super) id: String,
}

/// Who wrote a `MESSAGE_CREATE`, and where. The same object is also decoded as a [`MessageBody`].
#[derive(Deserialize)]
pub(super) struct Message {
    pub(super) id: String,
    pub(super) channel_id: String,
    #[serde(rename = "type")]
    pub(super) kind: u64,
    pub(super) author: User,
    /// A direct message has none.
    pub(super) guild_id: Option<String>,
    pub(super) member: Option<Member>,
    #[serde(default)]
    pub(super) mention_roles: Vec<String>,
    /// The message that it replies to.
    pub(super) referenced_message: Option<MessageBody>,
    /// The message that it forwards.
    #[serde(default)]
    pub(super) message_snapshots: Vec<Snapshot>,
}

/// The fields that a new message, a replied-to message and a forwarded one share.
#[derive(Default, Deserialize)]
pub(super) struct MessageBody {
    /// A forwarded message has none.
    pub(super) author: Option<User>,
    #[serde(default)]
    pub(super) content: String,
    #[serde(default)]
    pub(super) mentions: Vec<User>,
    #[serde(default)]
    pub(super) attachments: Vec<Attachment>,
    #[serde(default)]
    pub(super) sticker_items: Vec<StickerItem>,
}

#[derive(Deserialize)]
pub(super) struct Snapshot {
    pub(super) message: MessageBody,
}

#[derive(Deserialize)]
pub(super) struct User {
    pub(super) id: String,
    #[serde(default)]
    username: String,
    global_name: Option<String>,
    #[serde(default)]
    pub(super) bot: bool,
}

impl User {
    pub(super) fn display_name(&self) -> &str {
        self.global_name.as_deref().unwrap_or(&self.username)
    }
}

#[derive(Deserialize)]
pub(super) struct Member {
    pub(super) nick: Option<String>,
    /// Only an interaction's member has this.
    pub(super) user: Option<User>,
}

/// An item of the reply to `GET /guilds/{id}/roles`.
#[derive(Deserialize)]
pub(super) struct Role {
    pub(super) id: String,
    pub(super) tags: Option<RoleTags>,
}

#[derive(Deserialize)]
pub(super) struct RoleTags {
    /// Set on the role that Discord makes for a bot.
    pub(super) bot_id: Option<String>,
}

/// An `INTERACTION_CREATE`.
#[derive(Deserialize)]
pub(super) struct Interaction {
    pub(super) id: String,
    pub(super) token: String,
    #[serde(rename = "type")]
    pub(super) kind: u64,
    pub(super) channel_id: String,
    pub(super) guild_id: Option<String>,
    pub(super) member: Option<Member>,
    pub(super) user: Option<User>,
    pub(super) data: Option<Command>,
}

#[derive(Deserialize)]
pub(super) struct Command {
    pub(super) name: String,
    #[serde(default)]
    pub(super) options: Vec<CommandOption>,
}

#[derive(Deserialize)]
pub(super) struct CommandOption {
    pub(super) value: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Attachment {
    pub(super) url: String,
    #[serde(default)]
    pub(super) filename: String,
    pub(super) content_type: Option<String>,
    pub(super) size: Option<u64>,
}

#[derive(Deserialize)]
pub(super) struct StickerItem {
    pub(super) name: String,
}
