//! Durable turns and their leases. Those of one conversation run in the order accepted, across
//! processes.

use std::time::Duration;

use damda_core::{ContentHash, ConversationId, Message, MessageId, Part, Role, Status, TurnId};
use serde::{Deserialize, Serialize};

use super::rewind::{self, Tail};
use super::{ledger, rows};
use crate::connection::{Db, Row, params};
use crate::store::Store;
use crate::{Result, Rewind, StoreError};

const LAPSED: &str = "its process stopped";
/// No process takes a longer lease on a turn.
const LONGEST_LEASE: Duration = Duration::from_secs(10);
const OPEN: &str = "state IN ('queued', 'running')";

/// A message in `turns.waiting`.
#[derive(Serialize, Deserialize)]
struct Waiting {
    id: MessageId,
    role: Role,
    name: Option<String>,
    parts: Vec<Part>,
    created_at: i64,
    #[serde(default)]
    is_interrupted: bool,
}

/// What a turn adds to its conversation before it is answered.
#[derive(Debug, Clone, Default)]
pub struct NewTurn {
    /// The question, after any messages that come with it.
    pub messages: Vec<Message>,
    /// The stored message that they follow; `None` appends. The messages that went on from it become
    /// superseded once the reply is stored.
    pub follows_seq: Option<u64>,
    /// Whether all that is after that message does, whatever it went on from.
    pub is_edit: bool,
    /// Set if the caller may send the turn again.
    pub retry_key: Option<RetryKey>,
}

impl From<Message> for NewTurn {
    fn from(question: Message) -> Self {
        Self { messages: vec![question], ..Self::default() }
    }
}

/// An idempotency key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RetryKey {
    /// The caller's name for the turn, unique in its conversation.
    pub key: String,
    /// The hash of the request.
    pub fingerprint: ContentHash,
}

/// What became of the turn that has some idempotency key.
#[derive(Debug, Clone)]
pub struct Earlier {
    /// The turn.
    pub turn: TurnId,
    /// Its question.
    pub question: MessageId,
    /// The hash of its request.
    pub fingerprint: ContentHash,
    /// Whether a process is still working on it.
    pub is_alive: bool,
    /// Its reply and its report, once it is finished.
    pub outcome: Option<(Message, serde_json::Value)>,
}

/// The right to work on a turn, until it lapses.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lease {
    /// The turn.
    pub turn: TurnId,
    /// Which attempt this is; 0 while the turn waits. A stale attempt can change nothing.
    pub attempt: u32,
    /// Set if the turn has started, and does not go on from the conversation's newest message.
    pub rewind: Option<Rewind>,
}

/// Why a turn has no whole reply, and what it leaves.
#[derive(Debug, Clone, Default)]
pub struct Interruption {
    /// The cause.
    pub reason: String,
    /// Whether the question itself was refused, so that it would fail later prompts too.
    pub is_refused: bool,
    /// Whether the person stopped it, and so took a partial reply for the answer.
    pub is_stopped: bool,
    /// As much of the reply as was shown.
    pub partial_reply: Option<Message>,
    /// The turn's report so far.
    pub report: Option<serde_json::Value>,
}

impl From<&str> for Interruption {
    fn from(reason: &str) -> Self {
        Self { reason: reason.to_owned(), ..Self::default() }
    }
}

/// The outcome of asking to start a turn.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Claim {
    /// The turn is running, and its question is now the conversation's newest message.
    Started(Lease),
    /// An earlier turn of the conversation is still alive. The waiting turn's lease was renewed.
    Waiting,
}

