//! The feed-forward block of a transformer layer.

use rten_simd::SimdUnaryOp;

use super::{Linear, activate};

/// Two linear layers with an activation between them.
pub(crate) struct Mlp {
    pub(crate) up: Linear,
    pub(crate) down: Linear,
}

impl Mlp {
    pub(crate) fn quantize(&mut self) {
        self.up.quantize();
        self.down.quantize();
    }

    pub(crate) fn pack(&mut self) {
        self.up.pack();
        self.down.pack();
    }

    pub(crate) fn forward(
        &self,
        input: &[f32],
        function: impl SimdUnaryOp<f32> + Sync,
    ) -> Vec<f32> {
        let mut hidden = self.up.forward(input);
        activate(&mut hidden, function);
        self.down.forward(&hidden)
    }
}
