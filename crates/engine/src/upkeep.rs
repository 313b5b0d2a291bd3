//! What follows a turn, once its answer is out. Whatever is not finished is taken up after the
//! next.

use std::sync::Arc;

use damda_core::{
    Accepts, ChatModel, Conversation, Describer, MediaRef, ModelProfile, OwnerId, Usage, tokens,
};
use damda_media::{FittedPart, MediaError};
use damda_memory::Budget;

use crate::background::SummaryModel;
use crate::error::Result;
use crate::models::Target;
use crate::{Answer, Catalog, DailyLimit, Engine, Question, Quotas, erasing};

/// Besides those of the turn's own conversation, so that a large import is worked off in steps.
const OTHER_ATTACHMENTS_A_TURN: u32 = 16;
/// About 300 pages of text are made searchable from one document.
const SEARCHABLE_TOKENS: u32 = 300_000;
/// In a shorter prompt, the chat template's own tokens would distort the ratio.
const MIN_TOKENS_TO_LEARN_FROM: u32 = 300;

/// What a turn leaves to be done.
#[derive(Clone)]
pub(crate) struct Upkeep {
    pub(crate) conversation: Conversation,
    /// The chat model, as the turn found it to be.
    target: Target,
    summary_model: Option<Arc<dyn ChatModel>>,
    limit: Option<DailyLimit>,
}

impl Upkeep {
    pub(crate) fn new(conversation: &Conversation, question: &Question, target: Target) -> Self {
        Self {
            conversation: conversation.clone(),
            target,
            summary_model: question.models.summary.clone(),
            limit: question.limit.clone(),
        }
    }
}

impl Engine {
    /// Makes new attachments searchable, folds the window and updates the index. Gives a note for
    /// each step that failed; none of them loses anything.
    pub async fn upkeep(&self, answer: &Answer) -> Vec<String> {
        let Some(upkeep) = &answer.upkeep else { return Vec::new() };
        let failures = self.keep_up(upkeep).await.into_iter();
        failures.map(|(step, error)| format!("{step} later: {error}")).collect()
    }

    pub(crate) async fn keep_up(&self, upkeep: &Upkeep) -> Vec<(&'static str, crate::TurnError)> {
        let payer = self.payer(&upkeep.conversation.owner, upkeep.limit.clone());
        payer.paying_for(self.take_steps(upkeep)).await
    }

    async fn take_steps(&self, upkeep: &Upkeep) -> Vec<(&'static str, crate::TurnError)> {
        let Upkeep { conversation, target, summary_model, .. } = upkeep;
        let (owner, mut notes) = (&conversation.owner, Vec::new());
        let mut note =
            |step, outcome: Result<()>| notes.extend(outcome.err().map(|error| (step, error)));
        let describer = target.describer.as_deref().map(|model| model as &dyn Describer);
        let reading = async {
            let mut unread = self.store.unread_media(owner, OTHER_ATTACHMENTS_A_TURN).await?;
            if unread.len() == OTHER_ATTACHMENTS_A_TURN as usize {
                let own = self.store.unread_media_in(conversation).await?;
                unread.retain(|other| own.iter().all(|own| own.hash != other.hash));
                unread.splice(..0, own);
            }
            self.read_attachments(owner, describer, unread).await
        };
        note("attachments will be made searchable", reading.await);
        let folding = async {
            let writer = match summary_model {
                Some(model) => {
                    model.discover().await;
                    SummaryModel(&**model, model.profile())
                }
                None => SummaryModel(&*target.model, &target.profile),
            };
            let budget =
                self.budget(&target.profile, tokens::estimate(&self.system_prompt)).await?;
            self.memory.fold(conversation, &writer, budget).await?;
            Ok(())
        };
        note("the summary will be updated", folding.await);
        note("deleted files will be erased", self.finish_erasing().await);
        // A process that has not needed the embedding model is not made to load it, and keywords are
        // quick enough to be indexed when recall needs them.
        if self.memory.embeds() && self.memory.has_searched(owner) {
            let indexing = async {
                self.memory.index(owner).await?;
                Ok(self.memory.index_vectors(owner).await?)
            };
            note("the index will be updated", indexing.await);
        }
        notes
    }

