//! A chat model, as a writer of summaries.

use async_trait::async_trait;
use damda_core::{ChatModel, Content, ModelError, ModelProfile, Usage};
use damda_memory::Summarizer;

use crate::usage::background_call;

pub(super) struct SummaryModel<'a> {
    pub(super) model: &'a dyn ChatModel,
    pub(super) profile: &'a ModelProfile,
}

#[async_trait]
impl Summarizer for SummaryModel<'_> {
    fn name(&self) -> &str {
        &self.profile.name
    }

    fn prompt_tokens(&self) -> u32 {
        self.profile.prompt_tokens()
    }

    async fn summarize(
        &self,
        prompt: String,
        max_tokens: u32,
    ) -> Result<(String, Option<Usage>), ModelError> {
        let content = vec![Content::Text(prompt)];
        let (reply, charge) =
            background_call("summary", self.model, self.profile, content, max_tokens).await?;
        // Memory records the call.
        charge.settle(reply.usage, &reply.broken_calls).await;
        Ok((reply.words(), reply.usage))
    }
}
