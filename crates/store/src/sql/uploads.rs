//! Files that an owner has uploaded, for requests to name by id.

use damda_core::{MediaRef, OwnerId};
use jiff::Timestamp;

use super::{erasing, rows};
use crate::connection::{Db, Row, params};
use crate::store::Store;
use crate::{OwnerName, Result};

const UPLOAD: &str = "SELECT u.id, u.owner_id, reference, purpose, u.created_at
                      FROM uploads u JOIN owners o ON o.id = u.owner_id";

/// One uploaded file.
#[derive(Debug, Clone)]
pub struct Upload {
    /// Ids sort in the order of uploading.
    pub id: String,
    /// Whose it is.
    pub owner: OwnerId,
    /// Its original.
    pub media: MediaRef,
    /// What the caller said that it is for.
    pub purpose: String,
    /// When it came.
    pub created_at: Timestamp,
}

fn upload(row: &Row<'_>) -> Result<Upload> {
    Ok(Upload {
        id: row.get(0)?,
        owner: row.get::<String>(1)?.into(),
        media: rows::json(row, 2)?,
        purpose: row.get(3)?,
        created_at: rows::time(row.get(4)?)?,
    })
}

impl Store {
    /// Records a file that is stored and held.
    pub async fn add_upload(&self, upload: &Upload) -> Result<()> {
        let Upload { id, owner, media, purpose, created_at } = upload.clone();
        let add = move |db: &Db<'_>| {
            rows::lock_owner(db, &owner)?;
            let (hash, reference) = (media.hash.to_string(), serde_json::to_string(&media)?);
            let sql = "INSERT INTO media (owner_id, hash, reference) VALUES (?, ?, ?) ON CONFLICT DO NOTHING";
            db.queue(sql, [owner.as_str(), &hash, &reference])?;
            let values =
                params![id, owner.as_str(), hash, reference, purpose, created_at.as_microsecond()];
            db.queue("INSERT INTO uploads VALUES (?, ?, ?, ?, ?, ?)", values)
        };
        self.write(add).await
    }

    /// The owner's upload with this id.
    pub async fn upload(&self, owner: &OwnerName, id: &str) -> Result<Option<Upload>> {
        let (key, user) = super::conversations::columns(owner);
        let values = [id, key, user].map(str::to_owned);
        let sql = format!("{UPLOAD} WHERE u.id = ? AND key_name = ? AND end_user = ?");
        self.read(move |db| db.first(&sql, values, upload)).await
    }

    /// All of an owner's uploads, oldest first.
    pub async fn uploads(&self, owner: &OwnerId) -> Result<Vec<Upload>> {
        let values = [owner.to_string()];
        let sql = format!("{UPLOAD} WHERE u.owner_id = ? ORDER BY u.created_at, u.id");
        self.read(move |db| db.all(&sql, values, upload)).await
    }

    /// Everyone's uploads from before a time.
    pub async fn uploads_before(&self, time: Timestamp) -> Result<Vec<Upload>> {
        let sql = format!("{UPLOAD} WHERE u.created_at < ?");
        self.read(move |db| db.all(&sql, [time.as_microsecond()], upload)).await
    }

    /// Its original is then due to be erased, unless something else has it.
    pub async fn delete_upload(&self, upload: &Upload) -> Result<()> {
        let Upload { id, owner, .. } = upload.clone();
        let delete = move |db: &Db<'_>| {
            rows::lock_owner(db, &owner)?;
            db.execute("DELETE FROM uploads WHERE id = ?", [id.as_str()])?;
            erasing::release_unused(db, &owner).map(drop)
        };
        self.write(delete).await
    }
}
