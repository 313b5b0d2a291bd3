//! Turns a picture into the vectors that stand for it in the prompt.

use image::imageops::{self, FilterType};
use image::{Rgb, RgbImage};
use rten_vecmath::ApproxGelu;
use serde::Deserialize;

use crate::error::{Result, rejected};
use crate::nn::{Attention, Linear, Mlp, Norm, Table, Weights, add};
use crate::resident::Cancellation;

const EPSILON: f32 = 1e-6;

#[derive(Deserialize)]
pub(super) struct Config {
    image_size: u32,
    patch_size: u32,
    num_attention_heads: usize,
    #[serde(default = "default_layers")]
    num_hidden_layers: usize,
}

fn default_layers() -> usize {
    12
}

struct Layer {
    attention_norm: Norm,
    attention: Attention,
    mlp_norm: Norm,
    mlp: Mlp,
}

pub(super) struct Vision {
    config: Config,
    patches: Linear,
    positions: Table,
    layers: Vec<Layer>,
    norm: Norm,
    projection: Linear,
}

impl Vision {
    pub(super) fn load(weights: &Weights, config: Config) -> Result<Self> {
        let layer = |index| {
            let name = format!("model.vision_model.encoder.layers.{index}");
            let projections = ["q_proj", "k_proj", "v_proj", "out_proj"];
            Ok(Layer {
                attention_norm: Norm::load(weights, &format!("{name}.layer_norm1"), EPSILON)?,
                attention: Attention::load(
                    weights,
                    &format!("{name}.self_attn"),
                    projections,
                    config.num_attention_heads,
                )?,
                mlp_norm: Norm::load(weights, &format!("{name}.layer_norm2"), EPSILON)?,
                mlp: Mlp {
                    up: Linear::load(weights, &format!("{name}.mlp.fc1"))?,
                    down: Linear::load(weights, &format!("{name}.mlp.fc2"))?,
                },
            })
        };
        Ok(Self {
            patches: Linear::load(weights, "model.vision_model.embeddings.patch_embedding")?,
            positions: weights.table("model.vision_model.embeddings.position_embedding.weight")?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?,
            norm: Norm::load(weights, "model.vision_model.post_layernorm", EPSILON)?,
            projection: Linear::load(weights, "model.connector.modality_projection.proj")?,
            config,
        })
    }

    /// How many tokens a picture becomes.
    pub(super) fn tokens(&self) -> usize {
        self.positions.rows * self.positions.columns / self.projection.inputs()
    }

    pub(super) fn forward(&self, encoded: &[u8], cancellation: &Cancellation) -> Result<Vec<f32>> {
        let mut hidden = self.patches.forward(&self.patch_rows(&self.square(encoded)?));
        add(&mut hidden, &self.positions.to_vec());
        for layer in &self.layers {
            cancellation.check()?;
            let input = layer.attention_norm.forward(&hidden);
            add(
                &mut hidden,
                &layer.attention.forward(&input, &layer.attention.keys_values(&input), false),
            );
            let change = layer.mlp.forward(&layer.mlp_norm.forward(&hidden), ApproxGelu {});
            add(&mut hidden, &change);
        }
        Ok(self.projection.forward(&self.shuffle(&self.norm.forward(&hidden))))
    }

    /// The whole picture, on white, stretched to one tile as the model was trained.
    fn square(&self, encoded: &[u8]) -> Result<RgbImage> {
        let picture = image::load_from_memory(encoded).map_err(rejected)?.into_rgba8();
        let flat = RgbImage::from_fn(picture.width(), picture.height(), |x, y| {
            let [red, green, blue, alpha] = picture.get_pixel(x, y).0.map(u32::from);
            Rgb([red, green, blue].map(|value| (255 - (255 - value) * alpha / 255) as u8))
        });
        Ok(imageops::resize(
            &flat,
            self.config.image_size,
            self.config.image_size,
            FilterType::Lanczos3,
        ))
    }

    fn patch_rows(&self, square: &RgbImage) -> Vec<f32> {
        let size = self.config.patch_size;
        let side = self.config.image_size / size;
        let mut rows = Vec::with_capacity(square.len());
        for patch in 0..side * side {
            let left = patch % side * size;
            let top = patch / side * size;
            for channel in 0..3 {
                let pixels =
                    (0..size * size).map(|at| square.get_pixel(left + at % size, top + at / size));
                rows.extend(pixels.map(|pixel| f32::from(pixel[channel]) / 127.5 - 1.0));
            }
        }
        rows
    }

    /// Joins each square of neighbouring patches into one row.
    fn shuffle(&self, hidden: &[f32]) -> Vec<f32> {
        let width = self.positions.columns;
        let side = self.positions.rows.isqrt();
        let factor = (self.projection.inputs() / width).isqrt();
        let mut rows = Vec::with_capacity(hidden.len());
        for top in (0..side).step_by(factor) {
            for left in (0..side).step_by(factor) {
                for y in top..top + factor {
                    rows.extend_from_slice(&hidden[(y * side + left) * width..][..factor * width]);
                }
            }
        }
        rows
    }
}
