//! Windows, summaries, and changes to whole conversations.

use std::collections::HashMap;

use damda_core::{
    ContentHash, Conversation, ConversationId, Message, MessageId, OwnerId, Role, Status,
};

use super::conversations::find_or_insert;
use super::params::params;
use super::rows::{self, MESSAGE};
use super::{Db, Store, erasing, vectors};
use crate::{Result, StoreError};

/// The part of a conversation that prompts are made from.
#[derive(Debug, Clone, Default)]
pub struct Window {
    /// Grows whenever a stored message changes; adding one leaves it as it is.
    pub revision: u64,
    /// The summary in force.
    pub summary: Option<Message>,
    /// The newest active messages, oldest first.
    pub messages: Vec<Message>,
    /// How many messages the summary covers.
    pub summarized_messages: u64,
    /// Their estimated tokens.
    pub summarized_tokens: u64,
}

/// A new summary, and what it replaces.
#[derive(Debug, Clone)]
pub struct Fold {
    /// The summary that it was built on.
    pub previous: Option<MessageId>,
    /// The messages that it adds.
    pub covered: Vec<MessageId>,
    /// Their estimated tokens.
    pub covered_tokens: u64,
    /// The new summary.
    pub summary: Message,
}

/// A message from outside.
#[derive(Debug, Clone)]
pub struct Imported {
    /// Its conversation's name or id.
    pub conversation: String,
    /// The title for a conversation that is new.
    pub title: Option<String>,
    /// The message.
    pub message: Message,
}

impl Store {
    /// Adds messages to the end of a conversation.
    pub async fn append(
        &self,
        conversation: &ConversationId,
        messages: Vec<Message>,
    ) -> Result<()> {
        let id = conversation.clone();
        self.write(move |db| {
            rows::lock_conversation(db, &id)?;
            messages.iter().try_for_each(|message| rows::append(db, &id, message))
        })
        .await
    }

