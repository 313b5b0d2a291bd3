//! Search entries, whose content is the caller's, and the text of attachments.

use std::collections::HashMap;

use damda_core::{ContentHash, Conversation, ConversationId, MediaRef, Message, OwnerId};

use super::rows::{self, CONVERSATION, MESSAGE};
use crate::connection::{Db, Param, Row, params};
use crate::store::Store;
use crate::{OwnerName, Result};

/// An attachment is tried again at once this often, and then after longer and longer, up to a day.
const PROMPT_RETRIES: i64 = 2;
const MINUTE_MICROS: i64 = 60_000_000;
const DAY_MINUTES: i64 = 24 * 60;
const SERIAL: usize = rows::MESSAGE_COLUMNS + rows::CONVERSATION_COLUMNS;
/// The attachments of the owner `?1` that are due to be read at the time `?2`. An upload is
/// not read until a message has it.
const UNREAD: &str = "SELECT reference, hash, rowid AS place FROM media
                      WHERE owner_id = ?1 AND text IS NULL AND retry_at IS NULL AND EXISTS
                          (SELECT 1 FROM attachments a WHERE a.owner_id = ?1 AND a.hash = media.hash)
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
    /// What made the entry that it has; empty if it has none.
    pub method: String,
}

impl Unindexed {
    /// Its entry, which is stored only if the message has not changed since.
    pub fn entry(&self, bytes: Vec<u8>) -> NewEntry {
        NewEntry { serial: self.source.serial, changes: self.changes, replaces: None, bytes }
    }

    /// The same, for an entry that must not take the place of a better one that was stored meanwhile.
    pub fn interim_entry(&self, bytes: Vec<u8>) -> NewEntry {
        NewEntry { replaces: Some(self.method.clone()), ..self.entry(bytes) }
    }
}

/// A search entry to be stored. [`Unindexed::entry`] makes one.
#[derive(Debug, Clone)]
pub struct NewEntry {
    pub(crate) serial: i64,
    pub(crate) changes: i64,
    pub(crate) replaces: Option<String>,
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
    /// For each of them, its time in microseconds, and whether a person wrote it.
    pub written: Vec<(i64, bool)>,
}

impl Store {
    /// Whether the owner has more than `count` searchable messages.
    pub async fn has_more_than(&self, owner: &OwnerId, count: u32) -> Result<bool> {
        let values = (owner.to_string(), count);
        let sql = "SELECT 1 FROM search_entries WHERE owner_id = ? LIMIT 1 OFFSET ?";
        self.read(|db| Ok(db.first(sql, values, |_| Ok(()))?.is_some())).await
    }

    /// How many messages have no entry made by any of `methods`, and up to `limit` of them.
    pub async fn unindexed(
        &self,
        owner: &OwnerId,
        methods: &[String],
        limit: u32,
    ) -> Result<(u64, Vec<Unindexed>)> {
        self.unindexed_counting_to(owner, methods, limit, u32::MAX).await
    }

