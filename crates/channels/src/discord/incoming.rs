//! A `MESSAGE_CREATE`, as a message.

use damda_core::channel::{Address, ChannelFault, Incoming, RemoteFile, Written};
use reqwest::Method;
use serde_json::Value;

use super::Discord;
use crate::Result;
use crate::web::{items, text};

/// An ordinary message, and a reply.
const WRITTEN: [u64; 2] = [0, 19];
const PUBLIC_THREADS: [u64; 2] = [10, 11];
const PRIVATE_THREAD: u64 = 12;

/// The channel that a thread is in.
#[derive(Clone)]
pub(super) struct Parent {
    channel: String,
    is_thread_private: bool,
}

fn name_of(user: &Value) -> &str {
    user["global_name"].as_str().unwrap_or_else(|| text(&user["username"]))
}

fn written(message: &Value, bot: &str) -> Written {
    let mut words = text(&message["content"]).replace("<@!", "<@");
    let alone = format!("<@{bot}>");
    if words.trim() != alone || !items(&message["attachments"]).is_empty() {
        words = words.replace(&alone, "");
    }
    for user in items(&message["mentions"]) {
        words = words.replace(&format!("<@{}>", text(&user["id"])), &format!("@{}", name_of(user)));
    }
    words.extend(
        items(&message["sticker_items"])
            .iter()
            .map(|sticker| format!(" [a sticker] {}", text(&sticker["name"]))),
    );
    let files = items(&message["attachments"]).iter().map(|file| RemoteFile {
        locator: text(&file["url"]).into(),
        name: text(&file["filename"]).into(),
        mime: file["content_type"].as_str().map(Into::into),
        bytes: file["size"].as_u64(),
        transcript: None,
    });
    Written { text: words.trim().into(), files: files.collect() }
}

impl Discord {
    /// A thread is let in with its channel.
    async fn parent(&self, channel: &str) -> Result<Option<Parent>> {
        if let Some(parent) = self.parents.get(channel) {
            return Ok(parent);
        }
        let found =
            match self.web.json(self.request(Method::GET, &format!("channels/{channel}"))).await {
                Err(error) if error.kind == ChannelFault::Rejected => Value::Null,
                found => found?,
            };
        let kind = found["type"].as_u64().unwrap_or(0);
        let is_thread_private = kind == PRIVATE_THREAD;
        let parent = found["parent_id"]
            .as_str()
            .filter(|_| is_thread_private || PUBLIC_THREADS.contains(&kind));
        let parent = parent.map(|channel| Parent { channel: channel.into(), is_thread_private });
        self.parents.insert(channel.into(), parent.clone());
        Ok(parent)
    }

    /// `None` for anything that is not a person's message.
    pub(super) async fn message(&self, message: &Value, bot: &str) -> Result<Option<Incoming>> {
        let (author, id, channel) =
            (&message["author"], text(&message["id"]), text(&message["channel_id"]));
        let is_written = WRITTEN.contains(&message["type"].as_u64().unwrap_or(0));
        if !is_written
            || author["bot"] == true
            || author["id"] == bot
            || id.is_empty()
            || channel.is_empty()
        {
            return Ok(None);
        }
        let is_group = message["guild_id"].is_string();
        let parent = if is_group { self.parent(channel).await? } else { None };
        let answered = Some(&message["referenced_message"]).filter(|earlier| earlier.is_object());
        let forwarded =
            items(&message["message_snapshots"]).first().map(|snapshot| &snapshot["message"]);
        let names_bot = items(&message["mentions"]).iter().any(|user| user["id"] == bot);
        Ok(Some(Incoming {
            id: id.into(),
            address: Address {
                thread: parent.as_ref().map(|_| channel.into()),
                is_private_thread: parent.as_ref().is_some_and(|parent| parent.is_thread_private),
                chat: parent.map_or_else(|| channel.into(), |parent| parent.channel),
                is_group,
                message: id.into(),
                ..Default::default()
            },
            sender: text(&author["id"]).into(),
            sender_name: message["member"]["nick"]
                .as_str()
                .unwrap_or_else(|| name_of(author))
                .into(),
            content: written(message, bot),
            quoted: answered.or(forwarded).map(|earlier| written(earlier, bot)),
            is_for_bot: names_bot || answered.is_some_and(|earlier| earlier["author"]["id"] == bot),
            ..Default::default()
        }))
    }
}
