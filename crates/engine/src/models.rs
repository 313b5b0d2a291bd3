//! The models that take part in a turn.

use std::sync::Arc;

use damda_core::{ChatModel, ModelProfile};

use crate::VisionModel;

/// Who does what in a turn.
#[derive(Clone)]
pub struct Models {
    /// Answers.
    pub chat: Arc<dyn ChatModel>,
    /// Answer in turn if it fails.
    pub fallbacks: Vec<Arc<dyn ChatModel>>,
    /// Describes pictures; `None` leaves that to the model that answers, if it can see.
    pub vision: Option<Arc<dyn ChatModel>>,
    /// Describes pictures when no other model can.
    pub spare_vision: Option<Arc<dyn ChatModel>>,
    /// Writes the summary; `None` leaves that to the model that answers.
    pub summary: Option<Arc<dyn ChatModel>>,
}

/// One model, and what it is taken to be able to do. A refusal can narrow that.
#[derive(Clone)]
pub(crate) struct Target {
    pub(crate) model: Arc<dyn ChatModel>,
    pub(crate) profile: ModelProfile,
    pub(crate) describer: Option<Arc<VisionModel>>,
}

impl Models {
    /// The model that describes pictures beside `chat`, if there is one.
    pub async fn describer(&self) -> Option<Arc<VisionModel>> {
        self.target(&self.chat).await.describer
    }

    pub(crate) async fn target(&self, model: &Arc<dyn ChatModel>) -> Target {
        model.discover().await;
        self.target_as(model, model.profile().clone())
    }

    pub(crate) fn target_as(&self, model: &Arc<dyn ChatModel>, profile: ModelProfile) -> Target {
        let seeing = Some(model).filter(|_| profile.accepts.image.is_some());
        let describer = self.vision.as_ref().or(seeing).or(self.spare_vision.as_ref());
        Target {
            model: model.clone(),
            profile,
            describer: describer.cloned().map(VisionModel::new).map(Arc::new),
        }
    }
}

impl Target {
    /// The profile with a smaller window, after a prompt of this size overflowed the real one.
    pub(crate) fn narrower(&self, prompt_tokens: u32) -> ModelProfile {
        // The prompt's share of this is about half of what was sent.
        let context_tokens = (prompt_tokens.min(self.profile.prompt_tokens()) / 3 * 2).max(512);
        ModelProfile { context_tokens, ..self.profile.clone() }
    }

    /// The profile after files were refused: without native files if it had any, and else without
    /// pictures.
    pub(crate) fn plainer(&self, sent_native_files: bool) -> ModelProfile {
        let mut profile = self.profile.clone();
        let accepts = &mut profile.accepts;
        (accepts.audio, accepts.video, accepts.document) = (None, None, None);
        accepts.image = accepts.image.take().filter(|_| sent_native_files);
        profile
    }
}
