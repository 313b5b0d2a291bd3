//! The services in `presets.toml`, which need no table in the configuration.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use url::Url;

use crate::kind::ProviderKind;

static PRESETS: LazyLock<Vec<Preset>> = LazyLock::new(|| {
    let tables: BTreeMap<String, Preset> =
        toml::from_str(include_str!("presets.toml")).expect("the presets are valid");
    tables.into_iter().map(|(name, preset)| Preset { name, ..preset }).collect()
});

/// A service that speaks another vendor's protocol.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Preset {
    /// Its name as a provider.
    #[serde(skip)]
    pub name: String,
    /// Its protocol.
    pub kind: ProviderKind,
    /// Its address, if all users have the same one.
    pub base_url: Option<Url>,
    /// A provider of any name at one of these hosts is this service. A leading dot takes subdomains.
    #[serde(default)]
    hosts: Vec<String>,
    /// What an address without a path lacks.
    path: Option<String>,
    /// The variables that usually hold its key.
    pub key_variables: Vec<String>,
    /// The variables that usually hold its address.
    #[serde(default)]
    pub address_variables: Vec<String>,
    /// Whether it refuses every request that has no key.
    #[serde(default)]
    pub needs_key: bool,
    /// Its usual model for speech to text.
    pub transcription_model: Option<String>,
    #[serde(default)]
    pub(crate) dialect: Dialect,
}

/// How a server departs from its protocol. Some of this is also learned from its refusals.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Dialect {
    /// `max_tokens` is `max_completion_tokens`.
    pub(crate) renames_max_tokens: bool,
    /// `seed` is `random_seed`.
    pub(crate) renames_seed: bool,
    /// Beside tools, each of the assistant's messages must have its `reasoning_content`.
    pub(crate) needs_reasoning_back: bool,
    /// A tool call's id is nine letters and digits.
    pub(crate) has_short_call_ids: bool,
    /// A video is a `video_url` part, and not llama.cpp's `input_video`.
    pub(crate) takes_video_url: bool,
    pub(crate) refuses_forced_tools: bool,
    pub(crate) refuses_schema: bool,
    pub(crate) refuses_stream_options: bool,
    pub(crate) refused_parameters: Vec<String>,
}

impl Preset {
    /// All of them, in order of name.
    pub fn all() -> &'static [Self] {
        &PRESETS
    }

    /// The one with this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        PRESETS.iter().find(|preset| preset.name == name)
    }

    /// The one that runs at this address.
    pub fn at(address: &Url) -> Option<&'static Self> {
        let host = address.host_str()?;
        let is_host =
            |known: &String| host == known || (known.starts_with('.') && host.ends_with(known));
        PRESETS.iter().find(|preset| preset.hosts.iter().any(is_host))
    }

    /// Adds the API's path to an address that has none, as vendors' consoles show it.
    pub fn complete(&self, mut address: Url) -> Url {
        if let Some(path) = self.path.as_ref().filter(|_| address.path() == "/") {
            address.set_path(path);
        }
        address
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_service_is_known_by_its_own_hosts_alone() {
        let at = |url: &str| Preset::at(&url.parse().unwrap()).map(|preset| preset.name.as_str());
        assert_eq!(at("https://shop.openai.azure.com"), Some("azure"));
        assert_eq!(at("https://api.deepseek.com/v1"), Some("deepseek"));
        assert_eq!(at("https://notopenrouter.ai"), None);
        assert_eq!(at("https://api.deepseek.com.example"), None);
    }
}
