//! What a model or channel takes: the built-in tables, with the configuration laid over them.

use std::num::NonZeroU32;

use anyhow::Result;
use damda_core::{Accepts, Audience, Kind, Limits, Prices};
use damda_media::targets;
use damda_providers::{Abilities, ModelSpec, ProviderKind};

use super::names::LOCAL;
use super::{ModelName, Setup};
use crate::config::{Model, nearest};
use crate::folders::variable;
use crate::usage_error::usage;

/// What a terminal's user can open.
pub fn terminal_accepts() -> Accepts {
    let mut accepts = Accepts::default();
    accepts.audience = Audience::Channel;
    accepts.image = Some(Limits::of(&["image/png", "image/jpeg", "image/webp", "image/gif"]));
    accepts.audio =
        Some(Limits::of(&["audio/mpeg", "audio/wav", "audio/ogg", "audio/mp4", "audio/flac"]));
    accepts.video = Some(Limits::of(&["video/mp4", "video/webm"]));
    accepts
}

/// Ollama's own variable for the window of all its models.
fn ollama_window() -> Option<u32> {
    variable("OLLAMA_CONTEXT_LENGTH")?.to_str()?.trim().parse().ok().filter(|&tokens| tokens >= 512)
}

impl Setup {
    fn model_table(&self, name: &ModelName) -> Option<&Model> {
        let default = self.model_name(None).ok()?;
        self.config
            .models
            .iter()
            .find(|(key, _)| self.split(key.get_ref(), &default).as_ref() == Ok(name))
            .map(|(_, table)| table)
    }

    pub fn spec(&self, name: &ModelName) -> ModelSpec {
        let blank = Model::default();
        let table = self.model_table(name).unwrap_or(&blank);
        let limits = match name.kind {
            Some(ProviderKind::Vertex) if name.model.starts_with("claude-") => "anthropic",
            Some(ProviderKind::Vertex) => "gemini",
            kind => kind.map_or(LOCAL, ProviderKind::name),
        };
        ModelSpec {
            name: name.to_string(),
            model: name.model.clone(),
            kind: name.kind,
            preset: self.preset(&name.provider),
            server_context_tokens: ollama_window()
                .filter(|_| name.kind == Some(ProviderKind::Ollama)),
            configured: Abilities {
                largest_context_tokens: None,
                context_tokens: table.context_tokens.map(NonZeroU32::get),
                max_output_tokens: table.max_output_tokens.map(NonZeroU32::get),
                input: table.input.clone(),
                image_tokens: table.image_tokens.map(NonZeroU32::get),
                prices: table.prices.or(name.kind.is_none().then(Prices::default)),
                cache_marks: table.cache_marks,
            },
            limits: targets::provider(limits).unwrap_or_default(),
            changes: table.accepts.clone(),
        }
    }

    /// Of a model that was used at some time; its provider may since have left the configuration.
    pub fn prices(&self, model: &str) -> Option<Prices> {
        self.spec(&self.qualified(model)?).profile(&Abilities::default()).prices
    }

    fn channel(&self, name: &str) -> Option<Accepts> {
        let table = self.config.channels.get(name).map(toml::Spanned::get_ref);
        let mut accepts =
            targets::channel(table.and_then(|table| table.kind.as_deref()).unwrap_or(name))?;
        let Some(table) = table else { return Some(accepts) };
        if let Some(bytes) = table.max_upload_bytes.map(u64::from) {
            let kinds = [Kind::Image, Kind::Audio, Kind::Video, Kind::Document];
            let general =
                kinds.iter().filter_map(|&kind| Some(accepts.limits(kind)?.byte_limit())).max();
            for kind in kinds {
                if let Some(limits) = accepts.limits_mut(kind) {
                    // A kind's own tighter cap, such as Telegram's on photos, still holds.
                    let own = Some(limits.byte_limit()).filter(|&own| Some(own) != general);
                    limits.max_bytes = Some(own.map_or(bytes, |own| own.min(bytes)));
                }
            }
            accepts.max_request_bytes = accepts.max_request_bytes.map(|whole| whole.max(bytes));
        }
        accepts.overlay(&table.accepts);
        Some(accepts)
    }

    /// What a channel, a provider's typical model or a named model takes.
    pub fn target(&self, name: &str) -> Result<Accepts> {
        let lowercase = name.to_lowercase();
        if let Some(accepts) = self.channel(name).or_else(|| self.channel(&lowercase)) {
            return Ok(accepts);
        }
        if let Some(provider) = self
            .qualified(name)
            .or_else(|| self.qualified(&lowercase))
            .filter(|name| name.model.is_empty())
        {
            return Ok(self.spec(&provider).limits);
        }
        let known = targets::channel_names().map(|name| name as &str).chain(self.provider_names());
        let close = nearest(name.split('/').next().unwrap_or(name), known).unwrap_or_default();
        let model = self.model_name(Some(name)).ok().filter(|model| {
            model.kind.is_none()
                || name.contains('/')
                || strsim::osa_distance(&lowercase, close) > 2
        });
        let model = model.ok_or_else(|| {
            usage(format!(
                "`{name}` is no channel, provider or PROVIDER/MODEL; the nearest is `{close}`"
            ))
        })?;
        Ok(self.spec(&model).profile(&Abilities::default()).accepts)
    }

    pub(super) fn check_channels(&self) -> Result<()> {
        for (name, table) in &self.config.channels {
            if self.channel(name).is_none() {
                let kind = table.get_ref().kind.as_deref().unwrap_or(name);
                let close = nearest(kind, targets::channel_names()).unwrap_or_default();
                return Err(self.config.origin.error(
                    table.span().start,
                    format!("unknown channel `{kind}`; the nearest valid one is `{close}`"),
                ));
            }
        }
        Ok(())
    }
}
