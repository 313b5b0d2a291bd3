//! Inboxes and outboxes, in SQL.

use async_trait::async_trait;
use damda_core::ConversationId;
use damda_core::channel::{Incoming, Written};
use jiff::Timestamp;
use serde_json::Value;

use super::params::params;
use super::{Database, Db, rows};
use crate::{Arrived, Lane, Mailboxes, Result, StoreError, Ticket, Unsent};

#[async_trait]
impl Mailboxes for Database {
    async fn receive(
        &self,
        channel: &str,
        messages: Vec<(Lane, Incoming)>,
        place: Option<String>,
    ) -> Result<()> {
        let channel = channel.to_owned();
        let sql = "INSERT INTO inbox (channel, network_id, lane, message, received_at)
                   VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING";
        let receive = move |db: &Db<'_>| {
            for (lane, message) in messages {
                let stored = serde_json::to_string(&message)?;
                rows::execute(
                    db,
                    sql,
                    params![lane.channel, message.id, lane.name, stored, rows::now()],
                )?;
            }
            if let Some(place) = place {
                rows::execute(
                    db,
                    "INSERT INTO places VALUES (?1, ?2) ON CONFLICT (channel) DO UPDATE SET place = ?2",
                    [channel, place],
                )?;
            }
            Ok(())
        };
        self.write(receive).await
    }

    async fn place(&self, channel: &str) -> Result<Option<String>> {
        let (channel, sql) = (channel.to_owned(), "SELECT place FROM places WHERE channel = ?");
        self.read(|db| rows::first(db, sql, [channel], |row| row.get(0))).await
    }

    async fn busy_lanes(&self, channel: &str) -> Result<Vec<Lane>> {
        let channel = channel.to_owned();
        let sql = "SELECT lane FROM inbox WHERE channel = ?1 AND message IS NOT NULL
                   UNION SELECT lane FROM outbox WHERE channel = ?1 AND reply IS NOT NULL";
        self.read(move |db| {
            rows::all(db, sql, [&channel], |row| {
                Ok(Lane { channel: channel.clone(), name: row.get(0)? })
            })
        })
        .await
    }

    async fn waiting(&self, lane: &Lane, limit: u32) -> Result<(Option<Unsent>, Vec<Arrived>)> {
        loop {
            let read = lane.clone();
            let (reply, rows) = self.read(move |db| waiting(db, &read, limit)).await?;
            let Some(&Err(position)) = rows.iter().find(|row| row.is_err()) else {
                return Ok((reply, rows.into_iter().flatten().collect()));
            };
            // It would hold up its chat for good.
            let cause = "a stored message could not be read, and was not answered";
            self.record_undelivered(lane, &format!("unreadable {position}"), cause).await?;
            let sql = "UPDATE inbox SET message = NULL WHERE position = ?";
            self.write(move |db| rows::execute(db, sql, [position])).await?;
        }
    }

    async fn begin_messages(&self, tickets: Vec<Ticket>) -> Result<bool> {
        let sql = "UPDATE inbox SET attempts = ?2
                   WHERE position = ?1 AND attempts = ?2 - 1 AND message IS NOT NULL";
        unless_overtaken(self.write(move |db| fenced(db, sql, &tickets)).await)
    }

    async fn settle_messages(
        &self,
        lane: &Lane,
        tickets: Vec<Ticket>,
        replies: Vec<Value>,
    ) -> Result<bool> {
        let lane = lane.clone();
        let settle = move |db: &Db<'_>| {
            let sql = "UPDATE inbox SET message = NULL
                       WHERE position = ? AND attempts = ? AND message IS NOT NULL";
            fenced(db, sql, &tickets)?;
            let sql = "INSERT INTO outbox (channel, lane, reply, created_at) VALUES (?, ?, ?, ?)";
            for reply in replies {
                rows::execute(
                    db,
                    sql,
                    params![lane.channel, lane.name, reply.to_string(), rows::now()],
                )?;
            }
            Ok(())
        };
        unless_overtaken(self.write(settle).await)
    }

    async fn settle_reply(&self, position: i64, failure: Option<String>) -> Result<()> {
        let settle = move |db: &Db<'_>| match failure {
            None => rows::execute(db, "DELETE FROM outbox WHERE position = ?", [position]),
            Some(error) => {
                let sql = "UPDATE outbox SET reply = NULL, error = ? WHERE position = ?";
                rows::execute(db, sql, params![error, position])
            }
        };
        self.write(settle).await.map(drop)
    }

    async fn record_undelivered(&self, lane: &Lane, event: &str, cause: &str) -> Result<()> {
        let (Lane { channel, name }, event, cause) =
            (lane.clone(), event.to_owned(), cause.to_owned());
        let record = move |db: &Db<'_>| {
            let sql = "INSERT INTO inbox (channel, network_id, lane, received_at)
                       VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING";
            if rows::execute(db, sql, params![channel, event, name, rows::now()])? > 0 {
                let sql =
                    "INSERT INTO outbox (channel, lane, error, created_at) VALUES (?, ?, ?, ?)";
                rows::execute(db, sql, params![channel, name, cause, rows::now()])?;
            }
            Ok(())
        };
        self.write(record).await
    }

    async fn keep_quotable(
        &self,
        lane: &Lane,
        conversation: &ConversationId,
        messages: Vec<(String, Written)>,
    ) -> Result<()> {
        let (Lane { channel, name }, conversation) = (lane.clone(), conversation.clone());
        let sql = "INSERT INTO quotable SELECT ?, ?, ?, id, ?, ? FROM conversations WHERE id = ?
                   ON CONFLICT DO NOTHING";
        let keep = move |db: &Db<'_>| {
            for (id, written) in messages {
                let written = serde_json::to_string(&written)?;
                rows::execute(
                    db,
                    sql,
                    params![channel, name, id, written, rows::now(), conversation.as_str()],
                )?;
            }
            Ok(())
        };
        self.write(keep).await
    }

    async fn quotable(&self, lane: &Lane, id: &str) -> Result<Option<Written>> {
        let key = [lane.channel.clone(), lane.name.clone(), id.to_owned()];
        let sql = "SELECT written FROM quotable WHERE channel = ? AND lane = ? AND network_id = ?";
        let found = self.read(|db| rows::first(db, sql, key, |row| Ok(rows::json(row, 0).ok())));
        Ok(found.await?.flatten())
    }

    async fn failed_replies(&self, channel: &str) -> Result<Vec<(String, String)>> {
        let channel = channel.to_owned();
        let sql = "SELECT lane, error FROM outbox WHERE channel = ? AND reply IS NULL
                   ORDER BY position DESC";
        self.read(|db| rows::all(db, sql, [channel], |row| Ok((row.get(0)?, row.get(1)?)))).await
    }

    async fn prune_mailboxes(&self, before: Timestamp) -> Result<()> {
        let prune = move |db: &Db<'_>| {
            let before = [before.as_microsecond()];
            rows::execute(
                db,
                "DELETE FROM inbox WHERE message IS NULL AND received_at < ?",
                before,
            )?;
            rows::execute(db, "DELETE FROM quotable WHERE kept_at < ?", before)?;
            rows::execute(db, "DELETE FROM outbox WHERE reply IS NULL AND created_at < ?", before)
        };
        self.write(prune).await.map(drop)
    }
}

/// A message, or the position of one that cannot be decoded.
type Decoded = Result<Arrived, i64>;

/// A reply that is not JSON comes as null, for its sender to give up.
fn waiting(db: &Db<'_>, lane: &Lane, limit: u32) -> Result<(Option<Unsent>, Vec<Decoded>)> {
    let sql = "SELECT position, reply, created_at FROM outbox
               WHERE channel = ? AND lane = ? AND reply IS NOT NULL ORDER BY position LIMIT 1";
    let reply = rows::first(db, sql, [&lane.channel, &lane.name], |row| {
        Ok(Unsent {
            position: row.get(0)?,
            reply: rows::json(row, 1).unwrap_or_default(),
            created_at: rows::time(row.get(2)?)?,
        })
    })?;
    let sql = "SELECT position, message, attempts, received_at FROM inbox
               WHERE channel = ? AND lane = ? AND message IS NOT NULL ORDER BY position LIMIT ?";
    let messages = rows::all(db, sql, params![lane.channel, lane.name, limit], |row| {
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
        match rows::execute(db, sql, (ticket.position, ticket.attempt))? {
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
