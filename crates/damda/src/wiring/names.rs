//! Models' names, as provider and model.

use std::collections::BTreeMap;

use anyhow::Result;
use damda_providers::{Preset, ProviderKind};
use toml::Spanned;

use super::Setup;
use crate::config::nearest;
use crate::usage_error::usage;

pub const LOCAL: &str = "local";
const STARTER_MODEL: &str = "HuggingFaceTB/SmolVLM-256M-Instruct";
const STARTER_SPEECH_MODEL: &str = "openai/whisper-base";

/// A name split into provider and model.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ModelName {
    pub provider: String,
    /// `None` for an embedded model.
    pub kind: Option<ProviderKind>,
    pub model: String,
}

impl ModelName {
    pub fn starter() -> Self {
        Self { provider: LOCAL.into(), kind: None, model: STARTER_MODEL.into() }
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

/// What the configuration uses a model for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Job {
    Chat,
    Fallback,
    Vision,
    Summary,
    Image,
    Speech,
    Transcription,
    Embedding,
    Ocr,
}

impl Job {
    pub fn setting(self) -> &'static str {
        match self {
            Self::Chat => "model",
            Self::Fallback => "fallback_models",
            Self::Vision => "vision_model",
            Self::Summary => "summary_model",
            Self::Image => "image_model",
            Self::Speech => "speech_model",
            Self::Transcription => "multimodal.audio.stt_provider",
            Self::Embedding => "memory.embedding_model",
            Self::Ocr => "multimodal.ocr",
        }
    }

    pub fn chats(self) -> bool {
        matches!(self, Self::Chat | Self::Fallback | Self::Vision | Self::Summary)
    }
}

impl Setup {
    pub(super) fn provider_kind(&self, provider: &str) -> Option<ProviderKind> {
        let configured = self.config.providers.get(provider).and_then(|table| table.get_ref().kind);
        let named = ProviderKind::ALL.into_iter().find(|kind| kind.name() == provider);
        configured.or(named).or_else(|| Some(self.preset(provider)?.kind))
    }

    pub(super) fn provider_names(&self) -> impl Iterator<Item = &str> {
        self.config
            .providers
            .keys()
            .map(String::as_str)
            .chain(ProviderKind::ALL.map(ProviderKind::name))
            .chain(Preset::all().iter().map(|preset| preset.name.as_str()))
            .chain([LOCAL])
    }

    /// `None` unless the name begins with a known provider.
    pub fn qualified(&self, name: &str) -> Option<ModelName> {
        let (provider, model) = name.trim().split_once('/').unwrap_or((name.trim(), ""));
        let kind = self.provider_kind(provider);
        (kind.is_some() || provider == LOCAL).then(|| ModelName {
            provider: provider.into(),
            kind,
            model: model.into(),
        })
    }

    /// A name that begins with no known provider belongs to the provider of `default`.
    pub(super) fn split(&self, name: &str, default: &ModelName) -> Result<ModelName, String> {
        let name = name.trim();
        // On a router, `deepseek/` begins a model's name, unless DeepSeek itself is in use.
        let is_routed = |found: &ModelName| {
            default.kind == Some(ProviderKind::OpenAiCompatible)
                && found.provider != default.provider
                && self.is_unused_preset(&found.provider)
        };
        match self.qualified(name).filter(|found| !is_routed(found)) {
            Some(found) if found.model.is_empty() => Err(format!(
                "`{name}` names a provider but no model; write {}/MODEL",
                found.provider
            )),
            Some(found) => Ok(found),
            None if name.is_empty() => {
                Err("the model's name is empty; write PROVIDER/MODEL".into())
            }
            // Only SmolVLM runs in process, so anything else here is a mistyped provider.
            None if default.kind.is_none() && !name.to_lowercase().contains("smolvlm") => {
                let close = nearest(name.split('/').next().unwrap_or(name), self.provider_names())
                    .unwrap_or_default();
                Err(format!(
                    "`{name}` begins with no known provider (the nearest is `{close}`); write \
                     PROVIDER/MODEL, and add a [providers.NAME] table for a server of your own"
                ))
            }
            None => Ok(ModelName { model: name.into(), ..default.clone() }),
        }
    }

    fn located(&self, name: &Spanned<String>, default: &ModelName) -> Result<ModelName> {
        self.split(name.get_ref(), default)
            .map_err(|problem| self.config.origin.error(name.span().start, problem))
    }

    /// A name in the configuration, other than `model`.
    pub(super) fn configured(&self, name: &Spanned<String>) -> Result<ModelName> {
        self.located(name, &self.model_name(None)?)
    }

    /// The model that was asked for, or else the configured one.
    pub fn model_name(&self, asked: Option<&str>) -> Result<ModelName> {
        let starter = ModelName::starter();
        let default = self
            .config
            .model
            .as_ref()
            .map_or(Ok(starter.clone()), |name| self.located(name, &starter))?;
        asked.map_or(Ok(default.clone()), |name| self.split(name, &default).map_err(usage))
    }

