//! Windows, folds, import and deletion in SQLite.

use std::collections::HashMap;

use async_trait::async_trait;
use damda_core::{ContentHash, Conversation, ConversationId, Message, OwnerId, Role, Status};
use rusqlite::{Connection, params};

use super::conversations::find_or_insert;
use super::rows::{self, MESSAGE};
use super::{Sqlite, connect};
use crate::{Fold, History, Imported, Result, StoreError, Window};

#[async_trait]
impl History for Sqlite {
    async fn append(&self, conversation: &ConversationId, messages: Vec<Message>) -> Result<()> {
        let id = conversation.clone();
        self.writer
            .run(move |db| messages.iter().try_for_each(|message| rows::append(db, &id, message)))
            .await
    }

    async fn window(
        &self,
        conversation: &ConversationId,
        known: Option<(u64, u64)>,
        limit: u32,
    ) -> Result<Window> {
        let id = conversation.clone();
        self.read(move |db| {
            let sql = "SELECT revision, summarized_messages, summarized_tokens FROM conversations \
                       WHERE id = ?";
            let counts = rows::first(db, sql, [id.as_str()], |row| {
                Ok([row.get::<_, i64>(0)?, row.get(1)?, row.get(2)?])
            })?;
            // A deleted conversation gets a revision that no cache holds.
            let [revision, summarized_messages, summarized_tokens] =
                counts.unwrap_or([-1, 0, 0]).map(i64::cast_unsigned);
            let after = known.filter(|known| known.0 == revision).map_or(0, |known| known.1);
            let mut messages = active(db, &id, after, "DESC", limit)?;
            messages.reverse();
            Ok(Window {
                revision,
                summary: summary(db, &id)?,
                messages,
                summarized_messages,
                summarized_tokens,
            })
        })
        .await
    }

    async fn oldest_active(
        &self,
        conversation: &ConversationId,
        limit: u32,
    ) -> Result<Vec<Message>> {
        let id = conversation.clone();
        self.read(move |db| active(db, &id, 0, "ASC", limit)).await
    }

    async fn fold(&self, conversation: &ConversationId, fold: Fold) -> Result<bool> {
        let id = conversation.clone();
        let apply = move |db: &Connection| {
            let oldest = active(db, &id, 0, "ASC", fold.covered.len() as u32)?;
            if summary(db, &id)?.map(|summary| summary.id) != fold.previous
                || !oldest.iter().map(|message| &message.id).eq(&fold.covered)
            {
                return Ok(false);
            }
            let covers = oldest.last().map_or(0, |last| last.seq as i64);
            rows::execute(
                db,
                "UPDATE messages SET status = iif(role = 'summary', 'superseded', 'summarized')
                 WHERE conversation_id = ? AND status = 'active' AND (seq <= ? OR role = 'summary')",
                params![id.as_str(), covers],
            )?;
            rows::append(db, &id, &fold.summary)?;
            let sql = "UPDATE messages SET covers = ? WHERE conversation_id = ? AND id = ?";
            rows::execute(db, sql, params![covers, id.as_str(), fold.summary.id.as_str()])?;
            count_summarized(db, &id, oldest.len() as u64, fold.covered_tokens)?;
            Ok(true)
        };
        self.writer.run(apply).await
    }

    async fn import(&self, owner: &OwnerId, messages: Vec<Imported>) -> Result<u64> {
        let owner = owner.clone();
        self.writer.run(move |db| import(db, &owner, messages)).await
    }

