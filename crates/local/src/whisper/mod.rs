//! Speech to text with Whisper.

mod decode;
mod mel;
mod network;
mod sound;

use async_trait::async_trait;
use damda_core::{ModelError, Transcriber};

use crate::Hub;
use crate::resident::Resident;
use decode::Model;

/// A multilingual Whisper model, downloaded on first use and run in process.
pub struct Whisper {
    name: String,
    model: Resident<Model>,
}

impl Whisper {
    /// The model `repo`, such as `openai/whisper-base`, or the absolute path of a folder with its
    /// files.
    pub fn new(hub: Hub, repo: &str) -> Self {
        Self { name: format!("local/{repo}"), model: Resident::new(hub, repo) }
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
impl Transcriber for Whisper {
    fn name(&self) -> &str {
        &self.name
    }

    fn max_secs(&self) -> u32 {
        mel::WINDOW_SECS
    }

    async fn transcribe(
        &self,
        samples: Vec<f32>,
        language: Option<&str>,
    ) -> Result<String, ModelError> {
        let language = language.map(str::to_owned);
        self.model
            .run(move |model, cancellation| {
                model.transcribe(&samples, language.as_deref(), cancellation)
            })
            .await
    }
}
