//! API keys, by their hashes, and the installation's own secrets.

use std::num::{NonZeroU32, NonZeroU64};

use damda_core::{ContentHash, OwnerId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::rows;
use crate::Result;
use crate::connection::Db;
use crate::store::Store;

/// What one spender may use; `None` sets no limit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct QuotaLimits {
    /// Requests in a minute.
    pub requests_per_minute: Option<NonZeroU32>,
    /// Tokens in a day of UTC.
    pub daily_tokens: Option<NonZeroU64>,
    /// US dollars in a day of UTC.
    pub daily_cost_usd: Option<f64>,
}

/// Whether a key keeps the conversations of requests that name none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Remembers {
    /// It keeps none.
    #[default]
    Nothing,
    /// It keeps them, and recalls across those of one end user.
    Conversations,
    /// The same, and all requests without an end user are one person's.
    OnePerson,
}

/// What is set on one key.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct KeySettings {
    /// For all its use together. Each that is set takes the place of the configuration's.
    pub limits: QuotaLimits,
    /// For each of its end users.
    pub user_limits: QuotaLimits,
    /// What it keeps unasked.
    pub remembers: Remembers,
}

/// What is known of an API key. The key itself is never stored.
#[derive(Debug, Clone, Serialize)]
pub struct Key {
    /// Its name, which its memory belongs to.
    pub name: String,
    /// When it was made.
    pub created_at: Timestamp,
    /// When it stopped working.
    pub revoked_at: Option<Timestamp>,
    /// What is set on it. A later key of its name keeps the limits.
    #[serde(flatten)]
    pub settings: KeySettings,
}

impl Store {
    /// Gives `false`, and changes nothing, if the name has a key that works.
    pub async fn add_key(&self, name: &str, hash: ContentHash) -> Result<bool> {
        let values = (name.to_owned(), hash.to_string(), rows::now());
        let sql = "INSERT INTO keys (name, hash, created_at) VALUES (?1, ?2, ?3)
                   ON CONFLICT (name) DO UPDATE SET hash = ?2, created_at = ?3, revoked_at = NULL
                   WHERE keys.revoked_at IS NOT NULL";
        self.write(|db| Ok(db.execute(sql, values)? > 0)).await
    }

    /// Gives `false` if the name never had a key.
    pub async fn revoke_key(&self, name: &str) -> Result<bool> {
        let values = (rows::now(), name.to_owned());
        let sql = "UPDATE keys SET revoked_at = coalesce(revoked_at, ?) WHERE name = ?";
        self.write(|db| Ok(db.execute(sql, values)? > 0)).await
    }

    /// Every name's latest key, in order of name.
    pub async fn keys(&self) -> Result<Vec<Key>> {
        let sql = "SELECT name, created_at, revoked_at, limits FROM keys ORDER BY name";
        self.read(|db| {
            db.all(sql, (), |row| {
                Ok(Key {
                    name: row.get(0)?,
                    created_at: rows::time(row.get(1)?)?,
                    revoked_at: row.get::<Option<i64>>(2)?.map(rows::time).transpose()?,
                    settings: rows::json(row, 3)?,
                })
            })
        })
        .await
    }

    /// The name and the settings of the working key with this hash.
    pub async fn working_key(&self, hash: ContentHash) -> Result<Option<(String, KeySettings)>> {
        let sql = "SELECT name, limits FROM keys WHERE hash = ? AND revoked_at IS NULL";
        self.read(move |db| {
            db.first(sql, [hash.to_string()], |row| Ok((row.get(0)?, rows::json(row, 1)?)))
        })
        .await
    }

    /// `None` if the name never had a key.
    pub async fn key_settings(&self, name: &str) -> Result<Option<KeySettings>> {
        let name = name.to_owned();
        let sql = "SELECT limits FROM keys WHERE name = ?";
        self.read(|db| db.first(sql, [name], |row| rows::json(row, 0))).await
    }

    /// Replaces a key's settings.
    pub async fn set_key_settings(&self, name: &str, limits: KeySettings) -> Result<()> {
        let values = [serde_json::to_string(&limits)?, name.to_owned()];
        self.write(|db| db.queue("UPDATE keys SET limits = ? WHERE name = ?", values)).await
    }

    /// Whether the key that the owner belonged to at `then` has been revoked, even if its name has
    /// a new key by now.
    pub async fn is_revoked(&self, owner: &OwnerId, then: Timestamp) -> Result<bool> {
        // A key from the future means that the clock was set back, and proves nothing.
        let sql = "SELECT 1 FROM owners o JOIN keys k ON k.name = o.key_name
                   WHERE o.id = ?
                     AND (k.revoked_at IS NOT NULL OR (k.created_at > ? AND k.created_at <= ?))";
        let values = (owner.to_string(), then.as_microsecond(), rows::now());
        self.read(|db| Ok(db.first(sql, values, |_| Ok(()))?.is_some())).await
    }

    /// Stores the hash of a one-time link or a session, and forgets those that have expired.
    pub async fn add_pass(&self, hash: ContentHash, expires_at: Timestamp) -> Result<()> {
        let add = move |db: &Db<'_>| {
            db.execute("DELETE FROM passes WHERE expires_at <= ?", [rows::now()])?;
            let values = (hash.to_string(), expires_at.as_microsecond());
            db.execute("INSERT INTO passes VALUES (?, ?)", values).map(drop)
        };
        self.write(add).await
    }

    /// Whether it is stored, and has not expired.
    pub async fn has_pass(&self, hash: ContentHash) -> Result<bool> {
        let values = (hash.to_string(), rows::now());
        let sql = "SELECT 1 FROM passes WHERE hash = ? AND expires_at > ?";
        self.read(|db| Ok(db.first(sql, values, |_| Ok(()))?.is_some())).await
    }

    /// As [`has_pass`](Self::has_pass), and removes it: of several callers, one gets `true`.
    pub async fn take_pass(&self, hash: ContentHash) -> Result<bool> {
        let values = (hash.to_string(), rows::now());
        let sql = "DELETE FROM passes WHERE hash = ? AND expires_at > ?";
        self.write(|db| Ok(db.execute(sql, values)? > 0)).await
    }

    /// The secret of this name, which becomes `fresh` if there is none yet.
    pub async fn secret(&self, name: &str, fresh: Vec<u8>) -> Result<Vec<u8>> {
        let values = (name.to_owned(), fresh.clone());
        let sql = "INSERT INTO secrets VALUES (?, ?)
                   ON CONFLICT (name) DO UPDATE SET value = secrets.value RETURNING value";
        let kept = self.write(|db| db.first(sql, values, |row| row.get(0)));
        Ok(kept.await?.unwrap_or(fresh))
    }
}