impl Store {
    /// Puts a turn on disk, at the end of its conversation's queue, and starts it if none is ahead.
    /// It takes over the idempotency key of a turn that failed or lapsed.
    pub async fn accept_turn(
        &self,
        conversation: &ConversationId,
        turn: NewTurn,
        ttl: Duration,
    ) -> Result<Lease> {
        let conversation = conversation.clone();
        let accepting = move |db: &Db<'_>| {
            rows::lock_conversation(db, &conversation)?;
            accept(db, &conversation, turn, ttl)
        };
        self.write(accepting).await
    }

    /// Starts the turn unless one is ahead of it. Turns ahead whose leases lapsed are failed.
    pub async fn claim_turn(&self, lease: &Lease, ttl: Duration) -> Result<Claim> {
        let lease = lease.clone();
        self.write(move |db| claim(db, lease, ttl)).await
    }

    /// Extends a lease.
    pub async fn renew_turn(&self, lease: &Lease, ttl: Duration) -> Result<()> {
        let lease = lease.clone();
        self.write(move |db| renew(db, &lease, ttl).map(drop)).await
    }

    /// Stores the reply with its usage and report, supersedes what it replaces, and ends the turn.
    pub async fn finish_turn(
        &self,
        lease: &Lease,
        reply: &Message,
        report: serde_json::Value,
    ) -> Result<()> {
        let lease = lease.clone();
        let reply = reply.clone();
        let finish = move |db: &Db<'_>| {
            lock_conversation_of(db, lease.turn.as_str())?;
            let OpenTurn { conversation, owner, replaced } = renew(db, &lease, Duration::ZERO)?;
            rewind::supersede(db, &conversation, &replaced)?;
            rows::append(db, &conversation, &reply)?;
            if let (Some(model), Some(usage)) = (&reply.model, reply.usage) {
                ledger::record(db, &owner, "answer", model, usage)?;
            }
            let sql = "UPDATE turns SET state = 'done', reply_id = ?, report = ? WHERE id = ?";
            db.queue(sql, [reply.id.as_str(), &report.to_string(), lease.turn.as_str()])
        };
        self.write(finish).await
    }

    /// Ends the turn without a whole reply. Its messages stay in the prompts, marked as interrupted,
    /// unless they were refused or would replace others.
    pub async fn fail_turn(&self, turn: &TurnId, interruption: Interruption) -> Result<()> {
        let turn = turn.clone();
        self.write(move |db| fail(db, turn.as_str(), interruption)).await
    }

    /// Fails every turn whose lease lapsed more than `grace` ago.
    pub async fn fail_lapsed_turns(&self, grace: Duration) -> Result<()> {
        let sweep = move |db: &Db<'_>| {
            let sql = format!(
                "SELECT id FROM turns INDEXED BY open_turns WHERE {OPEN} AND lease_until < ?
                 ORDER BY conversation_id, position"
            );
            let before = db.now()? - grace.as_micros() as i64;
            let lapsed: Vec<String> = db.all(&sql, [before], |row| row.get(0))?;
            lapsed.iter().try_for_each(|turn| fail(db, turn, LAPSED.into()))?;
            let sql =
                format!("UPDATE turns SET lease_until = ?1 WHERE {OPEN} AND lease_until > ?1");
            db.execute(&sql, [db.after(LONGEST_LEASE + grace)?]).map(drop)
        };
        self.write(sweep).await
    }

    /// The turn that has this idempotency key.
    pub async fn earlier_turn(
        &self,
        conversation: &ConversationId,
        key: &str,
    ) -> Result<Option<Earlier>> {
        let id = conversation.clone();
        let key = key.to_owned();
        let sql = format!(
            "SELECT fingerprint, {OPEN} AND lease_until > now_micros(), reply_id, report, id, question_id
             FROM turns WHERE conversation_id = ? AND idempotency_key = ?"
        );
        self.read(move |db| {
            db.first(&sql, [id.as_str(), &key], |row| {
                let outcome = match row.get::<Option<String>>(2)? {
                    Some(reply) => rows::find_message(db, &id, &reply)?.zip(rows::json(row, 3)?),
                    None => None,
                };
                Ok(Earlier {
                    turn: row.get::<String>(4)?.into(),
                    question: row.get::<String>(5)?.into(),
                    fingerprint: rows::named(row.get(0)?)?,
                    is_alive: row.get(1)?,
                    outcome,
                })
            })
        })
        .await
    }

    /// The report of the turn with this question or reply; with `None`, of the last finished one.
    /// That of a failed turn has its `error`.
    pub async fn report(
        &self,
        conversation: &ConversationId,
        message: Option<&MessageId>,
    ) -> Result<Option<serde_json::Value>> {
        let values = (conversation.to_string(), message.map(MessageId::to_string));
        let sql = "SELECT coalesce(report, '{}'), state = 'failed', error FROM turns
                   WHERE conversation_id = ?1
                     AND ((state IN ('done', 'failed') AND (question_id = ?2 OR reply_id = ?2))
                          OR (state = 'done' AND ?2 IS NULL))
                   ORDER BY position DESC LIMIT 1";
        let report = |row: &Row<'_>| {
            let mut report: serde_json::Value = rows::json(row, 0)?;
            if let (Some(fields), true) = (report.as_object_mut(), row.get::<bool>(1)?) {
                fields.insert("error".into(), row.get::<Option<String>>(2)?.into());
            }
            Ok(report)
        };
        self.read(move |db| db.first(sql, values, report)).await
    }

    /// The `tokens` in the reports of the last `limit` finished turns, newest first, but for those
    /// that an edit has superseded.
    pub async fn turn_tokens(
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
        self.read(move |db| db.all(sql, values, tokens)).await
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
    let NewTurn { messages, follows_seq, is_edit, retry_key } = new;
    let (key, fingerprint) =
        retry_key.map(|retry| (retry.key, retry.fingerprint.to_string())).unzip();
    let mut state = conversation_state(db, conversation, key.as_deref())?;
    let starts = !state.has_open_turns || clear_ahead(db, conversation, None, ttl)?;
    if state.has_open_turns && starts {
        // The turns that have just been failed may have added messages.
        state = conversation_state(db, conversation, key.as_deref())?;
    }
    if let Some(key) = key.as_ref().filter(|_| state.has_key) {
        let sql = "UPDATE turns SET idempotency_key = NULL
                   WHERE conversation_id = ? AND idempotency_key = ? RETURNING state = 'failed'";
        if db.first(sql, [conversation.as_str(), key], |row| row.get(0))? == Some(false) {
            return Err(StoreError::RetryKeyTaken);
        }
    }
    let question = messages.last().map(|question| question.id.to_string());
    let mut first_seq = None;
    let mut rewind = None;
    let mut waiting = None;
    if starts {
        rewind = rewind::plan(db, conversation, state.tail, follows_seq, is_edit, &messages)?;
        messages.iter().try_for_each(|message| rows::append(db, conversation, message))?;
        first_seq = Some(state.tail.next_seq.cast_signed());
    } else {
        let stored = |Message { id, role, name, parts, created_at, is_interrupted, .. }| Waiting {
            id,
            role,
            name,
            parts,
            created_at: created_at.as_microsecond(),
            is_interrupted,
        };
        waiting = Some(serde_json::to_string(&Vec::from_iter(messages.into_iter().map(stored)))?);
    }
    let lease = Lease { turn: TurnId::generate(), attempt: starts.into(), rewind };
    db.queue("INSERT INTO turns (id, conversation_id, attempts, state, lease_until, question_id, waiting,
                            first_seq, follows_seq, idempotency_key, fingerprint, created_at,
                            is_edit, replaces)
         VALUES (?, ?, ?, ?, now_micros() + ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        params![
            lease.turn.as_str(),
            conversation.as_str(),
            lease.attempt,
            if starts { "running" } else { "queued" },
            rows::micros(ttl),
            question,
            waiting,
            first_seq,
            follows_seq.map(u64::cast_signed),
            key,
            fingerprint,
            rows::now(),
            is_edit,
            as_column(lease.rewind.as_ref())?,
        ],
    )?;
    Ok(lease)
}