    /// The window, with up to `limit` messages. If `known` is a revision and a sequence number,
    /// and the revision still holds, only the messages after that number are read.
    pub async fn window(
        &self,
        conversation: &ConversationId,
        known: Option<(u64, u64)>,
        limit: u32,
    ) -> Result<Window> {
        let id = conversation.clone();
        self.snapshot(move |db| {
            let sql = "SELECT revision, summarized_messages, summarized_tokens FROM conversations \
                       WHERE id = ?";
            let counts = rows::first(db, sql, [id.as_str()], |row| {
                Ok([row.get::<i64>(0)?, row.get(1)?, row.get(2)?])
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

    /// The window as it would be if the conversation ended with the message `seq`.
    pub async fn window_until(
        &self,
        conversation: &ConversationId,
        seq: u64,
        limit: u32,
    ) -> Result<Window> {
        let (id, seq) = (conversation.to_string(), seq.cast_signed());
        self.snapshot(move |db| {
            let sql = format!(
                "SELECT {MESSAGE}, covers FROM messages m INDEXED BY summaries
                 WHERE conversation_id = ? AND role = 'summary' AND covers <= ?
                 ORDER BY covers DESC, seq DESC LIMIT 1"
            );
            let found = rows::first(db, &sql, params![id, seq], |row| {
                Ok((rows::message(row)?, row.get::<i64>(rows::MESSAGE_COLUMNS)?))
            })?;
            let (summary, covers) = found.unzip();
            let live =
                "conversation_id = ? AND role <> 'summary' AND status IN ('active', 'summarized')";
            let sql = format!(
                "SELECT {MESSAGE} FROM messages m WHERE {live} AND seq > ? AND seq <= ?
                 ORDER BY seq DESC LIMIT ?"
            );
            let covers = covers.unwrap_or(0);
            let mut messages = rows::all(db, &sql, params![id, covers, seq, limit], rows::message)?;
            messages.reverse();
            let sql = format!("SELECT count(*) FROM messages WHERE {live} AND seq <= ?");
            let count = rows::first(db, &sql, params![id, covers], |row| row.get::<i64>(0))?;
            let summarized_messages = count.unwrap_or(0).cast_unsigned();
            // The tokens only show what is saved, so a share of them is near enough.
            let sql = "SELECT coalesce(summarized_tokens * ? / nullif(summarized_messages, 0), 0)
                       FROM conversations WHERE id = ?";
            let tokens = rows::first(db, sql, params![count, id], |row| row.get::<i64>(0))?;
            let summarized_tokens = tokens.unwrap_or(0).cast_unsigned();
            Ok(Window { revision: 0, summary, messages, summarized_messages, summarized_tokens })
        })
        .await
    }

    /// The oldest active messages, summaries aside.
    pub async fn oldest_active(
        &self,
        conversation: &ConversationId,
        limit: u32,
    ) -> Result<Vec<Message>> {
        let id = conversation.clone();
        self.read(move |db| active(db, &id, 0, "ASC", limit)).await
    }

    /// Applies a fold. Gives `false`, and changes nothing, if what it was built on has changed.
    pub async fn fold(&self, conversation: &ConversationId, fold: Fold) -> Result<bool> {
        let id = conversation.clone();
        let apply = move |db: &Db<'_>| {
            rows::lock_conversation(db, &id)?;
            let oldest = active(db, &id, 0, "ASC", fold.covered.len() as u32)?;
            if summary(db, &id)?.map(|summary| summary.id) != fold.previous
                || !oldest.iter().map(|message| &message.id).eq(&fold.covered)
            {
                return Ok(false);
            }
            let covers = oldest.last().map_or(0, |last| last.seq as i64);
            rows::execute(
                db,
                "UPDATE messages
                 SET status = CASE WHEN role = 'summary' THEN 'superseded' ELSE 'summarized' END
                 WHERE conversation_id = ? AND status = 'active' AND (seq <= ? OR role = 'summary')",
                params![id.as_str(), covers],
            )?;
            rows::append(db, &id, &fold.summary)?;
            let sql = "UPDATE messages SET covers = ? WHERE conversation_id = ? AND id = ?";
            rows::execute(db, sql, params![covers, id.as_str(), fold.summary.id.as_str()])?;
            count_summarized(db, &id, oldest.len() as u64, fold.covered_tokens)?;
            Ok(true)
        };
        self.write(apply).await
    }

    /// Adds all the messages or none, and counts the new ones. One that is already there is
    /// skipped.
    pub async fn import(&self, owner: &OwnerId, messages: Vec<Imported>) -> Result<u64> {
        let owner = owner.clone();
        self.write(move |db| import(db, &owner, messages)).await
    }

    /// Erases a conversation from the database's files, and gives the originals that are now
    /// unused. Those are also [due to be erased](Self::begin_erasing).
    pub async fn delete_conversation(
        &self,
        conversation: &Conversation,
    ) -> Result<Vec<ContentHash>> {
        let Conversation { id, owner, .. } = conversation.clone();
        let delete = move |db: &Db<'_>| {
            db.allow_time();
            rows::lock_conversation(db, &id)?;
            vectors::remove_conversation(db, &owner, &id)?;
            let sql = "UPDATE owners SET index_epoch = index_epoch + 1 WHERE id = ?";
            rows::execute(db, sql, [owner.as_str()])?;
            rows::execute(db, "DELETE FROM conversations WHERE id = ?", [id.as_str()])?;
            let sql = "DELETE FROM media WHERE owner_id = ?1 AND NOT EXISTS
                           (SELECT 1 FROM attachments a WHERE a.owner_id = ?1 AND a.hash = media.hash)
                       RETURNING hash";
            let unused = rows::all(db, sql, [owner.as_str()], |row| rows::named(row.get(0)?))?;
            erasing::release(db, &owner, &unused)?;
            erasing::require_scrub(db)?;
            Ok(unused)
        };
        let unused = self.write(delete).await?;
        self.finish_scrubs().await?;
        Ok(unused)
    }

    /// A model's reported tokens for each estimated one.
    pub async fn token_ratio(&self, model: &str) -> Result<Option<f64>> {
        let model = model.to_owned();
        self.read(|db| {
            rows::first(db, "SELECT ratio FROM token_ratios WHERE model = ?", [model], |row| {
                row.get(0)
            })
        })
        .await
    }

    /// Sets a model's token ratio.
    pub async fn set_token_ratio(&self, model: &str, ratio: f64) -> Result<()> {
        let values = (model.to_owned(), ratio);
        self.write(|db| {
                rows::execute(db, "INSERT INTO token_ratios VALUES (?1, ?2) ON CONFLICT (model) DO UPDATE SET ratio = ?2", values)
                    .map(drop)
            })
            .await
    }
}

pub(super) fn active(
    db: &Db<'_>,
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

fn summary(db: &Db<'_>, id: &ConversationId) -> Result<Option<Message>> {
    let sql = format!(
        "SELECT {MESSAGE} FROM messages m INDEXED BY summaries
         WHERE conversation_id = ? AND role = 'summary' AND status = 'active' ORDER BY seq DESC \
         LIMIT 1"
    );
    rows::first(db, &sql, [id.as_str()], rows::message)
}

fn count_summarized(db: &Db<'_>, id: &ConversationId, messages: u64, tokens: u64) -> Result<()> {
    let sql = "UPDATE conversations SET revision = revision + 1, summarized_messages = \
               summarized_messages + ?,
                                        summarized_tokens = summarized_tokens + ? WHERE id = ?";
    rows::execute(db, sql, params![messages as i64, tokens as i64, id.as_str()]).map(drop)
}

fn import(db: &Db<'_>, owner: &OwnerId, messages: Vec<Imported>) -> Result<u64> {
    let (mut ids, mut added) = (HashMap::new(), 0);
    for (index, Imported { conversation: label, title, message }) in
        messages.into_iter().enumerate()
    {
        if !ids.contains_key(&label) {
            let mut fresh = Conversation::new(owner.clone(), Some(label.clone()));
            (fresh.title, fresh.created_at, fresh.updated_at) =
                (title.unwrap_or_default(), message.created_at, message.created_at);
            let id = find_or_insert(db, fresh)?.id;
            rows::lock_conversation(db, &id)?;
            ids.insert(label.clone(), id);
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