    pub fn rerank_repo(&self) -> Result<Option<&str>> {
        let name = self.config.memory.rerank_model.trim();
        // Whoever has chosen against the embedded embedding model has no wish for this download.
        let embeds_locally = self.embedding_name()?.is_some_and(|name| name.kind.is_none());
        if name.eq_ignore_ascii_case("none") || !embeds_locally {
            return Ok(None);
        }
        let problem =
            "rerank_model is \"none\", or an embedded model whose name begins with local/";
        let repo = name
            .strip_prefix("local/")
            .ok_or_else(|| self.config.origin.error_at("memory.rerank_model", problem))?;
        Ok(Some(repo))
    }

    /// `None` for keywords alone.
    pub fn embedding_name(&self) -> Result<Option<ModelName>> {
        let name = self.config.memory.embedding_model.trim();
        if name.eq_ignore_ascii_case("none") {
            return Ok(None);
        }
        let found = self.split(name, &self.model_name(None)?);
        found
            .map(Some)
            .map_err(|problem| self.config.origin.error_at(Job::Embedding.setting(), problem))
    }

    /// The model that transcribes beside `chat`.
    pub fn transcription_name(&self, chat: &ModelName) -> Result<ModelName> {
        let audio = &self.config.multimodal.audio;
        let default = self.model_name(None)?;
        let provider = match audio.stt_provider.trim() {
            // Sound goes to OpenAI only if the user has named OpenAI.
            "whisper" if default.kind == Some(ProviderKind::OpenAi) => &default.provider,
            "whisper" if self.config.providers.contains_key("openai") => "openai",
            "whisper" => LOCAL,
            "provider" => &chat.provider,
            named => named,
        };
        let mut name =
            self.qualified(provider).filter(|name| name.model.is_empty()).ok_or_else(|| {
                let close = nearest(provider, self.provider_names().chain(["whisper", "provider"]))
                    .unwrap_or_default();
                self.config.origin.error_at(
                    Job::Transcription.setting(),
                    format!("unknown provider `{provider}`; the nearest valid one is `{close}`"),
                )
            })?;
        let own_model =
            self.preset(provider).and_then(|preset| preset.transcription_model.as_deref());
        let listener = [chat, &default].into_iter().find(|model| model.provider == provider);
        name.model = match (audio.stt_model.trim(), name.kind) {
            ("whisper-1", None) => STARTER_SPEECH_MODEL,
            ("whisper-1", Some(kind)) => match (own_model.or(kind.transcription_model()), listener)
            {
                (Some(usual), _) => usual,
                (None, Some(listener)) => &listener.model,
                (None, None) if kind == ProviderKind::Gemini => "gemini-flash-latest",
                (None, None) => {
                    let problem = format!(
                        "`{provider}` has no usual model for speech; name one that hears as \
                         stt_model"
                    );
                    return Err(self.config.origin.error_at(Job::Transcription.setting(), problem));
                }
            },
            (named, _) => named
                .strip_prefix(provider)
                .and_then(|rest| rest.strip_prefix('/'))
                .unwrap_or(named),
        }
        .to_owned();
        Ok(name)
    }

    /// The models that have a table of their own.
    pub fn described_models(&self) -> Result<Vec<ModelName>> {
        self.config.models.keys().map(|name| self.configured(name)).collect()
    }

    /// The providers that have a table, or a model that the configuration names.
    pub fn named_providers(&self) -> Result<BTreeMap<String, ProviderKind>> {
        let tables = self.config.providers.keys().filter_map(|name| self.qualified(name));
        let used = self.jobs()?.into_iter().map(|(_, name)| name);
        let named = used.chain(self.described_models()?).chain(tables);
        Ok(named.filter_map(|name| Some((name.provider, name.kind?))).collect())
    }

    /// The OCR models, if this build and the configuration use any.
    pub fn ocr_models(&self) -> impl Iterator<Item = ModelName> {
        let ocr = &self.config.multimodal.ocr;
        let is_used = cfg!(feature = "local") && self.config.multimodal.enabled && ocr.enabled;
        let repos = [&ocr.detector, &ocr.recognizer, &ocr.korean_recognizer].into_iter();
        repos
            .filter(move |_| is_used)
            .map(|repo| ModelName { model: repo.clone(), ..ModelName::starter() })
    }

    /// Every model that the configuration uses but for OCR, with what for.
    pub fn jobs(&self) -> Result<Vec<(Job, ModelName)>> {
        let config = &self.config;
        let chat = self.model_name(None)?;
        let mut jobs = vec![(Job::Chat, chat.clone())];
        let named = [
            (Job::Fallback, config.fallback_models.as_slice()),
            (Job::Vision, config.vision_model.as_slice()),
            (Job::Summary, config.summary_model.as_slice()),
            (Job::Image, config.image_model.as_slice()),
            (Job::Speech, config.speech_model.as_slice()),
        ];
        for (job, names) in named {
            for name in names {
                jobs.push((job, self.configured(name)?));
            }
        }
        let transcription = self.transcription_name(&chat)?;
        jobs.extend(config.multimodal.enabled.then_some((Job::Transcription, transcription)));
        jobs.extend(self.embedding_name()?.map(|name| (Job::Embedding, name)));
        Ok(jobs)
    }
}
