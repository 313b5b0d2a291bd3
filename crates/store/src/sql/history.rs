//! Windows, summaries, and changes to whole conversations.

use damda_core::{ConversationId, Message, MessageId, Role};

use super::rows::{self, MESSAGE};
use crate::Result;
use crate::connection::{Db, params};
use crate::store::Store;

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
    /// Set if its owner is known to have no attachments, which saves a turn looking for them.
    pub lacks_files: bool,
    /// Likewise, no conversation with an audience of its own.
    pub lacks_audiences: bool,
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
        let (known_revision, known_seq) = known.unwrap_or_default();
        // One statement, so that its parts are of one moment. There is a row even with no message.
        let sql = format!(
            "SELECT {MESSAGE}, c.revision, c.summarized_messages, c.summarized_tokens,
                    NOT EXISTS (SELECT 1 FROM media WHERE owner_id = c.owner_id),
                    NOT EXISTS (SELECT 1 FROM conversations o INDEXED BY conversations_with_audience
                                WHERE o.owner_id = c.owner_id AND o.audience IS NOT NULL)
             FROM conversations c LEFT JOIN (
                 SELECT * FROM (
                     SELECT * FROM messages INDEXED BY summaries
                     WHERE conversation_id = ?1 AND role = 'summary' AND status = 'active'
                     ORDER BY seq DESC LIMIT 1) AS summary
                 UNION ALL SELECT * FROM (
                     SELECT * FROM messages INDEXED BY active_messages
                     WHERE conversation_id = ?1 AND status = 'active' AND role <> 'summary'
                       AND seq > (SELECT CASE WHEN revision = ?2 THEN CAST(?3 AS BIGINT) ELSE 0 END
                                  FROM conversations WHERE id = ?1)
                     ORDER BY seq DESC LIMIT ?4) AS recent
             ) AS m ON true WHERE c.id = ?1"
        );
        self.read(move |db| {
            // A deleted conversation gets a revision that no cache holds.
            let mut window = Window { revision: u64::MAX, ..Window::default() };
            let values =
                params![id.as_str(), known_revision.cast_signed(), known_seq.cast_signed(), limit];
            db.query(&sql, values, &mut |row| {
                let count = |at| row.get(rows::MESSAGE_COLUMNS + at).map(i64::cast_unsigned);
                window.revision = count(0)?;
                window.summarized_messages = count(1)?;
                window.summarized_tokens = count(2)?;
                window.lacks_files = count(3)? == 1;
                window.lacks_audiences = count(4)? == 1;
                let message = row.get::<Option<i64>>(1)?.map(|_| rows::message(row));
                match message.transpose()? {
                    Some(summary) if summary.role == Role::Summary => {
                        window.summary = Some(summary)
                    }
                    message => window.messages.extend(message),
                }
                Ok(())
            })?;
            window.messages.sort_unstable_by_key(|message| message.seq);
            Ok(window)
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
        let id = conversation.to_string();
        let seq = seq.cast_signed();
        self.snapshot(move |db| {
            let sql = format!(
                "SELECT {MESSAGE}, covers FROM messages m INDEXED BY summaries
                 WHERE conversation_id = ? AND role = 'summary' AND covers <= ?
                 ORDER BY covers DESC, seq DESC LIMIT 1"
            );
            let found = db.first(&sql, params![id, seq], |row| {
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
            let mut messages = db.all(&sql, params![id, covers, seq, limit], rows::message)?;
            messages.reverse();
            let sql = format!("SELECT count(*) FROM messages WHERE {live} AND seq <= ?");
            let count = db.first(&sql, params![id, covers], |row| row.get::<i64>(0))?;
            let summarized_messages = count.unwrap_or(0).cast_unsigned();
            // The tokens only show what is saved, so a share of them is near enough.
            let sql = "SELECT coalesce(summarized_tokens * ? / nullif(summarized_messages, 0), 0)
                       FROM conversations WHERE id = ?";
            let tokens = db.first(sql, params![count, id], |row| row.get::<i64>(0))?;
            let summarized_tokens = tokens.unwrap_or(0).cast_unsigned();
            Ok(Window {
                revision: 0,
                summary,
                messages,
                summarized_messages,
                summarized_tokens,
                ..Window::default()
            })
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
        self.read(move |db| active(db, &id, "ASC", limit)).await
    }

    /// Applies a fold. Gives `false`, and changes nothing, if what it was built on has changed.
    pub async fn fold(&self, conversation: &ConversationId, fold: Fold) -> Result<bool> {
        let id = conversation.clone();
        let apply = move |db: &Db<'_>| {
            rows::lock_conversation(db, &id)?;
            let oldest = active(db, &id, "ASC", fold.covered.len() as u32)?;
            if summary(db, &id)?.map(|summary| summary.id) != fold.previous
                || !oldest.iter().map(|message| &message.id).eq(&fold.covered)
            {
                return Ok(false);
            }
            let covers = oldest.last().map_or(0, |last| last.seq as i64);
            db.queue("UPDATE messages
                 SET status = CASE WHEN role = 'summary' THEN 'superseded' ELSE 'summarized' END
                 WHERE conversation_id = ? AND status = 'active' AND (seq <= ? OR role = 'summary')",
                params![id.as_str(), covers],
            )?;
            rows::append(db, &id, &fold.summary)?;
            let sql = "UPDATE messages SET covers = ? WHERE conversation_id = ? AND id = ?";
            db.queue(sql, params![covers, id.as_str(), fold.summary.id.as_str()])?;
            count_summarized(db, &id, oldest.len() as u64, fold.covered_tokens)?;
            Ok(true)
        };
        self.write(apply).await
    }

    /// A model's reported tokens for each estimated one.
    pub async fn token_ratio(&self, model: &str) -> Result<Option<f64>> {
        let model = model.to_owned();
        self.read(|db| {
            db.first("SELECT ratio FROM token_ratios WHERE model = ?", [model], |row| row.get(0))
        })
        .await
    }

    /// Sets a model's token ratio.
    pub async fn set_token_ratio(&self, model: &str, ratio: f64) -> Result<()> {
        let values = (model.to_owned(), ratio);
        let sql =
            "INSERT INTO token_ratios VALUES (?1, ?2) ON CONFLICT (model) DO UPDATE SET ratio = ?2";
        self.write(|db| db.queue(sql, values)).await
    }
}

pub(super) fn active(
    db: &Db<'_>,
    id: &ConversationId,
    order: &str,
    limit: u32,
) -> Result<Vec<Message>> {
    let sql = format!(
        "SELECT {MESSAGE} FROM messages m INDEXED BY active_messages
         WHERE conversation_id = ? AND status = 'active' AND role <> 'summary'
         ORDER BY seq {order} LIMIT ?"
    );
    db.all(&sql, (id.as_str(), limit), rows::message)
}

fn summary(db: &Db<'_>, id: &ConversationId) -> Result<Option<Message>> {
    let sql = format!(
        "SELECT {MESSAGE} FROM messages m INDEXED BY summaries
         WHERE conversation_id = ? AND role = 'summary' AND status = 'active' ORDER BY seq DESC \
         LIMIT 1"
    );
    db.first(&sql, [id.as_str()], rows::message)
}

pub(super) fn count_summarized(
    db: &Db<'_>,
    id: &ConversationId,
    messages: u64,
    tokens: u64,
) -> Result<()> {
    let sql = "UPDATE conversations SET revision = revision + 1, summarized_messages = \
               summarized_messages + ?,
                                        summarized_tokens = summarized_tokens + ? WHERE id = ?";
    db.queue(sql, params![messages as i64, tokens as i64, id.as_str()])
}
