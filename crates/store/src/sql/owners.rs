//! What each owner has stored, and the end users of keys.

use std::collections::HashMap;

use damda_core::{ContentHash, MediaRef, OwnerId};
use jiff::Timestamp;

use super::deleting::STAND_IN;
use super::{erasing, rows};
use crate::connection::Db;
use crate::store::Store;
use crate::{OwnerName, Result};

/// An owner, with the size of their data.
#[derive(Debug, Clone)]
pub struct OwnerTotals {
    /// Who it is.
    pub name: OwnerName,
    /// When they were first seen.
    pub created_at: Timestamp,
    /// When their latest conversation was used.
    pub updated_at: Option<Timestamp>,
    /// How many conversations they have.
    pub conversations: u64,
    /// The size of their messages and originals.
    pub bytes: u64,
}

/// What counts toward an owner's quota.
#[derive(Debug, Default)]
pub struct Stored {
    /// The size of their messages.
    pub text_bytes: u64,
    /// The size of each original.
    pub files: HashMap<ContentHash, u64>,
}

impl Stored {
    /// All of it.
    pub fn bytes(&self) -> u64 {
        self.text_bytes + self.files.values().sum::<u64>()
    }
}

impl Store {
    /// What an owner has stored.
    pub async fn stored(&self, owner: &OwnerId) -> Result<Stored> {
        let owner = owner.to_string();
        self.read(move |db| stored(db, &owner)).await
    }

    /// Up to `limit` of a key's end users, in order of name, from after the name `after`. The key
    /// `None` is the administrator's.
    pub async fn end_users(
        &self,
        key: Option<&str>,
        after: &str,
        limit: u32,
    ) -> Result<Vec<OwnerTotals>> {
        let values = (key.unwrap_or_default().to_owned(), after.to_owned(), limit);
        let which = "key_name = ? AND end_user > ? AND end_user <> 'forgotten-' || o.id
                     ORDER BY end_user LIMIT ?";
        self.read(move |db| totals(db, which, values)).await
    }

    /// Every owner, in order of name.
    pub async fn all_owner_totals(&self) -> Result<Vec<OwnerTotals>> {
        self.read(|db| totals(db, "key_name <> ? ORDER BY key_name, end_user", [STAND_IN])).await
    }

    /// Takes an end user's name off their usage. The name then stands for nobody.
    pub async fn forget_owner_name(&self, owner: &OwnerId) -> Result<()> {
        let owner = owner.to_string();
        let sql = "UPDATE owners SET end_user = 'forgotten-' || id WHERE id = ?";
        self.write(|db| db.queue(sql, [owner]).and_then(|()| erasing::require_scrub(db))).await
    }
}

fn stored(db: &Db<'_>, owner: &str) -> Result<Stored> {
    let sql =
        "SELECT CAST(coalesce(sum(text_bytes), 0) AS BIGINT) FROM conversations WHERE owner_id = ?";
    let text_bytes = db.first(sql, [owner], |row| row.get(0))?.map_or(0, i64::cast_unsigned);
    let files = db.all("SELECT reference FROM media WHERE owner_id = ?", [owner], |row| {
        rows::json(row, 0).map(|media: MediaRef| (media.hash, media.bytes))
    })?;
    Ok(Stored { text_bytes, files: files.into_iter().collect() })
}

fn totals(
    db: &Db<'_>,
    which: &str,
    values: impl crate::connection::Values,
) -> Result<Vec<OwnerTotals>> {
    db.allow_time();
    let sql = format!(
        "SELECT o.id, key_name, end_user, o.created_at,
                (SELECT max(updated_at) FROM conversations WHERE owner_id = o.id),
                (SELECT count(*) FROM conversations WHERE owner_id = o.id)
         FROM owners o WHERE {which}"
    );
    db.all(&sql, values, |row| {
        Ok(OwnerTotals {
            name: rows::owner_name(row, 1)?,
            created_at: rows::time(row.get(3)?)?,
            updated_at: row.get::<Option<i64>>(4)?.map(rows::time).transpose()?,
            conversations: row.get::<i64>(5)?.cast_unsigned(),
            bytes: stored(db, &row.get::<String>(0)?)?.bytes(),
        })
    })
}
