//! Lets any chat model that can see describe pictures.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use damda_core::{
    ChatModel, ChatRequest, Content, Describer, Limits, ModelError, ModelErrorKind, PromptMessage,
    Speaker,
};

const REQUEST: &str = "Describe this image in detail.";
const MAX_TOKENS: u32 = 300;

/// A chat model, as a describer of pictures.
pub struct VisionModel(pub Arc<dyn ChatModel>);

#[async_trait]
impl Describer for VisionModel {
    fn name(&self) -> &str {
        &self.0.profile().name
    }

    fn limits(&self) -> Limits {
        self.0.profile().accepts.image.clone().unwrap_or_default()
    }

    async fn describe(&self, mime: &str, image: Bytes) -> Result<String, ModelError> {
        let content = vec![
            Content::Image { mime: mime.to_owned(), data: image },
            Content::Text(REQUEST.into()),
        ];
        let request = ChatRequest {
            system: String::new(),
            messages: vec![PromptMessage { speaker: Speaker::User, content }],
            max_output_tokens: Some(MAX_TOKENS),
        };
        match self.0.complete(request, &mut |_| {}).await?.text.trim() {
            "" => Err(ModelError::new(
                ModelErrorKind::Rejected,
                format!("{} gave an empty description", self.name()),
            )),
            description => Ok(description.to_owned()),
        }
    }
}
