//! Durable turns and their leases in SQLite.

use std::time::Duration;

use async_trait::async_trait;
use damda_core::{ConversationId, Message, Role, TurnId};
use rusqlite::{Connection, params};

use super::{Sqlite, ledger, rows};
use crate::{Claim, Lease, Result, StoreError, Turns};

#[async_trait]
impl Turns for Sqlite {
    async fn accept_turn(
        &self,
        conversation: &ConversationId,
        question: &Message,
        ttl: Duration,
    ) -> Result<Lease> {
        let (conversation, question) = (conversation.clone(), question.clone());
        let accept = move |db: &Connection| {
            let turn = TurnId::generate();
            rows::execute(
                db,
                "INSERT INTO turns (id, conversation_id, state, lease_until, question_id, \
                 question_parts, created_at)
                 VALUES (?, ?, 'queued', ?, ?, ?, ?)",
                params![
                    turn.as_str(),
                    conversation.as_str(),
                    until(ttl),
                    question.id.as_str(),
                    serde_json::to_string(&question.parts)?,
                    question.created_at.as_microsecond(),
                ],
            )?;
            Ok(Lease { turn, attempt: 0 })
        };
        self.writer.run(accept).await
    }

    async fn claim_turn(&self, lease: &Lease, ttl: Duration) -> Result<Claim> {
        let lease = lease.clone();
        self.writer.run(move |db| claim(db, lease, ttl)).await
    }

    async fn renew_turn(&self, lease: &Lease, ttl: Duration) -> Result<()> {
        let lease = lease.clone();
        self.writer.run(move |db| renew(db, &lease, ttl).map(drop)).await
    }

    async fn finish_turn(
        &self,
        lease: &Lease,
        reply: &Message,
        report: serde_json::Value,
    ) -> Result<()> {
        let (lease, reply) = (lease.clone(), reply.clone());
        let finish = move |db: &Connection| {
            let conversation = renew(db, &lease, Duration::ZERO)?;
            rows::append(db, &conversation, &reply)?;
            let sql = "SELECT owner_id FROM conversations WHERE id = ?";
            let owner =
                rows::first(db, sql, [conversation.as_str()], |row| Ok(row.get::<_, String>(0)?))?;
            if let (Some(owner), Some(model), Some(usage)) = (owner, &reply.model, reply.usage) {
                ledger::record(db, &owner, "answer", model, usage)?;
            }
            let sql = "UPDATE turns SET state = 'done', reply_id = ?, report = ? WHERE id = ?";
            rows::execute(db, sql, [reply.id.as_str(), &report.to_string(), lease.turn.as_str()])
                .map(drop)
        };
        self.writer.run(finish).await
    }

    async fn fail_turn(&self, turn: &TurnId, reason: &str) -> Result<()> {
        let (turn, reason) = (turn.clone(), reason.to_owned());
        self.writer.run(move |db| fail(db, turn.as_str(), &reason)).await
    }

    async fn last_report(
        &self,
        conversation: &ConversationId,
    ) -> Result<Option<serde_json::Value>> {
        let id = conversation.clone();
        let sql = "SELECT report FROM turns WHERE conversation_id = ? AND state = 'done' ORDER BY \
                   position DESC LIMIT 1";
        self.read(move |db| {
            rows::first(db, sql, [id.as_str()], |row| {
                Ok(serde_json::from_str(&row.get::<_, String>(0)?)?)
            })
        })
        .await
    }
}

fn until(ttl: Duration) -> i64 {
    rows::now().saturating_add(i64::try_from(ttl.as_micros()).unwrap_or(i64::MAX))
}

/// Also the fence: it fails unless `lease` is the latest attempt at an open turn.
fn renew(db: &Connection, lease: &Lease, ttl: Duration) -> Result<ConversationId> {
    let conversation = rows::first(
        db,
        "UPDATE turns SET lease_until = ? WHERE id = ? AND attempts = ? AND state IN ('queued', \
         'running')
         RETURNING conversation_id",
        params![until(ttl), lease.turn.as_str(), lease.attempt],
        |row| Ok(row.get::<_, String>(0)?.into()),
    )?;
    conversation.ok_or(StoreError::LeaseLost)
}

fn claim(db: &Connection, lease: Lease, ttl: Duration) -> Result<Claim> {
    let conversation = renew(db, &lease, ttl)?;
    let ahead: Vec<(String, i64)> = rows::all(
        db,
        "SELECT id, lease_until FROM turns INDEXED BY open_turns
         WHERE conversation_id = ? AND state IN ('queued', 'running')
           AND position < (SELECT position FROM turns WHERE id = ?)
         ORDER BY position",
        [conversation.as_str(), lease.turn.as_str()],
        |row| Ok((row.get(0)?, row.get(1)?)),
    )?;
    for (turn, lease_until) in ahead {
        if lease_until > rows::now() {
            return Ok(Claim::Waiting);
        }
        fail(db, &turn, "its process stopped")?;
    }
    place_question(db, lease.turn.as_str())?;
    let sql = "UPDATE turns SET state = 'running', attempts = attempts + 1 WHERE id = ?";
    rows::execute(db, sql, [lease.turn.as_str()])?;
    Ok(Claim::Started(Lease { attempt: lease.attempt + 1, ..lease }))
}

/// Moves a waiting question into its conversation, unless it is already there.
fn place_question(db: &Connection, turn: &str) -> Result<()> {
    let waiting = rows::first(
        db,
        "SELECT conversation_id, question_id, question_parts, created_at FROM turns
         WHERE id = ? AND question_parts IS NOT NULL",
        [turn],
        |row| {
            let mut question =
                Message::new(Role::User, serde_json::from_str(&row.get::<_, String>(2)?)?);
            question.id = row.get::<_, String>(1)?.into();
            question.created_at = rows::time(row.get(3)?)?;
            Ok((ConversationId::from(row.get::<_, String>(0)?), question))
        },
    )?;
    if let Some((conversation, question)) = waiting {
        rows::append(db, &conversation, &question)?;
        rows::execute(db, "UPDATE turns SET question_parts = NULL WHERE id = ?", [turn])?;
    }
    Ok(())
}

fn fail(db: &Connection, turn: &str, reason: &str) -> Result<()> {
    let open: Option<(String, String)> = rows::first(
        db,
        "UPDATE turns SET state = 'failed', error = ? WHERE id = ? AND state IN ('queued', \
         'running')
         RETURNING conversation_id, question_id",
        [reason, turn],
        |row| Ok((row.get(0)?, row.get(1)?)),
    )?;
    if let Some((conversation, question)) = open {
        place_question(db, turn)?;
        let sql = "UPDATE messages SET status = 'failed' WHERE conversation_id = ? AND id = ?";
        rows::execute(db, sql, [&conversation, &question])?;
        rows::execute(
            db,
            "UPDATE conversations SET revision = revision + 1 WHERE id = ?",
            [&conversation],
        )?;
    }
    Ok(())
}
