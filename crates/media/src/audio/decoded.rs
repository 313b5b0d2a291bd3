//! Decoded audio, as it passes from a decoder to a speech model.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

/// Mono sound at the speech models' rate.
#[derive(Serialize, Deserialize)]
pub(crate) struct DecodedAudio {
    /// Little-endian `f32`s.
    pub(crate) raw: Bytes,
    /// Some of the file could not be decoded.
    pub(crate) damaged: bool,
}

impl DecodedAudio {
    pub(crate) fn samples(&self) -> Vec<f32> {
        let sample = |bytes: &[u8; 4]| {
            Some(f32::from_le_bytes(*bytes))
                .filter(|sample| sample.is_finite())
                .map_or(0.0, |sample| sample.clamp(-1.0, 1.0))
        };
        self.raw.as_chunks().0.iter().map(sample).collect()
    }
}