/// What has to be known of a conversation before a turn is added to it.
struct ConversationState {
    has_open_turns: bool,
    /// Whether one of its turns has the new turn's idempotency key.
    has_key: bool,
    tail: Tail,
}

fn conversation_state(
    db: &Db<'_>,
    conversation: &ConversationId,
    key: Option<&str>,
) -> Result<ConversationState> {
    let sql = format!(
        "SELECT EXISTS (SELECT 1 FROM turns INDEXED BY open_turns WHERE conversation_id = ?1 AND {OPEN}),
                EXISTS (SELECT 1 FROM turns WHERE conversation_id = ?1 AND idempotency_key = ?2),
                (SELECT coalesce(max(seq), 0) + 1 FROM messages WHERE conversation_id = ?1),
                (SELECT is_interrupted FROM messages INDEXED BY active_messages
                 WHERE conversation_id = ?1 AND status = 'active' AND role <> 'summary'
                 ORDER BY seq DESC LIMIT 1)
         FROM conversations WHERE id = ?1"
    );
    let state = db.first(&sql, (conversation.as_str(), key), |row| {
        let tail = Tail {
            next_seq: row.get::<i64>(2)?.cast_unsigned(),
            is_interrupted: row.get::<Option<bool>>(3)?.unwrap_or(false),
        };
        Ok(ConversationState { has_open_turns: row.get(0)?, has_key: row.get(1)?, tail })
    })?;
    state.ok_or(StoreError::LeaseLost)
}

