//! What follows a turn, once its answer is out. Whatever is not finished is taken up after the
//! next.

use std::sync::Arc;

use damda_core::{
    Accepts, ChatModel, ContentHash, Conversation, Describer, ModelProfile, OwnerId, Usage, tokens,
};
use damda_media::{FittedPart, MediaError};
use damda_memory::Budget;

use crate::admit::may_pass;
use crate::background::SummaryModel;
use crate::error::Result;
use crate::models::Target;
use crate::{Answer, Engine, Models};

const ATTACHMENTS_A_TURN: u32 = 16;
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
}

impl Upkeep {
    pub(crate) fn new(conversation: &Conversation, models: &Models, target: Target) -> Self {
        Self { conversation: conversation.clone(), target, summary_model: models.summary.clone() }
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
        let Upkeep { conversation, target, summary_model } = upkeep;
        let (owner, mut notes) = (&conversation.owner, Vec::new());
        let mut note =
            |step, outcome: Result<()>| notes.extend(outcome.err().map(|error| (step, error)));
        let describer = target.describer.as_deref();
        let reading = async {
            self.read_attachments(
                owner,
                describer.map(|model| model as &dyn Describer),
                ATTACHMENTS_A_TURN,
            )
            .await?;
            self.record_descriptions(owner, target).await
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

    pub(crate) async fn record_descriptions(&self, owner: &OwnerId, target: &Target) -> Result<()> {
        match &target.describer {
            Some(model) => Ok(model.record_calls(&*self.store, owner).await?),
            None => Ok(()),
        }
    }

    /// Stores the transcript, text, or description and print of attachments that have none yet.
    /// Without a describer, pictures wait for a later turn.
    pub async fn read_attachments(
        &self,
        owner: &OwnerId,
        describer: Option<&dyn Describer>,
        limit: u32,
    ) -> Result<()> {
        let mut accepts = Accepts::default();
        accepts.max_text_tokens = Some(SEARCHABLE_TOKENS);
        for media in self.store.unread_media(owner, limit).await? {
            if media.is_image() && describer.is_none() {
                continue;
            }
            let fitted = async {
                Box::pin(self.media.fit_with(
                    &self.original(owner, &media).await?,
                    &accepts,
                    describer,
                ))
                .await
            };
            let parts = match fitted.await {
                Ok(fitted) => fitted.parts,
                Err(error) if may_pass(&error) || error == MediaError::Disabled => continue,
                Err(_) => Vec::new(),
            };
            let texts = parts.into_iter().filter_map(|part| match part {
                FittedPart::Text { text, .. } => Some(text),
                _ => None,
            });
            self.memory
                .set_attachment_text(owner, media.hash, &texts.collect::<Vec<_>>().join("\n"))
                .await?;
        }
        Ok(())
    }

    /// Erases a conversation, the originals that only it used, and all that was made from them.
    pub async fn delete(&self, conversation: &Conversation) -> Result<()> {
        let unused = self.memory.delete(conversation).await?;
        self.tool_loops.forget();
        self.remove_originals(&conversation.owner, unused).await
    }

    pub(crate) async fn remove_originals(
        &self,
        owner: &OwnerId,
        originals: Vec<ContentHash>,
    ) -> Result<()> {
        for hash in originals {
            self.files.remove(owner, hash).await?;
            self.drop_copies(owner, hash).await?;
        }
        Ok(())
    }

    async fn drop_copies(&self, owner: &OwnerId, hash: ContentHash) -> Result<()> {
        self.files.drop_copy(owner, hash).await?;
        let path = "the folder of fitted copies".into();
        Ok(self
            .media
            .cache()
            .forget(owner, hash)
            .map_err(|cause| damda_store::StoreError::File { path, cause })?)
    }

    /// Drops this machine's copies of what any server has deleted since `mark`, and gives the next mark.
    pub async fn follow_erasures(&self, mark: i64) -> Result<i64> {
        let erasures = self.store.erasures(mark).await?;
        for (owner, hash) in erasures.files {
            self.drop_copies(&owner, hash).await?;
        }
        Ok(erasures.mark)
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
