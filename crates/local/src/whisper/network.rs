//! Whisper's encoder and decoder.

use rten_vecmath::Gelu;
use serde::Deserialize;

use super::sound::{HEAD_WIDTH, Sound};
use crate::error::{Result, rejected};
use crate::nn::{Attention, KeysValues, Linear, Mlp, Norm, Table, Weights, activate, add};
use crate::resident::Cancellation;

const EPSILON: f32 = 1e-5;
const PROJECTIONS: [&str; 4] = ["q_proj", "k_proj", "v_proj", "out_proj"];

#[derive(Deserialize)]
pub(super) struct Config {
    encoder_layers: usize,
    encoder_attention_heads: usize,
    decoder_layers: usize,
    decoder_attention_heads: usize,
}

struct Layer {
    attention_norm: Norm,
    attention: Attention,
    mlp_norm: Norm,
    mlp: Mlp,
}

impl Layer {
    fn load(weights: &Weights, name: &str, heads: usize) -> Result<Self> {
        Ok(Self {
            attention_norm: Norm::load(weights, &format!("{name}.self_attn_layer_norm"), EPSILON)?,
            attention: Attention::load(weights, &format!("{name}.self_attn"), PROJECTIONS, heads)?,
            mlp_norm: Norm::load(weights, &format!("{name}.final_layer_norm"), EPSILON)?,
            mlp: Mlp {
                up: Linear::load(weights, &format!("{name}.fc1"))?,
                down: Linear::load(weights, &format!("{name}.fc2"))?,
            },
        })
    }

    fn attend(&self, hidden: &mut [f32], cache: &mut KeysValues, causal: bool) {
        let input = self.attention_norm.forward(hidden);
        cache.extend(self.attention.keys_values(&input));
        add(hidden, &self.attention.forward(&input, cache, causal));
    }

    fn feed_forward(&self, hidden: &mut [f32]) {
        let change = self.mlp.forward(&self.mlp_norm.forward(hidden), Gelu {});
        add(hidden, &change);
    }
}

pub(super) struct Encoder {
    convolutions: [Linear; 2],
    positions: Table,
    layers: Vec<Layer>,
    norm: Norm,
}

impl Encoder {
    pub(super) fn load(weights: &Weights, config: &Config) -> Result<Self> {
        let layer = |index| {
            Layer::load(
                weights,
                &format!("model.encoder.layers.{index}"),
                config.encoder_attention_heads,
            )
        };
        Ok(Self {
            convolutions: [
                Linear::load(weights, "model.encoder.conv1")?,
                Linear::load(weights, "model.encoder.conv2")?,
            ],
            positions: weights.table("model.encoder.embed_positions.weight")?,
            layers: (0..config.encoder_layers).map(layer).collect::<Result<_>>()?,
            norm: Norm::load(weights, "model.encoder.layer_norm", EPSILON)?,
        })
    }

    pub(super) fn forward(&self, mel: &[f32], cancellation: &Cancellation) -> Result<Vec<f32>> {
        let mut hidden =
            convolve(&self.convolutions[1], &convolve(&self.convolutions[0], mel, 1), 2);
        add(&mut hidden, &self.positions.to_vec());
        for layer in &self.layers {
            cancellation.check()?;
            layer.attend(&mut hidden, &mut KeysValues::default(), false);
            layer.feed_forward(&mut hidden);
        }
        Ok(self.norm.forward(&hidden))
    }
}

/// A convolution of width three over time, as a matrix product, then GELU.
fn convolve(kernel: &Linear, input: &[f32], stride: usize) -> Vec<f32> {
    let channels = kernel.inputs() / 3;
    let frames = input.len() / channels;
    let mut windows = vec![0.0; frames / stride * kernel.inputs()];
    for (index, window) in windows.chunks_mut(kernel.inputs()).enumerate() {
        for tap in 0..3 {
            if let Some(frame) =
                (index * stride + tap).checked_sub(1).filter(|&frame| frame < frames)
            {
                let slots = window[tap..].iter_mut().step_by(3);
                slots.zip(&input[frame * channels..]).for_each(|(slot, value)| *slot = *value);
            }
        }
    }
    let mut output = kernel.forward(&windows);
    activate(&mut output, &Gelu {});
    output
}

struct DecoderLayer {
    own: Layer,
    cross_norm: Norm,
    cross_attention: Attention,
}

pub(super) struct Decoder {
    tokens: Table,
    positions: Table,
    layers: Vec<DecoderLayer>,
    norm: Norm,
    head: Linear,
}

/// The decoder's cached keys and values, for the audio and for the tokens so far.
pub(super) struct DecoderState {
    sound: Vec<Sound>,
    written: Vec<KeysValues>,
    position: usize,
}

impl Decoder {
    pub(super) fn load(weights: &Weights, config: &Config) -> Result<Self> {
        let heads = config.decoder_attention_heads;
        let layer = |index| {
            let name = format!("model.decoder.layers.{index}");
            let cross_attention =
                Attention::load(weights, &format!("{name}.encoder_attn"), PROJECTIONS, heads)?;
            if cross_attention.heads.width != HEAD_WIDTH {
                return Err(rejected(format!(
                    "the model's attention heads are not {HEAD_WIDTH} wide, as Whisper's are"
                )));
            }
            Ok(DecoderLayer {
                own: Layer::load(weights, &name, heads)?,
                cross_norm: Norm::load(
                    weights,
                    &format!("{name}.encoder_attn_layer_norm"),
                    EPSILON,
                )?,
                cross_attention,
            })
        };
        Ok(Self {
            tokens: weights.table("model.decoder.embed_tokens.weight")?,
            positions: weights.table("model.decoder.embed_positions.weight")?,
            layers: (0..config.decoder_layers).map(layer).collect::<Result<_>>()?,
            norm: Norm::load(weights, "model.decoder.layer_norm", EPSILON)?,
            head: Linear::load(weights, "model.decoder.embed_tokens")?,
        })
    }

    pub(super) fn max_tokens(&self) -> usize {
        self.positions.rows
    }

    pub(super) fn start(&self, sound: &[f32]) -> DecoderState {
        let heard = |DecoderLayer { cross_attention, .. }: &DecoderLayer| {
            Sound::new(&cross_attention.keys_values(sound), cross_attention.heads.query)
        };
        DecoderState {
            sound: self.layers.iter().map(heard).collect(),
            written: self.layers.iter().map(|_| KeysValues::default()).collect(),
            position: 0,
        }
    }

    /// Reads one token and scores every possible next one.
    pub(super) fn step(&self, token: u32, state: &mut DecoderState) -> Vec<f32> {
        self.head.forward(&self.norm.forward(&self.read(token, state)))
    }

    /// Reads a token whose successor is known, and so needs no scores.
    pub(super) fn read(&self, token: u32, state: &mut DecoderState) -> Vec<f32> {
        let mut hidden = self.tokens.row(token as usize);
        add(&mut hidden, &self.positions.row(state.position));
        state.position += 1;
        for ((layer, written), sound) in
            self.layers.iter().zip(&mut state.written).zip(&state.sound)
        {
            layer.own.attend(&mut hidden, written, true);
            let query = layer.cross_attention.query.forward(&layer.cross_norm.forward(&hidden));
            add(&mut hidden, &layer.cross_attention.output.forward(&sound.attend(&query)));
            layer.own.feed_forward(&mut hidden);
        }
        hidden
    }
}
