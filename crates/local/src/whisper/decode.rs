//! From sound to words: language detection, greedy decoding, and telling speech from noise.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;
use tokenizers::Tokenizer;

use super::mel;
use super::network::{Decoder, Encoder};
use crate::error::{Result, rejected};
use crate::nn::{Weights, argmax, loop_length, read_json, read_tokenizer};
use crate::resident::{Cancellation, Load};

/// Whisper writes a stock phrase for noise. Text is dropped when the model thinks that there is no
/// speech and is also unsure of the words.
const NO_SPEECH_PROBABILITY: f32 = 0.6;
const UNSURE_LOG_PROBABILITY: f32 = -0.4;

#[derive(Deserialize)]
struct Generation {
    decoder_start_token_id: u32,
    eos_token_id: u32,
    no_timestamps_token_id: u32,
    lang_to_id: HashMap<String, u32>,
    task_to_id: Tasks,
    suppress_tokens: Vec<u32>,
    begin_suppress_tokens: Vec<u32>,
}

#[derive(Deserialize)]
struct Tasks {
    transcribe: u32,
}

#[derive(Deserialize)]
struct Preprocessor {
    mel_filters: Vec<Vec<f32>>,
}

pub(super) struct Model {
    encoder: Encoder,
    decoder: Decoder,
    generation: Generation,
    filters: Vec<Vec<f32>>,
    tokenizer: Tokenizer,
}

impl Load for Model {
    const FAMILY: &'static str = "Whisper";
    const ARCHITECTURES: &'static [&'static str] = &["whisper"];
    const FILES: &'static [&'static str] = &[
        "config.json",
        "generation_config.json",
        "preprocessor_config.json",
        "tokenizer.json",
        "model.safetensors",
    ];

    fn load(folder: &Path) -> Result<Self> {
        let config = read_json(&folder.join("config.json"))?;
        let weights = Weights::open_quantized(folder, |name| !name.contains("embed_positions"))?;
        Ok(Self {
            encoder: Encoder::load(&weights, &config)?,
            decoder: Decoder::load(&weights, &config)?,
            generation: read_json(&folder.join("generation_config.json"))?,
            filters: read_json::<Preprocessor>(&folder.join("preprocessor_config.json"))?
                .mel_filters,
            tokenizer: read_tokenizer(folder)?,
        })
    }
}

impl Model {
    pub(super) fn transcribe(
        &self,
        samples: &[f32],
        language: Option<&str>,
        cancellation: &Cancellation,
    ) -> Result<String> {
        if samples.len() > mel::SAMPLES {
            return Err(rejected(format!("Whisper hears {} s at a time", mel::WINDOW_SECS)));
        }
        let ids = &self.generation;
        let language = language.map(|code| self.language_token(code)).transpose()?;
        let sound =
            self.encoder.forward(&mel::spectrogram(samples, &self.filters), cancellation)?;
        let mut state = self.decoder.start(&sound);

        let opening = self.decoder.step(ids.decoder_start_token_id, &mut state);
        // The vocabulary has "no speech" just before "no timestamps".
        let no_speech = log_probability(&opening, ids.no_timestamps_token_id - 1).exp();
        let by_score = |a: &u32, b: &u32| opening[*a as usize].total_cmp(&opening[*b as usize]);
        let language = language.or_else(|| ids.lang_to_id.values().copied().max_by(by_score));
        for token in language.into_iter().chain([ids.task_to_id.transcribe]) {
            self.decoder.read(token, &mut state);
        }

        let mut tokens = Vec::new();
        let mut confidence = 0.0;
        let mut steps = 0.0;
        let mut last = ids.no_timestamps_token_id;
        while tokens.len() + 4 < self.decoder.max_tokens() {
            cancellation.check()?;
            let mut scores = self.decoder.step(last, &mut state);
            scores.truncate(ids.eos_token_id as usize + 1);
            let at_start = if tokens.is_empty() { &ids.begin_suppress_tokens[..] } else { &[] };
            for &banned in ids.suppress_tokens.iter().chain(at_start) {
                scores
                    .get_mut(banned as usize)
                    .into_iter()
                    .for_each(|score| *score = f32::NEG_INFINITY);
            }
            last = argmax(&scores);
            confidence += log_probability(&scores, last);
            steps += 1.0;
            if last == ids.eos_token_id {
                break;
            }
            tokens.push(last);
            if let Some(period) = loop_length(&tokens) {
                while tokens.len() > period
                    && tokens[tokens.len() - 1] == tokens[tokens.len() - 1 - period]
                {
                    tokens.pop();
                }
                break;
            }
        }
        if no_speech > NO_SPEECH_PROBABILITY && confidence / steps < UNSURE_LOG_PROBABILITY {
            return Ok(String::new());
        }
        Ok(self.tokenizer.decode(&tokens, true).map_err(rejected)?.trim().to_owned())
    }

    fn language_token(&self, code: &str) -> Result<u32> {
        let token = self.generation.lang_to_id.get(&format!("<|{code}|>"));
        token.copied().ok_or_else(|| {
            rejected(format!(
                "Whisper does not know the language `{code}`; set stt_language to \"auto\""
            ))
        })
    }
}

fn log_probability(scores: &[f32], token: u32) -> f32 {
    let top = scores[argmax(scores) as usize];
    // Lower scores are skipped, since together they add less than a thousandth.
    let likely = scores.iter().filter(|&&score| score > top - 18.0);
    scores[token as usize] - top - likely.map(|score| (score - top).exp()).sum::<f32>().ln()
}
