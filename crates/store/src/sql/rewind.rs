//! Takes a conversation back to one of its messages, for an edit or a regeneration.

use damda_core::ConversationId;

use super::params::params;
use super::{Db, rows};
use crate::Result;

/// Supersedes the messages after `seq`, and any summary that tells of them.
pub(super) fn rewind(db: &Db<'_>, conversation: &ConversationId, seq: i64) -> Result<()> {
    let place = params![conversation.as_str(), seq];
    let later = "conversation_id = ?1 AND seq > ?2 AND role <> 'summary'";
    let sql = format!("SELECT 1 FROM messages WHERE {later} AND status = 'summarized' LIMIT 1");
    let outdates_summary = rows::first(db, &sql, place, |_| Ok(()))?.is_some();
    let sql = format!(
        "UPDATE messages SET status = 'superseded'
         WHERE {later} AND status IN ('active', 'summarized') RETURNING serial"
    );
    rows::withdraw(db, conversation, &sql, place)?;
    if outdates_summary { restore_summary(db, conversation, seq) } else { Ok(()) }
}

/// Puts back the latest summary that ends by `seq`, and the messages that followed it.
fn restore_summary(db: &Db<'_>, conversation: &ConversationId, seq: i64) -> Result<()> {
    let id = conversation.as_str();
    let summaries = "conversation_id = ?1 AND role = 'summary'";
    let sql = format!(
        "UPDATE messages SET status = 'superseded', covers = CASE WHEN covers <= ?2 THEN covers END
         WHERE {summaries}"
    );
    rows::execute(db, &sql, params![id, seq])?;
    let sql = format!(
        "UPDATE messages SET status = 'active'
         WHERE {summaries} AND covers = (SELECT max(covers) FROM messages WHERE {summaries})
         RETURNING covers"
    );
    let covers: i64 = rows::first(db, &sql, [id], |row| row.get(0))?.unwrap_or(0);
    let summarized = "conversation_id = ?1 AND status = 'summarized'";
    let sql = format!("UPDATE messages SET status = 'active' WHERE {summarized} AND seq > ?2");
    rows::execute(db, &sql, params![id, covers])?;
    // The tokens only show what is saved, so a share of them is near enough.
    let sql = format!(
        "UPDATE conversations
         SET summarized_messages = kept,
             summarized_tokens = coalesce(summarized_tokens * kept / nullif(summarized_messages, 0), 0)
         FROM (SELECT count(*) AS kept FROM messages WHERE {summarized}) AS counted
         WHERE id = ?1"
    );
    rows::execute(db, &sql, [id]).map(drop)
}
