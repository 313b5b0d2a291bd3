//! Turns the rooms' new events into messages. It decrypts them, and waits a while for a missing key.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use damda_core::channel::Incoming;
use damda_olm::{Decrypted, Device};
use serde_json::Value;

use super::api::Api;
use super::incoming::{self, Room};
use super::payloads::{Event, NETWORK};
use crate::decode;
use crate::error::Result;

/// A key travels apart from its message, and between servers it can come later.
const KEY_AWAITED: Duration = Duration::from_secs(20);

/// Each room's events that are still to be read, with the time until which each may wait.
#[derive(Default)]
pub(super) struct Backlog(BTreeMap<String, VecDeque<(Value, Instant)>>);

/// What reading an event needs.
pub(super) struct Reader<'a> {
    pub(super) api: &'a Api,
    pub(super) device: Option<&'a Device>,
    pub(super) bot_id: &'a str,
}

impl Backlog {
    pub(super) fn add(&mut self, room: &str, events: impl IntoIterator<Item = Value>) {
        let deadline = Instant::now() + KEY_AWAITED;
        self.0.entry(room.into()).or_default().extend(events.into_iter().map(|it| (it, deadline)));
    }

    /// Gives `None` if nothing waits.
    pub(super) fn until_next_deadline(&self) -> Option<Duration> {
        let next = self.0.values().filter_map(|events| Some(events.front()?.1)).min()?;
        Some(next.saturating_duration_since(Instant::now()))
    }

    /// An event that waits holds up the later ones of its room, so that they stay in order.
    pub(super) async fn read(&mut self, reader: &Reader<'_>) -> Result<Vec<Incoming>> {
        let mut messages = Vec::new();
        for (room, waiting) in &mut self.0 {
            let mut events = Vec::new();
            while let Some((event, deadline)) = waiting.pop_front() {
                match reader.decrypt(room, &event).await? {
                    Decrypted::Event(plain) => events.push(plain),
                    Decrypted::MissingKey if Instant::now() < deadline => {
                        waiting.push_front((event, deadline));
                        break;
                    }
                    _ => events.push(event),
                }
            }
            messages.extend(reader.translate(room, &events).await?);
        }
        self.0.retain(|_, waiting| !waiting.is_empty());
        Ok(messages)
    }
}

impl Reader<'_> {
    async fn decrypt(&self, room: &str, event: &Value) -> Result<Decrypted> {
        match self.device {
            _ if event["type"] != "m.room.encrypted" => Ok(Decrypted::Event(event.clone())),
            Some(device) => device.decrypt(room, event).await,
            None => Ok(Decrypted::Unreadable),
        }
    }

    /// Fetches what the translation needs: the room's members, and any event that is referred to.
    async fn translate(&self, room_id: &str, events: &[Value]) -> Result<Vec<Incoming>> {
        let decoded =
            events.iter().filter_map(|json| Some((json, decode::event(NETWORK, "event", json)?)));
        let events =
            Vec::from_iter(decoded.filter(|(_, event)| incoming::is_message(event, self.bot_id)));
        if events.is_empty() {
            return Ok(Vec::new());
        }
        let room =
            Room { id: room_id, bot_id: self.bot_id, members: self.api.members(room_id).await? };
        let mut messages = Vec::new();
        for (json, event) in events {
            let Some(original) = incoming::edit_target(&event) else {
                messages.push(self.message(&room, &event).await?);
                continue;
            };
            let revised = self.fetch(room_id, original).await?;
            let revised = revised.and_then(|(original, _)| incoming::revised(&original, json));
            if let Some(revised) = revised.and_then(|it| decode::event(NETWORK, "edit", &it)) {
                let message = self.message(&room, &revised).await?;
                messages.push(Incoming {
                    id: event.event_id,
                    edited: Some(message.id.clone()),
                    ..message
                });
            }
        }
        Ok(messages)
    }

    async fn message(&self, room: &Room<'_>, event: &Event) -> Result<Incoming> {
        let replied_to = match incoming::reply_target(event) {
            Some(event_id) => self.latest_version(room.id, event_id).await?,
            None => None,
        };
        Ok(incoming::message(room, event, replied_to.as_ref()))
    }

    /// A streamed answer is a few words, and then edits of them.
    async fn latest_version(&self, room: &str, event_id: &str) -> Result<Option<Event>> {
        let Some((original, last_edit)) = self.fetch(room, event_id).await? else {
            return Ok(None);
        };
        let edit = match last_edit {
            Some(id) => self.fetch(room, &id).await?,
            None => None,
        };
        let latest = edit.and_then(|(edit, _)| incoming::revised(&original, &edit));
        Ok(decode::event(NETWORK, "event", &latest.unwrap_or(original)))
    }

    /// Gives an event in the clear, and the id of its last edit.
    async fn fetch(&self, room: &str, event_id: &str) -> Result<Option<(Value, Option<String>)>> {
        let Some(event) = self.api.event(room, event_id).await? else { return Ok(None) };
        let last_edit = event["unsigned"]["m.relations"]["m.replace"]["event_id"].as_str();
        Ok(match self.decrypt(room, &event).await? {
            Decrypted::Event(plain) => Some((plain, last_edit.map(Into::into))),
            _ => None,
        })
    }
}
