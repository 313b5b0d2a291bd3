//! Finds what is new among the messages of a caller that sends the history again.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use damda_core::{Conversation, Part, Role, Status};
use damda_store::{Page, Store};

use crate::error::{Result, TurnError};
use crate::request::InputMessage;

const PAGE: usize = 200;

/// What two copies of a message share: role, words and tool-call ids. Clients trim and rejoin
/// text, so white space does not count.
fn fingerprint<'a>(role: Role, parts: impl Iterator<Item = &'a Part>) -> u64 {
    let mut words = String::new();
    let mut ids = Vec::new();
    for part in parts {
        match part {
            Part::Text { text } => words.extend(text.split_whitespace()),
            Part::ToolCall { id, .. } | Part::ToolResult { call_id: id, .. } => ids.push(id),
            _ => {}
        }
    }
    let mut hasher = DefaultHasher::new();
    (role.as_str(), words, ids).hash(&mut hasher);
    hasher.finish()
}

/// A conversation's fingerprints, newest first, read only as far back as a search goes.
struct StoredHistory<'a> {
    store: &'a Store,
    conversation: &'a Conversation,
    statuses: &'a [Status],
    /// Each with its message's sequence number.
    fingerprints: Vec<(u64, u64)>,
    /// The sequence numbers of the replies that were not interrupted.
    whole_replies: HashSet<u64>,
    read_to: Option<u64>,
    is_whole: bool,
}

impl<'a> StoredHistory<'a> {
    fn new(store: &'a Store, conversation: &'a Conversation, statuses: &'a [Status]) -> Self {
        Self {
            store,
            conversation,
            statuses,
            fingerprints: Vec::new(),
            whole_replies: HashSet::new(),
            read_to: None,
            is_whole: false,
        }
    }

    async fn get(&mut self, at: usize) -> Result<Option<(u64, u64)>> {
        while at >= self.fingerprints.len() && !self.is_whole {
            let limit = self.fingerprints.len().clamp(16, PAGE);
            let page = Page {
                after_seq: self.read_to,
                limit: limit as u32,
                newest_first: true,
                statuses: self.statuses.to_vec(),
            };
            let page = self.store.messages(&self.conversation.id, page).await?;
            self.is_whole = page.len() < limit;
            self.read_to = page.last().map(|last| last.seq);
            let written = page.iter().filter(|message| message.role != Role::Summary);
            let whole =
                written.clone().filter(|it| it.role == Role::Assistant && !it.is_interrupted);
            self.whole_replies.extend(whole.map(|reply| reply.seq));
            self.fingerprints.extend(
                written
                    .map(|message| (fingerprint(message.role, message.parts.iter()), message.seq)),
            );
        }
        Ok(self.fingerprints.get(at).copied())
    }

    async fn all(&mut self) -> Result<HashSet<u64>> {
        self.get(usize::MAX).await?;
        Ok(self.fingerprints.iter().map(|(fingerprint, _)| *fingerprint).collect())
    }

    /// Whether a whole reply comes next after a message that has been read.
    fn is_answered(&self, seq: u64) -> bool {
        let next = self.fingerprints.iter().take_while(|(_, later)| *later > seq).last();
        next.is_some_and(|(_, next)| self.whole_replies.contains(next))
    }

    /// The stored copy of the last of `sent`: of several, the latest that has the most of the
    /// others before it.
    async fn find(&mut self, sent: &[u64]) -> Result<Option<u64>> {
        let wanted: Vec<u64> = sent.iter().rev().copied().collect();
        // Knuth, Morris and Pratt's search, so that a history of equal messages is read only once.
        let mut shorter = vec![0; wanted.len() + 1];
        let extend = |shorter: &[usize], mut run: usize, fingerprint: u64| {
            while run > 0 && wanted[run] != fingerprint {
                run = shorter[run];
            }
            run + usize::from(wanted[run] == fingerprint)
        };
        for at in 1..wanted.len() {
            shorter[at + 1] = extend(&shorter, shorter[at], wanted[at]);
        }
        let mut best = None;
        let mut best_run = 0;
        let mut run = 0;
        let mut at = 0;
        while best_run < wanted.len()
            && let Some((fingerprint, _)) = self.get(at).await?
        {
            run = extend(&shorter, run, fingerprint);
            at += 1;
            if run > best_run {
                best = Some(self.fingerprints[at - run].1);
                best_run = run;
            }
        }
        Ok(best)
    }
}

/// What a request adds to its conversation.
pub(super) struct NewMessages<'a> {
    pub(super) messages: &'a [InputMessage],
    /// The stored message that they follow, unless they are simply appended.
    pub(super) follows_seq: Option<u64>,
    /// Whether the first is the caller's copy of a reply that was interrupted.
    pub(super) begins_with_partial_reply: bool,
}

pub(super) async fn find_new<'a>(
    store: &Store,
    conversation: Option<&Conversation>,
    sent: &'a [InputMessage],
) -> Result<NewMessages<'a>> {
    let new = |follows_seq, from: usize| NewMessages {
        messages: &sent[from..],
        follows_seq,
        begins_with_partial_reply: false,
    };
    let is_reply = |at: &usize| sent[*at].role == Role::Assistant;
    let Some((conversation, last)) = conversation.zip((0..sent.len()).rfind(is_reply)) else {
        return Ok(new(None, 0));
    };
    let fingerprints: Vec<u64> =
        sent.iter().map(|message| fingerprint(message.role, message.parts())).collect();
    let mut live = StoredHistory::new(store, conversation, &[Status::Active, Status::Summarized]);
    if let Some(seq) = live.find(&fingerprints[..=last]).await? {
        return Ok(new(Some(seq), last + 1));
    }
    // Of a reply that was interrupted, the caller may have got more or less than was stored.
    if last.checked_sub(1).is_some_and(|asked| !is_reply(&asked))
        && let Some(seq) = live.find(&fingerprints[..last]).await?
        && !live.is_answered(seq)
    {
        return Ok(NewMessages { begins_with_partial_reply: true, ..new(Some(seq), last) });
    }
    let current = live.all().await?;
    // Another chat under the same name.
    if !fingerprints[..=last].iter().any(|fingerprint| current.contains(fingerprint)) {
        return Ok(new(None, 0));
    }
    // A caller may return to replies that an edit replaced, or to the part of a failed edit's
    // reply; its own copies are then stored.
    let replaced = StoredHistory::new(store, conversation, &[Status::Superseded]).all().await?;
    let failed = StoredHistory::new(store, conversation, &[Status::Failed]).all().await?;
    let is_set_aside = |&at: &usize| {
        let follows_failed =
            at.checked_sub(1).is_some_and(|asked| failed.contains(&fingerprints[asked]));
        (replaced.contains(&fingerprints[at]) || follows_failed)
            && !current.contains(&fingerprints[at])
    };
    let Some(at) = (0..=last).rev().filter(is_reply).find(|at| !is_set_aside(at)) else {
        return Ok(new(None, 0));
    };
    let seq = live.find(&fingerprints[..=at]).await?.ok_or(TurnError::UnknownHistory)?;
    Ok(new(Some(seq), at + 1))
}
