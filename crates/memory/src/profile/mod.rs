//! An owner's standing facts and preferences, in their own words.

mod selection;
mod update;

use std::collections::HashSet;

use damda_core::{
    ContentHash, Conversation, ConversationId, Message, MessageId, OwnerId, Part, Role, tokens,
};
use damda_store::StoredFact;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::error::Result;
use crate::wording::statements;
use crate::{Memory, MemoryError};

/// The facts of the highest priority, among which a prompt's are chosen.
const READ_FOR_A_PROMPT: u32 = 200;
const MAX_REMEMBERED_TOKENS: u32 = 120;

/// Something lasting that a person has said of themselves.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Fact {
    /// Its id, for [`Memory::forget`].
    pub id: String,
    /// The person's own words.
    pub text: String,
    /// Who said it, where several people talk.
    pub speaker: Option<String>,
    /// When it was said.
    pub created_at: Timestamp,
    /// The name or id of the conversation that it was said in.
    pub conversation: String,
    /// The message that it is from.
    pub message: MessageId,
    /// Whether it is given to the model.
    pub state: FactState,
}

/// Whether a fact is given to the model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum FactState {
    /// It is in the profile that prompts have.
    Current,
    /// It holds, but `profile_tokens` has no room for it. Recall still finds its message.
    Spare,
    /// A newer fact has taken its place.
    Replaced,
}

impl FactState {
    /// Its name in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Current => "current",
            Self::Spare => "spare",
            Self::Replaced => "replaced",
        }
    }
}

impl Fact {
    /// As it stands in a prompt.
    pub fn line(&self, timezone: &TimeZone) -> String {
        let day = timezone.to_datetime(self.created_at).date();
        let speaker = self.speaker.as_ref().map(|name| format!(", {name}")).unwrap_or_default();
        format!("[{day}{speaker}] {}", self.text.split_whitespace().collect::<Vec<_>>().join(" "))
    }
}

impl Memory {
    /// All of an owner's facts, the replaced ones too, oldest first.
    pub async fn profile(&self, owner: &OwnerId) -> Result<Vec<Fact>> {
        Ok(self.with_states(
            self.store.facts(owner, None, u32::MAX).await?,
            self.settings.profile_tokens,
        ))
    }

    /// The same, without the facts of conversations that are private from this one.
    pub async fn profile_in(&self, conversation: &Conversation) -> Result<Vec<Fact>> {
        let stored =
            self.store.facts(&conversation.owner, Some(&conversation.id), u32::MAX).await?;
        Ok(self.with_states(stored, self.settings.profile_tokens))
    }

    /// Adds `message` to the conversation, and its whole text to the profile.
    pub async fn remember(&self, conversation: &Conversation, message: Message) -> Result<String> {
        let text = message.text().trim().to_owned();
        if text.is_empty() || tokens::estimate(&text) > MAX_REMEMBERED_TOKENS {
            return Err(MemoryError::Invalid(
                "a fact is a sentence or two, of up to about 80 words".into(),
            ));
        }
        let topic = statements::classify(&text).and_then(|(topic, _)| topic);
        let mut said = message;
        said.role = Role::User;
        said.parts = vec![Part::text(&text)];
        let fact =
            selection::new_fact(&said, text, topic.map(str::to_owned), statements::ASKED_FOR);
        let id = fact.id.clone();
        self.store.append_with_fact(&conversation.id, said, fact).await?;
        Ok(id)
    }

    /// Erases a fact or a message by its id, with the replies and the summaries that may repeat it.
    /// Gives the attachments that no message refers to any longer, or `None` if nothing has that id.
    pub async fn forget(&self, owner: &OwnerId, id: &str) -> Result<Option<Vec<ContentHash>>> {
        let facts = self.store.facts(owner, None, u32::MAX).await?;
        let mut places: Vec<(ConversationId, MessageId, Option<String>)> = Vec::new();
        if let Some(chosen) = facts.iter().find(|stored| stored.fact.id == id) {
            let is_same = |other: &&StoredFact| {
                other.speaker == chosen.speaker
                    && other.fact.text.to_lowercase() == chosen.fact.text.to_lowercase()
            };
            let same = facts.iter().filter(is_same);
            places.extend(same.map(|it| {
                (it.conversation.clone(), it.message.clone(), Some(it.fact.text.clone()))
            }));
        } else {
            let conversations = self.store.conversations_with(owner, id).await?;
            if conversations.len() > 1 {
                return Err(MemoryError::Invalid(
                    "several conversations have a message with that id; name one".into(),
                ));
            }
            places.extend(
                conversations.into_iter().map(|conversation| (conversation, id.into(), None)),
            );
        }
        self.forget_all(owner, places).await
    }

