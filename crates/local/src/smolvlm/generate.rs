//! From a prompt to a reply, by greedy decoding.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use damda_core::{
    ChatRequest, Content, ContentHash, Finish, ModelError, ModelErrorKind, Reply, Usage,
};
use serde::Deserialize;
use tokenizers::Tokenizer;

use super::constraint::Constraint;
use super::llama::{self, KvCache, Llama};
use super::template::{self, Format, Span};
use super::vision::{self, Vision};
use crate::error::{Result, rejected};
use crate::nn::{Weights, argmax, loop_length, read_json, read_tokenizer};
use crate::resident::{Cancellation, Load};

/// SmolLM2's architecture.
pub(super) const TEXT_ONLY: &str = "llama";
const DEFAULT_REPLY_TOKENS: usize = 512;
/// Encoding a picture takes seconds, and a conversation shows the same ones on every turn.
const CACHED_PICTURES: usize = 32;

#[derive(Deserialize)]
struct Config {
    text_config: llama::Config,
    vision_config: vision::Config,
}

pub(super) struct Model {
    /// SmolLM2 has no vision encoder.
    vision: Option<Vision>,
    llama: Llama,
    tokenizer: Tokenizer,
    pictures: Mutex<VecDeque<(ContentHash, Vec<f32>)>>,
}

enum Piece<'a> {
    Token(u32),
    Picture(&'a [u8]),
}

impl Load for Model {
    const FAMILY: &'static str = "SmolVLM and SmolLM2";
    const ARCHITECTURES: &'static [&'static str] = &["idefics3", "smolvlm", TEXT_ONLY];
    const FILES: &'static [&'static str] = &["config.json", "tokenizer.json", "model.safetensors"];

    fn load(folder: &Path) -> Result<Self> {
        let config = folder.join("config.json");
        let weights = Weights::open(folder)?;
        let (vision, llama) = if weights.has("model.embed_tokens.weight") {
            (None, Llama::load(&weights, "model", read_json(&config)?)?)
        } else {
            let Config { text_config, vision_config } = read_json(&config)?;
            (
                Some(Vision::load(&weights, vision_config)?),
                Llama::load(&weights, "model.text_model", text_config)?,
            )
        };
        let mut tokenizer = read_tokenizer(folder)?;
        // A special token's name in someone's text is then encoded like any other word.
        tokenizer.set_encode_special_tokens(true);
        Ok(Self { vision, llama, tokenizer, pictures: Mutex::default() })
    }
}

impl Model {
    pub(super) fn answer(
        &self,
        request: &ChatRequest,
        cancellation: &Cancellation,
        mut on_text: impl FnMut(String),
    ) -> Result<Reply> {
        let format = if self.vision.is_some() { Format::SmolVlm } else { Format::ChatMl };
        let mut input = self.embed(&template::render(request, format), cancellation)?;
        let prompt_tokens = input.len() / self.llama.tokens.columns;
        let wanted =
            request.max_output_tokens.map_or(DEFAULT_REPLY_TOKENS, |tokens| tokens as usize);
        let room = wanted.min(self.llama.config.max_position_embeddings - prompt_tokens);
        let end_of_turn = self.marker(format.end_of_turn())?;
        let constraint = request
            .schema
            .as_ref()
            .map(|schema| Constraint::new(schema, &self.tokenizer, end_of_turn));
        let mut constraint = constraint.transpose()?;

        let mut kv_cache = KvCache::default();
        let mut decoder = self.tokenizer.decode_stream(true);
        let mut tokens = Vec::new();
        let mut text = String::new();
        let mut finish = Finish::Length;
        while tokens.len() < room && loop_length(&tokens).is_none() {
            let logits = self.llama.forward(input, &mut kv_cache, cancellation)?;
            let token = constraint
                .as_mut()
                .map_or_else(|| Ok(argmax(&logits)), |constraint| constraint.choose(&logits))?;
            if token == end_of_turn {
                finish = Finish::Complete;
                break;
            }
            tokens.push(token);
            if let Some(piece) = decoder.step(token).map_err(rejected)? {
                let piece = if text.is_empty() { piece.trim_start().to_owned() } else { piece };
                text.push_str(&piece);
                on_text(piece);
            }
            input = self.llama.tokens.row(token as usize);
        }
        Ok(Reply {
            citations: Vec::new(),
            content: vec![Content::Text(text)],
            usage: Some(Usage::new(prompt_tokens as u32, tokens.len() as u32, 0)),
            finish,
            notes: Vec::new(),
            broken_calls: Vec::new(),
        })
    }

    fn embed(&self, spans: &[Span], cancellation: &Cancellation) -> Result<Vec<f32>> {
        let mut pieces = Vec::new();
        for span in spans {
            match span {
                Span::Marker(name) => pieces.push(Piece::Token(self.marker(name)?)),
                Span::Image(data) => pieces.push(Piece::Picture(data)),
                Span::Text(text) => {
                    let encoding =
                        self.tokenizer.encode_fast(text.as_str(), false).map_err(rejected)?;
                    pieces.extend(encoding.get_ids().iter().copied().map(Piece::Token));
                }
            }
        }
        let length: usize = pieces
            .iter()
            .map(|piece| {
                if let Piece::Picture(_) = piece {
                    self.vision.as_ref().map_or(0, Vision::tokens)
                } else {
                    1
                }
            })
            .sum();
        let window = self.llama.config.max_position_embeddings;
        if length >= window {
            let message = format!(
                "the prompt has {length} tokens and the model reads {window}; send less, or name \
                 a larger model"
            );
            return Err(ModelError::new(ModelErrorKind::ContextOverflow, message));
        }
        let mut rows = Vec::new();
        for piece in pieces {
            rows.extend(match piece {
                Piece::Token(token) => self.llama.tokens.row(token as usize),
                Piece::Picture(data) => self.encode_picture(data, cancellation)?,
            });
        }
        Ok(rows)
    }

    fn encode_picture(&self, encoded: &[u8], cancellation: &Cancellation) -> Result<Vec<f32>> {
        let hash = ContentHash::of(encoded);
        let pictures = || self.pictures.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, rows)) = pictures().iter().find(|(known, _)| *known == hash) {
            return Ok(rows.clone());
        }
        let text_only =
            || ModelError::new(ModelErrorKind::FilesRefused, "this model reads only text");
        let rows = self.vision.as_ref().ok_or_else(text_only)?.forward(encoded, cancellation)?;
        pictures().push_front((hash, rows.clone()));
        pictures().truncate(CACHED_PICTURES);
        Ok(rows)
    }

    fn marker(&self, name: &str) -> Result<u32> {
        self.tokenizer.token_to_id(name).ok_or_else(|| {
            rejected(format!("the model is not a SmolVLM or a SmolLM2: it has no {name}"))
        })
    }
}
