//! From a provider's table, and its vendor's usual variables, to a provider.

use std::collections::HashMap;
use std::sync::PoisonError;
use std::time::Duration;

use anyhow::Result;
use damda_providers::{CloudSettings, Preset, Provider, ProviderKind, ProviderSettings, Secret};
use url::Url;

use super::Setup;
use super::names::LOCAL;
use crate::config;
use crate::folders::variable;
use crate::usage_error::usage;

const OLLAMA_PORT: u16 = 11434;

impl Setup {
    /// One instance for each name, so that its models share connections and credentials.
    pub fn provider(&self, name: &str, kind: ProviderKind) -> Provider {
        let mut made = self.providers.lock().unwrap_or_else(PoisonError::into_inner);
        made.entry(name.to_owned())
            .or_insert_with(|| Provider::new(self.provider_settings(name, kind)))
            .clone()
    }

    /// The same, or a usage error if it is sure to fail.
    pub fn usable_provider(&self, name: &str, kind: ProviderKind) -> Result<Provider> {
        let provider = self.provider(name, kind);
        provider.problem().map(usage).map_or(Ok(provider), Err)
    }

    fn provider_table(&self, name: &str) -> Option<&config::Provider> {
        self.config.providers.get(name).map(toml::Spanned::get_ref)
    }

    /// The service that a provider is, by its address or else by its name.
    pub(super) fn preset(&self, name: &str) -> Option<&'static Preset> {
        let table = self.provider_table(name);
        let by_address = table.and_then(|table| Preset::at(table.base_url.as_ref()?));
        let kind = table.and_then(|table| table.kind);
        by_address
            .or(Preset::named(name).filter(|preset| kind.is_none_or(|kind| kind == preset.kind)))
    }

    /// Whether the name is a preset's, for which the user has given neither a table nor a key.
    pub(super) fn is_unused_preset(&self, name: &str) -> bool {
        let lacks_key = |preset: &Preset| {
            preset.needs_key && first_set(&names(&preset.key_variables)).is_none()
        };
        self.provider_table(name).is_none() && Preset::named(name).is_some_and(lacks_key)
    }

    fn provider_settings(&self, name: &str, kind: ProviderKind) -> ProviderSettings {
        let table = self.provider_table(name);
        let mut settings = ProviderSettings::new(name, kind);
        let preset = self.preset(name);
        let own_address = table.and_then(|table| table.base_url.clone());
        let (key_variables, address_variables, needs_key) = match preset {
            Some(preset) => {
                let needs_key = preset.needs_key && own_address.is_none();
                (names(&preset.key_variables), names(&preset.address_variables), needs_key)
            }
            // The vendor's key is not for some other server that speaks its protocol.
            None if name != kind.name() && own_address.is_some() => (Vec::new(), Vec::new(), false),
            None => {
                (kind.key_variables().to_vec(), kind.address_variables().to_vec(), kind.needs_key())
            }
        };
        settings.key = key(name, table, &key_variables, needs_key);
        match (
            own_address
                .map_or_else(|| usual_address(kind, &address_variables), |url| Ok(Some(url))),
            preset,
        ) {
            (Err(problem), _) => settings.key = Err(problem),
            (Ok(url), None) => settings.base_url = url,
            (Ok(url), Some(preset)) => {
                match url.map(|url| preset.complete(url)).or(preset.base_url.clone()) {
                    Some(url) => settings.base_url = Some(url),
                    None => {
                        let variable = address_variables.join(" or ");
                        settings.key = Err(format!(
                            "`{name}` has no address; set {variable}, or base_url in [providers.{name}]"
                        ));
                    }
                }
            }
        }
        settings.preset = preset;
        settings.headers = table.map(|table| table.headers.clone()).unwrap_or_default();
        if let Some(secs) = table.and_then(|table| table.timeout_secs) {
            settings.silence = Duration::from_secs(secs.get().into());
        }
        match kind {
            ProviderKind::Bedrock => settings.cloud = aws(table),
            ProviderKind::Vertex => settings.cloud = google(table),
            _ => {}
        }
        settings.cache_folder = Some(self.folders.cache.join("models"));
        settings
    }

    /// The errors that a table's shape alone does not show.
    pub(super) fn check_providers(&self) -> Result<()> {
        for (name, table) in &self.config.providers {
            let problem = match (self.provider_kind(name), table.get_ref()) {
                _ if name == LOCAL || name.contains('/') => "cannot have this name",
                (None, _) => "needs a kind, such as kind = \"openai-compatible\"",
                (Some(ProviderKind::OpenAiCompatible), config::Provider { base_url: None, .. })
                    if self.preset(name).is_none() =>
                {
                    "needs a base_url"
                }
                (_, config::Provider { api_key: Some(_), api_key_env: Some(_), .. }) => {
                    "has both api_key and api_key_env; keep one"
                }
                (Some(kind), table) if kind != ProviderKind::Vertex && table.project.is_some() => {
                    "has a project, which only Vertex AI takes"
                }
                (Some(kind), table)
                    if kind != ProviderKind::Bedrock
                        && (table.profile.is_some()
                            || (table.region.is_some() && kind != ProviderKind::Vertex)) =>
                {
                    "has a region or profile, which only Bedrock takes (Vertex AI takes a region)"
                }
                _ => continue,
            };
            return Err(self
                .config
                .origin
                .error(table.span().start, format!("[providers.{name}] {problem}")));
        }
        Ok(())
    }
}

