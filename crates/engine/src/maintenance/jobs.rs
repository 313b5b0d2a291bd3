//! What follows a turn, once its answer is out. Whatever is not finished is taken up after the
//! next.

use std::sync::Arc;

use damda_core::{ChatModel, Conversation, Message, OwnerId, Role};
use damda_memory::{Memory, Reach, Summarizer};

use super::service::Maintenance;
use super::summary::SummaryModel;
use crate::error::{Result, TurnError};
use crate::target::Target;
use crate::usage::DailyLimit;

/// What a turn leaves to be done.
#[derive(Clone)]
pub(crate) struct Job {
    pub(crate) conversation: Conversation,
    /// The chat model, as the turn found it to be.
    pub(crate) target: Target,
    pub(crate) summary_model: Option<Arc<dyn ChatModel>>,
    pub(crate) limit: Option<DailyLimit>,
    pub(crate) reach: Reach,
    pub(crate) news: News,
}

/// What a turn has added that should not wait for a batch.
#[derive(Clone, Copy, Default)]
pub(crate) struct News {
    pub(crate) files: bool,
    pub(crate) facts: bool,
    pub(crate) long_text: bool,
}

impl News {
    const ALL: Self = Self { files: true, facts: true, long_text: true };
    const LONG_TOKENS: u32 = 1000;

    pub(crate) fn in_messages(messages: &[Message]) -> Self {
        let long_text =
            messages.iter().map(Message::estimated_tokens).sum::<u32>() > Self::LONG_TOKENS;
        let is_fact =
            |message: &Message| message.role == Role::User && Memory::states_a_fact(message);
        Self {
            files: messages.iter().any(|message| message.media().next().is_some()),
            // A long text is read for facts in the background, and not here.
            facts: long_text || messages.iter().any(is_fact),
            long_text,
        }
    }

    pub(crate) fn and(self, other: Self) -> Self {
        Self {
            files: self.files || other.files,
            facts: self.facts || other.facts,
            long_text: self.long_text || other.long_text,
        }
    }
}

/// A step that failed, which loses nothing.
pub(crate) struct Postponed {
    /// It reads as a sentence with "later" after it.
    pub(crate) step: &'static str,
    pub(crate) cause: TurnError,
}

impl Postponed {
    pub(super) fn after(step: &'static str, outcome: Result<()>) -> Option<Self> {
        Some(Self { step, cause: outcome.err()? })
    }
}

impl Maintenance {
    /// All the steps, for a process that has no schedule to leave any to.
    pub(crate) async fn run(&self, job: &Job) -> Vec<Postponed> {
        let owner = &job.conversation.owner;
        let mut postponed = self.update_conversation(job, News::ALL).await;
        let erasing = self.finish_erasing().await;
        postponed.extend(Postponed::after("deleted files will be erased", erasing));
        if job.news.files {
            let shrinking = self.shrink_derived().await.map(drop);
            postponed.extend(Postponed::after("old fitted copies will be dropped", shrinking));
        }
        if self.wants_index(owner) {
            postponed.extend(self.update_index(owner, job.limit.clone()).await);
        }
        postponed
    }

    pub(super) async fn update_conversation(&self, job: &Job, news: News) -> Vec<Postponed> {
        let Job { conversation, target, limit, .. } = job;
        let steps = async {
            let reading = match news.files {
                true => self.read_new_attachments(conversation, target.describer()).await,
                false => Ok(()),
            };
            let summarizing = self.update_summary(job).await;
            // A model finds facts that no rule does. Without one, the rest can wait for a fold.
            let profiling =
                match news.facts || job.summary_model.is_some() || !matches!(summarizing, Ok(0)) {
                    true => self.update_profile(job).await,
                    false => Ok(()),
                };
            [
                Postponed::after("attachments will be made searchable", reading),
                Postponed::after("the summary will be updated", summarizing.map(drop)),
                Postponed::after("the profile will be updated", profiling),
            ]
        };
        let payer = self.accounting.payer(&conversation.owner, limit.clone());
        payer.paying_for(Box::pin(steps)).await.into_iter().flatten().collect()
    }

    /// Gives how many messages were folded.
    async fn update_summary(&self, job: &Job) -> Result<usize> {
        let writer = match &job.summary_model {
            Some(model) => {
                model.discover().await;
                SummaryModel { model: &**model, profile: model.profile() }
            }
            None => SummaryModel { model: &*job.target.model, profile: &job.target.profile },
        };
        let budget = self.token_ratios.budget(&job.target.profile, self.system_tokens).await?;
        Ok(self.memory.fold(&job.conversation, &writer, budget).await?)
    }

    /// The chat model is not asked, so that a turn costs no call beyond those that are configured.
    async fn update_profile(&self, job: &Job) -> Result<()> {
        if job.reach != Reach::Owner {
            return Ok(());
        }
        let model = job.summary_model.as_deref().filter(|model| !model.is_embedded());
        let chooser = model.map(|model| SummaryModel { model, profile: model.profile() });
        let chooser = chooser.as_ref().map(|chooser| chooser as &dyn Summarizer);
        Ok(self.memory.update_profile(&job.conversation.owner, chooser).await?)
    }

    /// A process that has not needed the embedding model is not made to load it, and keywords are
    /// quick enough to be indexed when recall needs them.
    pub(super) fn wants_index(&self, owner: &OwnerId) -> bool {
        self.memory.embeds() && self.memory.has_searched(owner)
    }

    pub(super) async fn update_index(
        &self,
        owner: &OwnerId,
        limit: Option<DailyLimit>,
    ) -> Option<Postponed> {
        let indexing = Box::pin(async {
            self.memory.index(owner).await?;
            Ok(self.memory.index_vectors(owner).await?)
        });
        let outcome = self.accounting.payer(owner, limit).paying_for(indexing).await;
        Postponed::after("the index will be updated", outcome)
    }
}
