//! From a model's name to a model.

use std::num::NonZeroU32;
use std::sync::Arc;

use anyhow::Result;
use damda_core::ChatModel;
use damda_engine::VisionModel;
use damda_providers::{Endpoint, OpenAiCompatible, Secret};

use super::Setup;
use crate::config::{Provider, ProviderKind, nearest};
use crate::usage;

pub const STARTER_MODEL: &str = "HuggingFaceTB/SmolVLM-256M-Instruct";
const STARTER_SPEECH_MODEL: &str = "openai/whisper-base";

/// A name split into provider and model.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ModelName {
    pub provider: String,
    pub kind: ProviderKind,
    pub model: String,
}

impl ModelName {
    fn starter() -> Self {
        Self { provider: "local".into(), kind: ProviderKind::Local, model: STARTER_MODEL.into() }
    }

    pub fn is_starter(&self) -> bool {
        *self == Self::starter()
    }
}

impl std::fmt::Display for ModelName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.provider, self.model)
    }
}

impl Setup {
    pub(super) fn provider_kind(&self, provider: &str) -> Option<ProviderKind> {
        let configured = self.config.providers.get(provider).and_then(|table| table.get_ref().kind);
        configured.or_else(|| ProviderKind::ALL.into_iter().find(|kind| kind.name() == provider))
    }

    pub(super) fn provider_names(&self) -> impl Iterator<Item = &str> {
        self.config
            .providers
            .keys()
            .map(String::as_str)
            .chain(ProviderKind::ALL.map(ProviderKind::name))
    }

    /// A name that begins with no known provider belongs to the provider of `default`.
    pub(super) fn split(&self, name: &str, default: &ModelName) -> Result<ModelName, String> {
        let name = name.trim();
        let (first, rest) = name.split_once('/').unwrap_or((name, ""));
        match self.provider_kind(first) {
            Some(_) if rest.is_empty() => {
                Err(format!("`{name}` names a provider but no model; write {first}/MODEL"))
            }
            Some(kind) => Ok(ModelName { provider: first.into(), kind, model: rest.into() }),
            // Only SmolVLM runs in process, so anything else here is a mistyped provider.
            None if default.kind == ProviderKind::Local
                && !name.to_lowercase().contains("smolvlm") =>
            {
                let close = nearest(first, self.provider_names()).unwrap_or_default();
                Err(format!(
                    "`{name}` begins with no known provider (the nearest is `{close}`); write PROVIDER/MODEL, and add a [providers.NAME] table for a server of your own"
                ))
            }
            None => Ok(ModelName { model: name.into(), ..default.clone() }),
        }
    }

    fn configured(
        &self,
        name: Option<&toml::Spanned<String>>,
        default: &ModelName,
    ) -> Result<Option<ModelName>> {
        let split = |name: &toml::Spanned<String>| {
            self.split(name.get_ref(), default)
                .map_err(|problem| self.config.origin.error(name.span().start, problem))
        };
        name.map(split).transpose()
    }

    /// The model that was asked for, or else the configured one.
    pub fn model_name(&self, asked: Option<&str>) -> Result<ModelName> {
        let default = self
            .configured(self.config.model.as_ref(), &ModelName::starter())?
            .unwrap_or_else(ModelName::starter);
        asked.map_or(Ok(default.clone()), |name| self.split(name, &default).map_err(usage))
    }

    /// `vision_model`, or else `chat` if it can see, or else the embedded model.
    pub fn vision_name(&self, chat: Option<&ModelName>) -> Result<ModelName> {
        let configured =
            self.configured(self.config.vision_model.as_ref(), &self.model_name(None)?)?;
        Ok(configured
            .or_else(|| chat.filter(|chat| self.accepts(chat).image.is_some()).cloned())
            .unwrap_or_else(ModelName::starter))
    }

    /// `summary_model`, or else `chat`.
    pub fn summary_name(&self, chat: &ModelName) -> Result<ModelName> {
        Ok(self
            .configured(self.config.summary_model.as_ref(), &self.model_name(None)?)?
            .unwrap_or_else(|| chat.clone()))
    }