struct OpenTurn {
    conversation: ConversationId,
    owner: String,
    /// The sequence numbers that its reply supersedes.
    replaced: Vec<i64>,
}

/// Also the fence: it fails unless `lease` is the latest attempt at an open turn.
fn renew(db: &Db<'_>, lease: &Lease, ttl: Duration) -> Result<OpenTurn> {
    let sql = format!(
        "UPDATE turns SET lease_until = now_micros() + ? WHERE id = ? AND attempts = ? AND {OPEN}
         RETURNING conversation_id,
                   (SELECT c.owner_id FROM conversations c WHERE c.id = turns.conversation_id),
                   coalesce(replaces, '[]')"
    );
    let turn = db.first(&sql, (rows::micros(ttl), lease.turn.as_str(), lease.attempt), |row| {
        let conversation = row.get::<String>(0)?.into();
        Ok(OpenTurn { conversation, owner: row.get(1)?, replaced: rows::json(row, 2)? })
    })?;
    turn.ok_or(StoreError::LeaseLost)
}

fn claim(db: &Db<'_>, lease: Lease, ttl: Duration) -> Result<Claim> {
    lock_conversation_of(db, lease.turn.as_str())?;
    let conversation = renew(db, &lease, ttl)?.conversation;
    if !clear_ahead(db, &conversation, Some(&lease.turn), ttl)? {
        return Ok(Claim::Waiting);
    }
    let rewind = place_waiting(db, &conversation, lease.turn.as_str())?;
    let sql = "UPDATE turns SET state = 'running', attempts = attempts + 1 WHERE id = ?";
    db.execute(sql, [lease.turn.as_str()])?;
    Ok(Claim::Started(Lease { attempt: lease.attempt + 1, rewind, ..lease }))
}

/// Fails the lapsed turns at the head of the queue, and says whether `turn`, or else a new one, is
/// then the first.
fn clear_ahead(
    db: &Db<'_>,
    conversation: &ConversationId,
    turn: Option<&TurnId>,
    ttl: Duration,
) -> Result<bool> {
    let sql = format!(
        "SELECT id, lease_until FROM turns INDEXED BY open_turns
         WHERE conversation_id = ? AND {OPEN} ORDER BY position"
    );
    let queue: Vec<(String, i64)> =
        db.all(&sql, [conversation.as_str()], |row| Ok((row.get(0)?, row.get(1)?)))?;
    for (other, lease_until) in queue {
        if turn.is_some_and(|turn| turn.as_str() == other) {
            break;
        }
        if lease_until > db.now()? {
            // After the clock was set back, a dead process's lease would last for that much longer.
            let sql = "UPDATE turns SET lease_until = ?1 WHERE id = ?2 AND lease_until > ?1";
            db.execute(sql, params![db.after(ttl.max(LONGEST_LEASE))?, other])?;
            return Ok(false);
        }
        fail(db, &other, LAPSED.into())?;
    }
    Ok(true)
}

