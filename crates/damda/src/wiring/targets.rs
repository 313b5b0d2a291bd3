//! What a model or channel takes: the built-in tables, with the configuration laid over them.

use std::num::NonZeroU32;

use anyhow::Result;
use damda_core::{Accepts, Kind, Limits, ModelProfile};
use damda_media::targets;

use super::{ModelName, Setup};
use crate::config::{Modality, Model, ProviderKind, nearest};
use crate::usage;

/// Assumed for a server that does not say; `context_tokens` corrects it.
const CONTEXT_TOKENS: u32 = 32_000;
/// Typical of a picture of 1568 pixels.
const IMAGE_TOKENS: u32 = 1600;

impl Setup {
    fn model_table(&self, name: &ModelName) -> Option<&Model> {
        let default = self.model_name(None).ok()?;
        self.config
            .models
            .iter()
            .find(|(key, _)| self.split(key.get_ref(), &default).as_ref() == Ok(name))
            .map(|(_, table)| table)
    }

    pub fn accepts(&self, name: &ModelName) -> Accepts {
        let mut accepts = targets::provider(name.kind.name()).unwrap_or_default();
        let Some(table) = self.model_table(name) else { return accepts };
        if let Some(input) = &table.input {
            let usual = [
                (Modality::Image, Kind::Image, &["image/jpeg", "image/png"][..]),
                (Modality::Audio, Kind::Audio, &["audio/wav", "audio/mpeg"]),
                (Modality::Video, Kind::Video, &["video/mp4"]),
                (Modality::Pdf, Kind::Document, &["application/pdf"]),
            ];
            for (modality, kind, formats) in usual {
                let limits = accepts.limits_mut(kind);
                *limits = input
                    .contains(&modality)
                    .then(|| limits.take().unwrap_or_else(|| Limits::of(formats)));
            }
        }
        if let Some(window) = table.context_tokens {
            accepts.max_text_tokens = Some(window.get() / 2);
        }
        accepts.overlay(&table.accepts);
        accepts
    }

    pub(super) fn profile(&self, name: &ModelName) -> ModelProfile {
        let table = self.model_table(name);
        ModelProfile {
            name: name.to_string(),
            context_tokens: table
                .and_then(|table| table.context_tokens)
                .map_or(CONTEXT_TOKENS, NonZeroU32::get),
            image_tokens: table
                .and_then(|table| table.image_tokens)
                .map_or(IMAGE_TOKENS, NonZeroU32::get),
            accepts: self.accepts(name),
            prices: table.and_then(|table| table.prices),
        }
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
        if let Some(kind) = self.provider_kind(name).or_else(|| self.provider_kind(&lowercase)) {
            return Ok(targets::provider(kind.name()).unwrap_or_default());
        }
        let known = targets::channel_names().map(|name| name as &str).chain(self.provider_names());
        let close = nearest(name.split('/').next().unwrap_or(name), known).unwrap_or_default();
        let model = self.model_name(Some(name)).ok().filter(|model| {
            model.kind == ProviderKind::Local
                || name.contains('/')
                || strsim::osa_distance(&lowercase, close) > 2
        });
        let model = model.ok_or_else(|| {
            usage(format!(
                "`{name}` is no channel, provider or PROVIDER/MODEL; the nearest is `{close}`"
            ))
        })?;
        Ok(self.accepts(&model))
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
