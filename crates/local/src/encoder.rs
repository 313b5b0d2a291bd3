//! The encoder that BERT and RoBERTa models share.

use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;
use rten_vecmath::Gelu;
use serde::Deserialize;

use crate::encoder_tokenizer::EncoderTokenizer;
use crate::error::Result;
use crate::nn::{Attention, KeysValues, Linear, Mlp, Norm, Table, Weights, add, read_json};
use crate::resident::Cancellation;

const TOKENS_PER_TASK: usize = 80;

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
    pub(crate) tokenizer: EncoderTokenizer,
    /// RoBERTa keeps its first positions for padding.
    first_position: usize,
    words: Table,
    positions: Table,
    first_segment: Vec<f32>,
    norm: Norm,
    layers: Vec<Layer>,
}

impl Encoder {
    pub(crate) fn open_weights(folder: &Path) -> Result<Weights> {
        Weights::open_quantized(folder, |name| name.contains("encoder.layer."))
    }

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
            Ok(Layer {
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
            })
        };
        let table =
            |name: &str| weights.table(&format!("{prefix}embeddings.{name}_embeddings.weight"));
        Ok(Self {
            tokenizer: EncoderTokenizer::load(folder)?,
            first_position,
            words: table("word")?,
            positions: table("position")?,
            first_segment: table("token_type")?.row(0),
            norm: norm(&format!("{prefix}embeddings"))?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?,
        })
    }

    pub(crate) fn width(&self) -> usize {
        self.words.columns
    }

    /// Each text's final states, one row a token.
    pub(crate) fn forward(
        &self,
        texts: &[Vec<u32>],
        cancellation: &Cancellation,
    ) -> Result<Vec<Vec<f32>>> {
        // Each thread takes a few texts through every layer, and so never waits for another.
        let mut tokens = 0;
        let groups = texts.split_inclusive(|text| {
            tokens += text.len();
            tokens >= TOKENS_PER_TASK && std::mem::take(&mut tokens) > 0
        });
        let groups = groups.collect::<Vec<_>>().into_par_iter();
        let states = groups.map(|texts| self.forward_together(texts, cancellation));
        Ok(states.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// The texts' tokens are laid end to end, without padding; only attention keeps them apart.
    fn forward_together(
        &self,
        texts: &[Vec<u32>],
        cancellation: &Cancellation,
    ) -> Result<Vec<Vec<f32>>> {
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
            let KeysValues { keys, values } = attention.keys_values(&hidden);
            let attend = |span: &Range<usize>| {
                let [queries, keys, values] =
                    [&queries, &keys, &values].map(|rows| &rows[span.clone()]);
                attention.heads.attend(queries, keys, values, false)
            };
            let attended = spans.iter().map(attend).collect::<Vec<_>>().concat();
            add(&mut hidden, &attention.output.forward(&attended));
            hidden = layer.attention_norm.forward(&hidden);
            let change = layer.mlp.forward(&hidden, Gelu {});
            add(&mut hidden, &change);
            hidden = layer.mlp_norm.forward(&hidden);
        }
        Ok(spans.into_iter().map(|span| hidden[span].to_vec()).collect())
    }
}