    /// The embedded embedding model; `None` for keywords alone.
    pub fn embedding_model(&self) -> Result<Option<&str>> {
        let name = self.config.memory.embedding_model.trim();
        if name.eq_ignore_ascii_case("none") {
            return Ok(None);
        }
        let problem = format!(
            "this version cannot embed with `{name}`; set embedding_model to \"none\" or \"local/PUBLISHER/NAME\""
        );
        name.strip_prefix("local/")
            .map(Some)
            .ok_or_else(|| self.config.origin.error_at("memory.embedding_model", problem))
    }

    pub fn speech_model(&self) -> &str {
        match self.config.multimodal.audio.stt_model.trim() {
            "whisper-1" => STARTER_SPEECH_MODEL,
            named => named.strip_prefix("local/").unwrap_or(named),
        }
    }

    pub fn chat_model(&self, name: &ModelName) -> Result<Arc<dyn ChatModel>> {
        let (profile, table) = (self.profile(name), self.config.providers.get(&name.provider));
        match (
            name.kind,
            table.and_then(|table| Some((table.get_ref(), table.get_ref().base_url.clone()?))),
        ) {
            (ProviderKind::Local, _) => self.embedded.chat(&name.model, profile),
            (ProviderKind::OpenAiCompatible, Some((table, base_url))) => {
                let endpoint =
                    Endpoint::new(&name.provider, base_url, api_key(&name.provider, table)?)?;
                Ok(Arc::new(OpenAiCompatible::new(endpoint, &name.model, profile)))
            }
            (kind, _) => Err(usage(format!(
                "this version cannot chat through `{}` itself; add a [providers.NAME] table with kind = \"openai-compatible\" and its base_url to {}",
                kind.name(),
                self.config.origin.path.display()
            ))),
        }
    }

    /// The model that describes pictures beside `chat`; `None` if there is none to be had.
    pub fn describer(&self, chat: Option<&ModelName>) -> Result<Option<Arc<VisionModel>>> {
        let name = self.vision_name(chat)?;
        if name.is_starter() && !cfg!(feature = "local") {
            return Ok(None);
        }
        Ok(Some(Arc::new(VisionModel::new(self.chat_model(&name)?))))
    }

    /// The errors that the file's shape alone does not show.
    pub(super) fn check_models(&self) -> Result<()> {
        let origin = &self.config.origin;
        for (name, table) in &self.config.providers {
            let problem = match (self.provider_kind(name), table.get_ref()) {
                _ if name == "local" || name.contains('/') => "cannot have this name",
                (None, _) => "needs a kind, such as kind = \"openai-compatible\"",
                (Some(ProviderKind::OpenAiCompatible), Provider { base_url: None, .. }) => {
                    "needs a base_url"
                }
                (_, Provider { api_key: Some(_), api_key_env: Some(_), .. }) => {
                    "has both api_key and api_key_env; keep one"
                }
                _ => continue,
            };
            return Err(origin.error(table.span().start, format!("[providers.{name}] {problem}")));
        }
        let default = self.model_name(None)?;
        for (name, table) in &self.config.models {
            self.configured(Some(name), &default)?;
            if table.context_tokens.map(NonZeroU32::get).is_some_and(|tokens| tokens < 512) {
                return Err(origin.error(name.span().start, "context_tokens must be at least 512"));
            }
        }
        self.summary_name(&default)?;
        self.embedding_model()?;
        let vision = self.vision_name(None)?;
        if self.config.vision_model.is_some() && self.accepts(&vision).image.is_none() {
            return Err(origin.error_at(
                "vision_model",
                format!("{vision} takes no images; name a model that does"),
            ));
        }
        match self.config.multimodal.audio.stt_provider.as_str() {
            "whisper" | "local" => Ok(()),
            other => Err(origin.error_at(
                "multimodal.audio.stt_provider",
                format!(
                    "this version cannot transcribe with `{other}`; set stt_provider to \"local\""
                ),
            )),
        }
    }
}

fn api_key(provider: &str, table: &Provider) -> Result<Option<Secret>> {
    let Some(variable) = &table.api_key_env else { return Ok(table.api_key.clone()) };
    let key = std::env::var(variable).ok().and_then(|value| Secret::new(&value));
    // A name in mixed case may be a key pasted into the wrong setting.
    let shown = if variable.contains(|c: char| c.is_ascii_lowercase()) {
        "that api_key_env names"
    } else {
        variable
    };
    key.map(Some).ok_or_else(|| usage(format!("the variable {shown} holds no usable key; set it to the API key for [providers.{provider}]")))
}
