//! Finds the conversation that a caller goes on with, where they name an answer or send a history.
//!
//! Only one turn can claim a conversation's end, so two that go on from the same place never mix.

use damda_core::{ContentHash, Conversation, ConversationId, Message, MessageId, OwnerId};

use super::rows::{self, CONVERSATION};
use crate::connection::Db;
use crate::store::Store;
use crate::{OwnerName, Result};

const LAST_MESSAGE: &str = "(SELECT id FROM messages WHERE conversation_id = conversations.id
                             AND role <> 'summary' ORDER BY seq DESC LIMIT 1)";

/// A finished turn.
#[derive(Debug, Clone)]
pub struct StoredTurn {
    /// Whose it is.
    pub owner: OwnerName,
    /// Its conversation.
    pub conversation: Conversation,
    /// Where the messages that came with it begin.
    pub first_seq: u64,
    /// Its answer.
    pub reply: Message,
    /// Its report.
    pub report: serde_json::Value,
}

impl Store {
    /// The turn with this question, if it belongs to the key or to one of its end users.
    pub async fn turn_of_key(
        &self,
        key: Option<&str>,
        conversation: &ConversationId,
        question: &MessageId,
    ) -> Result<Option<StoredTurn>> {
        let values =
            [conversation.to_string(), question.to_string(), key.unwrap_or_default().into()];
        let sql = format!(
            "SELECT {CONVERSATION}, key_name, end_user, t.first_seq, t.reply_id, t.report
             FROM conversations c CROSS JOIN owners o CROSS JOIN turns t
             WHERE c.id = ?1 AND o.id = c.owner_id AND key_name = ?3 AND t.conversation_id = c.id
               AND t.question_id = ?2 AND t.state = 'done' AND t.first_seq IS NOT NULL"
        );
        let at = rows::CONVERSATION_COLUMNS;
        self.read(move |db| {
            let found = db.first(&sql, values, |row| {
                let conversation = rows::conversation(row, 0)?;
                let reply = rows::find_message(db, &conversation.id, &row.get::<String>(at + 3)?)?;
                let Some(reply) = reply else { return Ok(None) };
                Ok(Some(StoredTurn {
                    owner: rows::owner_name(row, at)?,
                    first_seq: row.get::<i64>(at + 2)?.cast_unsigned(),
                    report: rows::json(row, at + 4)?,
                    conversation,
                    reply,
                }))
            });
            Ok(found?.flatten())
        })
        .await
    }

    /// Gives whether `reply` ends the conversation, and no other turn has claimed to follow it.
    pub async fn claim_end(
        &self,
        conversation: &ConversationId,
        reply: &MessageId,
    ) -> Result<bool> {
        let values = [conversation.to_string(), reply.to_string()];
        let sql = format!(
            "UPDATE conversations SET continued_after = ?2, history_hash = NULL
             WHERE id = ?1 AND continued_after IS DISTINCT FROM ?2 AND {LAST_MESSAGE} = ?2"
        );
        self.write(move |db| Ok(db.execute(&sql, values)? > 0)).await
    }

    /// Claims the end of one of the owner's conversations whose whole history has this hash.
    pub async fn claim_history(
        &self,
        owner: &OwnerId,
        hash: ContentHash,
    ) -> Result<Option<Conversation>> {
        let values = [owner.to_string(), hash.to_string()];
        let claim = move |db: &Db<'_>| {
            let sql = format!(
                "SELECT {CONVERSATION} FROM conversations c INDEXED BY conversations_by_history
                 WHERE owner_id = ? AND history_hash = ? LIMIT 16"
            );
            let candidates = db.all(&sql, values.clone(), |row| rows::conversation(row, 0))?;
            let sql = format!(
                "UPDATE conversations SET continued_after = {LAST_MESSAGE}, history_hash = NULL
                 WHERE id = ? AND history_hash = ?"
            );
            for conversation in candidates {
                if db.execute(&sql, [conversation.id.as_str(), &values[1]])? > 0 {
                    return Ok(Some(conversation));
                }
            }
            Ok(None)
        };
        self.write(claim).await
    }

    /// Records the hash of the history that ends with `reply`, unless a turn has gone on from it.
    pub async fn set_history_hash(
        &self,
        conversation: &ConversationId,
        reply: &MessageId,
        hash: ContentHash,
    ) -> Result<()> {
        let values = [conversation.to_string(), reply.to_string(), hash.to_string()];
        let sql = format!(
            "UPDATE conversations SET history_hash = ?3
             WHERE id = ?1 AND continued_after IS DISTINCT FROM ?2 AND {LAST_MESSAGE} = ?2"
        );
        self.write(move |db| db.queue(&sql, values)).await
    }
}
