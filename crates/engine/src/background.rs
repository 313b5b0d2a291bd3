//! The chat model's other jobs: describing pictures and writing summaries.

use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use bytes::Bytes;
use damda_core::{
    ChatModel, ChatRequest, Content, Describer, Limits, ModelError, ModelErrorKind, ModelProfile,
    OwnerId, Reply, Usage, tokens,
};
use damda_memory::Summarizer;
use damda_store::{Store, StoreError};

const DESCRIBE: &str = "Describe this image in detail.";
/// The embedded model follows only the simplest instruction.
const AND_READ: &str = " Quote any text and figures in it. Use at most 200 words.";
const DESCRIPTION_TOKENS: u32 = 200;
const REASONING_TOKENS: u32 = 4096;

/// `profile` may be narrower than the model's own.
async fn complete(
    model: &dyn ChatModel,
    profile: &ModelProfile,
    content: Vec<Content>,
    wanted: u32,
) -> Result<Reply, ModelError> {
    // Hidden reasoning counts against the limit, and would otherwise leave nothing for the words.
    let with_reasoning = wanted
        .saturating_add(REASONING_TOKENS)
        .min(profile.context_tokens - profile.prompt_tokens());
    let max_output_tokens =
        Some(if profile.may_reason { with_reasoning.max(wanted) } else { wanted });
    model.complete(ChatRequest { max_output_tokens, ..ChatRequest::of(content) }, None).await
}

/// A chat model, as a describer of pictures. It keeps count of the tokens that they take.
pub struct VisionModel {
    model: Arc<dyn ChatModel>,
    unrecorded: Mutex<Vec<Usage>>,
}

impl VisionModel {
    /// `model` must take pictures.
    pub fn new(model: Arc<dyn ChatModel>) -> Self {
        Self { model, unrecorded: Mutex::default() }
    }

    /// Puts the calls so far down to `owner`.
    pub(crate) async fn record_calls(
        &self,
        store: &dyn Store,
        owner: &OwnerId,
    ) -> Result<(), StoreError> {
        let calls =
            std::mem::take(&mut *self.unrecorded.lock().unwrap_or_else(PoisonError::into_inner));
        for usage in calls {
            store.record_call(owner, "description", self.name(), usage).await?;
        }
        Ok(())
    }
}

#[async_trait]
impl Describer for VisionModel {
    fn name(&self) -> &str {
        &self.model.profile().name
    }

    fn limits(&self) -> Limits {
        self.model.profile().accepts.image.clone().unwrap_or_default()
    }

    fn reads_print(&self) -> bool {
        !self.model.is_embedded()
    }

    async fn describe(&self, mime: &str, image: Bytes) -> Result<String, ModelError> {
        self.model.discover().await;
        let profile = self.model.profile();
        let instruction = format!("{DESCRIBE}{}", if profile.may_reason { AND_READ } else { "" });
        let content =
            vec![Content::Image { mime: mime.to_owned(), data: image }, Content::Text(instruction)];
        let reply = complete(&*self.model, profile, content, DESCRIPTION_TOKENS).await?;
        let words = reply.words();
        let estimated =
            || Usage::new(self.model.profile().image_tokens, tokens::estimate(&words), 0);
        self.unrecorded
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(reply.usage.unwrap_or_else(estimated));
        match tokens::prefix(&words, 3 * DESCRIPTION_TOKENS) {
            "" => Err(ModelError::new(
                ModelErrorKind::Rejected,
                format!("{} gave an empty description", self.name()),
            )),
            description => Ok(description.to_owned()),
        }
    }
}

/// A chat model, as a writer of summaries.
pub(crate) struct SummaryModel<'a>(pub(crate) &'a dyn ChatModel, pub(crate) &'a ModelProfile);

#[async_trait]
impl Summarizer for SummaryModel<'_> {
    fn name(&self) -> &str {
        &self.1.name
    }

    fn prompt_tokens(&self) -> u32 {
        self.1.prompt_tokens()
    }

    async fn summarize(
        &self,
        prompt: String,
        max_tokens: u32,
    ) -> Result<(String, Option<Usage>), ModelError> {
        complete(self.0, self.1, vec![Content::Text(prompt)], max_tokens)
            .await
            .map(|reply| (reply.words(), reply.usage))
    }
}
