//! Finds the earlier messages that a new one needs.

use damda_core::{Conversation, Message, OwnerId, Role, tokens};

use crate::error::Result;
use crate::index::messages::Shown;
use crate::index::rank::Hit;
use crate::index::select::{self, Intent};
use crate::wording::{period, question};
use crate::{Found, Memory};

/// This much of the message before is searched with a follow-up.
const PREVIOUS_TOKENS: u32 = 60;
const OWN_MATCHES_OF_A_FOLLOW_UP: usize = 2;

impl Memory {
    /// Groups of excerpts, the best first: a match, the line that it answers, and what changed it
    /// later. `recent` are the messages in the prompt, and `shown` says which those are.
    pub(crate) async fn relevant(
        &self,
        conversation: &Conversation,
        text: &str,
        recent: &[Message],
        shown: Shown,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Vec<Found>>> {
        let owner = &conversation.owner;
        let mut groups = self.matches(owner, text, shown.clone(), notes).await?;
        if let Some(subject) = subject_of(text, recent) {
            let searched = format!("{} {text}", tokens::prefix(&subject, PREVIOUS_TOKENS));
            // The message may stand alone after all, so its own best matches stay.
            groups.truncate(OWN_MATCHES_OF_A_FOLLOW_UP);
            let mut with_subject = self.matches(owner, &searched, shown, &mut Vec::new()).await?;
            let at = with_subject.len().min(1);
            with_subject.splice(at..at, groups);
            groups = with_subject;
        }
        let mut hits = groups.concat();
        hits.sort_by_key(|hit| hit.serial);
        hits.dedup_by_key(|hit| hit.serial);
        let serials: Vec<i64> = hits.iter().map(|hit| hit.serial).collect();
        let loaded = self.load(owner, hits, serials.len()).await?;
        let find = |serial: i64| {
            loaded.iter().find(|(its, _)| *its == serial).map(|(_, found)| found.clone())
        };
        let live = groups.iter().filter(|group| find(group[0].serial).is_some());
        Ok(live.map(|group| group.iter().filter_map(|hit| find(hit.serial)).collect()).collect())
    }

    async fn matches(
        &self,
        owner: &OwnerId,
        text: &str,
        shown: Shown,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Vec<Hit>>> {
        let mut query = self.prepare(owner, text, Some(&shown), notes).await?;
        query.shown = Some(shown);
        let lists_period = !query.periods.is_empty() && question::asks_about_the_past(text);
        let intent = Intent { subject: question::subject(text), lists_period };
        self.in_index(owner, query, move |index, query| select::for_prompt(index, query, intent))
            .await
    }
}

/// For a follow-up, the last message that had a subject of its own.
fn subject_of(text: &str, recent: &[Message]) -> Option<String> {
    // A question that names a time is about that time.
    if !question::leans_on_previous(text) || period::is_named(text) {
        return None;
    }
    let earlier = recent.iter().rev().filter(|message| message.role == Role::User).take(3);
    let earlier: Vec<String> = earlier.map(Message::text).collect();
    earlier.iter().find(|earlier| !question::leans_on_previous(earlier)).or(earlier.last()).cloned()
}
