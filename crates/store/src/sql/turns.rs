//! Durable turns and their leases, in SQL.

use std::time::Duration;

use async_trait::async_trait;
use damda_core::{ConversationId, Message, MessageId, Part, Role, TurnId};
use serde::{Deserialize, Serialize};

use super::params::params;
use super::rewind::rewind;
use super::{Database, Db, Row, ledger, rows};
use crate::{Claim, Earlier, Lease, NewTurn, Result, StoreError, Turns};

const LAPSED: &str = "its process stopped";
const OPEN: &str = "state IN ('queued', 'running')";

/// A message in `turns.waiting`.
#[derive(Serialize, Deserialize)]
struct Waiting {
    id: MessageId,
    role: Role,
    name: Option<String>,
    parts: Vec<Part>,
    created_at: i64,
}

#[async_trait]
impl Turns for Database {
    async fn accept_turn(
        &self,
        conversation: &ConversationId,
        turn: NewTurn,
        ttl: Duration,
    ) -> Result<Lease> {
        let conversation = conversation.clone();
        let accepting = move |db: &Db<'_>| {
            rows::lock_conversation(db, &conversation)?;
            let sql = "SELECT 1 FROM conversations WHERE id = ?";
            rows::first(db, sql, [conversation.as_str()], |_| Ok(()))?
                .ok_or(StoreError::LeaseLost)?;
            accept(db, &conversation, turn, ttl)
        };
        self.write(accepting).await
    }

    async fn claim_turn(&self, lease: &Lease, ttl: Duration) -> Result<Claim> {
        let lease = lease.clone();
        self.write(move |db| claim(db, lease, ttl)).await
    }

    async fn renew_turn(&self, lease: &Lease, ttl: Duration) -> Result<()> {
        let lease = lease.clone();
        self.write(move |db| renew(db, &lease, ttl).map(drop)).await
    }

    async fn finish_turn(
        &self,
        lease: &Lease,
        reply: &Message,
        report: serde_json::Value,
    ) -> Result<()> {
        let (lease, reply) = (lease.clone(), reply.clone());
        let finish = move |db: &Db<'_>| {
            lock_conversation_of(db, lease.turn.as_str())?;
            let conversation = renew(db, &lease, Duration::ZERO)?;
            rows::append(db, &conversation, &reply)?;
            let sql = "SELECT owner_id FROM conversations WHERE id = ?";
            let owner = rows::first(db, sql, [conversation.as_str()], |row| row.get::<String>(0))?;
            if let (Some(owner), Some(model), Some(usage)) = (owner, &reply.model, reply.usage) {
                ledger::record(db, &owner, "answer", model, usage)?;
            }
            let sql = "UPDATE turns SET state = 'done', reply_id = ?, report = ? WHERE id = ?";
            rows::execute(db, sql, [reply.id.as_str(), &report.to_string(), lease.turn.as_str()])
                .map(drop)
        };
        self.write(finish).await
    }

    async fn fail_turn(&self, turn: &TurnId, reason: &str) -> Result<()> {
        let (turn, reason) = (turn.clone(), reason.to_owned());
        self.write(move |db| fail(db, turn.as_str(), &reason)).await
    }

    async fn fail_lapsed_turns(&self, grace: Duration) -> Result<()> {
        let sweep = move |db: &Db<'_>| {
            let sql = format!(
                "SELECT id FROM turns INDEXED BY open_turns WHERE {OPEN} AND lease_until < ?
                 ORDER BY conversation_id, position"
            );
            let before = db.now()? - grace.as_micros() as i64;
            let lapsed: Vec<String> = rows::all(db, &sql, [before], |row| row.get(0))?;
            lapsed.iter().try_for_each(|turn| fail(db, turn, LAPSED))
        };
        self.write(sweep).await
    }

    async fn earlier_turn(
        &self,
        conversation: &ConversationId,
        key: &str,
    ) -> Result<Option<Earlier>> {
        let (id, key) = (conversation.clone(), key.to_owned());
        let sql = format!(
            "SELECT fingerprint, {OPEN} AND lease_until > ?, reply_id, report, id FROM turns
             WHERE conversation_id = ? AND idempotency_key = ?"
        );
        self.read(move |db| {
            rows::first(db, &sql, params![db.now()?, id.as_str(), key], |row| {
                let outcome = match row.get::<Option<String>>(2)? {
                    Some(reply) => rows::find_message(db, &id, &reply)?.zip(rows::json(row, 3)?),
                    None => None,
                };
                Ok(Earlier {
                    turn: row.get::<String>(4)?.into(),
                    fingerprint: rows::named(row.get(0)?)?,
                    is_alive: row.get(1)?,
                    outcome,
                })
            })
        })
        .await
    }

    async fn report(
        &self,
        conversation: &ConversationId,
        message: Option<&MessageId>,
    ) -> Result<Option<serde_json::Value>> {
        let values = (conversation.to_string(), message.map(MessageId::to_string));
        let sql = "SELECT report FROM turns
                   WHERE conversation_id = ?1 AND state = 'done'
                     AND (question_id = ?2 OR reply_id = ?2 OR ?2 IS NULL)
                   ORDER BY position DESC LIMIT 1";
        self.read(|db| rows::first(db, sql, values, |row| rows::json(row, 0))).await
    }

    async fn turn_tokens(
        &self,
        conversation: &ConversationId,
        limit: u32,
    ) -> Result<Vec<serde_json::Value>> {
        let values = (conversation.to_string(), limit);
        let sql = "SELECT t.report FROM turns t
                   JOIN messages m ON m.conversation_id = t.conversation_id AND m.id = t.reply_id
                   WHERE t.conversation_id = ? AND m.status <> 'superseded'
                   ORDER BY t.position DESC LIMIT ?";
        let tokens = |row: &Row<'_>| Ok(rows::json::<serde_json::Value>(row, 0)?["tokens"].clone());
        self.read(move |db| rows::all(db, sql, values, tokens)).await
    }
}

