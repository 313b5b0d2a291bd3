//! Conversations and messages to and from their rows.

use std::time::Duration;

use damda_core::{Conversation, ConversationId, Message, OwnerId, Usage};
use jiff::Timestamp;
use serde::de::DeserializeOwned;

use crate::connection::{Db, Row, Values, params};
use crate::title::title_of;
use crate::{OwnerName, Result, StoreError};

pub(super) const CONVERSATION: &str =
    "c.id, c.owner_id, c.name, c.title, c.created_at, c.updated_at, c.model";
pub(super) const MESSAGE: &str = "m.id, m.seq, m.role, m.name, m.parts, m.status, \
                                  m.prompt_tokens, m.completion_tokens, m.total_tokens, \
                                  m.cached_tokens, m.model, m.created_at, m.is_interrupted";

/// As a value for a statement.
pub(crate) fn micros(duration: Duration) -> i64 {
    i64::try_from(duration.as_micros()).unwrap_or(i64::MAX / 2)
}

pub(crate) fn now() -> i64 {
    Timestamp::now().as_microsecond()
}

pub(crate) fn time(micros: i64) -> Result<Timestamp> {
    Timestamp::from_microsecond(micros).map_err(|error| StoreError::Database(error.to_string()))
}

pub(crate) fn named<T: DeserializeOwned>(name: String) -> Result<T> {
    Ok(serde_json::from_value(name.into())?)
}

pub(crate) fn json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> Result<T> {
    Ok(serde_json::from_str(&row.get::<String>(column)?)?)
}

/// How many columns `MESSAGE` and `CONVERSATION` have.
pub(super) const MESSAGE_COLUMNS: usize = 13;
pub(super) const CONVERSATION_COLUMNS: usize = 7;

/// From the columns of `CONVERSATION`, which begin at `first`.
pub(crate) fn conversation(row: &Row<'_>, first: usize) -> Result<Conversation> {
    let id: String = row.get(first)?;
    let owner: String = row.get(first + 1)?;
    let mut conversation = Conversation::known(id.into(), owner.into(), time(row.get(first + 4)?)?);
    conversation.name = row.get(first + 2)?;
    conversation.title = row.get(first + 3)?;
    conversation.updated_at = time(row.get(first + 5)?)?;
    conversation.model = row.get(first + 6)?;
    Ok(conversation)
}

pub(crate) fn message(row: &Row<'_>) -> Result<Message> {
    let id = row.get::<String>(0)?.into();
    let role = named(row.get(2)?)?;
    let mut message = Message::known(id, role, json(row, 4)?, time(row.get(11)?)?);
    message.seq = row.get::<i64>(1)? as u64;
    message.name = row.get(3)?;
    message.status = named(row.get(5)?)?;
    if let Some(prompt_tokens) = row.get(6)? {
        let mut usage = Usage::new(prompt_tokens, row.get(7)?, row.get(9)?);
        usage.total_tokens = row.get(8)?;
        message.usage = Some(usage);
    }
    message.model = row.get(10)?;
    message.is_interrupted = row.get(12)?;
    Ok(message)
}

pub(crate) fn find_message(
    db: &Db<'_>,
    conversation: &ConversationId,
    id: &str,
) -> Result<Option<Message>> {
    let sql = format!("SELECT {MESSAGE} FROM messages m WHERE conversation_id = ? AND id = ?");
    db.first(&sql, [conversation.as_str(), id], message)
}

/// Makes other changes to a conversation wait for this transaction. It comes before any lock on the
/// conversation's turns or on its owner.
pub(crate) fn lock_conversation(db: &Db<'_>, id: &ConversationId) -> Result<()> {
    db.lock("conversations WHERE id = ?1", id.as_str())
}

pub(crate) fn lock_owner(db: &Db<'_>, id: &OwnerId) -> Result<()> {
    db.lock("owners WHERE id = ?1", id.as_str())
}

