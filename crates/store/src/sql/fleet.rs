//! Channels' holders, readings and erasures. Only PostgreSQL has their tables.

use std::time::Duration;

use async_trait::async_trait;
use damda_core::{ContentHash, OwnerId};

use super::params::params;
use super::{Backend, Database, Db, rows};
use crate::{Erasures, Fleet, Result};

const KEPT_MICROS: i64 = 30 * 86_400 * 1_000_000;
/// A row is stamped a little before its commit shows it.
const OVERLAP_MICROS: i64 = 30_000_000;
/// Longer than a model takes to read a file.
const READING_MICROS: i64 = 3_600_000_000;

#[async_trait]
impl Fleet for Database {
    fn is_shared(&self) -> bool {
        !matches!(self.0, Backend::Sqlite(_))
    }

    async fn hold_channel(&self, channel: &str, holder: &str, ttl: Duration) -> Result<bool> {
        let (channel, holder) = (channel.to_owned(), holder.to_owned());
        let sql = "INSERT INTO holders VALUES (?1, ?2, ?3)
                   ON CONFLICT (channel) DO UPDATE SET holder = ?2, lease_until = ?3
                   WHERE holders.holder = ?2 OR holders.lease_until <= ?4";
        // One statement and no transaction, so that a server which is paused holds no lock.
        self.read(move |db| {
            let now = db.now()?;
            Ok(rows::execute(db, sql, (channel, holder, now + ttl.as_micros() as i64, now))? > 0)
        })
        .await
    }

    async fn reading(
        &self,
        owner: &OwnerId,
        file: ContentHash,
        way: ContentHash,
    ) -> Result<Option<Vec<u8>>> {
        let values = [owner.to_string(), file.to_string(), way.to_string()];
        let sql = "SELECT reading FROM readings WHERE owner_id = ? AND hash = ? AND way = ?";
        self.read(|db| rows::first(db, sql, values, |row| row.get(0))).await
    }

    async fn keep_reading(
        &self,
        owner: &OwnerId,
        file: ContentHash,
        way: ContentHash,
        reading: Vec<u8>,
    ) -> Result<()> {
        let (owner, file, way) = (owner.clone(), file.to_string(), way.to_string());
        // A new file is read before it is stored. One that was deleted meanwhile must leave nothing.
        let sql = "INSERT INTO readings SELECT ?1, ?2, ?3, ?4
                   WHERE EXISTS (SELECT 1 FROM media WHERE owner_id = ?1 AND hash = ?2)
                      OR NOT EXISTS (SELECT 1 FROM erasures WHERE erased_at > ?5 AND owner_id = ?1 AND hash = ?2)
                   ON CONFLICT DO NOTHING";
        self.write(move |db| {
            rows::lock_owner(db, &owner)?;
            let since = db.now()? - READING_MICROS;
            rows::execute(db, sql, params![owner.as_str(), file, way, reading, since]).map(drop)
        })
        .await
    }

    async fn erasures(&self, mark: i64) -> Result<Erasures> {
        // A file that has been sent again since is in use.
        let sql = "SELECT owner_id, hash FROM erasures e WHERE erased_at > ?
                   AND NOT EXISTS (SELECT 1 FROM media m WHERE m.owner_id = e.owner_id AND m.hash = e.hash)";
        self.read(move |db| {
            let next = db.now()? - OVERLAP_MICROS;
            let files = rows::all(db, sql, [mark], |row| {
                Ok((row.get::<String>(0)?.into(), rows::named(row.get(1)?)?))
            })?;
            Ok(Erasures { files, mark: next })
        })
        .await
    }
}

/// Call this once the files' rows are gone, while the owner's row is locked.
pub(super) fn announce_erasure(db: &Db<'_>, owner: &OwnerId, files: &[ContentHash]) -> Result<()> {
    if !db.is_postgres() {
        return Ok(());
    }
    let sql = "DELETE FROM readings WHERE owner_id = ?1
               AND NOT EXISTS (SELECT 1 FROM media WHERE owner_id = ?1 AND hash = readings.hash)";
    rows::execute(db, sql, [owner.as_str()])?;
    let now = db.now()?;
    rows::execute(db, "DELETE FROM erasures WHERE erased_at < ?", [now - KEPT_MICROS])?;
    files.iter().try_for_each(|hash| {
        rows::execute(
            db,
            "INSERT INTO erasures VALUES (?, ?, ?)",
            (owner.as_str(), hash.to_string(), now),
        )
        .map(drop)
    })
}
