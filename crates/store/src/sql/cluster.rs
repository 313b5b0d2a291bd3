//! What servers that share a database need: channel leases and derived text. Only PostgreSQL has
//! these tables.

use std::time::Duration;

use damda_core::{ContentHash, OwnerId};

use super::rows;
use crate::Result;
use crate::connection::params;
use crate::store::{Backend, Store};

/// Longer than a model takes to read a file.
const DERIVING_MICROS: i64 = 3_600_000_000;

impl Store {
    /// Whether servers on other machines may use this database. If not, the rest is not called.
    pub fn is_shared(&self) -> bool {
        !matches!(self.0, Backend::Sqlite(_))
    }

    /// Takes or extends the lease on a channel, unless another holder's has time left. A `ttl` of
    /// zero gives it up.
    pub async fn hold_channel(&self, channel: &str, holder: &str, ttl: Duration) -> Result<bool> {
        let channel = channel.to_owned();
        let holder = holder.to_owned();
        let sql = "INSERT INTO holders VALUES (?1, ?2, ?3)
                   ON CONFLICT (channel) DO UPDATE SET holder = ?2, lease_until = ?3
                   WHERE holders.holder = ?2 OR holders.lease_until <= ?4";
        // One statement and no transaction, so that a server which is paused holds no lock.
        self.read(move |db| {
            let now = db.now()?;
            let until = now + ttl.as_micros() as i64;
            let holds = db.execute(sql, params![channel, holder, until, now])? > 0;
            if !holds && !ttl.is_zero() {
                // After the clock was set back, a dead server's lease would last for that much longer.
                let a_minute_later = until + 60_000_000;
                let sql = "UPDATE holders SET lease_until = ?1
                           WHERE channel = ?2 AND lease_until > ?3";
                db.execute(sql, params![until, channel, a_minute_later])?;
            }
            Ok(holds)
        })
        .await
    }

    /// A file's transcript or description, as made in one `method`.
    pub async fn derived_text(
        &self,
        owner: &OwnerId,
        file: ContentHash,
        method: ContentHash,
    ) -> Result<Option<Vec<u8>>> {
        let values = [owner.to_string(), file.to_string(), method.to_string()];
        let sql = "SELECT reading FROM readings WHERE owner_id = ? AND hash = ? AND way = ?";
        self.read(|db| db.first(sql, values, |row| row.get(0))).await
    }

    /// Keeps one until its file is deleted, unless there is one already.
    pub async fn put_derived_text(
        &self,
        owner: &OwnerId,
        file: ContentHash,
        method: ContentHash,
        text: Vec<u8>,
    ) -> Result<()> {
        let owner = owner.clone();
        let file = file.to_string();
        let method = method.to_string();
        // A new file is read before it is stored. One that was deleted meanwhile must leave nothing.
        let sql = "INSERT INTO readings SELECT ?1, ?2, ?3, ?4
                   WHERE EXISTS (SELECT 1 FROM media WHERE owner_id = ?1 AND hash = ?2)
                      OR NOT EXISTS (SELECT 1 FROM erasures WHERE erased_at > ?5 AND owner_id = ?1 AND hash = ?2)
                   ON CONFLICT DO NOTHING";
        self.write(move |db| {
            rows::lock_owner(db, &owner)?;
            let since = db.now()? - DERIVING_MICROS;
            db.execute(sql, params![owner.as_str(), file, method, text, since]).map(drop)
        })
        .await
    }
}
