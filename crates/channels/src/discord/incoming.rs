//! Translates Discord's `MESSAGE_CREATE` and `MESSAGE_UPDATE` events into incoming messages.

use damda_core::channel::{Address, Incoming, RemoteFile, Written};
use serde_json::Value;

use super::payloads::{ChannelInfo, Message, MessageBody, NETWORK};
use crate::decode;

pub(super) const MESSAGE_CREATE: &str = "MESSAGE_CREATE";
/// The types of an ordinary message and of a reply. The system writes the others.
const USER_MESSAGE_TYPES: [u64; 2] = [0, 19];
const PUBLIC_THREAD_TYPES: [u64; 2] = [10, 11];
const PRIVATE_THREAD_TYPE: u64 = 12;

/// Gives `None` for anything that is not a person's message. Its chat is the channel or thread in
/// which it was written, since the event does not say which of the two that is.
///
/// `bot_role` is the role that has the bot's name, which people often pick in its place.
pub(super) fn message(event: &Value, bot_id: &str, bot_role: Option<&str>) -> Option<Incoming> {
    let message: Message = decode::event(NETWORK, MESSAGE_CREATE, event)?;
    let author = &message.author;
    if !USER_MESSAGE_TYPES.contains(&message.kind) || author.bot || author.id == bot_id {
        return None;
    }
    let mut body: MessageBody = decode::event(NETWORK, MESSAGE_CREATE, event).unwrap_or_default();
    let role = bot_role.filter(|role| message.mention_roles.iter().any(|id| id == role));
    if let Some(role) = role {
        body.content = body.content.replace(&format!("<@&{role}>"), &format!("<@{bot_id}>"));
    }
    let replied_to = message.referenced_message.as_ref();
    let forwarded = message.message_snapshots.first().map(|snapshot| &snapshot.message);
    let replied_to_author = replied_to.and_then(|earlier| earlier.author.as_ref());
    let nickname = message.member.as_ref().and_then(|member| member.nick.as_deref());
    Some(Incoming {
        id: message.id.clone(),
        address: Address {
            chat: message.channel_id.clone(),
            is_group: message.guild_id.is_some(),
            message: message.id.clone(),
            ..Address::default()
        },
        sender: author.id.clone(),
        sender_name: nickname.unwrap_or(author.display_name()).into(),
        content: content_of(&body, bot_id),
        quoted: replied_to.or(forwarded).map(|earlier| content_of(earlier, bot_id)),
        is_for_bot: role.is_some()
            || body.mentions.iter().chain(replied_to_author).any(|user| user.id == bot_id),
        ..Incoming::default()
    })
}

/// Discord also sends an update when it adds a link's preview, or when a message is pinned.
pub(super) fn edit(event: &Value, bot_id: &str, bot_role: Option<&str>) -> Option<Incoming> {
    let edited_at = event["edited_timestamp"].as_str()?;
    let message = message(event, bot_id, bot_role)?;
    Some(Incoming {
        id: format!("{} {edited_at}", message.id),
        edited: Some(message.id.clone()),
        ..message
    })
}

fn content_of(body: &MessageBody, bot_id: &str) -> Written {
    let mut text = body.content.replace("<@!", "<@");
    let bot_mention = format!("<@{bot_id}>");
    // A mention that is the whole message is kept, so that the message is not empty.
    if text.trim() != bot_mention || !body.attachments.is_empty() {
        text = text.replace(&bot_mention, "");
    }
    for user in &body.mentions {
        text = text.replace(&format!("<@{}>", user.id), &format!("@{}", user.display_name()));
    }
    text.extend(body.sticker_items.iter().map(|sticker| format!(" [a sticker] {}", sticker.name)));
    let files = body.attachments.iter().map(|attachment| RemoteFile {
        locator: attachment.url.clone(),
        name: attachment.filename.clone(),
        mime: attachment.content_type.clone(),
        bytes: attachment.size,
        transcript: None,
    });
    Written { text: text.trim().into(), files: files.collect() }
}

/// What is known of a Discord channel that is a thread.
#[derive(Clone)]
pub(super) struct Thread {
    parent_id: String,
    is_private: bool,
}

impl Thread {
    /// Gives `None` for a channel that is not a thread.
    pub(super) fn of(channel: ChannelInfo) -> Option<Self> {
        let is_private = channel.kind == PRIVATE_THREAD_TYPE;
        let is_thread = is_private || PUBLIC_THREAD_TYPES.contains(&channel.kind);
        Some(Self { parent_id: channel.parent_id.filter(|_| is_thread)?, is_private })
    }

    /// Makes the parent channel the address's chat, so that allowing a channel allows its threads.
    pub(super) fn apply_to(self, address: &mut Address) {
        address.thread = Some(std::mem::replace(&mut address.chat, self.parent_id));
        address.is_private_thread = self.is_private;
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::merged;

    fn translate(fields: Value) -> Option<Incoming> {
        let event = json!({
            "id": "7",
            "channel_id": "42",
            "guild_id": "1",
            "type": 0,
            "author": {"id": "5", "username": "writer", "global_name": null},
            "content": "",
            "mentions": [],
            "attachments": [],
            "referenced_message": null,
        });
        message(&merged(event, fields), "999", None)
    }

    #[test]
    fn a_reply_with_mentions_and_an_attachment_in_a_private_thread() {
        let mut message = translate(json!({
            "type": 19,
            "member": {"nick": "Nickname"},
            "content": "<@!999> ask <@6>",
            "mentions": [
                {"id": "999", "username": "damda", "bot": true},
                {"id": "6", "username": "guest", "global_name": "Guest"},
            ],
            "attachments": [{
                "id": "8",
                "url": "https://cdn.example/a.png?hm=signed",
                "filename": "a.png",
                "content_type": "image/png",
                "size": 900,
            }],
            "referenced_message": {"author": {"id": "6", "username": "guest"}, "content": "Earlier"},
        }))
        .unwrap();
        let thread = Thread::of(ChannelInfo { kind: 12, parent_id: Some("40".into()) });
        thread.unwrap().apply_to(&mut message.address);
        insta::assert_json_snapshot!("message", message);
    }

    #[test]
    fn a_channel_in_a_category_is_not_a_thread() {
        assert!(Thread::of(ChannelInfo { kind: 0, parent_id: Some("40".into()) }).is_none());
    }

    #[test]
    fn a_forward_is_quoted_and_does_not_address_the_bot() {
        let forwarded = json!({"content": "/new <@999>", "mentions": [{"id": "999"}]});
        let message = translate(json!({"message_snapshots": [{"message": forwarded}]})).unwrap();
        assert_eq!(message.content.text, "");
        assert_eq!(message.quoted.unwrap().text, "/new");
        assert!(!message.is_for_bot);
    }

    #[test]
    fn a_malformed_attachment_does_not_lose_the_text() {
        let message = translate(json!({"content": "Hi", "attachments": [{"url": 5}]})).unwrap();
        assert_eq!(message.content.text, "Hi");
        assert!(message.content.files.is_empty());
    }

    #[test]
    fn system_messages_bots_and_messages_without_an_author_are_skipped() {
        assert!(translate(json!({"type": 7})).is_none());
        assert!(translate(json!({"author": {"id": "6", "bot": true}})).is_none());
        assert!(translate(json!({"author": {"username": "writer"}})).is_none());
    }
}