fn lock_conversation_of(db: &Db<'_>, turn: &str) -> Result<()> {
    db.lock("conversations WHERE id = (SELECT conversation_id FROM turns WHERE id = ?1)", turn)
}

fn accept(
    db: &Db<'_>,
    conversation: &ConversationId,
    new: NewTurn,
    ttl: Duration,
) -> Result<Lease> {
    let NewTurn { messages, follows_seq, supersedes_failed, retry_key } = new;
    let starts = clear_ahead(db, conversation, None)?;
    let (key, fingerprint) =
        retry_key.map(|retry| (retry.key, retry.fingerprint.to_string())).unzip();
    if let Some(key) = &key {
        let sql = "UPDATE turns SET idempotency_key = NULL
                   WHERE conversation_id = ? AND idempotency_key = ? RETURNING state = 'failed'";
        if rows::first(db, sql, [conversation.as_str(), key], |row| row.get(0))? == Some(false) {
            return Err(StoreError::RetryKeyTaken);
        }
    }
    let follows_seq = follows_seq.map(u64::cast_signed);
    if supersedes_failed {
        let sql = "UPDATE messages SET status = 'superseded'
                   WHERE conversation_id = ? AND seq > ? AND status = 'failed'";
        rows::execute(db, sql, params![conversation.as_str(), follows_seq])?;
    }
    let question = messages.last().map(|question| question.id.to_string());
    let (first_seq, waiting) = if starts {
        (Some(place(db, conversation, follows_seq, &messages)?), None)
    } else {
        let waiting =
            messages.into_iter().map(|Message { id, role, name, parts, created_at, .. }| Waiting {
                id,
                role,
                name,
                parts,
                created_at: created_at.as_microsecond(),
            });
        (None, Some(serde_json::to_string(&waiting.collect::<Vec<_>>())?))
    };
    let lease = Lease { turn: TurnId::generate(), attempt: starts.into() };
    rows::execute(
        db,
        "INSERT INTO turns (id, conversation_id, attempts, state, lease_until, question_id, waiting,
                            first_seq, follows_seq, idempotency_key, fingerprint, created_at)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        params![
            lease.turn.as_str(),
            conversation.as_str(),
            lease.attempt,
            if starts { "running" } else { "queued" },
            db.after(ttl)?,
            question,
            waiting,
            first_seq,
            follows_seq,
            key,
            fingerprint,
            rows::now(),
        ],
    )?;
    Ok(lease)
}

/// Also the fence: it fails unless `lease` is the latest attempt at an open turn.
fn renew(db: &Db<'_>, lease: &Lease, ttl: Duration) -> Result<ConversationId> {
    let sql = format!(
        "UPDATE turns SET lease_until = ? WHERE id = ? AND attempts = ? AND {OPEN}
         RETURNING conversation_id"
    );
    let values = params![db.after(ttl)?, lease.turn.as_str(), lease.attempt];
    let conversation = rows::first(db, &sql, values, |row| Ok(row.get::<String>(0)?.into()))?;
    conversation.ok_or(StoreError::LeaseLost)
}

