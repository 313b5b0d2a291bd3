//! What became of the turns in a stretch of a conversation.

use std::ops::RangeInclusive;

use damda_core::{ConversationId, MessageId};

use super::rows;
use crate::Result;
use crate::connection::Row;
use crate::store::Store;

/// How one turn stands.
#[derive(Debug, Clone)]
pub struct Outcome {
    /// Its question.
    pub question: MessageId,
    /// Whether a process is still working on it.
    pub is_alive: bool,
    /// Whether it got a whole reply.
    pub is_done: bool,
    /// Why it failed.
    pub error: Option<String>,
    /// The question that it took the place of.
    pub replaces: Option<MessageId>,
    /// For an edit, the sequence number from which it was to replace messages.
    pub edited_seq: Option<u64>,
    /// Its report; empty while it runs.
    pub report: serde_json::Value,
}

impl Store {
    /// The turns whose questions have these sequence numbers.
    pub async fn outcomes(
        &self,
        conversation: &ConversationId,
        seqs: RangeInclusive<u64>,
    ) -> Result<Vec<Outcome>> {
        let values =
            (conversation.to_string(), seqs.start().cast_signed(), seqs.end().cast_signed());
        let sql = "SELECT question_id, state IN ('queued', 'running') AND lease_until > now_micros(),
                          state = 'done', error, coalesce(report, '{}'),
                          (SELECT m.id FROM messages m
                           WHERE m.conversation_id = ?1 AND m.seq = t.follows_seq + 1
                             AND m.seq < t.first_seq AND m.role = 'user' AND m.status = 'superseded'),
                          CASE WHEN is_edit = 1 THEN follows_seq + 1 END
                   FROM turns t WHERE conversation_id = ?1 AND question_id IN
                       (SELECT id FROM messages WHERE conversation_id = ?1 AND seq BETWEEN ?2 AND ?3)
                   ORDER BY position";
        let outcome = |row: &Row<'_>| {
            Ok(Outcome {
                question: row.get::<String>(0)?.into(),
                is_alive: row.get(1)?,
                is_done: row.get(2)?,
                error: row.get(3)?,
                report: rows::json(row, 4)?,
                replaces: row.get::<Option<String>>(5)?.map(Into::into),
                edited_seq: row.get::<Option<i64>>(6)?.map(i64::cast_unsigned),
            })
        };
        self.read(move |db| db.all(sql, values, outcome)).await
    }
}
