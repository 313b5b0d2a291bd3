//! The chat model's other jobs: describing pictures and writing summaries.

use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use bytes::Bytes;
use damda_core::{
    ChatModel, ChatRequest, Content, Describer, Limits, ModelError, ModelErrorKind, OwnerId,
    PromptMessage, Reply, Speaker, Usage, tokens,
};
use damda_memory::Summarizer;
use damda_store::{Store, StoreError};

const DESCRIBE: &str = "Describe this image in detail.";
const DESCRIPTION_TOKENS: u32 = 200;

async fn complete(
    model: &dyn ChatModel,
    content: Vec<Content>,
    max_tokens: u32,
) -> Result<Reply, ModelError> {
    let messages = vec![PromptMessage { speaker: Speaker::User, content }];
    model
        .complete(
            ChatRequest { system: String::new(), messages, max_output_tokens: Some(max_tokens) },
            &mut |_| {},
        )
        .await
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

    async fn describe(&self, mime: &str, image: Bytes) -> Result<String, ModelError> {
        let content = vec![
            Content::Image { mime: mime.to_owned(), data: image },
            Content::Text(DESCRIBE.into()),
        ];
        let reply = complete(&*self.model, content, DESCRIPTION_TOKENS).await?;
        let estimated =
            || Usage::new(self.model.profile().image_tokens, tokens::estimate(&reply.text), 0);
        self.unrecorded
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(reply.usage.unwrap_or_else(estimated));
        match reply.text.trim() {
            "" => Err(ModelError::new(
                ModelErrorKind::Rejected,
                format!("{} gave an empty description", self.name()),
            )),
            description => Ok(description.to_owned()),
        }
    }
}

/// A chat model, as a writer of summaries.
pub(crate) struct SummaryModel<'a>(pub(crate) &'a dyn ChatModel);

#[async_trait]
impl Summarizer for SummaryModel<'_> {
    fn name(&self) -> &str {
        &self.0.profile().name
    }

    fn prompt_tokens(&self) -> u32 {
        self.0.profile().prompt_tokens()
    }

    async fn summarize(
        &self,
        prompt: String,
        max_tokens: u32,
    ) -> Result<(String, Option<Usage>), ModelError> {
        complete(self.0, vec![Content::Text(prompt)], max_tokens)
            .await
            .map(|reply| (reply.text, reply.usage))
    }
}
