//! Erases or corrects one message, with all that was made from them.

use damda_core::{ContentHash, ConversationId, Message, MessageId, OwnerId, Part, Role};

use super::rows::{self, MESSAGE};
use super::{erasing, rewind, vectors};
use crate::Result;
use crate::connection::{Db, params};
use crate::store::Store;
use crate::title::title_of;

/// A row stays in its place, since turns and clients refer to messages by their numbers.
pub(super) const FORGOTTEN: &str = "[forgotten]";
/// No turn has more replies and tool results than this.
const MAX_REPLIES: u32 = 1000;

impl Store {
    /// The owner's conversations that have a message with this id.
    pub async fn conversations_with(
        &self,
        owner: &OwnerId,
        message: &str,
    ) -> Result<Vec<ConversationId>> {
        let values = [owner.to_string(), message.to_owned()];
        let sql = "SELECT c.id FROM conversations c CROSS JOIN messages m
                   WHERE c.owner_id = ? AND m.conversation_id = c.id AND m.id = ?";
        self.read(|db| db.all(sql, values, |row| Ok(row.get::<String>(0)?.into()))).await
    }

    /// Erases `words` from a message, or else all of it. Its replies and the summaries since then go
    /// too, because they may repeat it. Gives the originals that are now unused.
    pub async fn forget(
        &self,
        owner: &OwnerId,
        conversation: &ConversationId,
        message: &MessageId,
        words: Option<String>,
    ) -> Result<Vec<ContentHash>> {
        let (owner, id, message) = (owner.clone(), conversation.clone(), message.clone());
        let forget = move |db: &Db<'_>| {
            db.allow_time();
            rows::lock_conversation(db, &id)?;
            let Some(message) = rows::find_message(db, &id, message.as_str())? else {
                return Ok(Vec::new());
            };
            rows::outdate_index(db, &owner)?;
            forget(db, &owner, &id, &message, words.as_deref())?;
            rows::recount_bytes(db, &id)?;
            erasing::release_unused(db, &owner)
        };
        self.write(forget).await
    }

    /// Gives a stored message the parts that `message` has now. Its replies stay, and its facts, its
    /// search entry and the summaries since then are made again.
    pub async fn correct(
        &self,
        owner: &OwnerId,
        conversation: &ConversationId,
        message: &Message,
    ) -> Result<()> {
        let (owner, id, new) = (owner.clone(), conversation.clone(), message.clone());
        let correct = move |db: &Db<'_>| {
            db.allow_time();
            rows::lock_conversation(db, &id)?;
            let Some(old) = rows::find_message(db, &id, new.id.as_str())? else { return Ok(()) };
            rows::outdate_index(db, &owner)?;
            let serial = rewrite(db, &owner, &id, old.seq.cast_signed(), &new.parts)?;
            db.execute("DELETE FROM facts WHERE serial = ?", [serial])?;
            db.execute("UPDATE search_entries SET is_profiled = 0 WHERE serial = ?", [serial])?;
            erase_copies(db, &id, &old, &title_of(&new))?;
            rows::recount_bytes(db, &id)
        };
        self.write(correct).await
    }
}

fn forget(
    db: &Db<'_>,
    owner: &OwnerId,
    id: &ConversationId,
    message: &Message,
    words: Option<&str>,
) -> Result<()> {
    let seq = message.seq.cast_signed();
    let sql = format!(
        "SELECT {MESSAGE} FROM messages m WHERE conversation_id = ? AND seq > ? AND role <> 'summary'
         ORDER BY seq LIMIT ?"
    );
    let later = db.all(&sql, params![id.as_str(), seq, MAX_REPLIES], rows::message)?;
    let replies = later.iter().take_while(|later| later.role != Role::User);
    let mut gone: Vec<i64> = replies.map(|reply| reply.seq.cast_signed()).collect();
    match words.and_then(|words| without(message, words)) {
        Some(rest) => {
            let serial = rewrite(db, owner, id, seq, &rest)?;
            db.execute("DELETE FROM facts WHERE serial = ? AND text = ?", params![serial, words])?;
        }
        None => gone.push(seq),
    }
    for &seq in &gone {
        let serial = rewrite(db, owner, id, seq, &[Part::text(FORGOTTEN)])?;
        db.execute("DELETE FROM facts WHERE serial = ?", [serial])?;
        db.execute("DELETE FROM attachments WHERE serial = ?", [serial])?;
    }
    rewind::supersede(db, id, &gone)?;
    // A report may quote a file, and a chat keeps a copy of what may be quoted.
    let sql = "DELETE FROM turns WHERE conversation_id = ?1 AND state IN ('done', 'failed')
               AND (question_id = ?2 OR reply_id = ?2)";
    db.execute(sql, [id.as_str(), message.id.as_str()])?;
    db.execute("DELETE FROM quotable WHERE conversation_id = ?", [id.as_str()])?;
    erase_copies(db, id, message, "")
}

/// Erases the summaries that tell of a message, and replaces a title that was taken from it.
fn erase_copies(db: &Db<'_>, id: &ConversationId, message: &Message, title: &str) -> Result<()> {
    let seq = message.seq.cast_signed();
    let sql = "UPDATE messages SET parts = ?3
               WHERE conversation_id = ?1 AND role = 'summary' AND coalesce(covers, seq) >= ?2";
    let blank = serde_json::to_string(&[Part::text(FORGOTTEN)])?;
    if db.execute(sql, params![id.as_str(), seq, blank])? > 0 {
        rewind::restore_summary(db, id, seq - 1)?;
    }
    let sql = "UPDATE conversations SET revision = revision + 1,
                      title = CASE WHEN title = ?2 THEN ?3 ELSE title END WHERE id = ?1";
    db.execute(sql, [id.as_str(), &title_of(message), title]).map(drop)
}

/// The message's parts without `words`, unless nothing would be left.
fn without(message: &Message, words: &str) -> Option<Vec<Part>> {
    let parts = message.parts.iter().filter_map(|part| match part {
        Part::Text { text } => {
            let rest = text.replace(words, "");
            rest.contains(char::is_alphanumeric).then(|| Part::text(rest.trim()))
        }
        other => Some(other.clone()),
    });
    Some(parts.collect::<Vec<_>>()).filter(|parts| !parts.is_empty())
}

/// Also erases the message's search entry, and gives its serial.
fn rewrite(
    db: &Db<'_>,
    owner: &OwnerId,
    id: &ConversationId,
    seq: i64,
    parts: &[Part],
) -> Result<i64> {
    let sql =
        "UPDATE messages SET parts = ? WHERE conversation_id = ? AND seq = ? RETURNING serial";
    let values = params![serde_json::to_string(parts)?, id.as_str(), seq];
    let serial: i64 = db.first(sql, values, |row| row.get(0))?.unwrap_or_default();
    vectors::remove_message(db, owner, serial)?;
    let sql = "UPDATE search_entries SET method = '', version = 0, entry = NULL,
                      changes = changes + 1, is_profiled = 1 WHERE serial = ?";
    db.execute(sql, [serial])?;
    Ok(serial)
}
