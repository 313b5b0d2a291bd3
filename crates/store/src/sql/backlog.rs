//! Background work is whatever the stored rows still lack, so a restart loses none.

use damda_core::OwnerId;

use super::rows;
use crate::store::Store;
use crate::{OwnerName, Result};

/// What is still to be done for one owner.
#[derive(Debug, Clone)]
pub struct Backlog {
    /// The owner.
    pub owner: OwnerId,
    /// Their name.
    pub name: OwnerName,
    /// Messages without a search entry of the current method.
    pub messages: u64,
    /// Whether one of those has an attachment.
    pub has_attachments: bool,
    /// Attachments whose text has not been read.
    pub attachments: u64,
}

impl Store {
    /// Each owner who has any. `method` is the one that makes search entries now.
    pub async fn backlogs(&self, method: &str) -> Result<Vec<Backlog>> {
        // Two ranges of the index, so that up-to-date entries are never read.
        let [below, above] = ["<", ">"]
            .map(|side| format!("search_entries e WHERE e.owner_id = o.id AND e.method {side} ?1"));
        let is_attached = "EXISTS (SELECT 1 FROM attachments a WHERE a.serial = e.serial)";
        let sql = format!(
            "SELECT * FROM (
                 SELECT id, key_name, end_user,
                        (SELECT count(*) FROM {below}) + (SELECT count(*) FROM {above}) AS messages,
                        EXISTS (SELECT 1 FROM {below} AND {is_attached})
                            OR EXISTS (SELECT 1 FROM {above} AND {is_attached}) AS has_attachments,
                        (SELECT count(*) FROM media WHERE owner_id = o.id AND text IS NULL AND EXISTS
                            (SELECT 1 FROM attachments a WHERE a.owner_id = o.id AND a.hash = media.hash)
                        ) AS unread
                 FROM owners o
             ) AS counted WHERE messages > 0 OR unread > 0"
        );
        let method = method.to_owned();
        self.read(move |db| {
            db.allow_time();
            db.all(&sql, [method], |row| {
                Ok(Backlog {
                    owner: row.get::<String>(0)?.into(),
                    name: rows::owner_name(row, 1)?,
                    messages: row.get::<i64>(3)?.cast_unsigned(),
                    has_attachments: row.get(4)?,
                    attachments: row.get::<i64>(5)?.cast_unsigned(),
                })
            })
        })
        .await
    }
}
