//! The sizes of a prompt's parts. This is the `[memory]` table of Damda's configuration.

use std::num::NonZeroU32;

use serde::{Deserialize, Deserializer};

/// How much of each kind goes into a prompt.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// With more recent messages than this, the older half is folded into the summary.
    #[serde(deserialize_with = "positive")]
    pub max_recent_messages: u32,
    /// Likewise, with more tokens than this.
    #[serde(deserialize_with = "positive")]
    pub max_recent_tokens: u32,
    /// The summary's length.
    #[serde(deserialize_with = "positive")]
    pub summary_tokens: u32,
    /// The room for recalled excerpts; 0 turns recall off.
    pub recall_tokens: u32,
    /// The room for standing facts and preferences; 0 turns the profile off.
    pub profile_tokens: u32,
    /// On PostgreSQL, an owner with more messages than this is searched through pgvector's index.
    pub max_exact_messages: u32,
    /// The memory for the search indexes of the owners in use.
    pub index_cache_bytes: u64,
    /// Which embedding model the application should use. This crate uses the embedder it is given.
    pub embedding_model: String,
    /// Likewise, which embedded model should rank the results of a search again.
    pub rerank_model: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_recent_messages: 20,
            max_recent_tokens: 16_000,
            summary_tokens: 500,
            recall_tokens: 800,
            profile_tokens: 300,
            max_exact_messages: 10_000,
            index_cache_bytes: 512 << 20,
            embedding_model: "local/sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
                .into(),
            rerank_model: "local/cross-encoder/mmarco-mMiniLMv2-L12-H384-v1".into(),
        }
    }
}

fn positive<'de, D: Deserializer<'de>>(value: D) -> Result<u32, D::Error> {
    NonZeroU32::deserialize(value).map(NonZeroU32::get)
}
