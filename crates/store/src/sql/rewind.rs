//! Works out what an edit, a regeneration or a repeated question replaces, and supersedes that.

use std::collections::{HashMap, HashSet};
use std::ops::{Range, RangeInclusive};

use damda_core::{ConversationId, Message, Part, Role, Status};

use super::history::active;
use super::rows;
use super::rows::MESSAGE;
use crate::Result;
use crate::connection::{Db, params};
use crate::title::title_of;

/// The stored messages that a turn passes over.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rewind {
    /// Their sequence numbers, which end where the turn's own begin.
    pub skipped: Range<u64>,
    /// Those of them that the turn is to replace.
    pub replaced: Vec<u64>,
}

/// The end of a conversation.
#[derive(Clone, Copy)]
pub(super) struct Tail {
    pub(super) next_seq: u64,
    /// Whether the newest active message is of a turn that was stopped or failed.
    pub(super) is_interrupted: bool,
}

/// What a turn with these `new` messages, which are not yet placed, passes over. It changes nothing.
pub(super) fn plan(
    db: &Db<'_>,
    conversation: &ConversationId,
    tail: Tail,
    follows_seq: Option<u64>,
    is_edit: bool,
    new: &[Message],
) -> Result<Option<Rewind>> {
    let after = match follows_seq {
        Some(seq) if seq.saturating_add(1) >= tail.next_seq => return Ok(None),
        Some(seq) => seq,
        None if !tail.is_interrupted => return Ok(None),
        None => match unanswered_copy(db, conversation, new)? {
            Some(seq) => seq - 1,
            None => return Ok(None),
        },
    };
    let sql = format!(
        "SELECT {MESSAGE} FROM messages m WHERE conversation_id = ? AND seq > ?
         AND role <> 'summary' AND status <> 'superseded' ORDER BY seq"
    );
    let place = params![conversation.as_str(), after.cast_signed()];
    let later = db.all(&sql, place, rows::message)?;
    if later.is_empty() {
        return Ok(None);
    }
    let replaced = match follows_seq {
        Some(_) if !is_edit => descendants(db, conversation, after, &later, new)?,
        _ => later.iter().map(|message| message.seq).collect(),
    };
    Ok(Some(Rewind { skipped: after + 1..tail.next_seq, replaced }))
}

/// Where the same messages begin, if they are the last of a conversation that ends interrupted.
fn unanswered_copy(db: &Db<'_>, id: &ConversationId, new: &[Message]) -> Result<Option<u64>> {
    let newest = active(db, id, "DESC", new.len() as u32 + 1)?;
    let ends_with_reply = newest.first().is_some_and(|last| last.role == Role::Assistant);
    let asked = newest.iter().skip(usize::from(ends_with_reply));
    let pairs = asked.zip(new.iter().rev()).filter(|(old, new)| is_same(old, new));
    let copies: Vec<u64> = pairs.map(|(old, _)| old.seq).collect();
    Ok(copies.last().copied().filter(|_| copies.len() == new.len()))
}

/// Those of `later` that went on from the message `after`. A client may keep several chats under one
/// conversation's name, so a turn that came with no history belongs to no other turn's.
fn descendants(
    db: &Db<'_>,
    conversation: &ConversationId,
    after: u64,
    later: &[Message],
    new: &[Message],
) -> Result<Vec<u64>> {
    let sql =
        "SELECT first_seq, follows_seq FROM turns WHERE conversation_id = ? AND first_seq > ?";
    let turns = db.all(sql, params![conversation.as_str(), after.cast_signed()], |row| {
        Ok((row.get::<i64>(0)?.cast_unsigned(), row.get::<Option<i64>>(1)?.map(i64::cast_unsigned)))
    })?;
    let parents: HashMap<u64, Option<u64>> = turns.into_iter().collect();
    let mut family = HashSet::from([after]);
    let mut previous = after;
    for message in later {
        let is_asked_again =
            previous == after && new.first().is_some_and(|new| is_same(message, new));
        let parent = parents.get(&message.seq).copied().unwrap_or(Some(previous));
        if is_asked_again || parent.is_some_and(|parent| family.contains(&parent)) {
            family.insert(message.seq);
        }
        previous = message.seq;
    }
    Ok(later.iter().map(|message| message.seq).filter(|seq| family.contains(seq)).collect())
}

/// A file's size in tokens depends on the model, so only its content counts.
fn is_same(old: &Message, new: &Message) -> bool {
    let is_same_part = |pair: (&Part, &Part)| match pair {
        (Part::Media(old), Part::Media(new)) => old.hash == new.hash,
        (old, new) => old == new,
    };
    (old.role, &old.name, old.parts.len()) == (new.role, &new.name, new.parts.len())
        && old.parts.iter().zip(&new.parts).all(is_same_part)
}

