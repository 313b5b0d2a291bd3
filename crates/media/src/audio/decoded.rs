//! Decoded audio. It stays on disk and is read piece by piece, so memory does not grow with it.

use std::io::Read;

use damda_core::SPEECH_SAMPLE_RATE;

use super::mono::Mixer;
use super::pauses;
use crate::Source;
use crate::error::Result;

const RATE: usize = SPEECH_SAMPLE_RATE as usize;

/// Sound at the speech models' rate.
#[derive(Clone)]
pub(crate) struct DecodedAudio {
    /// Interleaved little-endian `i16`s.
    pub(crate) raw: Source,
    pub(crate) channels: usize,
    /// Some of the file could not be decoded.
    pub(crate) damaged: bool,
}

impl DecodedAudio {
    pub(crate) fn secs(&self) -> f64 {
        self.raw.size() as f64 / (2 * self.channels * RATE) as f64
    }

    pub(crate) fn pieces(&self, max_secs: u32) -> Result<Pieces> {
        Ok(Pieces {
            reader: self.raw.reader()?,
            channels: self.channels,
            mixer: Mixer::default(),
            max_secs: max_secs.max(2),
            ahead: Vec::new(),
            position: 0,
        })
    }
}

/// Reads a recording as mono pieces that end in pauses.
pub(crate) struct Pieces {
    reader: Box<dyn Read + Send>,
    channels: usize,
    mixer: Mixer,
    max_secs: u32,
    ahead: Vec<f32>,
    position: usize,
}

impl Pieces {
    /// The next piece, and the sample at which it starts.
    pub(crate) fn read(&mut self) -> Result<Option<(usize, Vec<f32>)>> {
        let wanted = (self.max_secs as usize + 1) * RATE - self.ahead.len();
        let mut raw = Vec::new();
        self.reader.by_ref().take((wanted * self.channels * 2) as u64).read_to_end(&mut raw)?;
        let samples =
            raw.as_chunks().0.iter().map(|code| f32::from(i16::from_le_bytes(*code)) / 32768.0);
        self.mixer.mix(&samples.collect::<Vec<_>>(), self.channels, &mut self.ahead);
        let piece: Vec<f32> =
            self.ahead.drain(..pauses::first_piece(&self.ahead, self.max_secs)).collect();
        let start = self.position;
        self.position += piece.len();
        Ok((!piece.is_empty()).then_some((start, piece)))
    }
}
