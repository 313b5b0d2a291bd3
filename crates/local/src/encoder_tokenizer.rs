//! Turns texts into an encoder's tokens.

use std::path::Path;

use tokenizers::{
    DecoderWrapper, EncodeInput, NormalizerWrapper, PostProcessorWrapper, PreTokenizerWrapper,
    Tokenizer, TokenizerImpl, TruncationParams,
};

use crate::error::{Result, rejected};
use crate::nn::{read_json, read_tokenizer};
use crate::unigram::Unigram;

/// The length that sentence models of this family were trained on.
const MAX_TOKENS: usize = 128;

type WithUnigram = TokenizerImpl<
    Unigram,
    NormalizerWrapper,
    PreTokenizerWrapper,
    PostProcessorWrapper,
    DecoderWrapper,
>;

pub(crate) enum EncoderTokenizer {
    Unigram(Box<WithUnigram>),
    Other(Box<Tokenizer>),
}

impl EncoderTokenizer {
    pub(crate) fn load(folder: &Path) -> Result<Self> {
        let truncation = Some(TruncationParams { max_length: MAX_TOKENS, ..Default::default() });
        if let Ok(mut tokenizer) = read_json::<WithUnigram>(&folder.join("tokenizer.json")) {
            tokenizer.with_padding(None).with_truncation(truncation).map_err(rejected)?;
            return Ok(Self::Unigram(tokenizer.into()));
        }
        let mut tokenizer = read_tokenizer(folder)?;
        tokenizer.with_truncation(truncation).map_err(rejected)?;
        Ok(Self::Other(tokenizer.into()))
    }

    /// `input` is a text or a pair of texts.
    pub(crate) fn encode<'a>(&self, input: impl Into<EncodeInput<'a>>) -> Result<Vec<u32>> {
        let encoding = match self {
            Self::Unigram(tokenizer) => tokenizer.encode_fast(input, true),
            Self::Other(tokenizer) => tokenizer.encode_fast(input, true),
        };
        Ok(encoding.map_err(rejected)?.get_ids().to_vec())
    }
}
