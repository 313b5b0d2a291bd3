//! A provider's address, credentials and limits on waiting.

use std::path::PathBuf;
use std::time::Duration;

use url::Url;

use super::cloud::CloudSettings;
use super::headers::Headers;
use super::secret::Secret;
use crate::kind::ProviderKind;
use crate::preset::Preset;

/// Where a provider is, and how to authenticate with it.
#[derive(Clone)]
pub struct ProviderSettings {
    /// The name of its table in the configuration, which error messages point to.
    pub name: String,
    /// The protocol that it speaks.
    pub kind: ProviderKind,
    /// Its address. `None` stands for the vendor's own.
    pub base_url: Option<Url>,
    /// Its API key. An error says why a required key is missing, and is reported when the provider
    /// is used.
    pub key: Result<Option<Secret>, String>,
    /// Its service, if it is a known one.
    pub preset: Option<&'static Preset>,
    /// The user's own headers. They take the place of Damda's.
    pub headers: Headers,
    /// Only Bedrock and Vertex AI use these.
    pub cloud: CloudSettings,
    /// The longest wait for the first or the next piece of a reply.
    pub silence: Duration,
    /// How many times a request is retried after a transient failure.
    pub retries: u32,
    /// The folder that caches what the provider says about its models.
    pub cache_folder: Option<PathBuf>,
}

impl ProviderSettings {
    /// Makes settings for the vendor's own address, with no key.
    pub fn new(name: &str, kind: ProviderKind) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            base_url: None,
            key: Ok(None),
            preset: None,
            headers: Headers::default(),
            cloud: CloudSettings::default(),
            // A server on a CPU may read a long prompt for minutes before it writes a word.
            silence: Duration::from_secs(300),
            retries: 2,
            cache_folder: None,
        }
    }

    pub(crate) fn problem(&self) -> Option<&str> {
        self.key.as_ref().err().map(String::as_str)
    }

    pub(crate) fn api_key(&self) -> Option<&Secret> {
        self.key.as_ref().ok()?.as_ref()
    }

    /// Returns `provider/model`.
    pub(crate) fn qualified_name(&self, model: &str) -> String {
        format!("{}/{model}", self.name)
    }
}
