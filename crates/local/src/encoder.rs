//! The encoder that BERT and RoBERTa models share.

use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;
use rten_vecmath::Gelu;
use serde::Deserialize;
use tokenizers::Tokenizer;

use crate::error::{Result, rejected};
use crate::nn::{Attention, Linear, Mlp, Norm, Table, Weights, add, read_json, read_tokenizer};
use crate::resident::Cancellation;

/// The length that sentence models of this family were trained on.
const MAX_TOKENS: usize = 128;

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

pub(crate) struct Encoder {
    pub(crate) tokenizer: Tokenizer,
    /// RoBERTa keeps its first positions for padding.
    first_position: usize,
    words: Table,
    positions: Table,
    first_segment: Vec<f32>,
    norm: Norm,
    layers: Vec<Layer>,
}

impl Encoder {
    /// `prefix` begins the names of its weights.
    pub(crate) fn load(
        folder: &Path,
        weights: &Weights,
        prefix: &str,
        first_position: usize,
    ) -> Result<Self> {
        let config: Config = read_json(&folder.join("config.json"))?;
        let norm =
            |name: &str| Norm::load(weights, &format!("{name}.LayerNorm"), config.layer_norm_eps);
        let layer = |index| {
            let name = format!("{prefix}encoder.layer.{index}");
            let projections = ["self.query", "self.key", "self.value", "output.dense"];
            let mut layer = Layer {
                attention: Attention::load(
                    weights,
                    &format!("{name}.attention"),
                    projections,
                    config.num_attention_heads,
                )?,
                attention_norm: norm(&format!("{name}.attention.output"))?,
                mlp: Mlp {
                    up: Linear::load(weights, &format!("{name}.intermediate.dense"))?,
                    down: Linear::load(weights, &format!("{name}.output.dense"))?,
                },
                mlp_norm: norm(&format!("{name}.output"))?,
            };
            layer.attention.pack();
            layer.mlp.pack();
            Ok(layer)
        };
        let mut tokenizer = read_tokenizer(folder)?;
        let truncation =
            tokenizers::TruncationParams { max_length: MAX_TOKENS, ..Default::default() };
        tokenizer.with_truncation(Some(truncation)).map_err(rejected)?;
        let table =
            |name: &str| weights.table(&format!("{prefix}embeddings.{name}_embeddings.weight"));
        Ok(Self {
            tokenizer,
            first_position,
            words: table("word")?,
            positions: table("position")?,
            first_segment: table("token_type")?.row(0),
            norm: norm(&format!("{prefix}embeddings"))?,
            layers: (0..config.num_hidden_layers)
                .into_par_iter()
                .map(layer)
                .collect::<Result<_>>()?,
        })
    }

    pub(crate) fn width(&self) -> usize {
        self.words.columns
    }

    /// The texts' tokens are laid end to end, without padding; only attention keeps them apart. It
    /// gives their final states, and each text's stretch of those.
    pub(crate) fn forward(
        &self,
        texts: &[Vec<u32>],
        cancellation: &Cancellation,
    ) -> Result<(Vec<f32>, Vec<Range<usize>>)> {
        let mut hidden = Vec::new();
        let mut spans = Vec::new();
        for text in texts {
            let start = hidden.len();
            for (position, &token) in text.iter().enumerate() {
                let mut row = self.words.row(token as usize);
                add(&mut row, &self.positions.row(self.first_position + position));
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
            let attend = |span: &Range<usize>| {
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
        Ok((hidden, spans))
    }
}
