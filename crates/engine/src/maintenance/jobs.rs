//! What follows a turn, once its answer is out. Whatever is not finished is taken up after the
//! next.

use std::sync::Arc;

use damda_core::{ChatModel, Conversation, OwnerId};
use damda_memory::{Reach, Summarizer};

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
}

/// A step that failed, which loses nothing.
pub(crate) struct Postponed {
    /// It reads as a sentence with "later" after it.
    pub(crate) step: &'static str,
    pub(crate) cause: TurnError,
}

impl Maintenance {
    pub(crate) async fn run(&self, job: &Job) -> Vec<Postponed> {
        let Job { conversation, target, limit, .. } = job;
        let steps = async {
            [
                (
                    "attachments will be made searchable",
                    self.read_new_attachments(conversation, target.describer()).await,
                ),
                ("the summary will be updated", self.update_summary(job).await),
                ("the profile will be updated", self.update_profile(job).await),
                ("deleted files will be erased", self.finish_erasing().await),
                ("the index will be updated", self.update_index(&conversation.owner).await),
            ]
        };
        let payer = self.accounting.payer(&conversation.owner, limit.clone());
        let outcomes = payer.paying_for(Box::pin(steps)).await.into_iter();
        outcomes
            .filter_map(|(step, outcome)| Some(Postponed { step, cause: outcome.err()? }))
            .collect()
    }

    async fn update_summary(&self, job: &Job) -> Result<()> {
        let writer = match &job.summary_model {
            Some(model) => {
                model.discover().await;
                SummaryModel { model: &**model, profile: model.profile() }
            }
            None => SummaryModel { model: &*job.target.model, profile: &job.target.profile },
        };
        let budget = self.token_ratios.budget(&job.target.profile, self.system_tokens).await?;
        self.memory.fold(&job.conversation, &writer, budget).await?;
        Ok(())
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
    async fn update_index(&self, owner: &OwnerId) -> Result<()> {
        if self.memory.embeds() && self.memory.has_searched(owner) {
            self.memory.index(owner).await?;
            self.memory.index_vectors(owner).await?;
        }
        Ok(())
    }
}
