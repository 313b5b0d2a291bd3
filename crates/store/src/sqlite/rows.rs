//! Conversations and messages to and from their rows.

use damda_core::{Conversation, ConversationId, Message, Usage};
use jiff::Timestamp;
use rusqlite::{Connection, Row, params};
use serde::de::DeserializeOwned;

use crate::title::title_of;
use crate::{Result, StoreError};

pub(super) const CONVERSATION: &str =
    "c.id, c.owner_id, c.name, c.title, c.created_at, c.updated_at, c.model";
pub(super) const MESSAGE: &str = "m.id, m.seq, m.role, m.name, m.parts, m.status, \
                                  m.prompt_tokens, m.completion_tokens, m.total_tokens, \
                                  m.cached_tokens, m.model, m.created_at";

pub(super) fn now() -> i64 {
    Timestamp::now().as_microsecond()
}

pub(super) fn time(micros: i64) -> Result<Timestamp> {
    Timestamp::from_microsecond(micros).map_err(|error| StoreError::Database(error.to_string()))
}

pub(super) fn named<T: DeserializeOwned>(name: String) -> Result<T> {
    Ok(serde_json::from_value(name.into())?)
}

pub(super) fn json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> Result<T> {
    Ok(serde_json::from_str(&row.get::<_, String>(column)?)?)
}

/// Runs a query and converts every row.
pub(super) fn all<T>(
    db: &Connection,
    sql: &str,
    values: impl rusqlite::Params,
    convert: impl FnMut(&Row<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    db.prepare_cached(sql)?.query_and_then(values, convert)?.collect()
}

/// Runs a query and converts its first row.
pub(super) fn first<T>(
    db: &Connection,
    sql: &str,
    values: impl rusqlite::Params,
    convert: impl FnMut(&Row<'_>) -> Result<T>,
) -> Result<Option<T>> {
    db.prepare_cached(sql)?.query_and_then(values, convert)?.next().transpose()
}

/// Runs a statement and counts the rows that it changed.
pub(super) fn execute(db: &Connection, sql: &str, values: impl rusqlite::Params) -> Result<usize> {
    Ok(db.prepare_cached(sql)?.execute(values)?)
}

/// How many columns `MESSAGE` has.
pub(super) const MESSAGE_COLUMNS: usize = 12;

/// From the columns of `CONVERSATION`, which begin at `first`.
pub(super) fn conversation(row: &Row<'_>, first: usize) -> Result<Conversation> {
    let (id, owner): (String, String) = (row.get(first)?, row.get(first + 1)?);
    let mut conversation = Conversation::known(id.into(), owner.into(), time(row.get(first + 4)?)?);
    conversation.name = row.get(first + 2)?;
    conversation.title = row.get(first + 3)?;
    conversation.updated_at = time(row.get(first + 5)?)?;
    conversation.model = row.get(first + 6)?;
    Ok(conversation)
}

pub(super) fn message(row: &Row<'_>) -> Result<Message> {
    let (id, role) = (row.get::<_, String>(0)?.into(), named(row.get(2)?)?);
    let mut message = Message::known(id, role, json(row, 4)?, time(row.get(11)?)?);
    message.seq = row.get::<_, i64>(1)? as u64;
    message.name = row.get(3)?;
    message.status = named(row.get(5)?)?;
    if let Some(prompt_tokens) = row.get(6)? {
        let mut usage = Usage::new(prompt_tokens, row.get(7)?, row.get(9)?);
        usage.total_tokens = row.get(8)?;
        message.usage = Some(usage);
    }
    message.model = row.get(10)?;
    Ok(message)
}

pub(super) fn find_message(
    db: &Connection,
    conversation: &ConversationId,
    id: &str,
) -> Result<Option<Message>> {
    let sql = format!("SELECT {MESSAGE} FROM messages m WHERE conversation_id = ? AND id = ?");
    first(db, &sql, [conversation.as_str(), id], message)
}

/// Adds a message to the end of a conversation, which takes its title from the first.
pub(super) fn append(
    db: &Connection,
    conversation: &ConversationId,
    message: &Message,
) -> Result<()> {
    let usage = message.usage;
    execute(
        db,
        "INSERT INTO messages (conversation_id, seq, id, role, name, parts, status, prompt_tokens,
                               completion_tokens, total_tokens, cached_tokens, model, created_at)
         VALUES (?1, (SELECT coalesce(max(seq), 0) + 1 FROM messages WHERE conversation_id = ?1),
                 ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)",
        params![
            conversation.as_str(),
            message.id.as_str(),
            message.role.as_str(),
            message.name,
            serde_json::to_string(&message.parts)?,
            message.status.as_str(),
            usage.map(|usage| usage.prompt_tokens),
            usage.map(|usage| usage.completion_tokens),
            usage.map(|usage| usage.total_tokens),
            usage.map(|usage| usage.cached_tokens),
            message.model,
            message.created_at.as_microsecond(),
        ],
    )?;
    let owner = "(SELECT owner_id FROM conversations WHERE id = ?1)";
    let (id, serial) = (conversation.as_str(), db.last_insert_rowid());
    // A summary repeats what other messages say, so it is not searched.
    if message.role != damda_core::Role::Summary {
        execute(
            db,
            &format!("INSERT INTO search_entries (owner_id, serial) VALUES ({owner}, ?2)"),
            (id, serial),
        )?;
    }
    for media in message.media() {
        let (hash, reference) = (media.hash.to_string(), serde_json::to_string(media)?);
        execute(
            db,
            &format!("INSERT OR IGNORE INTO attachments VALUES (?2, {owner}, ?3)"),
            (id, serial, &hash),
        )?;
        execute(
            db,
            &format!("INSERT OR IGNORE INTO media VALUES ({owner}, ?2, ?3, NULL)"),
            (id, hash, reference),
        )?;
    }
    execute(
        db,
        "UPDATE conversations
         SET updated_at = max(updated_at, ?2), title = iif(title = '', ?3, title)
         WHERE id = ?1",
        params![conversation.as_str(), message.created_at.as_microsecond(), title_of(message)],
    )?;
    Ok(())
}

/// Runs a statement that takes messages out of prompts and returns their serials, and tells the
/// search index and the caches.
pub(super) fn withdraw(
    db: &Connection,
    conversation: &ConversationId,
    sql: &str,
    values: impl rusqlite::Params,
) -> Result<()> {
    let serials: Vec<i64> = all(db, sql, values, |row| Ok(row.get(0)?))?;
    for serial in &serials {
        execute(db, "UPDATE search_entries SET method = '' WHERE serial = ?", [serial])?;
    }
    if !serials.is_empty() {
        let sql = "UPDATE conversations SET revision = revision + 1 WHERE id = ?";
        execute(db, sql, [conversation.as_str()])?;
    }
    Ok(())
}
