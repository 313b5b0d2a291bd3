//! Channels' holders, and erasures. Only PostgreSQL has their tables.

use std::time::Duration;

use async_trait::async_trait;
use damda_core::{ContentHash, OwnerId};

use super::{Backend, Database, Db, rows};
use crate::{Erasures, Fleet, Result};

const KEPT_MICROS: i64 = 30 * 86_400 * 1_000_000;
/// A row is stamped a little before its commit shows it.
const OVERLAP_MICROS: i64 = 30_000_000;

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

pub(super) fn announce_erasure(db: &Db<'_>, owner: &OwnerId, files: &[ContentHash]) -> Result<()> {
    if !db.is_postgres() || files.is_empty() {
        return Ok(());
    }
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
