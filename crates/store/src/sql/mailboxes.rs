//! The durable inbox and outbox of each chat.

use damda_core::ConversationId;
use damda_core::channel::{Incoming, Written};
use jiff::Timestamp;
use serde_json::Value;

use super::rows;
use crate::connection::{Db, params};
use crate::store::Store;
use crate::{Result, StoreError};

/// One chat, or one thread of it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ChatKey {
    /// The channel's name in the configuration.
    pub channel: String,
    /// Unique in that channel.
    pub name: String,
}

/// A message that is still to be dealt with.
#[derive(Debug, Clone)]
pub struct Arrived {
    /// Its place in the inbox.
    pub position: i64,
    /// The message.
    pub message: Incoming,
    /// How often work on it has begun.
    pub attempts: u32,
    /// When it was stored.
    pub received_at: Timestamp,
}

impl Arrived {
    /// The next attempt at it.
    pub fn ticket(&self) -> Ticket {
        Ticket { position: self.position, attempt: self.attempts + 1 }
    }
}

/// One attempt at one message.
#[derive(Debug, Clone, Copy)]
pub struct Ticket {
    pub(crate) position: i64,
    pub(crate) attempt: u32,
}

/// A reply that is still to be sent.
#[derive(Debug, Clone)]
pub struct Unsent {
    /// Its place in the outbox.
    pub position: i64,
    /// The reply, in the engine's form.
    pub reply: Value,
    /// When it was stored.
    pub created_at: Timestamp,
}

impl Store {
    /// Stores messages, but for those whose ids are known, with the channel's new place if it has one.
    pub async fn receive(
        &self,
        channel: &str,
        messages: Vec<(ChatKey, Incoming)>,
        place: Option<String>,
    ) -> Result<()> {
        let channel = channel.to_owned();
        let sql = "INSERT INTO inbox (channel, network_id, lane, message, received_at)
                   VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING";
        let receive = move |db: &Db<'_>| {
            for (chat, message) in messages {
                let stored = serde_json::to_string(&message)?;
                db.execute(sql, params![chat.channel, message.id, chat.name, stored, rows::now()])?;
            }
            if let Some(place) = place {
                db.execute("INSERT INTO places VALUES (?1, ?2) ON CONFLICT (channel) DO UPDATE SET place = ?2",
                    [channel, place],
                )?;
            }
            Ok(())
        };
        self.write(receive).await
    }

    /// How far a channel has read.
    pub async fn place(&self, channel: &str) -> Result<Option<String>> {
        let channel = channel.to_owned();
        let sql = "SELECT place FROM places WHERE channel = ?";
        self.read(|db| db.first(sql, [channel], |row| row.get(0))).await
    }

    /// A channel's chats that have something waiting, either way.
    pub async fn busy_chats(&self, channel: &str) -> Result<Vec<ChatKey>> {
        let channel = channel.to_owned();
        let sql = "SELECT lane FROM inbox WHERE channel = ?1 AND message IS NOT NULL
                   UNION SELECT lane FROM outbox WHERE channel = ?1 AND reply IS NOT NULL";
        self.read(move |db| {
            db.all(sql, [&channel], |row| {
                Ok(ChatKey { channel: channel.clone(), name: row.get(0)? })
            })
        })
        .await
    }

    /// A chat's first waiting reply, and its first `limit` waiting messages.
    pub async fn waiting(
        &self,
        chat: &ChatKey,
        limit: u32,
    ) -> Result<(Option<Unsent>, Vec<Arrived>)> {
        loop {
            let read = chat.clone();
            let (reply, rows) = self.read(move |db| waiting(db, &read, limit)).await?;
            let Some(&Err(position)) = rows.iter().find(|row| row.is_err()) else {
                return Ok((reply, rows.into_iter().flatten().collect()));
            };
            // It would hold up its chat for good.
            let cause = "a stored message could not be read, and was not answered";
            self.record_undelivered(chat, &format!("unreadable {position}"), cause).await?;
            let sql = "UPDATE inbox SET message = NULL WHERE position = ?";
            self.write(move |db| db.execute(sql, [position])).await?;
        }
    }

    /// Counts an attempt at these messages. Gives `false` if another has begun since they were read.
    pub async fn begin_messages(&self, tickets: Vec<Ticket>) -> Result<bool> {
        let sql = "UPDATE inbox SET attempts = ?2
                   WHERE position = ?1 AND attempts = ?2 - 1 AND message IS NOT NULL";
        unless_overtaken(self.write(move |db| fenced(db, sql, &tickets)).await)
    }

    /// Ends these messages and queues their replies, together. Gives `false`, and changes nothing, if
    /// a later attempt has begun.
    pub async fn settle_messages(
        &self,
        chat: &ChatKey,
        tickets: Vec<Ticket>,
        replies: Vec<Value>,
    ) -> Result<bool> {
        let chat = chat.clone();
        let settle = move |db: &Db<'_>| {
            let sql = "UPDATE inbox SET message = NULL
                       WHERE position = ? AND attempts = ? AND message IS NOT NULL";
            fenced(db, sql, &tickets)?;
            let sql = "INSERT INTO outbox (channel, lane, reply, created_at) VALUES (?, ?, ?, ?)";
            for reply in replies {
                db.execute(sql, params![chat.channel, chat.name, reply.to_string(), rows::now()])?;
            }
            Ok(())
        };
        unless_overtaken(self.write(settle).await)
    }

    /// Ends a reply that was sent, or that `failure` made it give up.
    pub async fn settle_reply(&self, position: i64, failure: Option<String>) -> Result<()> {
        let settle = move |db: &Db<'_>| match failure {
            None => db.execute("DELETE FROM outbox WHERE position = ?", [position]),
            Some(error) => {
                let sql = "UPDATE outbox SET reply = NULL, error = ? WHERE position = ?";
                db.execute(sql, params![error, position])
            }
        };
        self.write(settle).await.map(drop)
    }

    /// Records, once for each `event`, that a reply which was sent did not arrive.
    pub async fn record_undelivered(&self, chat: &ChatKey, event: &str, cause: &str) -> Result<()> {
        let ChatKey { channel, name } = chat.clone();
        let event = event.to_owned();
        let cause = cause.to_owned();
        let record = move |db: &Db<'_>| {
            let sql = "INSERT INTO inbox (channel, network_id, lane, received_at)
                       VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING";
            if db.execute(sql, params![channel, event, name, rows::now()])? > 0 {
                let sql =
                    "INSERT INTO outbox (channel, lane, error, created_at) VALUES (?, ?, ?, ?)";
                db.execute(sql, params![channel, name, cause, rows::now()])?;
            }
            Ok(())
        };
        self.write(record).await
    }

    /// Keeps messages under their network's ids, for no longer than their conversation.
    pub async fn keep_quotable(
        &self,
        chat: &ChatKey,
        conversation: &ConversationId,
        messages: Vec<(String, Written)>,
    ) -> Result<()> {
        let ChatKey { channel, name } = chat.clone();
        let conversation = conversation.clone();
        let sql = "INSERT INTO quotable SELECT ?, ?, ?, id, ?, ? FROM conversations WHERE id = ?
                   ON CONFLICT (channel, lane, network_id) DO UPDATE SET written = excluded.written";
        let keep = move |db: &Db<'_>| {
            for (id, written) in messages {
                let written = serde_json::to_string(&written)?;
                db.execute(
                    sql,
                    params![channel, name, id, written, rows::now(), conversation.as_str()],
                )?;
            }
            Ok(())
        };
        self.write(keep).await
    }

    /// A message of this chat that was kept.
    pub async fn quotable(&self, chat: &ChatKey, id: &str) -> Result<Option<Written>> {
        let key = [chat.channel.clone(), chat.name.clone(), id.to_owned()];
        let sql = "SELECT written FROM quotable WHERE channel = ? AND lane = ? AND network_id = ?";
        let found = self.read(|db| db.first(sql, key, |row| Ok(rows::json(row, 0).ok())));
        Ok(found.await?.flatten())
    }

    /// The chat and the cause of each of a channel's replies that was given up, newest first.
    pub async fn failed_replies(&self, channel: &str) -> Result<Vec<(String, String)>> {
        let channel = channel.to_owned();
        let sql = "SELECT lane, error FROM outbox WHERE channel = ? AND reply IS NULL
                   ORDER BY position DESC";
        self.read(|db| db.all(sql, [channel], |row| Ok((row.get(0)?, row.get(1)?)))).await
    }

    /// Forgets what was ended and is older than this.
    pub async fn prune_mailboxes(&self, before: Timestamp) -> Result<()> {
        let prune = move |db: &Db<'_>| {
            let before = [before.as_microsecond()];
            db.execute("DELETE FROM inbox WHERE message IS NULL AND received_at < ?", before)?;
            db.execute("DELETE FROM quotable WHERE kept_at < ?", before)?;
            db.execute("DELETE FROM channel_state WHERE kept_at < ?", before)?;
            db.execute("DELETE FROM outbox WHERE reply IS NULL AND created_at < ?", before)
        };
        self.write(prune).await.map(drop)
    }
}

