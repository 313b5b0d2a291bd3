//! The feed-forward block of a transformer layer.

use rayon::prelude::*;
use rten_simd::SimdUnaryOp;

use super::int8::ROWS_PER_TASK;
use super::{Linear, activate};

/// Two linear layers with an activation between them.
pub(crate) struct Mlp {
    pub(crate) up: Linear,
    pub(crate) down: Linear,
}

impl Mlp {
    pub(crate) fn forward(
        &self,
        input: &[f32],
        function: impl SimdUnaryOp<f32> + Sync,
    ) -> Vec<f32> {
        let through = |rows: &[f32]| {
            let mut hidden = self.up.forward(rows);
            activate(&mut hidden, &function);
            self.down.forward(&hidden)
        };
        if !self.up.is_quantized() {
            return through(input);
        }
        // The wide rows in the middle then never leave a core's cache.
        input.par_chunks(ROWS_PER_TASK * self.up.inputs()).map(through).collect::<Vec<_>>().concat()
    }
}