    /// The same, but each method's count stops at `most`, since counting takes as long as there are many.
    pub async fn unindexed_counting_to(
        &self,
        owner: &OwnerId,
        methods: &[String],
        limit: u32,
        most: u32,
    ) -> Result<(u64, Vec<Unindexed>)> {
        let owner = owner.clone();
        let methods = methods.to_vec();
        // One statement for a message and its count of changes, so that none falls between the two.
        let sql = format!(
            "SELECT {MESSAGE}, {CONVERSATION}, m.serial, e.changes, e.method
             FROM (SELECT serial, changes, method FROM search_entries WHERE owner_id = ? AND method = ? LIMIT ?) AS e
             JOIN messages m ON m.serial = e.serial JOIN conversations c ON c.id = m.conversation_id"
        );
        self.read(move |db| {
            if let [method] = &methods[..]
                && limit > 0
                && let Some(all) = few_unindexed(db, &owner, method, limit)?
            {
                return Ok((all.len() as u64, all));
            }
            let outdated = other_methods(db, &owner, &methods, most)?;
            let mut found = Vec::new();
            for (method, _) in &outdated {
                let room = limit - found.len() as u32;
                if room == 0 {
                    break;
                }
                found.extend(db.all(&sql, (owner.as_str(), method, room), unindexed_row)?);
            }
            found.sort_unstable_by_key(|unindexed| unindexed.source.serial);
            Ok((outdated.iter().map(|(_, count)| count).sum(), found))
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
        let owner = owner.clone();
        let method = method.to_owned();
        let put = move |db: &Db<'_>| {
            let owner = owner.as_str();
            db.queue("UPDATE owners SET index_version = index_version + 1 WHERE id = ?", [owner])?;
            let version = "(SELECT index_version FROM owners WHERE id = ?1)";
            let sql = format!(
                "UPDATE search_entries SET method = ?2, version = {version}, entry = ?3
                 WHERE serial = ?4 AND owner_id = ?1 AND changes = ?5 AND (method = ?6 OR ?6 IS NULL)"
            );
            for NewEntry { serial, changes, replaces, bytes } in entries {
                db.queue(&sql, params![owner, method, bytes, serial, changes, replaces])?;
            }
            let sql = format!(
                "SELECT count(*) FROM search_entries WHERE owner_id = ?1 AND version = {version}"
            );
            Ok(db.first(&sql, [owner], |row| row.get(0))?.map_or(0, i64::cast_unsigned))
        };
        self.write(put).await
    }

    /// The entries after the `known` epoch and version; all of them if the epoch has changed.
    pub async fn entries(&self, owner: &OwnerId, known: (u64, u64)) -> Result<Entries> {
        let owner = owner.clone();
        self.read(move |db| {
            // A deleted owner gets an epoch that no cache holds.
            let mut found = Entries { epoch: u64::MAX, ..Entries::default() };
            let counts = |row: &Row<'_>| {
                Ok((row.get::<i64>(0)?.cast_unsigned(), row.get::<i64>(1)?.cast_unsigned()))
            };
            let sql = "SELECT index_epoch, index_version FROM owners WHERE id = ?";
            if db.first(sql, [owner.as_str()], counts)? == Some(known) {
                return Ok(Entries { epoch: known.0, version: known.1, ..found });
            }
            db.allow_time();
            // The counts are read again, so that they are of the same moment as the entries.
            let sql = "SELECT o.index_epoch, o.index_version, e.serial, e.method, e.entry,
                              m.created_at, m.role
                       FROM owners o LEFT JOIN search_entries e ON e.owner_id = ?1 AND e.version >
                           (SELECT CASE WHEN index_epoch = ?2 THEN CAST(?3 AS BIGINT) ELSE 0 END
                            FROM owners WHERE id = ?1)
                       LEFT JOIN messages m ON m.serial = e.serial WHERE o.id = ?1";
            let values = params![owner.as_str(), known.0.cast_signed(), known.1.cast_signed()];
            db.query(sql, values, &mut |row| {
                (found.epoch, found.version) = counts(row)?;
                if let Some(serial) = row.get(2)? {
                    found.entries.push((serial, row.get(3)?, row.get(4)?));
                    found.written.push((row.get(5)?, row.get::<String>(6)? == "user"));
                }
                Ok(())
            })?;
            Ok(found)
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
        let values = [owner.to_string(), hash.to_string()];
        let sql = "SELECT text FROM media WHERE owner_id = ? AND hash = ?";
        self.read(|db| db.first(sql, values, |row| row.get(0))).await
    }

    /// An attachment that one of the owner's messages has.
    pub async fn find_media(&self, owner: &OwnerId, hash: ContentHash) -> Result<Option<MediaRef>> {
        let values = [owner.to_string(), hash.to_string()];
        let sql = "SELECT reference FROM media WHERE owner_id = ? AND hash = ?";
        self.read(|db| db.first(sql, values, |row| rows::json(row, 0))).await
    }

    /// Sets an attachment's text, and marks its messages as still to be indexed. It is not read again.
    pub async fn set_media_text(
        &self,
        owner: &OwnerId,
        hash: ContentHash,
        text: &str,
    ) -> Result<()> {
        let owner = owner.clone();
        let hash = hash.to_string();
        let text = text.to_owned();
        let set = move |db: &Db<'_>| {
            // Or a message that is being added with the same file would not be marked.
            rows::lock_owner(db, &owner)?;
            let sql = "UPDATE media SET retry_at = NULL WHERE owner_id = ? AND hash = ?";
            db.execute(sql, [owner.as_str(), &hash])?;
            if db.execute("UPDATE media SET text = ?1 WHERE owner_id = ?2 AND hash = ?3 AND text IS DISTINCT FROM ?1",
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
        self.read(move |db| db.all(&sql, values, |row| rows::json(row, 0))).await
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
        self.read(move |db| db.all(&sql, values, |row| rows::json(row, 0))).await
    }

    /// The conversation's newest messages that have a document or a recording of some length.
    pub async fn messages_with_long_files(
        &self,
        conversation: &Conversation,
        limit: u32,
    ) -> Result<Vec<Message>> {
        let values = (conversation.owner.to_string(), conversation.id.to_string(), limit);
        let sql = format!(
            "SELECT {MESSAGE} FROM messages m WHERE m.serial IN
             (SELECT a.serial FROM media f CROSS JOIN attachments a
              WHERE f.owner_id = ?1 AND a.owner_id = ?1 AND a.hash = f.hash
              AND f.reference NOT LIKE '%\"image/%' AND (f.text IS NULL
              OR octet_length(f.text) > 1500 OR f.reference LIKE '%\"application/pdf%'))
             AND m.conversation_id || '' = ?2 AND m.status IN ('active', 'summarized')
             ORDER BY m.serial DESC LIMIT ?3"
        );
        self.read(move |db| db.all(&sql, values, rows::message)).await
    }

    /// Notes that reading an attachment fell short. The wait for its next try grows each time.
    pub async fn retry_media_later(&self, owner: &OwnerId, hash: ContentHash) -> Result<()> {
        let key = [owner.to_string(), hash.to_string()];
        let postpone = move |db: &Db<'_>| {
            let sql = "UPDATE media SET failures = failures + 1 WHERE owner_id = ? AND hash = ?
                       RETURNING failures";
            let failures = db.first(sql, key.clone(), |row| row.get::<i64>(0))?.unwrap_or(0);
            let minutes =
                ((1_i64 << (failures - PROMPT_RETRIES).clamp(0, 16)) - 1).min(DAY_MINUTES);
            let sql = "UPDATE media SET retry_at = ? WHERE owner_id = ? AND hash = ?";
            db.execute(sql, params![rows::now() + minutes * MINUTE_MICROS, key[0], key[1]])
        };
        self.write(postpone).await.map(drop)
    }

    /// The owners who have an attachment that failed before, and is due for another try.
    pub async fn owners_with_retries(&self) -> Result<Vec<(OwnerId, OwnerName)>> {
        let sql = "SELECT id, key_name, end_user FROM owners
                   WHERE id IN (SELECT owner_id FROM media WHERE retry_at <= ? AND failures > 0)";
        let owner = |row: &Row<'_>| Ok((row.get::<String>(0)?.into(), rows::owner_name(row, 1)?));
        self.read(move |db| db.all(sql, [rows::now()], owner)).await
    }

    /// The owner's conversations that have an audience, and another one than this conversation.
    pub async fn hidden_from(&self, conversation: &Conversation) -> Result<Vec<ConversationId>> {
        let values = [conversation.owner.to_string(), conversation.id.to_string()];
        let sql = "SELECT id FROM conversations WHERE owner_id = ? AND audience IS NOT NULL
                   AND audience IS DISTINCT FROM (SELECT audience FROM conversations WHERE id = ?)";
        self.read(|db| db.all(sql, values, |row| Ok(row.get::<String>(0)?.into()))).await
    }
}

/// All that `method` has yet to index, in one statement, unless there are more than `limit`.
fn few_unindexed(
    db: &Db<'_>,
    owner: &OwnerId,
    method: &str,
    limit: u32,
) -> Result<Option<Vec<Unindexed>>> {
    let [below, above] = ["<", ">"].map(|side| {
        format!(
            "SELECT * FROM (SELECT serial, changes, method FROM search_entries INDEXED BY entries_by_method
             WHERE owner_id = ?1 AND method {side} ?2 LIMIT ?3) AS side"
        )
    });
    let sql = format!(
        "SELECT {MESSAGE}, {CONVERSATION}, m.serial, e.changes, e.method
         FROM ({below} UNION ALL {above}) AS e CROSS JOIN messages m CROSS JOIN conversations c
         WHERE m.serial = e.serial AND c.id = m.conversation_id ORDER BY e.serial"
    );
    let found = db.all(&sql, (owner.as_str(), method, limit.saturating_add(1)), unindexed_row)?;
    Ok(Some(found).filter(|found| found.len() <= limit as usize))
}

fn unindexed_row(row: &Row<'_>) -> Result<Unindexed> {
    let source = searchable_row(row)?;
    Ok(Unindexed { source, changes: row.get(SERIAL + 1)?, method: row.get(SERIAL + 2)? })
}

/// The methods other than `current` that made some of the owner's entries, each with their count.
fn other_methods(
    db: &Db<'_>,
    owner: &OwnerId,
    current: &[String],
    most: u32,
) -> Result<Vec<(String, u64)>> {
    let excluded: String =
        (0..current.len()).map(|at| format!(" AND method <> ?{}", at + 2)).collect();
    // Steps from one method in use to the next, so that up-to-date entries are never read.
    let sql = format!(
        "WITH RECURSIVE used (method) AS (
             SELECT min(method) FROM search_entries WHERE owner_id = ?1
             UNION ALL
             SELECT (SELECT min(e.method) FROM search_entries e
                     WHERE e.owner_id = ?1 AND e.method > used.method)
             FROM used WHERE method IS NOT NULL)
         SELECT method,
                (SELECT count(*) FROM (SELECT 1 FROM search_entries e
                 WHERE e.owner_id = ?1 AND e.method = used.method LIMIT {most}) AS counted)
         FROM used WHERE method IS NOT NULL{excluded}"
    );
    let owner = owner.as_str();
    let mut values: Vec<&dyn Param> = vec![&owner];
    values.extend(current.iter().map(|method| method as &dyn Param));
    db.all(&sql, &values[..], |row| Ok((row.get(0)?, row.get::<i64>(1)?.cast_unsigned())))
}

/// From the columns of `MESSAGE` and `CONVERSATION`, and then the serial.
fn searchable_row(row: &Row<'_>) -> Result<Searchable> {
    Ok(Searchable {
        serial: row.get(SERIAL)?,
        conversation: rows::conversation(row, rows::MESSAGE_COLUMNS)?,
        message: rows::message(row)?,
    })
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
    let found = db.all(&sql, [list], searchable_row)?;
    // In the query, the owner could lead a planner through all of their conversations.
    let mut found: HashMap<i64, Searchable> = found
        .into_iter()
        .filter(|row| row.conversation.owner == *owner)
        .map(|row| (row.serial, row))
        .collect();
    Ok(serials.iter().filter_map(|serial| found.remove(serial)).collect())
}
