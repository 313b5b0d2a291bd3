//! Sentence embeddings from a BERT encoder, by mean pooling.

use std::path::Path;

use async_trait::async_trait;
use damda_core::{Embedder, ModelError};
use rayon::prelude::*;
use rten_vecmath::Gelu;
use serde::Deserialize;
use tokenizers::Tokenizer;

use crate::Hub;
use crate::error::{Result, rejected};
use crate::nn::{Attention, Linear, Mlp, Norm, Table, Weights, add, read_json, read_tokenizer};
use crate::resident::{Cancellation, Load, Resident};

/// The length that sentence models of this family were trained on.
const MAX_TOKENS: usize = 128;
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

#[derive(Deserialize)]
struct Config {
    num_hidden_layers: usize,
    num_attention_heads: usize,
    layer_norm_eps: f32,
}

struct Layer {
    attention: Attention,
    attention_norm: Norm,
    mlp: Mlp,
    mlp_norm: Norm,
}

struct Model {
    tokenizer: Tokenizer,
    words: Table,
    positions: Table,
    first_segment: Vec<f32>,
    norm: Norm,
    layers: Vec<Layer>,
}

impl Load for Model {
    const FAMILY: &'static str = "BERT";
    const ARCHITECTURES: &'static [&'static str] = &["bert"];
    const FILES: &'static [&'static str] = &["config.json", "tokenizer.json", "model.safetensors"];

    fn load(folder: &Path) -> Result<Self> {
        let config: Config = read_json(&folder.join("config.json"))?;
        let weights = Weights::open(folder)?;
        let norm =
            |name: &str| Norm::load(&weights, &format!("{name}.LayerNorm"), config.layer_norm_eps);
        let layer = |index| {
            let name = format!("encoder.layer.{index}");
            let projections = ["self.query", "self.key", "self.value", "output.dense"];
            Ok(Layer {
                attention: Attention::load(
                    &weights,
                    &format!("{name}.attention"),
                    projections,
                    config.num_attention_heads,
                )?,
                attention_norm: norm(&format!("{name}.attention.output"))?,
                mlp: Mlp {
                    up: Linear::load(&weights, &format!("{name}.intermediate.dense"))?,
                    down: Linear::load(&weights, &format!("{name}.output.dense"))?,
                },
                mlp_norm: norm(&format!("{name}.output"))?,
            })
        };
        let mut tokenizer = read_tokenizer(folder)?;
        let truncation =
            tokenizers::TruncationParams { max_length: MAX_TOKENS, ..Default::default() };
        tokenizer.with_truncation(Some(truncation)).map_err(rejected)?;
        Ok(Self {
            tokenizer,
            words: weights.table("embeddings.word_embeddings.weight")?,
            positions: weights.table("embeddings.position_embeddings.weight")?,
            first_segment: weights.table("embeddings.token_type_embeddings.weight")?.row(0),
            norm: norm("embeddings")?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?,
        })
    }
}

impl Model {
    /// The texts' tokens are laid end to end, without padding; only attention keeps them apart.
    fn embed(&self, texts: &[String], cancellation: &Cancellation) -> Result<Vec<Vec<f32>>> {
        let mut hidden = Vec::new();
        let mut spans = Vec::new();
        for text in texts {
            let start = hidden.len();
            let encoding = self.tokenizer.encode_fast(text.as_str(), true).map_err(rejected)?;
            for (position, &token) in encoding.get_ids().iter().enumerate() {
                let mut row = self.words.row(token as usize);
                add(&mut row, &self.positions.row(position));
                add(&mut row, &self.first_segment);
                hidden.extend(row);
            }
            spans.push(start..hidden.len());
        }
        hidden = self.norm.forward(&hidden);
        for layer in &self.layers {
            cancellation.check()?;
            let attention = &layer.attention;
            let queries = attention.query.forward(&hidden);
            let cache = attention.keys_values(&hidden);
            let attend = |span: &std::ops::Range<usize>| {
                attention.heads.attend(
                    &queries[span.clone()],
                    &cache.keys[span.clone()],
                    &cache.values[span.clone()],
                    false,
                )
            };
            add(
                &mut hidden,
                &attention
                    .output
                    .forward(&spans.par_iter().map(attend).collect::<Vec<_>>().concat()),
            );
            hidden = layer.attention_norm.forward(&hidden);
            let change = layer.mlp.forward(&hidden, Gelu {});
            add(&mut hidden, &change);
            hidden = layer.mlp_norm.forward(&hidden);
        }
        let width = self.words.columns;
        let mean = |span: std::ops::Range<usize>| {
            let mut sum = vec![0.0; width];
            let count = (span.len() / width) as f32;
            hidden[span].chunks(width).for_each(|row| add(&mut sum, row));
            sum.iter().map(|total| total / count).collect()
        };
        Ok(spans.into_iter().map(mean).collect())
    }
}
