//! Search entries and attachments' text in SQLite.

use async_trait::async_trait;
use damda_core::{ContentHash, MediaRef, OwnerId};
use rusqlite::{Connection, params};

use super::Sqlite;
use super::rows::{self, CONVERSATION, MESSAGE};
use crate::{Entries, Result, SearchIndex, Searchable};

#[async_trait]
impl SearchIndex for Sqlite {
    async fn has_more_than(&self, owner: &OwnerId, count: u32) -> Result<bool> {
        let (values, sql) = (
            (owner.to_string(), count),
            "SELECT 1 FROM search_entries WHERE owner_id = ? LIMIT 1 OFFSET ?",
        );
        self.read(|db| Ok(rows::first(db, sql, values, |_| Ok(()))?.is_some())).await
    }

    async fn unindexed(
        &self,
        owner: &OwnerId,
        methods: &[String],
        limit: u32,
    ) -> Result<(u64, Vec<Searchable>)> {
        let (owner, methods) = (owner.clone(), methods.to_vec());
        self.read(move |db| {
            // Steps from one method in use to the next, so that up-to-date entries are never read.
            let next = "SELECT method FROM search_entries WHERE owner_id = ? AND method > ? ORDER \
                        BY method LIMIT 1";
            let (mut method, mut count, mut serials) = (Some(String::new()), 0, Vec::new());
            while let Some(current) = method {
                if !methods.contains(&current) {
                    let from = "FROM search_entries WHERE owner_id = ? AND method = ?";
                    count += rows::first(
                        db,
                        &format!("SELECT count(*) {from}"),
                        [owner.as_str(), &current],
                        |row| Ok(row.get::<_, u32>(0)?),
                    )?
                    .unwrap_or(0);
                    let values = params![owner.as_str(), current, limit - serials.len() as u32];
                    serials.extend(rows::all(
                        db,
                        &format!("SELECT serial {from} LIMIT ?"),
                        values,
                        |row| Ok(row.get::<_, i64>(0)?),
                    )?);
                }
                method = rows::first(db, next, [owner.as_str(), &current], |row| Ok(row.get(0)?))?;
            }
            Ok((count.into(), searchable(db, &owner, &serials)?))
        })
        .await
    }

    async fn put_entries(
        &self,
        owner: &OwnerId,
        method: &str,
        entries: Vec<(i64, Vec<u8>)>,
    ) -> Result<()> {
        let (owner, method) = (owner.clone(), method.to_owned());
        let put = move |db: &Connection| {
            let sql = "UPDATE owners SET index_version = index_version + 1 WHERE id = ? RETURNING \
                       index_version";
            let version = rows::first(db, sql, [owner.as_str()], |row| Ok(row.get::<_, i64>(0)?))?;
            for (serial, entry) in entries {
                let sql = "UPDATE search_entries SET method = ?, version = ?, entry = ? WHERE \
                           serial = ? AND owner_id = ?";
                rows::execute(db, sql, params![method, version, entry, serial, owner.as_str()])?;
            }
            Ok(())
        };
        self.writer.run(put).await
    }

    async fn entries(&self, owner: &OwnerId, known: (u64, u64)) -> Result<Entries> {
        let owner = owner.clone();
        self.read(move |db| {
            let sql = "SELECT index_epoch, index_version FROM owners WHERE id = ?";
            let state = rows::first(db, sql, [owner.as_str()], |row| {
                Ok([row.get::<_, i64>(0)?, row.get(1)?])
            })?;
            let [epoch, version] = state.unwrap_or([-1, 0]).map(i64::cast_unsigned);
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

    async fn searchable(&self, owner: &OwnerId, serials: Vec<i64>) -> Result<Vec<Searchable>> {
        let owner = owner.clone();
        self.read(move |db| searchable(db, &owner, &serials)).await
    }

    async fn media_text(
        &self,
        owner: &OwnerId,
        hash: ContentHash,
    ) -> Result<Option<Option<String>>> {
        let (values, sql) = (
            [owner.to_string(), hash.to_string()],
            "SELECT text FROM media WHERE owner_id = ? AND hash = ?",
        );
        self.read(|db| rows::first(db, sql, values, |row| Ok(row.get(0)?))).await
    }

    async fn find_media(&self, owner: &OwnerId, hash: ContentHash) -> Result<Option<MediaRef>> {
        let values = [owner.to_string(), hash.to_string()];
        let sql = "SELECT reference FROM media WHERE owner_id = ? AND hash = ?";
        self.read(|db| rows::first(db, sql, values, |row| rows::json(row, 0))).await
    }

    async fn set_media_text(&self, owner: &OwnerId, hash: ContentHash, text: &str) -> Result<()> {
        let (owner, hash, text) = (owner.to_string(), hash.to_string(), text.to_owned());
        let set = move |db: &Connection| {
            if rows::execute(
                db,
                "UPDATE media SET text = ?1 WHERE owner_id = ?2 AND hash = ?3 AND text IS NOT ?1",
                [&text, &owner, &hash],
            )? > 0
            {
                let sql = "UPDATE search_entries SET method = '' WHERE serial IN (SELECT serial \
                           FROM attachments WHERE owner_id = ? AND hash = ?)";
                rows::execute(db, sql, [&owner, &hash])?;
            }
            Ok(())
        };
        self.writer.run(set).await
    }

    async fn unread_media(&self, owner: &OwnerId, limit: u32) -> Result<Vec<MediaRef>> {
        let values = (owner.to_string(), limit);
        let sql = "SELECT reference FROM media WHERE owner_id = ? AND text IS NULL ORDER BY rowid \
                   DESC LIMIT ?";
        self.read(|db| rows::all(db, sql, values, |row| rows::json(row, 0))).await
    }
}

fn searchable(db: &Connection, owner: &OwnerId, serials: &[i64]) -> Result<Vec<Searchable>> {
    let sql = format!(
        "SELECT {MESSAGE}, {CONVERSATION}
         FROM messages m JOIN conversations c ON c.id = m.conversation_id
         WHERE m.serial = ? AND c.owner_id = ?"
    );
    let (mut query, mut found) = (db.prepare_cached(&sql)?, Vec::new());
    for &serial in serials {
        if let Some(row) = query.query((serial, owner.as_str()))?.next()? {
            let conversation = rows::conversation(row, rows::MESSAGE_COLUMNS)?;
            found.push(Searchable { serial, conversation, message: rows::message(row)? });
        }
    }
    Ok(found)
}
