//! Layer and RMS normalization.

use rayon::prelude::*;

use super::Weights;
use super::kernels::{dot, sum};
use crate::error::Result;

/// Layer normalization where the model has a bias for it, else RMS normalization.
pub(crate) struct Norm {
    scale: Vec<f32>,
    bias: Option<Vec<f32>>,
    epsilon: f32,
}

impl Norm {
    pub(crate) fn load(weights: &Weights, name: &str, epsilon: f32) -> Result<Self> {
        Ok(Self {
            scale: weights.table(&format!("{name}.weight"))?.to_vec(),
            bias: weights.optional_vector(&format!("{name}.bias"))?,
            epsilon,
        })
    }

    pub(crate) fn forward(&self, input: &[f32]) -> Vec<f32> {
        let width = self.scale.len();
        let mut output = input.to_vec();
        output.par_chunks_mut(width).with_min_len(64).for_each(|row| {
            if self.bias.is_some() {
                let mean = sum(row) / width as f32;
                row.iter_mut().for_each(|value| *value -= mean);
            }
            let factor = (dot(row, row) / width as f32 + self.epsilon).sqrt().recip();
            row.iter_mut().zip(&self.scale).for_each(|(value, scale)| *value *= factor * scale);
            if let Some(bias) = &self.bias {
                super::add(row, bias);
            }
        });
        output
    }
}
