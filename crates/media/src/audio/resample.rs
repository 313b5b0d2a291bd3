//! Brings sound to the speech models' rate as it is decoded, and writes it to a file.

use std::fs::File;
use std::io::{BufWriter, Write};

use damda_core::SPEECH_SAMPLE_RATE;
use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler};

use crate::MediaError;
use crate::error::Result;

pub(super) struct SpeechWriter {
    file: BufWriter<File>,
    rate: u32,
    resampler: Option<Fft<f32>>,
    waiting: Vec<f32>,
    /// The samples of the resampler's delay that are yet to be dropped.
    delay: usize,
    /// Samples at the original rate that came in, and at the speech rate that went out.
    taken: u64,
    written: u64,
}

impl SpeechWriter {
    pub(super) fn new(file: File, rate: u32) -> Result<Self> {
        let resampler = (rate != SPEECH_SAMPLE_RATE)
            .then(|| Fft::new(rate as usize, SPEECH_SAMPLE_RATE as usize, 1024, 1, FixedSync::Both))
            .transpose()
            .map_err(MediaError::decoder_failed)?;
        let delay = resampler.as_ref().map_or(0, Resampler::output_delay);
        Ok(Self {
            file: BufWriter::new(file),
            rate,
            resampler,
            waiting: Vec::new(),
            delay,
            taken: 0,
            written: 0,
        })
    }

    pub(super) fn rate(&self) -> u32 {
        self.rate
    }

    pub(super) fn push(&mut self, mono: &[f32]) -> Result<()> {
        self.taken += mono.len() as u64;
        self.convert(mono)
    }

    pub(super) fn finish(mut self) -> Result<File> {
        while self.written < self.due() {
            self.convert(&[0.0; 1024])?;
        }
        self.file.into_inner().map_err(|error| error.into_error().into())
    }

    fn due(&self) -> u64 {
        self.taken * u64::from(SPEECH_SAMPLE_RATE) / u64::from(self.rate)
    }

    fn convert(&mut self, mono: &[f32]) -> Result<()> {
        let Some(resampler) = &mut self.resampler else { return self.write(mono) };
        self.waiting.extend(mono);
        let mut converted = Vec::new();
        let size = resampler.input_frames_next();
        for chunk in self.waiting.chunks_exact(size) {
            let input =
                InterleavedSlice::new(chunk, 1, size).map_err(MediaError::decoder_failed)?;
            converted.extend(
                resampler.process(&input, None).map_err(MediaError::decoder_failed)?.take_data(),
            );
        }
        self.waiting.drain(..self.waiting.len() / size * size);
        let dropped = self.delay.min(converted.len());
        self.delay -= dropped;
        self.write(&converted[dropped..])
    }

    fn write(&mut self, samples: &[f32]) -> Result<()> {
        let samples = &samples[..samples.len().min((self.due() - self.written) as usize)];
        self.written += samples.len() as u64;
        let codes =
            samples.iter().flat_map(|sample| ((sample * 32768.0).round() as i16).to_le_bytes());
        Ok(self.file.write_all(&codes.collect::<Vec<_>>())?)
    }
}
