//! The configuration file's shape.

mod read;

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64};

use damda_core::{Accepts, Prices};
use damda_engine::Language;
use damda_providers::{Headers, Modality, ProviderKind, Secret};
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
    pub fallback_models: Vec<Spanned<String>>,
    pub vision_model: Option<Spanned<String>>,
    pub summary_model: Option<Spanned<String>>,
    pub image_model: Option<Spanned<String>>,
    pub speech_model: Option<Spanned<String>>,
    pub speech_voice: Option<String>,
    pub system_prompt: String,
    pub language: Language,
    #[serde(deserialize_with = "timezone")]
    pub timezone: Option<TimeZone>,
    pub providers: BTreeMap<String, Spanned<Provider>>,
    pub models: BTreeMap<Spanned<String>, Model>,
    pub multimodal: damda_media::Settings,
    pub memory: damda_memory::Settings,
    pub storage: Storage,
    pub server: damda_server::Settings,
    pub limits: damda_server::Limits,
    pub channels: BTreeMap<String, Spanned<Channel>>,
    #[serde(skip)]
    pub origin: Origin,
}

/// Each URL may hold a password, so no error quotes one.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Storage {
    pub database_url: Option<Password>,
    #[serde(deserialize_with = "variable_name")]
    pub database_url_env: Option<String>,
    pub cache_url: Option<Password>,
    #[serde(deserialize_with = "variable_name")]
    pub cache_url_env: Option<String>,
    pub media_url: Option<Password>,
    #[serde(deserialize_with = "variable_name")]
    pub media_url_env: Option<String>,
    pub retention_days: Option<NonZeroU32>,
    pub max_owner_bytes: Option<NonZeroU64>,
    pub max_derived_bytes: Option<NonZeroU64>,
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
    pub timeout_secs: Option<NonZeroU32>,
    #[serde(default)]
    pub headers: Headers,
    /// For Bedrock and Vertex AI.
    pub region: Option<String>,
    /// For Bedrock.
    pub profile: Option<String>,
    /// For Vertex AI.
    pub project: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Model {
    pub context_tokens: Option<NonZeroU32>,
    pub max_output_tokens: Option<NonZeroU32>,
    pub input: Option<Vec<Modality>>,
    pub image_tokens: Option<NonZeroU32>,
    pub prices: Option<Prices>,
    pub cache_marks: Option<bool>,
    pub accepts: Accepts,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Channel {
    pub kind: Option<String>,
    pub token: Option<Secret>,
    #[serde(deserialize_with = "variable_name")]
    pub token_env: Option<String>,
    #[serde(deserialize_with = "http_url")]
    pub base_url: Option<Url>,
    /// For Slack.
    pub app_token: Option<Secret>,
    #[serde(deserialize_with = "variable_name")]
    pub app_token_env: Option<String>,
    /// For Matrix.
    pub recovery_key: Option<Password>,
    #[serde(deserialize_with = "variable_name")]
    pub recovery_key_env: Option<String>,
    /// For QQ, DingTalk, Lark and email's OAuth; WhatsApp and LINE take the secret alone.
    #[serde(alias = "client_id")]
    pub app_id: Option<Id>,
    #[serde(alias = "client_secret")]
    pub app_secret: Option<Secret>,
    #[serde(alias = "client_secret_env", deserialize_with = "variable_name")]
    pub app_secret_env: Option<String>,
    /// For WhatsApp.
    pub phone_number_id: Option<Id>,
    pub business_account_id: Option<Id>,
    pub verify_token: Option<Password>,
    #[serde(deserialize_with = "variable_name")]
    pub verify_token_env: Option<String>,
    /// For email.
    pub address: Option<String>,
    pub username: Option<String>,
    pub password: Option<Password>,
    #[serde(deserialize_with = "variable_name")]
    pub password_env: Option<String>,
    pub oauth: Option<String>,
    pub imap_url: Option<Url>,
    pub smtp_url: Option<Url>,
    pub trusted_server: Option<String>,
    pub dns_server: Option<std::net::SocketAddr>,
    pub allow: Vec<Id>,
    pub admins: Vec<Id>,
    pub respond: Respond,
    pub max_upload_bytes: Option<NonZeroU64>,
    pub max_download_bytes: Option<NonZeroU64>,
    pub accepts: Accepts,
}

impl Channel {
    /// Without any, the table only gives limits to `media fit`.
    pub fn has_credentials(&self) -> bool {
        let names = [&self.token_env, &self.app_secret_env, &self.address];
        self.token.is_some()
            || self.app_id.is_some()
            || self.app_secret.is_some()
            || names.iter().any(|name| name.is_some())
    }
}

/// Unlike a key, it may hold spaces. Its error does not quote it.
#[derive(Deserialize)]
#[serde(untagged, expecting = "this secret must be quoted text")]
pub enum Password {
    Text(String),
}

/// A sender's or a group's id, with or without its quotes.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected an id, such as \"12345\"")]
pub enum Id {
    Text(String),
    Number(i64),
}

impl Password {
    pub fn expose(&self) -> &str {
        let Self::Text(text) = self;
        text
    }
}

impl Id {
    pub fn text(&self) -> String {
        match self {
            Self::Text(text) => text.trim().to_owned(),
            Self::Number(number) => number.to_string(),
        }
    }
}

#[derive(Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Respond {
    #[default]
    Mention,
    Always,
}

fn timezone<'de, D: Deserializer<'de>>(value: D) -> Result<Option<TimeZone>, D::Error> {
    let name = String::deserialize(value)?;
    let zone = TimeZone::get(name.trim()).map_err(|_| {
        D::Error::custom(format!("`{name}` is not a time zone such as \"Asia/Seoul\""))
    })?;
    Ok(Some(zone))
}

/// The error does not quote the URL, which may hold a password.
pub fn http_address(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| "this is not a URL such as \"http://127.0.0.1:8080/v1\"".into())
}

fn http_url<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Url>, D::Error> {
    http_address(&String::deserialize(value)?).map(Some).map_err(D::Error::custom)
}

pub fn is_variable_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// The error does not quote the value, which is most likely the key itself.
fn variable_name<'de, D: Deserializer<'de>>(value: D) -> Result<Option<String>, D::Error> {
    let name = String::deserialize(value)?;
    if !is_variable_name(&name) {
        return Err(D::Error::custom(
            "this must name an environment variable, such as \"EXAMPLE_KEY\"; a key itself goes \
             in the setting without _env, such as api_key",
        ));
    }
    Ok(Some(name))
}
