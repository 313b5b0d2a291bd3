//! The model that a prompt is being fitted to.

use std::sync::Arc;

use damda_core::{ChatModel, Describer, ModelProfile};

use crate::attachments::VisionModel;
use crate::models::Models;

/// One model, and what it is taken to be able to do. A refusal can narrow that.
#[derive(Clone)]
pub(crate) struct Target {
    pub(crate) model: Arc<dyn ChatModel>,
    pub(crate) profile: ModelProfile,
    pub(crate) vision: Option<Arc<VisionModel>>,
}

impl Target {
    /// Asks the model's provider what it can do, unless that is already known.
    pub(crate) async fn discover(models: &Models, model: &Arc<dyn ChatModel>) -> Self {
        model.discover().await;
        Self::new(models, model, model.profile().clone())
    }

    pub(crate) fn new(models: &Models, model: &Arc<dyn ChatModel>, profile: ModelProfile) -> Self {
        let vision = VisionModel::choose(models, model, &profile).map(Arc::new);
        Self { model: model.clone(), profile, vision }
    }

    pub(crate) fn describer(&self) -> Option<&dyn Describer> {
        self.vision.as_deref().map(|model| model as &dyn Describer)
    }

    /// Doubles the window until the text takes half of it at most. The steps are few, so that what
    /// was fitted to one request serves the next.
    pub(crate) fn widen_for(&mut self, text_tokens: u32) {
        let window = &mut self.profile.context_tokens;
        while *window / 2 < text_tokens && *window < u32::MAX / 4 {
            *window *= 2;
        }
    }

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
        accepts.audio = None;
        accepts.video = None;
        accepts.document = None;
        accepts.image = accepts.image.take().filter(|_| sent_native_files);
        profile
    }
}
