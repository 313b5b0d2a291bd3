//! Sound: decoding without FFmpeg, and preparing it for a speech model.

mod native;
pub(crate) mod pauses;

use bytes::Bytes;
use damda_core::SPEECH_SAMPLE_RATE;
use serde::{Deserialize, Serialize};

pub(crate) use native::{decode, probe};

/// Mono sound at the speech models' rate.
#[derive(Serialize, Deserialize)]
pub(crate) struct Sound {
    /// Little-endian `f32`s.
    pub(crate) raw: Bytes,
    /// Some of the file could not be decoded.
    pub(crate) damaged: bool,
}

impl Sound {
    pub(crate) fn samples(&self) -> Vec<f32> {
        let sample = |bytes: &[u8; 4]| {
            Some(f32::from_le_bytes(*bytes))
                .filter(|sample| sample.is_finite())
                .map_or(0.0, |sample| sample.clamp(-1.0, 1.0))
        };
        self.raw.as_chunks().0.iter().map(sample).collect()
    }
}

/// A 16-bit WAV file of mono samples at the speech models' rate.
pub(crate) fn wav(samples: &[f32]) -> Bytes {
    let size = (samples.len() * 2) as u32;
    let mut file = Vec::with_capacity(44 + size as usize);
    file.extend(
        [*b"RIFF", (36 + size).to_le_bytes(), *b"WAVE", *b"fmt ", 16u32.to_le_bytes()]
            .as_flattened(),
    );
    // Integer samples, one channel; rate; bytes a second; bytes a frame, bits a sample.
    file.extend(
        [
            [1, 0, 1, 0],
            SPEECH_SAMPLE_RATE.to_le_bytes(),
            (2 * SPEECH_SAMPLE_RATE).to_le_bytes(),
            [2, 0, 16, 0],
        ]
        .as_flattened(),
    );
    file.extend([*b"data", size.to_le_bytes()].as_flattened());
    file.extend(samples.iter().flat_map(|sample| ((sample * 32767.0) as i16).to_le_bytes()));
    file.into()
}