    async fn delete_conversation(&self, conversation: &Conversation) -> Result<Vec<ContentHash>> {
        let Conversation { id, owner, .. } = conversation.clone();
        let delete = move |db: &Connection| {
            rows::execute(db, "DELETE FROM conversations WHERE id = ?", [id.as_str()])?;
            rows::execute(
                db,
                "UPDATE owners SET index_epoch = index_epoch + 1 WHERE id = ?",
                [owner.as_str()],
            )?;
            let sql = "DELETE FROM media WHERE owner_id = ?1 AND hash NOT IN (SELECT hash FROM \
                       attachments WHERE owner_id = ?1) RETURNING hash";
            rows::all(db, sql, [owner.as_str()], |row| rows::named(row.get(0)?))
        };
        let unused = self.writer.run(delete).await?;
        // Rebuilding drops the copies that earlier page splits left behind, and the journal holds
        // more.
        let path = self.path.clone();
        let scrub = move || {
            Ok::<_, StoreError>(
                connect(&path)?.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")?,
            )
        };
        tokio::task::spawn_blocking(scrub)
            .await
            .map_err(|error| StoreError::Database(error.to_string()))??;
        Ok(unused)
    }

    async fn token_ratio(&self, model: &str) -> Result<Option<f64>> {
        let model = model.to_owned();
        self.read(|db| {
            rows::first(db, "SELECT ratio FROM token_ratios WHERE model = ?", [model], |row| {
                Ok(row.get(0)?)
            })
        })
        .await
    }

    async fn set_token_ratio(&self, model: &str, ratio: f64) -> Result<()> {
        let values = (model.to_owned(), ratio);
        self.writer
            .run(|db| {
                rows::execute(db, "INSERT OR REPLACE INTO token_ratios VALUES (?, ?)", values)
                    .map(drop)
            })
            .await
    }
}

fn active(
    db: &Connection,
    id: &ConversationId,
    after: u64,
    order: &str,
    limit: u32,
) -> Result<Vec<Message>> {
    let sql = format!(
        "SELECT {MESSAGE} FROM messages m INDEXED BY active_messages
         WHERE conversation_id = ? AND status = 'active' AND role <> 'summary' AND seq > ? ORDER \
         BY seq {order} LIMIT ?"
    );
    rows::all(db, &sql, params![id.as_str(), after as i64, limit], rows::message)
}

fn summary(db: &Connection, id: &ConversationId) -> Result<Option<Message>> {
    let sql = format!(
        "SELECT {MESSAGE} FROM messages m INDEXED BY summaries
         WHERE conversation_id = ? AND role = 'summary' AND status = 'active' ORDER BY seq DESC \
         LIMIT 1"
    );
    rows::first(db, &sql, [id.as_str()], rows::message)
}

fn count_summarized(
    db: &Connection,
    id: &ConversationId,
    messages: u64,
    tokens: u64,
) -> Result<()> {
    let sql = "UPDATE conversations SET revision = revision + 1, summarized_messages = \
               summarized_messages + ?,
                                        summarized_tokens = summarized_tokens + ? WHERE id = ?";
    rows::execute(db, sql, params![messages as i64, tokens as i64, id.as_str()]).map(drop)
}

fn import(db: &Connection, owner: &OwnerId, messages: Vec<Imported>) -> Result<u64> {
    let (mut ids, mut added) = (HashMap::new(), 0);
    for (index, Imported { conversation: label, title, message }) in
        messages.into_iter().enumerate()
    {
        if !ids.contains_key(&label) {
            let mut fresh = Conversation::new(owner.clone(), Some(label.clone()));
            (fresh.title, fresh.created_at, fresh.updated_at) =
                (title.unwrap_or_default(), message.created_at, message.created_at);
            ids.insert(label.clone(), find_or_insert(db, fresh)?.id);
        }
        let id = &ids[&label];
        match rows::find_message(db, id, message.id.as_str())? {
            Some(known) if known.role == message.role && known.parts == message.parts => continue,
            Some(_) => return Err(StoreError::Conflict { index }),
            None => rows::append(db, id, &message)?,
        }
        if message.status == Status::Summarized && message.role != Role::Summary {
            count_summarized(db, id, 1, message.estimated_tokens().into())?;
        }
        added += 1;
    }
    Ok(added)
}