fn names(variables: &[String]) -> Vec<&str> {
    variables.iter().map(String::as_str).collect()
}

fn first_set<'a>(names: &[&'a str]) -> Option<(&'a str, String)> {
    names.iter().find_map(|&name| Some((name, variable(name)?.to_string_lossy().into_owned())))
}

fn key(
    provider: &str,
    table: Option<&config::Provider>,
    usual_variables: &[&str],
    needs_key: bool,
) -> Result<Option<Secret>, String> {
    let own_variable = table.and_then(|table| table.api_key_env.as_deref());
    let names = match (table.and_then(|table| table.api_key.clone()), &own_variable) {
        (Some(key), _) => return Ok(Some(key)),
        (None, Some(name)) => std::slice::from_ref(name),
        (None, None) => usual_variables,
    };
    let found = first_set(names);
    let unusable = found
        .as_ref()
        .map(|(name, _)| name)
        .or(names.first().filter(|_| own_variable.is_some() || needs_key));
    match (found.as_ref().and_then(|(_, value)| Secret::new(value)), unusable) {
        (None, Some(name)) => {
            // A name in mixed case may be a key pasted into the wrong setting.
            let shown = if name.contains(|c: char| c.is_ascii_lowercase()) {
                "that api_key_env names"
            } else {
                name
            };
            Err(format!(
                "the variable {shown} holds no usable key; set it to the API key for \
                 [providers.{provider}]"
            ))
        }
        (key, _) => Ok(key),
    }
}

fn usual_address(kind: ProviderKind, variables: &[&str]) -> Result<Option<Url>, String> {
    let Some((name, text)) = first_set(variables) else { return Ok(None) };
    let text = text.trim();
    // OLLAMA_HOST is often a bare host, with or without its port.
    let url = match kind == ProviderKind::Ollama && !text.contains("://") {
        true => Url::parse(&format!("http://{text}:{OLLAMA_PORT}"))
            .or_else(|_| Url::parse(&format!("http://{text}"))),
        false => Url::parse(text),
    };
    url.ok().filter(|url| matches!(url.scheme(), "http" | "https")).map(Some).ok_or_else(|| {
        format!("the variable {name} is not an http or https URL; correct it or unset it")
    })
}

pub(super) fn aws_variables() -> HashMap<String, String> {
    variables(&["AWS_"])
}

fn variables(prefixes: &[&str]) -> HashMap<String, String> {
    let all = std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    all.filter(|(name, value)| prefixes.iter().any(|it| name.starts_with(it)) && !value.is_empty())
        .collect()
}

fn google(table: Option<&config::Provider>) -> CloudSettings {
    let mut variables =
        variables(&["GOOGLE_", "GCE_", "CLOUDSDK_", "APPDATA", "HOME", "XDG_CONFIG_HOME"]);
    if let Some(table) = table {
        variables.extend(table.region.clone().map(|it| ("GOOGLE_CLOUD_LOCATION".into(), it)));
        variables.extend(table.project.clone().map(|it| ("GOOGLE_CLOUD_PROJECT".into(), it)));
    }
    CloudSettings { variables, home: std::env::home_dir() }
}

fn aws(table: Option<&config::Provider>) -> CloudSettings {
    let mut settings = CloudSettings { variables: aws_variables(), home: std::env::home_dir() };
    if let Some(region) = table.and_then(|table| table.region.clone()) {
        settings.variables.insert("AWS_REGION".into(), region);
    }
    if let Some(profile) = table.and_then(|table| table.profile.clone()) {
        // A profile that is named outright comes before keys that happen to be in the environment.
        settings.variables.retain(|name, _| {
            !["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"]
                .contains(&name.as_str())
        });
        settings.variables.insert("AWS_PROFILE".into(), profile);
    }
    settings
}