fn claim(db: &Db<'_>, lease: Lease, ttl: Duration) -> Result<Claim> {
    lock_conversation_of(db, lease.turn.as_str())?;
    let conversation = renew(db, &lease, ttl)?;
    if !clear_ahead(db, &conversation, Some(&lease.turn))? {
        return Ok(Claim::Waiting);
    }
    place_waiting(db, &conversation, lease.turn.as_str())?;
    let sql = "UPDATE turns SET state = 'running', attempts = attempts + 1 WHERE id = ?";
    rows::execute(db, sql, [lease.turn.as_str()])?;
    Ok(Claim::Started(Lease { attempt: lease.attempt + 1, ..lease }))
}

/// Fails the lapsed turns at the head of the queue, and says whether `turn`, or else a new one, is
/// then the first.
fn clear_ahead(db: &Db<'_>, conversation: &ConversationId, turn: Option<&TurnId>) -> Result<bool> {
    let sql = format!(
        "SELECT id, lease_until FROM turns INDEXED BY open_turns
         WHERE conversation_id = ? AND {OPEN} ORDER BY position"
    );
    let queue: Vec<(String, i64)> =
        rows::all(db, &sql, [conversation.as_str()], |row| Ok((row.get(0)?, row.get(1)?)))?;
    for (other, lease_until) in queue {
        if turn.is_some_and(|turn| turn.as_str() == other) {
            break;
        }
        if lease_until > db.now()? {
            return Ok(false);
        }
        fail(db, &other, LAPSED)?;
    }
    Ok(true)
}

/// Adds a turn's messages to its conversation, and gives the first one's sequence number.
fn place(
    db: &Db<'_>,
    conversation: &ConversationId,
    follows_seq: Option<i64>,
    messages: &[Message],
) -> Result<i64> {
    if let Some(seq) = follows_seq {
        rewind(db, conversation, seq)?;
    }
    let sql = "SELECT coalesce(max(seq), 0) + 1 FROM messages WHERE conversation_id = ?";
    let first_seq = rows::first(db, sql, [conversation.as_str()], |row| row.get(0))?;
    messages.iter().try_for_each(|message| rows::append(db, conversation, message))?;
    Ok(first_seq.unwrap_or(1))
}

/// Places a turn's messages, unless that is done. A turn that failed in the queue edits nothing.
fn place_waiting(db: &Db<'_>, conversation: &ConversationId, turn: &str) -> Result<()> {
    let sql = "SELECT waiting, CASE WHEN state <> 'failed' THEN follows_seq END FROM turns
               WHERE id = ? AND waiting IS NOT NULL";
    let found =
        rows::first(db, sql, [turn], |row| Ok((rows::json::<Vec<_>>(row, 0)?, row.get(1)?)))?;
    let Some((waiting, follows_seq)) = found else { return Ok(()) };
    let mut messages = Vec::new();
    for Waiting { id, role, name, parts, created_at } in waiting {
        let mut message = Message::known(id, role, parts, rows::time(created_at)?);
        message.name = name;
        messages.push(message);
    }
    let first_seq = place(db, conversation, follows_seq, &messages)?;
    let sql = "UPDATE turns SET waiting = NULL, first_seq = ? WHERE id = ?";
    rows::execute(db, sql, params![first_seq, turn]).map(drop)
}

fn fail(db: &Db<'_>, turn: &str, reason: &str) -> Result<()> {
    lock_conversation_of(db, turn)?;
    let sql = format!(
        "UPDATE turns SET state = 'failed', error = ? WHERE id = ? AND {OPEN}
         RETURNING conversation_id"
    );
    let open = rows::first(db, &sql, [reason, turn], |row| Ok(row.get::<String>(0)?.into()))?;
    let Some(conversation) = open else { return Ok(()) };
    place_waiting(db, &conversation, turn)?;
    rows::withdraw(
        db,
        &conversation,
        "UPDATE messages SET status = 'failed'
         FROM (SELECT coalesce(t.first_seq, q.seq) AS first, q.seq AS last
               FROM turns t
               JOIN messages q ON q.conversation_id = t.conversation_id AND q.id = t.question_id
               WHERE t.id = ?) AS asked
         WHERE conversation_id = ? AND seq BETWEEN first AND last AND status = 'active'
         RETURNING serial",
        [turn, conversation.as_str()],
    )
}