    /// As [`forget`](Self::forget), for a message of this conversation.
    pub async fn forget_message(
        &self,
        conversation: &Conversation,
        id: &MessageId,
    ) -> Result<Option<Vec<ContentHash>>> {
        let found = self.store.message(&conversation.id, id).await?;
        let places = found.map(|message| (conversation.id.clone(), message.id, None));
        self.forget_all(&conversation.owner, Vec::from_iter(places)).await
    }

    /// Gives a stored message the words that `message` has now. Its replies stay as they are.
    pub async fn correct_message(
        &self,
        conversation: &Conversation,
        message: &Message,
    ) -> Result<()> {
        self.store.correct(&conversation.owner, &conversation.id, message).await?;
        self.drop_cached(&conversation.owner, &conversation.id).await;
        Ok(())
    }

    async fn forget_all(
        &self,
        owner: &OwnerId,
        places: Vec<(ConversationId, MessageId, Option<String>)>,
    ) -> Result<Option<Vec<ContentHash>>> {
        if places.is_empty() {
            return Ok(None);
        }
        let mut unused = Vec::new();
        for (conversation, message, words) in places {
            unused.extend(self.store.forget(owner, &conversation, &message, words).await?);
            self.drop_cached(owner, &conversation).await;
        }
        self.store.finish_scrubs().await?;
        Ok(Some(unused))
    }

    /// The facts for a prompt. One whose message `is_shown` or `is_passed_over`, by its number in
    /// this conversation, is left out, so that the prompt's start changes only with its summary.
    pub(crate) async fn profile_for_prompt(
        &self,
        conversation: &Conversation,
        max_tokens: u32,
        is_shown: impl Fn(u64) -> bool,
        is_passed_over: impl Fn(u64) -> bool,
    ) -> Result<Vec<Fact>> {
        let mut stored = self
            .store
            .facts(&conversation.owner, Some(&conversation.id), READ_FOR_A_PROMPT)
            .await?;
        let is_own = |fact: &StoredFact| fact.conversation == conversation.id;
        stored.retain(|fact| !(is_own(fact) && is_passed_over(fact.seq)));
        let shown = stored.iter().filter(|fact| is_own(fact) && is_shown(fact.seq));
        let shown: HashSet<String> = shown.map(|stored| stored.fact.id.clone()).collect();
        let mut facts = self.with_states(stored, max_tokens);
        facts.retain(|fact| fact.state == FactState::Current && !shown.contains(&fact.id));
        Ok(facts)
    }

    fn with_states(&self, mut stored: Vec<StoredFact>, max_tokens: u32) -> Vec<Fact> {
        stored.sort_by_key(|it| std::cmp::Reverse((it.created_at, it.seq)));
        let mut said = HashSet::new();
        let mut facts = Vec::new();
        for StoredFact { fact, label, message, speaker, created_at, .. } in stored {
            let subject = fact.topic.unwrap_or_else(|| fact.text.to_lowercase());
            let state = if said.insert((speaker.clone(), subject)) {
                FactState::Spare
            } else {
                FactState::Replaced
            };
            facts.push((
                fact.priority,
                Fact {
                    id: fact.id,
                    text: fact.text,
                    speaker,
                    created_at,
                    conversation: label,
                    message,
                    state,
                },
            ));
        }
        let mut by_priority: Vec<_> =
            facts.iter_mut().filter(|(_, fact)| fact.state == FactState::Spare).collect();
        by_priority.sort_by_key(|(priority, _)| std::cmp::Reverse(*priority));
        let mut left = max_tokens;
        for (_, fact) in by_priority {
            if let Some(rest) = left.checked_sub(tokens::estimate(&fact.line(&self.timezone)) + 1) {
                left = rest;
                fact.state = FactState::Current;
            }
        }
        facts.into_iter().rev().map(|(_, fact)| fact).collect()
    }
}
