//! Erases the messages that are older than the operator keeps them.

use damda_core::{Conversation, ConversationId, OwnerId, Part};
use jiff::Timestamp;

use super::deleting::{ROWS_A_STEP, STAND_IN};
use super::forgetting::FORGOTTEN;
use super::rows::{self, CONVERSATION, MESSAGE};
use super::{erasing, rewind, vectors};
use crate::connection::{Db, params};
use crate::store::Store;
use crate::title::title_of;
use crate::{OwnerName, Result};

/// A summary that tells of expired messages is written again from this many of the latest. All of
/// them would cost a whole history's tokens each day.
const SUMMARIZED_AGAIN: u32 = 40;

/// A conversation with messages from before some time, or one that is empty and as old.
#[derive(Debug, Clone)]
pub struct Expired {
    /// Whose it is.
    pub owner: OwnerName,
    /// The conversation.
    pub conversation: Conversation,
    /// How many of its messages are that old, summaries aside.
    pub messages: u64,
}

impl Store {
    /// What [`expire`](Self::expire) has work to do on.
    pub async fn expired(&self, before: Timestamp) -> Result<Vec<Expired>> {
        let sql = format!(
            "SELECT * FROM (
                 SELECT {CONVERSATION}, key_name, end_user,
                        (SELECT count(*) FROM messages m WHERE m.conversation_id = c.id
                         AND m.created_at < ?1 AND role <> 'summary') AS old
                 FROM conversations c JOIN owners o ON o.id = c.owner_id WHERE key_name <> ?2
             ) AS counted WHERE old > 0 OR updated_at < ?1 ORDER BY key_name, end_user, id"
        );
        self.read(move |db| {
            db.allow_time();
            db.all(&sql, (before.as_microsecond(), STAND_IN), |row| {
                Ok(Expired {
                    conversation: rows::conversation(row, 0)?,
                    owner: rows::owner_name(row, rows::CONVERSATION_COLUMNS)?,
                    messages: row.get::<i64>(rows::CONVERSATION_COLUMNS + 2)?.cast_unsigned(),
                })
            })
        })
        .await
    }

    /// Erases a conversation's messages from before a time, with all that was made from them, and
    /// the conversation too if it has not been used since.
    pub async fn expire(&self, conversation: &Conversation, before: Timestamp) -> Result<()> {
        loop {
            let Conversation { id, owner, .. } = conversation.clone();
            if self.write(move |db| step(db, &owner, &id, before.as_microsecond())).await? {
                return Ok(());
            }
            self.between_steps().await?;
        }
    }
}

/// Gives whether it was the last.
fn step(db: &Db<'_>, owner: &OwnerId, conversation: &ConversationId, before: i64) -> Result<bool> {
    db.allow_time();
    rows::lock_conversation(db, conversation)?;
    let id = conversation.as_str();
    let sql = format!(
        "SELECT {MESSAGE}, serial FROM messages m WHERE conversation_id = ? AND created_at < ?
         ORDER BY seq LIMIT {ROWS_A_STEP}"
    );
    let old = db.all(&sql, (id, before), |row| {
        Ok((rows::message(row)?, row.get::<i64>(rows::MESSAGE_COLUMNS)?))
    })?;
    for (_, serial) in &old {
        vectors::remove_message(db, owner, *serial)?;
    }
    rows::outdate_index(db, owner)?;
    for (message, serial) in &old {
        db.queue("DELETE FROM messages WHERE serial = ?", [serial])?;
        let sql = "UPDATE conversations SET title = '' WHERE id = ? AND title = ?";
        db.queue(sql, [id, &title_of(message)])?;
    }
    if let Some((first, _)) = old.first() {
        drop_summaries(db, id, first.seq.cast_signed())?;
    }
    db.queue("UPDATE conversations SET revision = revision + 1 WHERE id = ?", [id])?;
    let sql = format!(
        "DELETE FROM turns WHERE position IN (SELECT position FROM turns WHERE conversation_id = ?
         AND created_at < ? AND state IN ('done', 'failed') LIMIT {ROWS_A_STEP})"
    );
    let is_last = db.execute(&sql, (id, before))?.max(old.len()) < ROWS_A_STEP;
    if is_last {
        db.queue("DELETE FROM quotable WHERE conversation_id = ? AND kept_at < ?", (id, before))?;
        rows::recount_bytes(db, conversation)?;
        let sql = "DELETE FROM conversations WHERE id = ?1
                   AND NOT EXISTS (SELECT 1 FROM turns WHERE conversation_id = ?1)
                   AND NOT EXISTS (SELECT 1 FROM messages WHERE conversation_id = ?1 AND role <> 'summary')";
        db.queue(sql, [id])?;
    }
    erasing::release_unused(db, owner)?;
    Ok(is_last)
}

/// Erases the summaries that tell of the message `seq`.
fn drop_summaries(db: &Db<'_>, id: &str, seq: i64) -> Result<()> {
    let sql = "UPDATE messages SET parts = ?3, status = 'superseded', covers = NULL
               WHERE conversation_id = ?1 AND role = 'summary' AND coalesce(covers, seq) >= ?2
               AND parts <> ?3";
    let blank = serde_json::to_string(&[Part::text(FORGOTTEN)])?;
    if db.execute(sql, params![id, seq, blank])? > 0 {
        let sql = "UPDATE messages SET status = 'active' WHERE serial IN
                   (SELECT serial FROM messages WHERE conversation_id = ? AND status = 'summarized'
                    ORDER BY seq DESC LIMIT ?)";
        db.queue(sql, (id, SUMMARIZED_AGAIN))?;
    }
    rewind::recount_summarized(db, id)
}