/// Whether the messages `own` say again all that those `replaced` do, so that nothing is lost.
pub(super) fn are_repeated(
    db: &Db<'_>,
    conversation: &ConversationId,
    replaced: &[i64],
    own: RangeInclusive<i64>,
) -> Result<bool> {
    let read = |seqs: &[i64]| {
        let (among, list) = db.among(seqs);
        let sql = format!(
            "SELECT {MESSAGE} FROM messages m WHERE conversation_id = ? AND seq {among} ORDER BY seq"
        );
        db.all(&sql, [conversation.as_str(), &list], rows::message)
    };
    let old = read(replaced)?;
    let new = read(&Vec::from_iter(own))?;
    let mut new = new.iter();
    Ok(old.iter().all(|old| old.status == Status::Failed || new.any(|new| is_same(old, new))))
}

/// Supersedes these messages, and any summary that tells of them.
pub(super) fn supersede(db: &Db<'_>, conversation: &ConversationId, seqs: &[i64]) -> Result<()> {
    let Some(first) = seqs.iter().min() else { return Ok(()) };
    let (among, list) = db.among(seqs);
    let chosen = format!("conversation_id = ? AND seq {among}");
    let place = [conversation.as_str(), &list];
    let sql = format!("SELECT 1 FROM messages WHERE {chosen} AND status = 'summarized' LIMIT 1");
    let outdates_summary = db.first(&sql, place, |_| Ok(()))?.is_some();
    let sql = format!("UPDATE messages SET status = 'superseded' WHERE {chosen} RETURNING serial");
    rows::withdraw(db, conversation, &sql, place)?;
    retitle(db, conversation, *first)?;
    if outdates_summary { restore_summary(db, conversation, first - 1) } else { Ok(()) }
}

/// A title that was taken from the superseded message `seq` follows the first one that is left.
fn retitle(db: &Db<'_>, conversation: &ConversationId, seq: i64) -> Result<()> {
    let id = conversation.as_str();
    let sql = format!("SELECT {MESSAGE} FROM messages m WHERE conversation_id = ? AND seq = ?");
    let old = db.first(&sql, params![id, seq], rows::message)?;
    let sql = format!(
        "SELECT {MESSAGE} FROM messages m WHERE conversation_id = ?
         AND role <> 'summary' AND status <> 'superseded' ORDER BY seq LIMIT 1"
    );
    let new = db.first(&sql, [id], rows::message)?;
    let Some((old, new)) = old.zip(new).filter(|(old, new)| old.seq < new.seq) else {
        return Ok(());
    };
    let sql = "UPDATE conversations SET title = ? WHERE id = ? AND title = ?";
    db.queue(sql, [&title_of(&new), id, &title_of(&old)])
}

/// Puts back the latest summary that ends by `seq`, and the messages that followed it.
pub(super) fn restore_summary(db: &Db<'_>, conversation: &ConversationId, seq: i64) -> Result<()> {
    let id = conversation.as_str();
    let summaries = "conversation_id = ?1 AND role = 'summary'";
    let sql = format!(
        "UPDATE messages SET status = 'superseded', covers = CASE WHEN covers <= ?2 THEN covers END
         WHERE {summaries}"
    );
    db.execute(&sql, params![id, seq])?;
    let sql = format!(
        "UPDATE messages SET status = 'active'
         WHERE {summaries} AND covers = (SELECT max(covers) FROM messages WHERE {summaries})
         RETURNING covers"
    );
    let covers: i64 = db.first(&sql, [id], |row| row.get(0))?.unwrap_or(0);
    let summarized = "conversation_id = ?1 AND status = 'summarized'";
    let sql = format!("UPDATE messages SET status = 'active' WHERE {summarized} AND seq > ?2");
    db.execute(&sql, params![id, covers])?;
    recount_summarized(db, id)
}

pub(super) fn recount_summarized(db: &Db<'_>, id: &str) -> Result<()> {
    let summarized = "conversation_id = ?1 AND status = 'summarized'";
    // The tokens only show what is saved, so a share of them is near enough.
    let sql = format!(
        "UPDATE conversations
         SET summarized_messages = kept,
             summarized_tokens = coalesce(summarized_tokens * kept / nullif(summarized_messages, 0), 0)
         FROM (SELECT count(*) AS kept FROM messages WHERE {summarized}) AS counted
         WHERE id = ?1"
    );
    db.execute(&sql, [id]).map(drop)
}
