//! Follows the homeserver's `/sync` stream, and fills the gaps in a room's timeline.

use damda_core::channel::Inbox;
use serde_json::{Value, json};

use super::api::Api;
use super::encryption::Encryption;
use super::invitations::Invitations;
use super::payloads::{JoinedRoom, NETWORK, SyncReply, Timeline};
use super::timeline::{Backlog, Reader};
use crate::decode;
use crate::error::Result;
use crate::transport::http::POLL_TIMEOUT;

const EVENT_TYPES: [&str; 4] = ["m.room.message", "m.sticker", "m.room.encrypted", "m.room.member"];
const EVENTS_PER_PAGE: &str = "100";
const MAX_GAP_PAGES: usize = 50;

/// How far the stream has been read. It is stored as the bot's id, the server's token and the
/// rooms that are still to be joined, with spaces between them.
#[derive(Default)]
struct Cursor {
    since: Option<String>,
    invitations: Invitations,
}

impl Cursor {
    /// A cursor that was stored for another account is ignored.
    fn from_stored(stored: &str, bot_id: &str) -> Self {
        let mut cursor = Self::default();
        let mut fields = stored.split(' ');
        if fields.next() == Some(bot_id) {
            cursor.since = fields.next().map(Into::into);
            fields.for_each(|room| cursor.invitations.add(room));
        }
        cursor
    }

    fn to_stored(&self, bot_id: &str) -> String {
        let fields = [bot_id].into_iter().chain(self.since.as_deref());
        Vec::from_iter(fields.chain(self.invitations.rooms())).join(" ")
    }
}

pub(super) async fn listen(api: &Api, encryption: &Encryption, inbox: &dyn Inbox) -> Result<()> {
    let bot_id = api.bot_id().await?;
    let _connected = encryption.connected();
    let device = encryption.device().await?;
    let reader = Reader { api, device: device.as_ref(), bot_id };
    let mut backlog = Backlog::default();
    let filter = sync_filter();
    let mut cursor = Cursor::from_stored(&inbox.place().await?.unwrap_or_default(), bot_id);
    loop {
        // The poll ends early when a join is due, since that may be what a person is waiting for.
        let due = [cursor.invitations.until_next_attempt(), backlog.until_next_deadline()];
        let timeout = due.into_iter().flatten().min().unwrap_or(POLL_TIMEOUT);
        let timeout_millis = timeout.min(POLL_TIMEOUT).as_micros().div_ceil(1000).to_string();
        let mut query = vec![("filter", filter.as_str())];
        if let Some(since) = &cursor.since {
            query.extend([("since", since.as_str()), ("timeout", &timeout_millis)]);
        }
        let json = api.sync(&query).await?;
        let reply: SyncReply = api.http.decode(&json)?;
        // The next poll tells the server to drop these keys, so they are stored first.
        if let Some(device) = reader.device {
            device.receive(&json).await?;
        }

        reply.rooms.invite.keys().for_each(|room| cursor.invitations.add(room));
        cursor.invitations.join_due(api).await;

        // What was written before the first start is not answered.
        if let Some(since) = &cursor.since {
            for (room, json) in &reply.rooms.join {
                let Some(joined) = decode::event::<JoinedRoom>(NETWORK, "room", json) else {
                    continue;
                };
                let events = new_events(api, room, joined.timeline, since, bot_id).await?;
                backlog.add(room, events.into_iter().filter(|event| event["sender"] != bot_id));
            }
        }
        cursor.since = Some(reply.next_batch);
        let messages = backlog.read(&reader).await?;
        // While an event waits, the stored cursor stays before it.
        let stored = backlog.until_next_deadline().is_none().then(|| cursor.to_stored(bot_id));
        inbox.take(messages, stored).await?;
    }
}

