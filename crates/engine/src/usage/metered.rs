//! Hosted speech and embedding models, whose calls count for whoever is [paying](crate::Payer).

use std::sync::Arc;

use async_trait::async_trait;
use damda_core::{Embedder, ModelError, SPEECH_SAMPLE_RATE, Transcriber, Usage, tokens};

use super::payer::charge;

/// Providers bill sound by its length, and the ledger holds tokens.
const TOKENS_PER_MINUTE: usize = 1000;

/// What so many samples count as.
pub fn tokens_of_speech(samples: usize) -> u32 {
    (samples * TOKENS_PER_MINUTE).div_ceil(60 * SPEECH_SAMPLE_RATE as usize) as u32
}

/// A model whose calls are counted.
pub struct Metered<M: ?Sized>(pub Arc<M>);

#[async_trait]
impl Transcriber for Metered<dyn Transcriber> {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn max_secs(&self) -> u32 {
        self.0.max_secs()
    }

    async fn transcribe(
        &self,
        samples: Vec<f32>,
        language: Option<&str>,
    ) -> Result<String, ModelError> {
        let heard = tokens_of_speech(samples.len());
        let charge =
            charge("transcription", self.name(), Usage::new(heard, heard, 0), None).await?;
        let text = self.0.transcribe(samples, language).await;
        charge
            .record(text.as_ref().ok().map(|text| Usage::new(heard, tokens::estimate(text), 0)))
            .await;
        text
    }
}

#[async_trait]
impl Embedder for Metered<dyn Embedder> {
    fn name(&self) -> &str {
        self.0.name()
    }

    async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, ModelError> {
        let read = texts.iter().map(|text| tokens::estimate(text)).fold(0, u32::saturating_add);
        let usage = Usage::new(read, 0, 0);
        let charge = charge("embedding", self.name(), usage, None).await?;
        let vectors = self.0.embed(texts).await;
        charge.record(vectors.is_ok().then_some(usage)).await;
        vectors
    }
}
