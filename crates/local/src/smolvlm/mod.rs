//! Chat and vision with SmolVLM: a SigLIP encoder, a pixel shuffle and a Llama decoder. SmolLM2 is
//! that decoder alone.

mod constraint;
mod generate;
mod llama;
mod template;
mod vision;

use async_trait::async_trait;
use damda_core::{
    Accepts, ChatModel, ChatRequest, ModelError, ModelProfile, Piece, Prices, Reply, TextSink,
};

use crate::Hub;
use crate::resident::Resident;
use generate::Model;

/// A SmolVLM or SmolLM2 model, downloaded on first use and run in process.
pub struct LocalChat {
    profile: ModelProfile,
    model: Resident<Model>,
}

impl LocalChat {
    /// The model `repo`, or the absolute path of a folder with its files.
    pub fn new(hub: Hub, repo: &str, mut accepts: Accepts) -> Self {
        let model = Resident::new(hub, repo);
        // Until the model is downloaded, only its name shows whether it takes images.
        if model
            .architecture()
            .map_or_else(|| repo.contains("SmolLM"), |found| found == generate::TEXT_ONLY)
        {
            accepts.image = None;
        }
        let profile = ModelProfile {
            is_window_guessed: false,
            name: format!("local/{repo}"),
            context_tokens: 8192,
            image_tokens: 67,
            accepts,
            prices: Some(Prices::default()),
            may_reason: false,
        };
        Self { profile, model }
    }

    /// Lowers the window, which bounds how long a prompt takes to read.
    #[must_use]
    pub fn with_context_tokens(mut self, tokens: u32) -> Self {
        self.profile.context_tokens = self.profile.context_tokens.min(tokens);
        self
    }

    /// Whether the model can run without the network.
    pub fn is_downloaded(&self) -> bool {
        self.model.is_downloaded()
    }

    /// Downloads the model now, if it is missing.
    pub async fn download(&self) -> Result<(), ModelError> {
        self.model.download().await.map(drop)
    }
}

#[async_trait]
impl ChatModel for LocalChat {
    fn profile(&self) -> &ModelProfile {
        &self.profile
    }

    fn is_embedded(&self) -> bool {
        true
    }

    async fn complete(
        &self,
        request: ChatRequest,
        mut on_text: TextSink<'_>,
    ) -> Result<Reply, ModelError> {
        let (pieces, mut written) = tokio::sync::mpsc::channel::<String>(64);
        let generating = self.model.run(move |model, cancellation| {
            // A send fails only after the caller has left, which `cancellation` reports.
            model.answer(&request, cancellation, |piece| drop(pieces.blocking_send(piece)))
        });
        let forwarding = async {
            while let Some(piece) = written.recv().await {
                if let Some(on_text) = &mut on_text {
                    on_text(Piece::Text(&piece));
                }
            }
        };
        tokio::join!(generating, forwarding).0
    }
}
