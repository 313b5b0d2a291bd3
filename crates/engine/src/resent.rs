//! Finds what is new among the messages of a caller that sends the history again.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use damda_core::{Conversation, Part, Role, Status};
use damda_store::Page;

use crate::error::Result;
use crate::{Engine, Said, TurnError};

const PAGE: usize = 200;

/// What two copies of a message share: role, words and tool-call ids. Clients trim and rejoin
/// text, so white space does not count.
fn mark<'a>(role: Role, parts: impl Iterator<Item = &'a Part>) -> u64 {
    let (mut words, mut ids) = (String::new(), Vec::new());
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

/// A conversation's marks, newest first, read only as far back as a search goes.
struct Stored<'a> {
    engine: &'a Engine,
    conversation: &'a Conversation,
    statuses: &'a [Status],
    /// Each with its message's sequence number.
    marks: Vec<(u64, u64)>,
    /// The sequence numbers of the replies that were not interrupted.
    whole_replies: HashSet<u64>,
    read_to: Option<u64>,
    is_whole: bool,
}

impl<'a> Stored<'a> {
    fn new(engine: &'a Engine, conversation: &'a Conversation, statuses: &'a [Status]) -> Self {
        Self {
            engine,
            conversation,
            statuses,
            marks: Vec::new(),
            whole_replies: HashSet::new(),
            read_to: None,
            is_whole: false,
        }
    }

    async fn get(&mut self, at: usize) -> Result<Option<(u64, u64)>> {
        while at >= self.marks.len() && !self.is_whole {
            let limit = self.marks.len().clamp(16, PAGE);
            let page = Page {
                after_seq: self.read_to,
                limit: limit as u32,
                newest_first: true,
                statuses: self.statuses.to_vec(),
            };
            let page = self.engine.store.messages(&self.conversation.id, page).await?;
            (self.is_whole, self.read_to) = (page.len() < limit, page.last().map(|last| last.seq));
            let said = page.iter().filter(|message| message.role != Role::Summary);
            let whole = said.clone().filter(|it| it.role == Role::Assistant && !it.is_interrupted);
            self.whole_replies.extend(whole.map(|reply| reply.seq));
            self.marks.extend(
                said.map(|message| (mark(message.role, message.parts.iter()), message.seq)),
            );
        }
        Ok(self.marks.get(at).copied())
    }

    async fn all(&mut self) -> Result<HashSet<u64>> {
        self.get(usize::MAX).await?;
        Ok(self.marks.iter().map(|(mark, _)| *mark).collect())
    }

    /// Whether a whole reply comes next after a message that has been read.
    fn is_answered(&self, seq: u64) -> bool {
        let next = self.marks.iter().take_while(|(_, later)| *later > seq).last();
        next.is_some_and(|(_, next)| self.whole_replies.contains(next))
    }

    /// The stored copy of the last of `sent`: of several, the latest that has the most of the
    /// others before it.
    async fn find(&mut self, sent: &[u64]) -> Result<Option<u64>> {
        let wanted: Vec<u64> = sent.iter().rev().copied().collect();
        // Knuth, Morris and Pratt's search, so that a history of equal messages is read only once.
        let mut shorter = vec![0; wanted.len() + 1];
        let extend = |shorter: &[usize], mut run: usize, mark: u64| {
            while run > 0 && wanted[run] != mark {
                run = shorter[run];
            }
            run + usize::from(wanted[run] == mark)
        };
        for at in 1..wanted.len() {
            shorter[at + 1] = extend(&shorter, shorter[at], wanted[at]);
        }
        let (mut best, mut best_run, mut run, mut at) = (None, 0, 0, 0);
        while best_run < wanted.len()
            && let Some((mark, _)) = self.get(at).await?
        {
            (run, at) = (extend(&shorter, run, mark), at + 1);
            if run > best_run {
                (best, best_run) = (Some(self.marks[at - run].1), run);
            }
        }
        Ok(best)
    }
}

/// What a request adds to its conversation.
pub(crate) struct New<'a> {
    pub(crate) messages: &'a [Said],
    /// The stored message that they follow, unless they are simply appended.
    pub(crate) follows_seq: Option<u64>,
    /// Whether the first is the caller's copy of a reply that was interrupted.
    pub(crate) begins_with_partial_reply: bool,
}

impl Engine {
    pub(crate) async fn find_new<'a>(
        &self,
        conversation: Option<&Conversation>,
        sent: &'a [Said],
    ) -> Result<New<'a>> {
        if sent.last().is_some_and(|last| last.role == Role::Assistant) {
            return Err(TurnError::EndsWithReply);
        }
        let new = |follows_seq, from: usize| New {
            messages: &sent[from..],
            follows_seq,
            begins_with_partial_reply: false,
        };
        let is_reply = |at: &usize| sent[*at].role == Role::Assistant;
        let Some((conversation, last)) = conversation.zip((0..sent.len()).rfind(is_reply)) else {
            return Ok(new(None, 0));
        };
        let marks: Vec<u64> = sent.iter().map(|said| mark(said.role, said.parts())).collect();
        let mut live = Stored::new(self, conversation, &[Status::Active, Status::Summarized]);
        if let Some(seq) = live.find(&marks[..=last]).await? {
            return Ok(new(Some(seq), last + 1));
        }
        // Of a reply that was interrupted, the caller may have got more or less than was stored.
        if last.checked_sub(1).is_some_and(|asked| !is_reply(&asked))
            && let Some(seq) = live.find(&marks[..last]).await?
            && !live.is_answered(seq)
        {
            return Ok(New { begins_with_partial_reply: true, ..new(Some(seq), last) });
        }
        let current = live.all().await?;
        // Another chat under the same name.
        if !marks[..=last].iter().any(|mark| current.contains(mark)) {
            return Ok(new(None, 0));
        }
        // A caller may return to replies that an edit replaced, or to the part of a failed edit's
        // reply; its own copies are then stored.
        let replaced = Stored::new(self, conversation, &[Status::Superseded]).all().await?;
        let failed = Stored::new(self, conversation, &[Status::Failed]).all().await?;
        let is_set_aside = |&at: &usize| {
            let follows_failed =
                at.checked_sub(1).is_some_and(|asked| failed.contains(&marks[asked]));
            (replaced.contains(&marks[at]) || follows_failed) && !current.contains(&marks[at])
        };
        let Some(at) = (0..=last).rev().filter(is_reply).find(|at| !is_set_aside(at)) else {
            return Ok(new(None, 0));
        };
        let seq = live.find(&marks[..=at]).await?.ok_or(TurnError::UnknownHistory)?;
        Ok(new(Some(seq), at + 1))
    }
}