fn sync_filter() -> String {
    let nothing = json!({"types": []});
    let room = json!({
        "timeline": {"types": EVENT_TYPES, "limit": 50},
        "state": nothing,
        "ephemeral": nothing,
        "account_data": nothing,
    });
    json!({"room": room, "presence": nothing, "account_data": nothing}).to_string()
}

/// Gives a room's events that follow both `since` and the bot's invitation, oldest first.
async fn new_events(
    api: &Api,
    room: &str,
    timeline: Timeline,
    since: &str,
    bot_id: &str,
) -> Result<Vec<Value>> {
    let mut newest_first = timeline.events;
    newest_first.reverse();
    let filter = json!({"types": EVENT_TYPES}).to_string();
    let mut next_page = timeline.prev_batch.filter(|_| timeline.limited);
    for _ in 0..MAX_GAP_PAGES {
        let Some(from) = next_page.take() else { break };
        let query = [
            ("dir", "b"),
            ("from", &from),
            ("to", since),
            ("limit", EVENTS_PER_PAGE),
            ("filter", &filter),
        ];
        let page = api.page(room, "messages", &query).await?;
        next_page = page.end.filter(|_| !page.chunk.is_empty());
        newest_first.extend(page.chunk);
    }
    if next_page.is_some() {
        tracing::warn!("a Matrix room has more new events than are read; the oldest are skipped");
    }
    let invitation = newest_first.iter().position(|event| {
        event["state_key"] == bot_id && event["content"]["membership"] == "invite"
    });
    newest_first.truncate(invitation.unwrap_or(newest_first.len()));
    newest_first.reverse();
    Ok(newest_first)
}

#[cfg(test)]
mod tests {
    use damda_core::channel::ChannelFault;

    use super::*;
    use crate::testing::{RecordingInbox, received, serve};

    #[test]
    fn a_stored_cursor_is_read_only_by_its_own_bot() {
        for stored in ["@bot:a s1", "@bot:a s1 !one:a !two:b"] {
            assert_eq!(Cursor::from_stored(stored, "@bot:a").to_stored("@bot:a"), stored);
            assert_eq!(Cursor::from_stored(stored, "@other:a").to_stored("@other:a"), "@other:a");
        }
    }

    #[tokio::test]
    async fn a_failing_join_and_bad_events_hold_up_no_message() {
        let hello = json!({
            "event_id": "$7",
            "sender": "@writer:a",
            "type": "m.room.message",
            "content": {"msgtype": "m.text", "body": "Hello"},
        });
        let rooms = json!({"!bad:a": 5, "!near:a": {"timeline": {"events": [{}, hello]}}});
        let (account, mut requests) = serve(vec![
            (200, json!({"user_id": "@bot:a"})),
            (200, json!({"next_batch": "s2", "rooms": {"join": rooms}})),
            (502, json!({"errcode": "M_UNKNOWN", "error": "Failed to make_join"})),
            (200, json!({"chunk": [{"state_key": "@bot:a"}, {"state_key": "@writer:a"}, {}]})),
            (401, json!({"errcode": "M_UNKNOWN_TOKEN"})),
        ])
        .await;
        let inbox = RecordingInbox::default();
        inbox.take(Vec::new(), Some("@bot:a s1 !far:b".into())).await.unwrap();

        let storage = account.storage().unwrap();
        let api = std::sync::Arc::new(Api::new(account).unwrap());
        let encryption = Encryption::new(api.clone(), storage, None);
        let error = listen(&api, &encryption, &inbox).await.unwrap_err();
        assert_eq!(error.kind, ChannelFault::Unauthorized);
        assert_eq!(inbox.texts(), ["Hello"]);
        // One member could not be read, so the room is not taken for a direct chat.
        assert!(inbox.messages.lock().unwrap()[0].address.is_group);
        assert_eq!(inbox.place().await.unwrap().unwrap(), "@bot:a s2 !far:b");
        // The stored invitation was due at once, so the first poll did not wait.
        assert!(received(&mut requests)[1].ends_with("since=s1&timeout=0 "));
    }
}