/// A message, or the position of one that cannot be decoded.
type Decoded = Result<Arrived, i64>;

/// A reply that is not JSON comes as null, for its sender to give up.
fn waiting(db: &Db<'_>, chat: &ChatKey, limit: u32) -> Result<(Option<Unsent>, Vec<Decoded>)> {
    let sql = "SELECT position, reply, created_at FROM outbox
               WHERE channel = ? AND lane = ? AND reply IS NOT NULL ORDER BY position LIMIT 1";
    let reply = db.first(sql, [&chat.channel, &chat.name], |row| {
        Ok(Unsent {
            position: row.get(0)?,
            reply: rows::json(row, 1).unwrap_or_default(),
            created_at: rows::time(row.get(2)?)?,
        })
    })?;
    let sql = "SELECT position, message, attempts, received_at FROM inbox
               WHERE channel = ? AND lane = ? AND message IS NOT NULL ORDER BY position LIMIT ?";
    let messages = db.all(sql, params![chat.channel, chat.name, limit], |row| {
        let position = row.get(0)?;
        let Ok(message) = rows::json(row, 1) else { return Ok(Err(position)) };
        let received_at = rows::time(row.get(3)?)?;
        Ok(Ok(Arrived { position, message, attempts: row.get(2)?, received_at }))
    })?;
    Ok((reply, messages))
}

/// The error undoes the transaction.
fn fenced(db: &Db<'_>, sql: &str, tickets: &[Ticket]) -> Result<()> {
    tickets.iter().try_for_each(|ticket| {
        match db.execute(sql, (ticket.position, ticket.attempt))? {
            0 => Err(StoreError::LeaseLost),
            _ => Ok(()),
        }
    })
}

fn unless_overtaken(outcome: Result<()>) -> Result<bool> {
    match outcome {
        Err(StoreError::LeaseLost) => Ok(false),
        outcome => outcome.map(|()| true),
    }
}
