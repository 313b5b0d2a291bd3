//! Follows the homeserver's stream: joins on invitation, and fills the gaps in a room's timeline.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use damda_core::channel::{ChannelFault, Inbox};
use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use super::Matrix;
use crate::Result;
use crate::web::{POLL_SECS, items, text};

const EVENTS: [&str; 4] = ["m.room.message", "m.sticker", "m.room.encrypted", "m.room.member"];
/// Pages of a hundred events.
const LONGEST_GAP: usize = 50;
const JOIN_WITHIN: Duration = Duration::from_secs(10);
/// With pauses that double, over a day and a half.
const MAX_JOINS: u32 = 17;

/// Each room that is still to be joined, with the tries so far and the time of the next.
type Invitations = BTreeMap<String, (u32, Instant)>;

fn rooms<'a>(
    answer: &'a Value,
    membership: &str,
) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    answer["rooms"][membership].as_object().into_iter().flatten()
}

/// What concerns one room alone, such as the bot having been sent out, holds up no other.
pub(super) fn unless_refused(outcome: Result<Value>) -> Result<Value> {
    outcome.or_else(
        |error| if error.kind == ChannelFault::Rejected { Ok(Value::Null) } else { Err(error) },
    )
}

impl Matrix {
    /// The place is stored as the bot's id, the server's token and any rooms still to be joined.
    pub(super) async fn sync(&self, inbox: &dyn Inbox) -> Result<()> {
        let (me, nothing) = (self.me().await?, json!({"types": []}));
        let room = json!({
            "timeline": {"types": EVENTS, "limit": 50},
            "state": nothing,
            "ephemeral": nothing,
            "account_data": nothing,
        });
        let filter =
            json!({"room": room, "presence": nothing, "account_data": nothing}).to_string();
        let place = inbox.place().await?.unwrap_or_default();
        let mut words = place.split(' ').map(str::to_owned);
        let is_ours = words.next().is_some_and(|bot| bot == me);
        let mut words = words.filter(|_| is_ours);
        let mut since = words.next();
        let mut invitations: Invitations = words.map(|room| (room, (0, Instant::now()))).collect();
        let timeout = (POLL_SECS * 1000).to_string();
        loop {
            let mut query = vec![("filter", filter.as_str())];
            query.extend(
                since.iter().flat_map(|since| [("since", since.as_str()), ("timeout", &timeout)]),
            );
            let answer = self.web.json(self.request(Method::GET, "client/v3/sync", &query)).await?;
            let invited =
                rooms(&answer, "invite").map(|(room, _)| (room.clone(), (0, Instant::now())));
            invitations.extend(invited);
            self.join(&mut invitations).await;
            let mut messages = Vec::new();
            // What was said before the first start is not answered.
            if let Some(since) = &since {
                for (room, joined) in rooms(&answer, "join") {
                    let events = self.timeline(room, &joined["timeline"], since, me).await?;
                    messages.extend(self.messages(room, &events, me).await?);
                }
            }
            let next = answer["next_batch"].as_str().ok_or_else(|| self.web.garbled())?;
            let place = [me, next].into_iter().chain(invitations.keys().map(String::as_str));
            inbox.take(messages, Some(Vec::from_iter(place).join(" "))).await?;
            since = Some(next.to_owned());
        }
    }

    /// A room's own server may be down for long, and that must hold up no other room.
    async fn join(&self, invitations: &mut Invitations) {
        let due = invitations.iter().filter(|(_, (_, at))| *at <= Instant::now());
        let joining = due.map(async |(room, &(tries, _))| {
            let request = self.in_room(Method::POST, room, "join", &[]).json(&json!({}));
            let outcome = self.web.json(request.timeout(JOIN_WITHIN)).await;
            (room.clone(), tries + 1, outcome)
        });
        for (room, tries, outcome) in join_all(Vec::from_iter(joining)).await {
            invitations.remove(&room);
            let Err(error) = outcome else { continue };
            tracing::warn!(%error, tries, "a Matrix room was not joined");
            if error.kind != ChannelFault::Rejected && tries < MAX_JOINS {
                invitations
                    .insert(room, (tries, Instant::now() + Duration::from_secs((1 << tries) - 2)));
            }
        }
    }

    /// A room's events since then, and since the bot was invited, oldest first.
    async fn timeline(
        &self,
        room: &str,
        timeline: &Value,
        since: &str,
        me: &str,
    ) -> Result<Vec<Value>> {
        let mut events: Vec<Value> = items(&timeline["events"]).iter().rev().cloned().collect();
        let mut from = timeline["prev_batch"]
            .as_str()
            .filter(|_| timeline["limited"] == true)
            .map(str::to_owned);
        let filter = json!({"types": EVENTS}).to_string();
        for _ in 0..LONGEST_GAP {
            let Some(token) = from.take() else { break };
            let query = [
                ("dir", "b"),
                ("from", &token),
                ("to", since),
                ("limit", "100"),
                ("filter", &filter),
            ];
            let page = unless_refused(
                self.web.json(self.in_room(Method::GET, room, "messages", &query)).await,
            )?;
            events.extend_from_slice(items(&page["chunk"]));
            from = Some(text(&page["end"]).to_owned())
                .filter(|end| !end.is_empty() && !items(&page["chunk"]).is_empty());
        }
        if from.is_some() {
            tracing::warn!(
                "a Matrix room has more new events than are read; the oldest are skipped"
            );
        }
        let is_invitation =
            |event: &Value| event["state_key"] == me && event["content"]["membership"] == "invite";
        events.truncate(events.iter().position(is_invitation).unwrap_or(events.len()));
        events.reverse();
        Ok(events)
    }
}
