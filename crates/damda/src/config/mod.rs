//! The configuration file's shape.

mod read;

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64};

use damda_core::{Accepts, Prices};
use damda_providers::Secret;
use jiff::tz::TimeZone;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use toml::Spanned;
use url::Url;

pub use read::{Origin, nearest};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub model: Option<Spanned<String>>,
    pub vision_model: Option<Spanned<String>>,
    pub summary_model: Option<Spanned<String>>,
    pub system_prompt: String,
    #[serde(deserialize_with = "timezone")]
    pub timezone: Option<TimeZone>,
    pub providers: BTreeMap<String, Spanned<Provider>>,
    pub models: BTreeMap<Spanned<String>, Model>,
    pub multimodal: damda_media::Settings,
    pub memory: damda_memory::Settings,
    pub channels: BTreeMap<String, Spanned<Channel>>,
    #[serde(skip)]
    pub origin: Origin,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Provider {
    /// May be left out when the table is named after its kind.
    pub kind: Option<ProviderKind>,
    #[serde(default, deserialize_with = "http_url")]
    pub base_url: Option<Url>,
    pub api_key: Option<Secret>,
    #[serde(default, deserialize_with = "variable_name")]
    pub api_key_env: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ProviderKind {
    #[serde(rename = "openai-compatible")]
    OpenAiCompatible,
    Anthropic,
    OpenAi,
    Gemini,
    Ollama,
    Bedrock,
    #[serde(skip)]
    Local,
}

impl ProviderKind {
    pub const ALL: [Self; 7] = [
        Self::OpenAiCompatible,
        Self::Anthropic,
        Self::OpenAi,
        Self::Gemini,
        Self::Ollama,
        Self::Bedrock,
        Self::Local,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::OpenAiCompatible => "openai-compatible",
            Self::Anthropic => "anthropic",
            Self::OpenAi => "openai",
            Self::Gemini => "gemini",
            Self::Ollama => "ollama",
            Self::Bedrock => "bedrock",
            Self::Local => "local",
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Model {
    pub context_tokens: Option<NonZeroU32>,
    pub input: Option<Vec<Modality>>,
    pub image_tokens: Option<NonZeroU32>,
    pub prices: Option<Prices>,
    pub accepts: Accepts,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Modality {
    Text,
    Image,
    Audio,
    Video,
    Pdf,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Channel {
    pub kind: Option<String>,
    pub max_upload_bytes: Option<NonZeroU64>,
    pub accepts: Accepts,
}

fn timezone<'de, D: Deserializer<'de>>(value: D) -> Result<Option<TimeZone>, D::Error> {
    let name = String::deserialize(value)?;
    let zone = TimeZone::get(name.trim()).map_err(|_| {
        D::Error::custom(format!("`{name}` is not a time zone such as \"Asia/Seoul\""))
    })?;
    Ok(Some(zone))
}

/// The error does not quote the URL, which may hold a password.
fn http_url<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Url>, D::Error> {
    let url = Url::parse(&String::deserialize(value)?)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    url.map(Some)
        .ok_or_else(|| D::Error::custom("this is not a URL such as \"http://127.0.0.1:8080/v1\""))
}

/// The error does not quote the value, which is most likely the key itself.
fn variable_name<'de, D: Deserializer<'de>>(value: D) -> Result<Option<String>, D::Error> {
    let name = String::deserialize(value)?;
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Err(D::Error::custom(
            "this must name an environment variable, such as \"EXAMPLE_KEY\"; a key itself goes in api_key",
        ));
    }
    Ok(Some(name))
}
