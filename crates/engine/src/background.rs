//! The chat model's other jobs: describing pictures and writing summaries.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use damda_core::{
    ChatModel, ChatRequest, Content, Describer, Limits, ModelError, ModelErrorKind, ModelProfile,
    Reply, Usage, tokens,
};
use damda_memory::Summarizer;

use crate::payer::{Charge, charge};
use crate::render::cost;

const DESCRIBE: &str = "Describe this image in detail.";
/// The embedded model follows only the simplest instruction.
const AND_READ: &str = " Quote any text and figures in it. Use at most 200 words.";
const DESCRIPTION_TOKENS: u32 = 200;
const REASONING_TOKENS: u32 = 4096;

/// `profile` may be narrower than the model's own. The reply has its usage, which is yet to be settled.
async fn complete(
    purpose: &'static str,
    model: &dyn ChatModel,
    profile: &ModelProfile,
    content: Vec<Content>,
    wanted: u32,
) -> Result<(Reply, Charge), ModelError> {
    // Hidden reasoning counts against the limit, and would otherwise leave nothing for the words.
    let with_reasoning = wanted
        .saturating_add(REASONING_TOKENS)
        .min(profile.context_tokens - profile.prompt_tokens());
    let most = if profile.may_reason { with_reasoning.max(wanted) } else { wanted };
    let read = cost(&content, profile);
    let charge = charge(purpose, &profile.name, Usage::new(read, most, 0), profile.prices).await?;
    let request = ChatRequest { max_output_tokens: Some(most), ..ChatRequest::of(content) };
    match model.complete(request, None).await {
        Ok(mut reply) => {
            let written = tokens::estimate(&reply.text());
            reply.usage.get_or_insert(Usage::new(read, written, 0));
            Ok((reply, charge))
        }
        Err(error) => {
            charge.settle(None, error.broken_calls()).await;
            Err(error)
        }
    }
}

/// A chat model, as a describer of pictures.
pub struct VisionModel {
    model: Arc<dyn ChatModel>,
}

impl VisionModel {
    /// `model` must take pictures.
    pub fn new(model: Arc<dyn ChatModel>) -> Self {
        Self { model }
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
        let (reply, charge) =
            complete("description", &*self.model, profile, content, DESCRIPTION_TOKENS).await?;
        charge.record_after(reply.usage, &reply.broken_calls).await;
        let words = reply.words();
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
        let content = vec![Content::Text(prompt)];
        let (reply, charge) = complete("summary", self.0, self.1, content, max_tokens).await?;
        // Memory records the call.
        charge.settle(reply.usage, &reply.broken_calls).await;
        Ok((reply.words(), reply.usage))
    }
}