/// Places a turn's messages, unless that is done.
fn place_waiting(db: &Db<'_>, conversation: &ConversationId, turn: &str) -> Result<Option<Rewind>> {
    let sql =
        "SELECT waiting, follows_seq, is_edit FROM turns WHERE id = ? AND waiting IS NOT NULL";
    let found = db.first(sql, [turn], |row| {
        Ok((rows::json::<Vec<_>>(row, 0)?, row.get::<Option<i64>>(1)?, row.get(2)?))
    })?;
    let Some((waiting, follows_seq, is_edit)) = found else { return Ok(None) };
    let mut messages = Vec::new();
    for Waiting { id, role, name, parts, created_at, is_interrupted } in waiting {
        let mut message = Message::known(id, role, parts, rows::time(created_at)?);
        message.name = name;
        message.is_interrupted = is_interrupted;
        messages.push(message);
    }
    let follows_seq = follows_seq.map(i64::cast_unsigned);
    let tail = conversation_state(db, conversation, None)?.tail;
    let rewind = rewind::plan(db, conversation, tail, follows_seq, is_edit, &messages)?;
    messages.iter().try_for_each(|message| rows::append(db, conversation, message))?;
    let first_seq = tail.next_seq.cast_signed();
    let sql = "UPDATE turns SET waiting = NULL, first_seq = ?, replaces = ? WHERE id = ?";
    db.execute(sql, params![first_seq, as_column(rewind.as_ref())?, turn])?;
    Ok(rewind)
}

fn as_column(rewind: Option<&Rewind>) -> Result<Option<String>> {
    Ok(rewind.map(|rewind| serde_json::to_string(&rewind.replaced)).transpose()?)
}

fn replaced_by(db: &Db<'_>, turn: &str) -> Result<Vec<i64>> {
    let sql = "SELECT replaces FROM turns WHERE id = ? AND replaces IS NOT NULL";
    Ok(db.first(sql, [turn], |row| rows::json(row, 0))?.unwrap_or_default())
}

fn fail(db: &Db<'_>, turn: &str, interruption: Interruption) -> Result<()> {
    let Interruption { reason, is_refused, is_stopped, partial_reply, report } = interruption;
    lock_conversation_of(db, turn)?;
    let sql = format!(
        "UPDATE turns SET state = 'failed', error = ?, report = ? WHERE id = ? AND {OPEN}
         RETURNING conversation_id"
    );
    let open =
        db.first(&sql, params![reason, report.map(|report| report.to_string()), turn], |row| {
            Ok(row.get::<String>(0)?.into())
        })?;
    let Some(conversation): Option<ConversationId> = open else { return Ok(()) };
    place_waiting(db, &conversation, turn)?;
    let sql = "SELECT coalesce(t.first_seq, q.seq), q.seq FROM turns t
               JOIN messages q ON q.conversation_id = t.conversation_id AND q.id = t.question_id
               WHERE t.id = ?";
    let own = db.first(sql, [turn], |row| Ok((row.get::<i64>(0)?, row.get::<i64>(1)?)))?;
    let Some((first, last)) = own else { return Ok(()) };
    let id = conversation.as_str();
    let replaced = replaced_by(db, turn)?;
    let stays = !is_refused
        && ((is_stopped && partial_reply.is_some())
            || rewind::are_repeated(db, &conversation, &replaced, first..=last)?);

    let sql = "UPDATE messages SET is_interrupted = 1 WHERE conversation_id = ? AND seq = ?
               RETURNING serial";
    rows::withdraw(db, &conversation, sql, params![id, last])?;
    if stays {
        rewind::supersede(db, &conversation, &replaced)?;
    } else {
        let sql = "UPDATE messages SET status = 'failed'
                   WHERE conversation_id = ? AND seq BETWEEN ? AND ? AND status = 'active'
                   RETURNING serial";
        rows::withdraw(db, &conversation, sql, params![id, first, last])?;
    }
    let Some(mut reply) = partial_reply else { return Ok(()) };
    reply.status = if stays { Status::Active } else { Status::Failed };
    reply.is_interrupted = true;
    rows::append(db, &conversation, &reply)
}
