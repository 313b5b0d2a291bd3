//! The kinds of provider, with the addresses and variables that each vendor's own SDK uses.

use serde::Deserialize;

/// Which protocol a provider speaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ProviderKind {
    /// Chat Completions, on any server.
    #[serde(rename = "openai-compatible")]
    OpenAiCompatible,
    /// Anthropic's Messages.
    Anthropic,
    /// OpenAI's Responses, and Chat Completions for its audio models.
    OpenAi,
    /// Gemini's `generateContent`.
    Gemini,
    /// Gemini and Claude on Google's Vertex AI.
    Vertex,
    /// Ollama's own API.
    Ollama,
    /// AWS Bedrock's Converse.
    Bedrock,
    /// Deepgram, for speech to text alone.
    Deepgram,
}

impl ProviderKind {
    /// Every kind.
    pub const ALL: [Self; 8] = [
        Self::OpenAiCompatible,
        Self::Anthropic,
        Self::OpenAi,
        Self::Gemini,
        Self::Vertex,
        Self::Ollama,
        Self::Bedrock,
        Self::Deepgram,
    ];

    /// The kind's name in the configuration.
    pub fn name(self) -> &'static str {
        match self {
            Self::OpenAiCompatible => "openai-compatible",
            Self::Anthropic => "anthropic",
            Self::OpenAi => "openai",
            Self::Gemini => "gemini",
            Self::Vertex => "vertex",
            Self::Ollama => "ollama",
            Self::Bedrock => "bedrock",
            Self::Deepgram => "deepgram",
        }
    }

    /// The environment variables that usually hold the key. The first one that is set is used.
    pub fn key_variables(self) -> &'static [&'static str] {
        match self {
            Self::OpenAiCompatible | Self::Vertex => &[],
            Self::Anthropic => &["ANTHROPIC_API_KEY"],
            Self::OpenAi => &["OPENAI_API_KEY"],
            Self::Gemini => &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
            Self::Ollama => &["OLLAMA_API_KEY"],
            Self::Bedrock => &["AWS_BEARER_TOKEN_BEDROCK"],
            Self::Deepgram => &["DEEPGRAM_API_KEY"],
        }
    }

    /// The environment variables that usually hold the base URL.
    pub fn address_variables(self) -> &'static [&'static str] {
        match self {
            Self::OpenAiCompatible | Self::Deepgram => &[],
            Self::Anthropic => &["ANTHROPIC_BASE_URL"],
            Self::OpenAi => &["OPENAI_BASE_URL"],
            Self::Gemini => &["GOOGLE_GEMINI_BASE_URL"],
            Self::Vertex => &["GOOGLE_VERTEX_BASE_URL"],
            Self::Ollama => &["OLLAMA_HOST"],
            Self::Bedrock => &["AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_ENDPOINT_URL"],
        }
    }

    /// Whether the vendor refuses every request that has no key.
    pub fn needs_key(self) -> bool {
        matches!(self, Self::Anthropic | Self::OpenAi | Self::Gemini | Self::Deepgram)
    }

    /// The default model for speech to text. `None` means that a chat model has to transcribe.
    pub fn transcription_model(self) -> Option<&'static str> {
        match self {
            Self::OpenAi => Some("gpt-transcribe"),
            Self::OpenAiCompatible => Some("whisper-1"),
            Self::Deepgram => Some("nova-3"),
            _ => None,
        }
    }

    /// The vendor's own base URL. That of Bedrock and Vertex AI depends on the region.
    pub(crate) fn default_base_url(self) -> Option<&'static str> {
        match self {
            Self::OpenAiCompatible | Self::Bedrock | Self::Vertex => None,
            Self::Anthropic => Some("https://api.anthropic.com"),
            Self::OpenAi => Some("https://api.openai.com/v1"),
            Self::Gemini => Some("https://generativelanguage.googleapis.com"),
            Self::Ollama => Some("http://127.0.0.1:11434"),
            Self::Deepgram => Some("https://api.deepgram.com"),
        }
    }

    /// The name of the header that carries the key, and the prefix of its value.
    pub(crate) fn key_header(self) -> (&'static str, &'static str) {
        match self {
            Self::Anthropic => ("x-api-key", ""),
            Self::Gemini | Self::Vertex => ("x-goog-api-key", ""),
            Self::Deepgram => ("authorization", "Token "),
            _ => ("authorization", "Bearer "),
        }
    }
}
