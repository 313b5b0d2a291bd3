//! An XLM-RoBERTa model that scores a text against a query.

use std::path::Path;

use async_trait::async_trait;
use damda_core::{ModelError, Reranker};

use crate::Hub;
use crate::encoder::Encoder;
use crate::error::Result;
use crate::nn::Linear;
use crate::resident::{Cancellation, Load, Resident};

/// A cross-encoder, such as mMARCO's MiniLM, downloaded on first use and run in process.
pub struct CrossEncoder(Resident<Model>);

impl CrossEncoder {
    /// The model `repo`, or the absolute path of a folder with its files.
    pub fn new(hub: Hub, repo: &str) -> Self {
        Self(Resident::new(hub, repo))
    }

    /// Downloads the model now, if it is missing.
    pub async fn download(&self) -> Result<(), ModelError> {
        self.0.download().await.map(drop)
    }
}

#[async_trait]
impl Reranker for CrossEncoder {
    async fn rerank(&self, query: String, texts: Vec<String>) -> Result<Vec<f32>, ModelError> {
        self.0.run(move |model, cancellation| model.scores(&query, &texts, cancellation)).await
    }
}

struct Model {
    encoder: Encoder,
    dense: Linear,
    output: Linear,
}

impl Load for Model {
    const FAMILY: &'static str = "XLM-RoBERTa";
    const ARCHITECTURES: &'static [&'static str] = &["xlm-roberta"];
    const FILES: &'static [&'static str] = &["config.json", "tokenizer.json", "model.safetensors"];

    fn load(folder: &Path) -> Result<Self> {
        let weights = Encoder::open_weights(folder)?;
        Ok(Self {
            encoder: Encoder::load(folder, &weights, "roberta.", 2)?,
            dense: Linear::load(&weights, "classifier.dense")?,
            output: Linear::load(&weights, "classifier.out_proj")?,
        })
    }
}

impl Model {
    fn scores(
        &self,
        query: &str,
        texts: &[String],
        cancellation: &Cancellation,
    ) -> Result<Vec<f32>> {
        let pairs = texts.iter().map(|text| self.encoder.tokenizer.encode((query, text.as_str())));
        let states = self.encoder.forward(&pairs.collect::<Result<Vec<_>>>()?, cancellation)?;
        let score = |rows: &Vec<f32>| {
            let pooled = self.dense.forward(&rows[..self.encoder.width()]);
            self.output.forward(&pooled.into_iter().map(f32::tanh).collect::<Vec<_>>())[0]
        };
        Ok(states.iter().map(score).collect())
    }
}
