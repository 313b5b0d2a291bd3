//! Completes Slack's events with what they leave out, and reads what was missed.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use damda_core::channel::{Change, ChannelFault, Inbox, Incoming};
use jiff::Timestamp;
use moka::sync::Cache;
use serde_json::Value;

use super::api::Api;
use super::incoming;
use super::payloads::{Message, NETWORK};
use crate::bookmarks::Bookmarks;
use crate::decode;
use crate::error::{ApiError, Result};

/// Slack allows 50 calls a minute for a history.
const MAX_CHATS_CAUGHT_UP: usize = 35;
const MAX_OTHER_CHATS: usize = 10;
/// The inbox knows the ids of messages for a day longer.
const MAX_SECS_CAUGHT_UP: i64 = 7 * 86_400;
const MAX_NAMES_A_MESSAGE: usize = 20;
const NAME_KEPT: Duration = Duration::from_secs(3600);

pub(super) struct Events {
    api: Arc<Api>,
    /// A chat is a channel's id, followed by a thread's if it is one.
    bookmarks: Bookmarks,
    names: Cache<String, String>,
}

impl Events {
    pub(super) fn new(api: Arc<Api>, bookmarks: Bookmarks) -> Self {
        let names = Cache::builder().max_capacity(10_000).time_to_live(NAME_KEPT).build();
        Self { api, bookmarks, names }
    }

    /// Stores the message or the edit that an event brings.
    pub(super) async fn on_event(
        &self,
        event: &Value,
        bot_id: &str,
        inbox: &dyn Inbox,
    ) -> Result<()> {
        let Some(channel) = event["channel"].as_str().filter(|_| event["type"] == "message") else {
            return Ok(());
        };
        if event["subtype"] != "message_changed" {
            return self.take(channel, event, bot_id, inbox).await;
        }
        // A message also changes when a link gets its preview, or a thread its reply.
        let Some(message) = decode::event::<Message>(NETWORK, "edit", &event["message"]) else {
            return Ok(());
        };
        if let Some((edit, new)) =
            message.edited.as_ref().zip(incoming::message(channel, &message, bot_id))
        {
            let edit = Incoming {
                id: format!("{} {}", new.id, edit.ts),
                edited: Some(new.id.clone()),
                ..new
            };
            inbox.take(vec![self.with_names(edit).await], None).await?;
        }
        Ok(())
    }

    /// Slack keeps no events for an app that is not connected, so the chats that were last in use
    /// are read from their bookmarks, and the newest direct chats from the last connection.
    pub(super) async fn catch_up(&self, bot_id: &str, inbox: &dyn Inbox) -> Result<()> {
        let now = Timestamp::now().as_second();
        let mut chats = self.bookmarks.latest(MAX_CHATS_CAUGHT_UP).await?;
        // What was written before the first start is not answered.
        if let Some(connected_at) = inbox.place().await?.and_then(|secs| secs.parse::<i64>().ok()) {
            let oldest = format!("{}.000000", connected_at.max(now - MAX_SECS_CAUGHT_UP));
            let mut others = self.direct_chats().await?;
            others.retain(|id| chats.iter().all(|(chat, _)| chat != id));
            chats.extend(others.into_iter().take(MAX_OTHER_CHATS).map(|id| (id, oldest.clone())));
        }
        for (chat, oldest) in chats {
            let (channel, thread) =
                chat.split_once(' ').map_or((&*chat, None), |(a, b)| (a, Some(b)));
            let mut fields = vec![("channel", channel), ("oldest", &oldest), ("limit", "999")];
            fields.extend(thread.map(|thread| ("ts", thread)));
            let method =
                if thread.is_some() { "conversations.replies" } else { "conversations.history" };
            let mut reply = match self.api.call_with_form(method, &fields).await {
                // The bot has left the chat.
                Err(ApiError { kind: ChannelFault::Rejected, .. }) => continue,
                reply => reply?,
            };
            let Value::Array(mut messages) = reply["messages"].take() else { continue };
            // A thread's first message comes whatever its age.
            messages.retain(|message| message["ts"].as_str() > Some(&oldest));
            messages.sort_by(|a, b| a["ts"].as_str().cmp(&b["ts"].as_str()));
            for message in &messages {
                self.take(channel, message, bot_id, inbox).await?;
            }
        }
        inbox.take(Vec::new(), Some(now.to_string())).await
    }

    /// The newest is first.
    async fn direct_chats(&self) -> Result<Vec<String>> {
        let fields = [("types", "im"), ("limit", "999")];
        let reply = match self.api.call_with_form("users.conversations", &fields).await {
            Err(ApiError { kind: ChannelFault::Rejected, .. }) => Value::Null,
            reply => reply?,
        };
        let mut chats = Vec::from_iter(reply["channels"].as_array().into_iter().flatten());
        chats.sort_by_key(|chat| Reverse(chat["created"].as_i64()));
        Ok(chats.iter().filter_map(|chat| chat["id"].as_str().map(Into::into)).collect())
    }

    async fn take(
        &self,
        channel: &str,
        json: &Value,
        bot_id: &str,
        inbox: &dyn Inbox,
    ) -> Result<()> {
        let message = decode::event::<Message>(NETWORK, "message", json);
        let Some(mut message) = message.and_then(|it| incoming::message(channel, &it, bot_id))
        else {
            return Ok(());
        };
        let ts = message.address.message.clone();
        let chat = match &message.address.thread {
            Some(root) => format!("{channel} {root}"),
            None => channel.into(),
        };
        // A thread is a conversation of its own, which must be told what the thread is about.
        let is_asked = message.is_for_bot || !message.address.is_group;
        let introduced = format!("introduced/{chat}");
        let is_first = is_asked
            && message.address.thread.is_some()
            && self.bookmarks.0.get(&introduced).await?.is_none();
        if is_first && message.quoted.is_none() {
            message.quoted_id = Some(chat.clone());
        }
        inbox.take(vec![self.with_names(message).await], None).await?;
        if is_first {
            self.bookmarks.0.write(vec![Change::PutBriefly(introduced, ts.clone())]).await?;
        }
        self.bookmarks.set(&chat, ts).await
    }

    pub(super) async fn with_names(&self, mut message: Incoming) -> Incoming {
        message.sender_name = self.name(&message.sender).await;
        let text = message.content.text.clone();
        let ids = text.split("<@").skip(1).filter_map(|rest| Some(rest.split_once('>')?.0));
        for id in ids.take(MAX_NAMES_A_MESSAGE) {
            let name = format!("@{}", self.name(id).await);
            message.content.text = message.content.text.replace(&format!("<@{id}>"), &name);
        }
        message
    }

    /// Gives the id if the name cannot be had, since that must hold up no message.
    async fn name(&self, id: &str) -> String {
        if let Some(name) = self.names.get(id) {
            return name;
        }
        let Ok(reply) = self.api.call_with_form("users.info", &[("user", id)]).await else {
            return id.into();
        };
        let profile = &reply["user"]["profile"];
        let mut names =
            ["display_name", "real_name"].into_iter().filter_map(|field| profile[field].as_str());
        let name = names.find(|name| !name.is_empty()).unwrap_or(id).to_owned();
        self.names.insert(id.into(), name.clone());
        name
    }
}
