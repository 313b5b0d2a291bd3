//! Search entries, whose content is the caller's, and the text of attachments.

use std::collections::{BTreeMap, HashMap};

use damda_core::{ContentHash, Conversation, ConversationId, MediaRef, Message, OwnerId};

use super::params::params;
use super::rows::{self, CONVERSATION, MESSAGE};
use super::{Db, Store};
use crate::{OwnerName, Result};

/// An attachment is tried again at once this often, and then after longer and longer, up to a day.
const PROMPT_RETRIES: i64 = 2;
const MINUTE_MICROS: i64 = 60_000_000;
const DAY_MINUTES: i64 = 24 * 60;
/// The attachments of the owner `?1` that are due to be read at the time `?2`.
const UNREAD: &str = "SELECT reference, hash, rowid AS place FROM media
                      WHERE owner_id = ?1 AND text IS NULL AND retry_at IS NULL
                      UNION ALL SELECT reference, hash, rowid FROM media INDEXED BY media_to_retry
                      WHERE retry_at <= ?2 AND owner_id = ?1";

/// A message with all that search needs to know of it.
#[derive(Debug, Clone)]
pub struct Searchable {
    /// Names the message in the whole database.
    pub serial: i64,
    /// Its conversation.
    pub conversation: Conversation,
    /// The message.
    pub message: Message,
}

/// A message whose entry is still to be made.
#[derive(Debug, Clone)]
pub struct Unindexed {
    /// The message.
    pub source: Searchable,
    /// How often it, or an attachment's text, had changed when it was read.
    pub changes: i64,
}

impl Unindexed {
    /// Its entry, which is stored only if the message has not changed since.
    pub fn entry(&self, bytes: Vec<u8>) -> NewEntry {
        NewEntry { serial: self.source.serial, changes: self.changes, bytes }
    }
}

/// A search entry to be stored. [`Unindexed::entry`] makes one.
#[derive(Debug, Clone)]
pub struct NewEntry {
    pub(crate) serial: i64,
    pub(crate) changes: i64,
    pub(crate) bytes: Vec<u8>,
}

/// The search entries written since some version.
#[derive(Debug, Default)]
pub struct Entries {
    /// Changes when entries are deleted.
    pub epoch: u64,
    /// The newest version.
    pub version: u64,
    /// Each message's serial, the method that made its entry, and the entry.
    pub entries: Vec<(i64, String, Vec<u8>)>,
}

impl Store {
    /// Whether the owner has more than `count` searchable messages.
    pub async fn has_more_than(&self, owner: &OwnerId, count: u32) -> Result<bool> {
        let (values, sql) = (
            (owner.to_string(), count),
            "SELECT 1 FROM search_entries WHERE owner_id = ? LIMIT 1 OFFSET ?",
        );
        self.read(|db| Ok(rows::first(db, sql, values, |_| Ok(()))?.is_some())).await
    }

    /// How many messages have no entry made by any of `methods`, and up to `limit` of them.
    pub async fn unindexed(
        &self,
        owner: &OwnerId,
        methods: &[String],
        limit: u32,
    ) -> Result<(u64, Vec<Unindexed>)> {
        let (owner, methods) = (owner.clone(), methods.to_vec());
        self.read(move |db| {
            // Steps from one method in use to the next, so that up-to-date entries are never read.
            let next = "SELECT method FROM search_entries WHERE owner_id = ? AND method > ? ORDER \
                        BY method LIMIT 1";
            let (mut method, mut count) = (Some(String::new()), 0);
            // Read before the messages are, so that no change can fall between the two unseen.
            let mut changes = BTreeMap::<i64, i64>::new();
            while let Some(current) = method {
                if !methods.contains(&current) {
                    let from = "FROM search_entries WHERE owner_id = ? AND method = ?";
                    count += rows::first(
                        db,
                        &format!("SELECT count(*) {from}"),
                        [owner.as_str(), &current],
                        |row| row.get::<u32>(0),
                    )?
                    .unwrap_or(0);
                    let values = params![owner.as_str(), current, limit - changes.len() as u32];
                    changes.extend(rows::all(
                        db,
                        &format!("SELECT serial, changes {from} LIMIT ?"),
                        values,
                        |row| Ok((row.get::<i64>(0)?, row.get::<i64>(1)?)),
                    )?);
                }
                method = rows::first(db, next, [owner.as_str(), &current], |row| row.get(0))?;
            }
            let sources = searchable(db, &owner, &Vec::from_iter(changes.keys().copied()))?;
            let with_changes =
                |source: Searchable| Unindexed { changes: changes[&source.serial], source };
            Ok((count.into(), sources.into_iter().map(with_changes).collect()))
        })
        .await
    }

