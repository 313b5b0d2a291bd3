//! The facts of owners' profiles.

use damda_core::{Conversation, ConversationId, Message, MessageId, OwnerId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::rows::{self, MESSAGE};
use crate::Result;
use crate::connection::{Db, Row, params};
use crate::store::Store;

const FACT: &str = "f.id, f.text, f.topic, f.priority, c.id, coalesce(c.name, c.id), m.id, m.seq,
                    m.name, m.created_at
                    FROM facts f CROSS JOIN messages m CROSS JOIN conversations c
                    WHERE m.serial = f.serial AND c.id = m.conversation_id
                    AND m.status IN ('active', 'summarized') AND f.owner_id = ?1
                    AND c.owner_id || '' = ?1";

/// A fact without its source, as it is written and exported.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewFact {
    /// Unique for its owner.
    pub id: String,
    /// Words of its message.
    pub text: String,
    /// Of a speaker's facts on one topic, only the newest is current.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic: Option<String>,
    /// Those of higher priority go into a prompt first.
    pub priority: u32,
}

/// A fact whose message still counts.
#[derive(Debug, Clone)]
pub struct StoredFact {
    /// The fact.
    pub fact: NewFact,
    /// Its message's conversation.
    pub conversation: ConversationId,
    /// That conversation's name or id.
    pub label: String,
    /// Its message.
    pub message: MessageId,
    /// That message's sequence number.
    pub seq: u64,
    /// Its writer's name, where several people talk.
    pub speaker: Option<String>,
    /// When it was written.
    pub created_at: Timestamp,
}

/// A person's message that has yet to be read for facts.
#[derive(Debug, Clone)]
pub struct Unprofiled {
    /// Names the message in the whole database.
    pub serial: i64,
    /// The message.
    pub message: Message,
}

impl Store {
    /// Up to `limit` facts, by priority and then the newest first. With `seen_from`, those of
    /// conversations with another audience are left out.
    pub async fn facts(
        &self,
        owner: &OwnerId,
        seen_from: Option<&ConversationId>,
        limit: u32,
    ) -> Result<Vec<StoredFact>> {
        let values =
            (owner.to_string(), seen_from.map(ToString::to_string).unwrap_or_default(), limit);
        let sql = format!(
            "SELECT {FACT} AND (c.audience IS NULL OR ?2 = ''
                 OR c.audience = (SELECT audience FROM conversations WHERE id = ?2))
             ORDER BY f.priority DESC, f.serial DESC LIMIT ?3"
        );
        self.read(move |db| db.all(&sql, values, fact)).await
    }

    /// The facts of one message, or `None` if it has yet to be read for them.
    pub async fn facts_of(
        &self,
        conversation: &Conversation,
        message: &MessageId,
    ) -> Result<Option<Vec<NewFact>>> {
        let place = [conversation.id.to_string(), message.to_string()];
        let sql = "SELECT f.id, f.text, f.topic, f.priority
                   FROM messages m JOIN search_entries e ON e.serial = m.serial
                   LEFT JOIN facts f ON f.serial = m.serial
                   WHERE m.conversation_id = ? AND m.id = ? AND e.is_profiled = 1 ORDER BY f.id";
        let found =
            |row: &Row<'_>| row.get::<Option<String>>(0)?.map(|_| new_fact(row)).transpose();
        let rows = self.read(move |db| db.all(sql, place, found)).await?;
        Ok((!rows.is_empty()).then(|| rows.into_iter().flatten().collect()))
    }

    /// The newest of them.
    pub async fn unprofiled(&self, owner: &OwnerId, limit: u32) -> Result<Vec<Unprofiled>> {
        let values = (owner.to_string(), limit);
        let sql = format!(
            "SELECT {MESSAGE}, m.serial FROM (
                 SELECT serial FROM search_entries INDEXED BY unprofiled_entries
                 WHERE owner_id = ? AND is_profiled = 0 ORDER BY serial DESC LIMIT ?) AS e
             JOIN messages m ON m.serial = e.serial ORDER BY m.serial"
        );
        let found = |row: &Row<'_>| {
            Ok(Unprofiled { serial: row.get(rows::MESSAGE_COLUMNS)?, message: rows::message(row)? })
        };
        self.read(move |db| db.all(&sql, values, found)).await
    }

    /// Stores what each message holds. One that was read or forgotten meanwhile is passed over.
    pub async fn put_facts(&self, mut read: Vec<(i64, Vec<NewFact>)>) -> Result<()> {
        read.sort_unstable_by_key(|(serial, _)| *serial);
        self.write(move |db| read.iter().try_for_each(|(serial, facts)| put(db, *serial, facts)))
            .await
    }

    /// Adds a message to a conversation together with a fact of it.
    pub async fn append_with_fact(
        &self,
        conversation: &ConversationId,
        message: Message,
        fact: NewFact,
    ) -> Result<()> {
        let id = conversation.clone();
        let append = move |db: &Db<'_>| {
            rows::lock_conversation(db, &id)?;
            if rows::find_message(db, &id, message.id.as_str())?.is_none() {
                rows::append(db, &id, &message)?;
            }
            put_for(db, &id, &message.id, std::slice::from_ref(&fact))
        };
        self.write(append).await
    }
}

pub(super) fn put_for(
    db: &Db<'_>,
    conversation: &ConversationId,
    message: &MessageId,
    facts: &[NewFact],
) -> Result<()> {
    let sql = "SELECT serial FROM messages WHERE conversation_id = ? AND id = ?";
    let serial = db.first(sql, [conversation.as_str(), message.as_str()], |row| row.get(0))?;
    serial.map_or(Ok(()), |serial| put(db, serial, facts))
}

fn put(db: &Db<'_>, serial: i64, facts: &[NewFact]) -> Result<()> {
    let mark = "UPDATE search_entries SET is_profiled = 1 WHERE serial = ? AND is_profiled = 0";
    if facts.is_empty() {
        return db.queue(mark, [serial]);
    }
    if db.execute(mark, [serial])? == 0 {
        return Ok(());
    }
    let sql = "INSERT INTO facts
               VALUES ((SELECT owner_id FROM search_entries WHERE serial = ?2), ?1, ?2, ?3, ?4, ?5)
               ON CONFLICT DO NOTHING";
    facts.iter().try_for_each(|fact| {
        db.queue(sql, params![fact.id, serial, fact.text, fact.topic, fact.priority])
    })
}

fn new_fact(row: &Row<'_>) -> Result<NewFact> {
    Ok(NewFact { id: row.get(0)?, text: row.get(1)?, topic: row.get(2)?, priority: row.get(3)? })
}

fn fact(row: &Row<'_>) -> Result<StoredFact> {
    Ok(StoredFact {
        fact: new_fact(row)?,
        conversation: row.get::<String>(4)?.into(),
        label: row.get(5)?,
        message: row.get::<String>(6)?.into(),
        seq: row.get::<i64>(7)?.cast_unsigned(),
        speaker: row.get(8)?,
        created_at: rows::time(row.get(9)?)?,
    })
}
