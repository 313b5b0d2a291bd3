//! Shows and steers what is remembered of an owner.

use damda_core::{ContentHash, Conversation, Message, MessageId, OwnerId, Part, Role};
use damda_memory::{FactState, MemoryError};
use jiff::tz::TimeZone;

use super::service::Conversations;
use crate::error::Result;
use crate::phrases::{Language, Phrase};

/// Where a fact is kept that is given outside any conversation.
pub const FACTS_CONVERSATION: &str = "remembered";

/// Who gives `/memory` or `/remember`, and where.
pub struct Asker<'a> {
    /// The chat's conversation.
    pub conversation: &'a Conversation,
    /// Their name, in a group.
    pub name: Option<&'a str>,
    /// Whether they may have other people's facts forgotten.
    pub is_admin: bool,
    /// The language of the answer.
    pub language: Language,
    /// The zone of its dates.
    pub timezone: &'a TimeZone,
}

impl Conversations {
    /// Adds `text` to the profile, and gives the fact's id.
    pub async fn remember(
        &self,
        conversation: &Conversation,
        name: Option<&str>,
        text: &str,
    ) -> Result<String> {
        let mut message = Message::new(Role::User, vec![Part::text(text)]);
        message.name = name.map(str::to_owned);
        Ok(self.memory.remember(conversation, message).await?)
    }

    /// Erases a fact or a message by its id. Gives whether there was one.
    pub async fn forget(&self, owner: &OwnerId, id: &str) -> Result<bool> {
        self.finish_forgetting(owner, self.memory.forget(owner, id).await).await
    }

    /// The same, for a message of one conversation.
    pub async fn forget_message(
        &self,
        conversation: &Conversation,
        id: &MessageId,
    ) -> Result<bool> {
        self.finish_forgetting(
            &conversation.owner,
            self.memory.forget_message(conversation, id).await,
        )
        .await
    }

    async fn finish_forgetting(
        &self,
        owner: &OwnerId,
        outcome: Result<Option<Vec<ContentHash>>, MemoryError>,
    ) -> Result<bool> {
        self.tool_loops.forget(owner);
        self.maintenance.erase_files().await?;
        Ok(outcome?.is_some())
    }

    /// The answer to `/remember TEXT`.
    pub async fn remember_command(&self, asker: &Asker<'_>, text: &str) -> Result<String> {
        if text.is_empty() {
            return Ok(asker.language.say(Phrase::NeedsArgument { name: "remember" }));
        }
        let id = self.remember(asker.conversation, asker.name, text).await?;
        Ok(asker.language.say(Phrase::Remembered { id: &id }))
    }

    /// The answer to `/memory`, or to `/memory forget ID`.
    pub async fn memory_command(&self, asker: &Asker<'_>, argument: &str) -> Result<String> {
        const MAX_LISTED: usize = 40;
        let say = |phrase: Phrase<'_>| asker.language.say(phrase);
        let mut facts = self.memory.profile_in(asker.conversation).await?;
        if let Some(("forget" | "삭제", id)) = argument.to_lowercase().split_once(' ') {
            return Ok(say(match facts.iter().find(|fact| fact.id == id.trim()) {
                None => Phrase::NoSuchFact {},
                Some(fact) if !asker.is_admin && fact.speaker.as_deref() != asker.name => {
                    Phrase::AdminsOnly { name: "memory" }
                }
                Some(fact) => {
                    self.forget(&asker.conversation.owner, &fact.id).await?;
                    Phrase::FactForgotten {}
                }
            }));
        }
        if facts.is_empty() {
            return Ok(say(Phrase::NoFacts {}));
        }
        facts.sort_by_key(|fact| {
            (fact.state != FactState::Current, std::cmp::Reverse(fact.created_at))
        });
        let lines = facts.iter().take(MAX_LISTED).map(|fact| {
            let remark = match fact.state {
                FactState::Replaced => say(Phrase::FactReplaced {}),
                FactState::Spare => say(Phrase::FactSpare {}),
                _ => String::new(),
            };
            format!("{} {}{remark}\n", fact.id, fact.line(asker.timezone))
        });
        Ok(lines.collect::<String>() + &say(Phrase::HowToForget {}))
    }
}
