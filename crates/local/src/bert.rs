//! Sentence embeddings from a BERT encoder, by mean pooling.

use std::ops::Range;
use std::path::Path;

use async_trait::async_trait;
use damda_core::{Embedder, ModelError};

use crate::Hub;
use crate::encoder::Encoder;
use crate::error::{Result, rejected};
use crate::nn::{Weights, add};
use crate::resident::{Cancellation, Load, Resident};

/// Texts in a batch share their matrix products, which is several times faster than embedding each
/// alone.
const BATCH: usize = 32;

/// A BERT sentence model, such as the MiniLM family, downloaded on first use and run in process.
pub struct SentenceModel {
    name: String,
    model: Resident<Model>,
}

impl SentenceModel {
    /// The model `repo`, or the absolute path of a folder with its files.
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
impl Embedder for SentenceModel {
    fn name(&self) -> &str {
        &self.name
    }

    async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, ModelError> {
        let embed = move |model: &mut Model, cancellation: &Cancellation| {
            let batches = texts.chunks(BATCH).map(|batch| model.embed(batch, cancellation));
            Ok(batches.collect::<Result<Vec<_>>>()?.concat())
        };
        self.model.run(embed).await
    }
}

struct Model(Encoder);

impl Load for Model {
    const FAMILY: &'static str = "BERT";
    const ARCHITECTURES: &'static [&'static str] = &["bert"];
    const FILES: &'static [&'static str] = &["config.json", "tokenizer.json", "model.safetensors"];

    fn load(folder: &Path) -> Result<Self> {
        Encoder::load(folder, &Weights::open(folder)?, "", 0).map(Self)
    }
}

impl Model {
    fn embed(&self, texts: &[String], cancellation: &Cancellation) -> Result<Vec<Vec<f32>>> {
        let encode = |text: &String| {
            Ok(self
                .0
                .tokenizer
                .encode_fast(text.as_str(), true)
                .map_err(rejected)?
                .get_ids()
                .to_vec())
        };
        let tokens = texts.iter().map(encode).collect::<Result<Vec<_>>>()?;
        let (hidden, spans) = self.0.forward(&tokens, cancellation)?;
        let width = self.0.width();
        let mean = |span: Range<usize>| {
            let mut sum = vec![0.0; width];
            let count = (span.len() / width) as f32;
            hidden[span].chunks(width).for_each(|row| add(&mut sum, row));
            sum.iter().map(|total| total / count).collect()
        };
        Ok(spans.into_iter().map(mean).collect())
    }
}
