//! Deletes a conversation in steps, since SQLite makes every other change wait for each one.
//!
//! The first step hands it to a stand-in for its owner, so that it is gone for them at once. Whatever
//! a stand-in has is still to be deleted, by any process.

use damda_core::{ContentHash, Conversation, ConversationId, OwnerId};

use super::{conversations, erasing, rows, vectors};
use crate::connection::Db;
use crate::store::Store;
use crate::{OwnerName, Result};

/// Stands where an API key's name would. The end user's name is the real owner's id.
pub(super) const STAND_IN: &str = "@deleted";
pub(super) const ROWS_A_STEP: usize = 200;

impl Store {
    /// Erases a conversation from the database's files, and gives the originals that are now
    /// unused. Those are also [due to be erased](Self::begin_erasing).
    pub async fn delete_conversation(
        &self,
        conversation: &Conversation,
    ) -> Result<Vec<ContentHash>> {
        let Conversation { id, owner, .. } = conversation.clone();
        let begin = move |db: &Db<'_>| {
            db.allow_time();
            rows::lock_conversation(db, &id)?;
            vectors::remove_conversation(db, &owner, &id)?;
            let unused = step(db, &owner, &id)?;
            if unused.is_none() {
                hand_over(db, &owner, &id)?;
            }
            Ok(unused)
        };
        let unused = match self.write(begin).await? {
            Some(unused) => unused,
            None => self.delete_rest(&conversation.owner, &conversation.id).await?,
        };
        self.finish_scrubs().await?;
        Ok(unused)
    }

    /// Finishes the deletions that were cut short.
    pub async fn finish_deletions(&self) -> Result<()> {
        let sql = "SELECT o.end_user, c.id FROM owners o CROSS JOIN conversations c
                   WHERE o.key_name = ? AND c.owner_id = o.id";
        let left: Vec<(String, String)> =
            self.read(|db| db.all(sql, [STAND_IN], |row| Ok((row.get(0)?, row.get(1)?)))).await?;
        for (owner, id) in left {
            self.delete_rest(&owner.into(), &id.into()).await?;
        }
        Ok(())
    }

    async fn delete_rest(&self, owner: &OwnerId, id: &ConversationId) -> Result<Vec<ContentHash>> {
        loop {
            self.between_steps().await?;
            let (owner, id) = (owner.clone(), id.clone());
            if let Some(unused) = self.write(move |db| step(db, &owner, &id)).await? {
                return Ok(unused);
            }
        }
    }
}

/// Gives the unused originals once nothing is left. PostgreSQL needs only one step.
fn step(db: &Db<'_>, owner: &OwnerId, id: &ConversationId) -> Result<Option<Vec<ContentHash>>> {
    for table in ["turns", "messages", "quotable"].into_iter().filter(|_| !db.is_postgres()) {
        let sql = format!(
            "DELETE FROM {table} WHERE rowid IN
             (SELECT rowid FROM {table} WHERE conversation_id = ? LIMIT {ROWS_A_STEP})"
        );
        if db.execute(&sql, [id.as_str()])? == ROWS_A_STEP {
            return Ok(None);
        }
    }
    rows::outdate_index(db, owner)?;
    db.execute("DELETE FROM conversations WHERE id = ?", [id.as_str()])?;
    erasing::release_unused(db, owner).map(Some)
}

fn hand_over(db: &Db<'_>, owner: &OwnerId, id: &ConversationId) -> Result<()> {
    let name = OwnerName { key: Some(STAND_IN.into()), user: Some(owner.to_string()) };
    let stand_in = conversations::find_or_add_owner(db, &name)?;
    let sql =
        "UPDATE conversations SET owner_id = ?, name = NULL, title = '', revision = revision + 1
               WHERE id = ?";
    db.execute(sql, [stand_in.as_str(), id.as_str()])?;
    // A running turn then finds its lease lost.
    let sql = "DELETE FROM turns WHERE conversation_id = ? AND state IN ('queued', 'running')";
    db.execute(sql, [id.as_str()]).map(drop)
}