/// Adds a message to the end of a locked conversation, which takes its title from the first.
pub(crate) fn append(db: &Db<'_>, conversation: &ConversationId, message: &Message) -> Result<()> {
    let usage = message.usage;
    let parts = serde_json::to_string(&message.parts)?;
    db.queue(
        "INSERT INTO messages (conversation_id, seq, id, role, name, parts, status, prompt_tokens,
                               completion_tokens, total_tokens, cached_tokens, model, created_at,
                               is_interrupted)
         VALUES (?1, (SELECT coalesce(max(seq), 0) + 1 FROM messages WHERE conversation_id = ?1),
                 ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)",
        params![
            conversation.as_str(),
            message.id.as_str(),
            message.role.as_str(),
            message.name,
            parts,
            message.status.as_str(),
            usage.map(|usage| usage.prompt_tokens),
            usage.map(|usage| usage.completion_tokens),
            usage.map(|usage| usage.total_tokens),
            usage.map(|usage| usage.cached_tokens),
            message.model,
            message.created_at.as_microsecond(),
            message.is_interrupted,
        ],
    )?;
    let serial = "(SELECT serial FROM messages WHERE conversation_id = ?1 AND id = ?2)";
    let owner = "(SELECT owner_id FROM conversations WHERE id = ?1)";
    let id = conversation.as_str();
    // A summary repeats what other messages say, so it is not searched.
    if message.role != damda_core::Role::Summary {
        let is_profiled = u8::from(message.role != damda_core::Role::User);
        let sql = format!(
            "INSERT INTO search_entries (owner_id, serial, is_profiled)
             VALUES ({owner}, {serial}, {is_profiled})"
        );
        db.queue(&sql, [id, message.id.as_str()])?;
    }
    for media in message.media() {
        // Or another conversation's deletion could take the file for unused.
        db.lock(&format!("owners WHERE id = {owner}"), id)?;
        let hash = media.hash.to_string();
        let sql = format!(
            "INSERT INTO attachments VALUES ({serial}, {owner}, ?3) ON CONFLICT DO NOTHING"
        );
        db.queue(&sql, [id, message.id.as_str(), &hash])?;
        let sql = format!(
            "INSERT INTO media (owner_id, hash, reference) VALUES ({owner}, ?2, ?3)
             ON CONFLICT DO NOTHING"
        );
        db.queue(&sql, [id, &hash, &serde_json::to_string(media)?])?;
    }
    db.queue(
        "UPDATE conversations
         SET updated_at = CASE WHEN updated_at < ?2 THEN ?2 ELSE updated_at END,
             title = CASE WHEN title = '' THEN ?3 ELSE title END,
             text_bytes = text_bytes + ?4,
             history_hash = CASE WHEN ?5 = 'summary' THEN history_hash END
         WHERE id = ?1",
        params![
            id,
            message.created_at.as_microsecond(),
            title_of(message),
            parts.len() as i64,
            message.role.as_str()
        ],
    )
}

/// Counts a conversation's size again, after some of its text was erased.
pub(crate) fn recount_bytes(db: &Db<'_>, conversation: &ConversationId) -> Result<()> {
    let sql = "UPDATE conversations SET text_bytes =
                   (SELECT coalesce(sum(octet_length(parts)), 0) FROM messages WHERE conversation_id = ?1)
               WHERE id = ?1";
    db.queue(sql, [conversation.as_str()])
}

/// Makes every process load the owner's search entries again, since some are deleted.
pub(crate) fn outdate_index(db: &Db<'_>, owner: &OwnerId) -> Result<()> {
    db.queue("UPDATE owners SET index_epoch = index_epoch + 1 WHERE id = ?", [owner.as_str()])
}

/// An owner's name from its two columns, which begin at `first`.
pub(crate) fn owner_name(row: &Row<'_>, first: usize) -> Result<OwnerName> {
    let name = |at| row.get::<String>(at).map(|name| Some(name).filter(|it| !it.is_empty()));
    Ok(OwnerName { key: name(first)?, user: name(first + 1)? })
}

/// Marks search entries as still to be made, and refuses any that are being made from what was there.
pub(crate) fn outdate_entries(db: &Db<'_>, condition: &str, values: impl Values) -> Result<()> {
    let sql =
        format!("UPDATE search_entries SET method = '', changes = changes + 1 WHERE {condition}");
    db.queue(&sql, values)
}

/// Runs a statement that changes messages or takes them out of prompts, and returns their serials, and tells the
/// search index and the caches.
pub(crate) fn withdraw(
    db: &Db<'_>,
    conversation: &ConversationId,
    sql: &str,
    values: impl Values,
) -> Result<()> {
    let serials: Vec<i64> = db.all(sql, values, |row| row.get(0))?;
    for serial in &serials {
        outdate_entries(db, "serial = ?", [serial])?;
    }
    if !serials.is_empty() {
        let sql = "UPDATE conversations SET revision = revision + 1 WHERE id = ?";
        db.queue(sql, [conversation.as_str()])?;
    }
    Ok(())
}
