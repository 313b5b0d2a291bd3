//! The language model.

use rten_vecmath::Silu;
use serde::Deserialize;

use crate::error::{Result, rejected};
use crate::nn::{Attention, KeysValues, Linear, Norm, Table, Weights, activate, add};
use crate::resident::Cancellation;

#[derive(Deserialize)]
pub(super) struct Config {
    pub(super) max_position_embeddings: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    rms_norm_eps: f32,
    rope_theta: f32,
    rope_scaling: Option<serde::de::IgnoredAny>,
}

struct Layer {
    attention_norm: Norm,
    attention: Attention,
    mlp_norm: Norm,
    gate: Linear,
    up: Linear,
    down: Linear,
}

pub(super) struct Llama {
    pub(super) config: Config,
    pub(super) tokens: Table,
    layers: Vec<Layer>,
    norm: Norm,
    head: Linear,
}

/// The keys and values of the tokens that the model has read so far.
#[derive(Default)]
pub(super) struct KvCache {
    layers: Vec<KeysValues>,
    length: usize,
}

impl Llama {
    /// `prefix` begins the names of its tensors.
    pub(super) fn load(weights: &Weights, prefix: &str, config: Config) -> Result<Self> {
        let layer = |index| {
            let name = format!("{prefix}.layers.{index}");
            let projections = ["q_proj", "k_proj", "v_proj", "o_proj"];
            Ok(Layer {
                attention_norm: Norm::load(
                    weights,
                    &format!("{name}.input_layernorm"),
                    config.rms_norm_eps,
                )?,
                attention: Attention::load(
                    weights,
                    &format!("{name}.self_attn"),
                    projections,
                    config.num_attention_heads,
                )?,
                mlp_norm: Norm::load(
                    weights,
                    &format!("{name}.post_attention_layernorm"),
                    config.rms_norm_eps,
                )?,
                gate: Linear::load(weights, &format!("{name}.mlp.gate_proj"))?,
                up: Linear::load(weights, &format!("{name}.mlp.up_proj"))?,
                down: Linear::load(weights, &format!("{name}.mlp.down_proj"))?,
            })
        };
        if config.rope_scaling.is_some() {
            return Err(rejected(
                "the model scales its positions, which SmolVLM and SmolLM2 do not",
            ));
        }
        let embeddings = format!("{prefix}.embed_tokens");
        Ok(Self {
            tokens: weights.table(&format!("{embeddings}.weight"))?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?,
            norm: Norm::load(weights, &format!("{prefix}.norm"), config.rms_norm_eps)?,
            head: Linear::load(
                weights,
                if weights.has("lm_head.weight") { "lm_head" } else { &embeddings },
            )?,
            config,
        })
    }

    /// Reads more embedded tokens and scores every possible next one.
    pub(super) fn forward(
        &self,
        mut hidden: Vec<f32>,
        kv_cache: &mut KvCache,
        cancellation: &Cancellation,
    ) -> Result<Vec<f32>> {
        let width = self.tokens.columns;
        let positions = kv_cache.length..kv_cache.length + hidden.len() / width;
        kv_cache.length = positions.end;
        kv_cache.layers.resize_with(self.layers.len(), KeysValues::default);
        let angles = self.rotary_angles(positions, width / self.config.num_attention_heads);
        for (layer, cache) in self.layers.iter().zip(&mut kv_cache.layers) {
            cancellation.check()?;
            let input = layer.attention_norm.forward(&hidden);
            let mut queries = layer.attention.query.forward(&input);
            let mut new = layer.attention.keys_values(&input);
            rotate(&mut queries, &angles);
            rotate(&mut new.keys, &angles);
            cache.extend(new);
            let attended = layer.attention.heads.attend(&queries, &cache.keys, &cache.values, true);
            add(&mut hidden, &layer.attention.output.forward(&attended));

            let input = layer.mlp_norm.forward(&hidden);
            let mut gated = layer.gate.forward(&input);
            activate(&mut gated, &Silu {});
            gated.iter_mut().zip(layer.up.forward(&input)).for_each(|(gate, up)| *gate *= up);
            add(&mut hidden, &layer.down.forward(&gated));
        }
        Ok(self.head.forward(&self.norm.forward(&hidden[hidden.len() - width..])))
    }

    /// For each position, the sine and cosine for each pair of a head's numbers.
    fn rotary_angles(
        &self,
        positions: std::ops::Range<usize>,
        head_width: usize,
    ) -> Vec<Vec<(f32, f32)>> {
        let frequency =
            |pair: usize| self.config.rope_theta.powf(-2.0 * pair as f32 / head_width as f32);
        let frequencies: Vec<f32> = (0..head_width / 2).map(frequency).collect();
        positions
            .map(|position| {
                frequencies
                    .iter()
                    .map(|frequency| (position as f32 * frequency).sin_cos())
                    .collect()
            })
            .collect()
    }
}

fn rotate(rows: &mut [f32], angles: &[Vec<(f32, f32)>]) {
    let width = rows.len() / angles.len();
    for (row, angles) in rows.chunks_mut(width).zip(angles) {
        for head in row.chunks_mut(2 * angles.len()) {
            let (firsts, seconds) = head.split_at_mut(angles.len());
            for ((first, second), (sin, cos)) in firsts.iter_mut().zip(seconds).zip(angles) {
                (*first, *second) = (*first * cos - *second * sin, *second * cos + *first * sin);
            }
        }
    }
}