    /// Stores entries, and counts them. Those of messages that have changed or been deleted since they
    /// were read are left out.
    pub async fn put_entries(
        &self,
        owner: &OwnerId,
        method: &str,
        mut entries: Vec<NewEntry>,
    ) -> Result<u64> {
        // Rows are locked in the order that other changes lock them in.
        entries.sort_unstable_by_key(|entry| entry.serial);
        let (owner, method) = (owner.clone(), method.to_owned());
        let put = move |db: &Db<'_>| {
            let sql = "UPDATE owners SET index_version = index_version + 1 WHERE id = ? RETURNING \
                       index_version";
            let version = rows::first(db, sql, [owner.as_str()], |row| row.get::<i64>(0))?;
            let mut stored = 0;
            for NewEntry { serial, changes, bytes } in entries {
                let sql = "UPDATE search_entries SET method = ?, version = ?, entry = ? WHERE \
                           serial = ? AND owner_id = ? AND changes = ?";
                let values = params![method, version, bytes, serial, owner.as_str(), changes];
                stored += rows::execute(db, sql, values)? as u64;
            }
            Ok(stored)
        };
        self.write(put).await
    }

    /// The entries after the `known` epoch and version; all of them if the epoch has changed.
    pub async fn entries(&self, owner: &OwnerId, known: (u64, u64)) -> Result<Entries> {
        let owner = owner.clone();
        self.snapshot(move |db| {
            let sql = "SELECT index_epoch, index_version FROM owners WHERE id = ?";
            let state = rows::first(db, sql, [owner.as_str()], |row| {
                Ok([row.get::<i64>(0)?, row.get(1)?])
            })?;
            let [epoch, version] = state.unwrap_or([-1, 0]).map(i64::cast_unsigned);
            if (epoch, version) == known {
                return Ok(Entries { epoch, version, entries: Vec::new() });
            }
            db.allow_time();
            let after = if epoch == known.0 { known.1 as i64 } else { 0 };
            let sql = "SELECT serial, method, entry FROM search_entries WHERE owner_id = ? AND \
                       version > ?";
            let entries = rows::all(db, sql, params![owner.as_str(), after], |row| {
                Ok((row.get(0)?, row.get(1)?, row.get(2)?))
            })?;
            Ok(Entries { epoch, version, entries })
        })
        .await
    }

    /// The owner's messages with these serials, in that order.
    pub async fn searchable(&self, owner: &OwnerId, serials: Vec<i64>) -> Result<Vec<Searchable>> {
        let owner = owner.clone();
        self.read(move |db| searchable(db, &owner, &serials)).await
    }

    /// `None` if no message has the attachment; otherwise its text, if that is known.
    pub async fn media_text(
        &self,
        owner: &OwnerId,
        hash: ContentHash,
    ) -> Result<Option<Option<String>>> {
        let (values, sql) = (
            [owner.to_string(), hash.to_string()],
            "SELECT text FROM media WHERE owner_id = ? AND hash = ?",
        );
        self.read(|db| rows::first(db, sql, values, |row| row.get(0))).await
    }

    /// An attachment that one of the owner's messages has.
    pub async fn find_media(&self, owner: &OwnerId, hash: ContentHash) -> Result<Option<MediaRef>> {
        let values = [owner.to_string(), hash.to_string()];
        let sql = "SELECT reference FROM media WHERE owner_id = ? AND hash = ?";
        self.read(|db| rows::first(db, sql, values, |row| rows::json(row, 0))).await
    }

    /// Sets an attachment's text, and marks its messages as still to be indexed. It is not read again.
    pub async fn set_media_text(
        &self,
        owner: &OwnerId,
        hash: ContentHash,
        text: &str,
    ) -> Result<()> {
        let (owner, hash, text) = (owner.clone(), hash.to_string(), text.to_owned());
        let set = move |db: &Db<'_>| {
            // Or a message that is being added with the same file would not be marked.
            rows::lock_owner(db, &owner)?;
            let sql = "UPDATE media SET retry_at = NULL WHERE owner_id = ? AND hash = ?";
            rows::execute(db, sql, [owner.as_str(), &hash])?;
            if rows::execute(
                db,
                "UPDATE media SET text = ?1 WHERE owner_id = ?2 AND hash = ?3 AND text IS DISTINCT FROM ?1",
                [&text, owner.as_str(), &hash],
            )? > 0
            {
                let theirs =
                    "serial IN (SELECT serial FROM attachments WHERE owner_id = ? AND hash = ?)";
                rows::outdate_entries(db, theirs, [owner.as_str(), &hash])?;
            }
            Ok(())
        };
        self.write(set).await
    }

    /// Attachments whose text is not whole yet and whose next try is due, the newest first.
    pub async fn unread_media(&self, owner: &OwnerId, limit: u32) -> Result<Vec<MediaRef>> {
        let values = (owner.to_string(), rows::now(), limit);
        let sql =
            format!("SELECT reference FROM ({UNREAD}) AS unread ORDER BY place DESC LIMIT ?3");
        self.read(move |db| rows::all(db, &sql, values, |row| rows::json(row, 0))).await
    }

    /// All of those that a conversation has.
    pub async fn unread_media_in(&self, conversation: &Conversation) -> Result<Vec<MediaRef>> {
        let values = (conversation.owner.to_string(), rows::now(), conversation.id.to_string());
        let sql = format!(
            "SELECT reference FROM ({UNREAD}) AS unread WHERE EXISTS
             (SELECT 1 FROM attachments a CROSS JOIN messages m WHERE m.serial = a.serial
              AND a.owner_id = ?1 AND a.hash = unread.hash AND m.conversation_id = ?3)
             ORDER BY place DESC"
        );
        self.read(move |db| rows::all(db, &sql, values, |row| rows::json(row, 0))).await
    }

    /// Notes that reading an attachment fell short. The wait for its next try grows each time.
    pub async fn retry_media_later(&self, owner: &OwnerId, hash: ContentHash) -> Result<()> {
        let key = [owner.to_string(), hash.to_string()];
        let postpone = move |db: &Db<'_>| {
            let sql = "UPDATE media SET failures = failures + 1 WHERE owner_id = ? AND hash = ?
                       RETURNING failures";
            let failures = rows::first(db, sql, key.clone(), |row| row.get::<i64>(0))?.unwrap_or(0);
            let minutes =
                ((1_i64 << (failures - PROMPT_RETRIES).clamp(0, 16)) - 1).min(DAY_MINUTES);
            let sql = "UPDATE media SET retry_at = ? WHERE owner_id = ? AND hash = ?";
            rows::execute(db, sql, params![rows::now() + minutes * MINUTE_MICROS, key[0], key[1]])
        };
        self.write(postpone).await.map(drop)
    }

    /// The owners who have an attachment that failed before, and is due for another try.
    pub async fn owners_with_retries(&self) -> Result<Vec<(OwnerId, OwnerName)>> {
        let sql = "SELECT id, key_name, end_user FROM owners
                   WHERE id IN (SELECT owner_id FROM media WHERE retry_at <= ? AND failures > 0)";
        let owner = |row: &super::Row<'_>| {
            let name =
                |at| row.get::<String>(at).map(|name| Some(name).filter(|it| !it.is_empty()));
            Ok((row.get::<String>(0)?.into(), OwnerName { key: name(1)?, user: name(2)? }))
        };
        self.read(move |db| rows::all(db, sql, [rows::now()], owner)).await
    }

    /// The owner's conversations that have an audience, and another one than this conversation.
    pub async fn hidden_from(&self, conversation: &Conversation) -> Result<Vec<ConversationId>> {
        let values = [conversation.owner.to_string(), conversation.id.to_string()];
        let sql = "SELECT id FROM conversations WHERE owner_id = ? AND audience IS NOT NULL
                   AND audience IS DISTINCT FROM (SELECT audience FROM conversations WHERE id = ?)";
        self.read(|db| rows::all(db, sql, values, |row| Ok(row.get::<String>(0)?.into()))).await
    }
}

fn searchable(db: &Db<'_>, owner: &OwnerId, serials: &[i64]) -> Result<Vec<Searchable>> {
    if serials.is_empty() {
        return Ok(Vec::new());
    }
    let (among, list) = db.among(serials);
    let sql = format!(
        "SELECT {MESSAGE}, {CONVERSATION}, m.serial
         FROM messages m JOIN conversations c ON c.id = m.conversation_id WHERE m.serial {among}"
    );
    let found = rows::all(db, &sql, [list], |row| {
        let serial = row.get(rows::MESSAGE_COLUMNS + rows::CONVERSATION_COLUMNS)?;
        let conversation = rows::conversation(row, rows::MESSAGE_COLUMNS)?;
        Ok((serial, Searchable { serial, conversation, message: rows::message(row)? }))
    })?;
    // In the query, the owner could lead a planner through all of their conversations.
    let mut found: HashMap<i64, Searchable> =
        found.into_iter().filter(|(_, row)| row.conversation.owner == *owner).collect();
    Ok(serials.iter().filter_map(|serial| found.remove(serial)).collect())
}
