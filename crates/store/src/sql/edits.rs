//! Finds the message that a person has edited in a chat app.

use damda_core::{ConversationId, Message, OwnerId};

use super::rows;
use crate::Result;
use crate::connection::{Db, params};
use crate::store::Store;

/// Parts the ids in the retry key of a turn that answers several of a network's messages.
pub const ID_SEPARATOR: char = '|';

/// A person's stored message, and what has followed it.
#[derive(Debug, Clone)]
pub struct EditTarget {
    /// Its conversation.
    pub conversation: ConversationId,
    /// The message.
    pub message: Message,
    /// The retry key of its turn, if it was a question.
    pub key: Option<String>,
    /// Whether another question has been asked since.
    pub has_later_turns: bool,
    /// Whether anyone has written since.
    pub has_later_messages: bool,
}

impl Store {
    /// The present version of the owner's message that has this id on its network.
    pub async fn edit_target(
        &self,
        owner: &OwnerId,
        network_id: &str,
    ) -> Result<Option<EditTarget>> {
        let values = [owner.to_string(), format!("{ID_SEPARATOR}{network_id}{ID_SEPARATOR}")];
        let names = |column: &str| {
            let ids = format!("('{ID_SEPARATOR}' || {column} || '{ID_SEPARATOR}')");
            format!("replace({ids}, ?2, '') <> {ids}")
        };
        let asked = format!(
            "SELECT c.id, m.id, t.idempotency_key FROM conversations c CROSS JOIN turns t CROSS JOIN messages m
             WHERE c.owner_id = ?1 AND t.conversation_id = c.id AND {} AND m.conversation_id = c.id
               AND m.id = t.question_id AND m.status <> 'superseded' ORDER BY m.seq LIMIT 1",
            names("t.idempotency_key")
        );
        let overheard = format!(
            "SELECT c.id, m.id, CAST(NULL AS TEXT) FROM conversations c CROSS JOIN messages m
             WHERE c.owner_id = ?1 AND m.conversation_id = c.id AND m.status <> 'superseded' AND {} LIMIT 1",
            names("m.id")
        );
        self.read(move |db| {
            for sql in [asked, overheard] {
                let place = db.first(&sql, values.clone(), |row| {
                    Ok((row.get::<String>(0)?, row.get::<String>(1)?, row.get(2)?))
                })?;
                if let Some((conversation, message, key)) = place {
                    return described(db, conversation.into(), &message, key);
                }
            }
            Ok(None)
        })
        .await
    }
}

fn described(
    db: &Db<'_>,
    conversation: ConversationId,
    message: &str,
    key: Option<String>,
) -> Result<Option<EditTarget>> {
    let Some(message) = rows::find_message(db, &conversation, message)? else { return Ok(None) };
    let exists = |sql: &str| {
        let place = params![conversation.as_str(), message.seq.cast_signed()];
        db.first(sql, place, |_| Ok(())).map(|found| found.is_some())
    };
    let has_later_turns =
        exists("SELECT 1 FROM turns WHERE conversation_id = ? AND first_seq > ? LIMIT 1")?;
    let has_later_messages = exists(
        "SELECT 1 FROM messages
         WHERE conversation_id = ? AND seq > ? AND role = 'user' AND status <> 'superseded' LIMIT 1",
    )?;
    Ok(Some(EditTarget { conversation, message, key, has_later_turns, has_later_messages }))
}
