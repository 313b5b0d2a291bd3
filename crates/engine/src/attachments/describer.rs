//! A chat model, as a describer of pictures.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use damda_core::{
    ChatModel, Content, Describer, Limits, ModelError, ModelErrorKind, ModelProfile, tokens,
};

use crate::models::Models;
use crate::usage::background_call;

const DESCRIBE: &str = "Describe this image in detail.";
/// The embedded model follows only the simplest instruction.
const AND_READ: &str = " Quote any text and figures in it. Use at most 200 words.";
const DESCRIPTION_TOKENS: u32 = 200;

/// A chat model, as a describer of pictures.
pub struct VisionModel {
    model: Arc<dyn ChatModel>,
}

impl VisionModel {
    /// `model` must take pictures.
    pub fn new(model: Arc<dyn ChatModel>) -> Self {
        Self { model }
    }

    /// The model that describes pictures beside the chat model, if there is one.
    pub async fn of(models: &Models) -> Option<Self> {
        models.chat.discover().await;
        Self::choose(models, &models.chat, models.chat.profile())
    }

    pub(crate) fn choose(
        models: &Models,
        answering: &Arc<dyn ChatModel>,
        profile: &ModelProfile,
    ) -> Option<Self> {
        let seeing = Some(answering).filter(|_| profile.accepts.image.is_some());
        models.vision.as_ref().or(seeing).or(models.spare_vision.as_ref()).cloned().map(Self::new)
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
            background_call("description", &*self.model, profile, content, DESCRIPTION_TOKENS)
                .await?;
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