    /// Tries again to read the attachments that failed before, for a process that keeps running.
    pub async fn retry_attachments(
        &self,
        catalog: &dyn Catalog,
        quotas: &Arc<Quotas>,
    ) -> Result<()> {
        for (owner, name) in self.store.owners_with_retries().await? {
            let Ok(models) = catalog.chat(None) else { break };
            let describer = models.describer().await;
            let describer = describer.as_deref().map(|model| model as &dyn Describer);
            let unread = self.store.unread_media(&owner, OTHER_ATTACHMENTS_A_TURN).await?;
            let reading = self.read_attachments(&owner, describer, unread);
            self.payer(&owner, quotas.limit_of(&name)).paying_for(reading).await?;
        }
        Ok(())
    }

    /// Stores each attachment's transcript, text, or description and print. Without a describer,
    /// pictures wait for a later turn. So does one that fails for a cause that may pass.
    pub async fn read_attachments(
        &self,
        owner: &OwnerId,
        describer: Option<&dyn Describer>,
        unread: Vec<MediaRef>,
    ) -> Result<()> {
        let mut accepts = Accepts::default();
        accepts.max_text_tokens = Some(SEARCHABLE_TOKENS);
        for media in unread.iter().filter(|media| describer.is_some() || !media.is_image()) {
            let mark = erasing::mark_of_now();
            let fitting = async {
                let original = self.original(owner, media).await?;
                Box::pin(self.media.fit_with(&original, &accepts, describer)).await
            };
            let (parts, is_partial) = match fitting.await {
                Ok(fitted) => (Some(fitted.parts), fitted.is_partial),
                Err(MediaError::Disabled) => continue,
                Err(error) if is_the_files_fault(&error) => (Some(Vec::new()), false),
                Err(_) => (None, true),
            };
            // It may have been deleted while it was read.
            self.follow_erasures(mark).await?;
            if let Some(parts) = parts {
                let texts = parts.into_iter().filter_map(|part| match part {
                    FittedPart::Text { text, .. } => Some(text),
                    _ => None,
                });
                let text = texts.collect::<Vec<_>>().join("\n");
                self.memory.set_attachment_text(owner, media.hash, &text).await?;
            }
            if is_partial {
                self.store.retry_media_later(owner, media.hash).await?;
            }
        }
        Ok(())
    }

    /// The room that a model leaves for the past and the new message.
    pub(crate) async fn budget(
        &self,
        profile: &ModelProfile,
        system_tokens: u32,
    ) -> Result<Budget> {
        let mut budget = Budget::from(profile.prompt_tokens().saturating_sub(system_tokens));
        budget.token_ratio = self.token_ratio(&profile.name).await?;
        Ok(budget)
    }

    async fn token_ratio(&self, model: &str) -> Result<f64> {
        if let Some(ratio) = self.token_ratios.get(model) {
            return Ok(ratio);
        }
        let ratio = self.store.token_ratio(model).await?.unwrap_or(1.0);
        self.token_ratios.insert(model.to_owned(), ratio);
        Ok(ratio)
    }

    /// Corrects later budgets by what the provider counted in a prompt of text alone.
    pub(crate) async fn learn_token_ratio(
        &self,
        model: &str,
        estimated: u32,
        usage: Usage,
    ) -> Result<()> {
        let seen = f64::from(usage.prompt_tokens) / f64::from(estimated);
        // Far too few means that the server counts only what it had not cached.
        if estimated < MIN_TOKENS_TO_LEARN_FROM || seen < 0.5 {
            return Ok(());
        }
        // It rises at once and falls slowly, since only too low a ratio overflows a window.
        let known = self.token_ratio(model).await?;
        let ratio = seen.max(0.8 * known + 0.2 * seen).clamp(0.7, 4.0);
        if (ratio - known).abs() > 0.01 {
            self.token_ratios.insert(model.to_owned(), ratio);
            self.store.set_token_ratio(model, ratio).await?;
        }
        Ok(())
    }
}

fn is_the_files_fault(error: &MediaError) -> bool {
    use MediaError::{Damaged, Empty, Locked, OverLimit, Unsupported};
    matches!(error, Empty | Unsupported(_) | Damaged { .. } | Locked | OverLimit { .. })
}
