//! Builds a model's profile from the configuration, discovery and the built-in table, in that order.

use damda_core::{Accepts, Kind, Limits, ModelProfile};

use super::table;
use super::types::{Abilities, Modality};
use crate::kind::ProviderKind;
use crate::preset::Preset;

/// The window that is assumed for a model which no source describes.
const DEFAULT_CONTEXT_TOKENS: u32 = 32_000;
/// Ollama reserves memory for the whole window, so a larger one has to be chosen by the user.
const MAX_UNCHOSEN_TOKENS: u32 = 32_768;
/// A picture of 1568 pixels typically costs this much.
const DEFAULT_IMAGE_TOKENS: u32 = 1600;
/// The formats that are assumed for a modality when the provider's limits name none.
const DEFAULT_FORMATS: [(Modality, Kind, &[&str]); 4] = [
    (Modality::Image, Kind::Image, &["image/jpeg", "image/png"]),
    (Modality::Audio, Kind::Audio, &["audio/wav", "audio/mpeg"]),
    (Modality::Video, Kind::Video, &["video/mp4"]),
    (Modality::Pdf, Kind::Document, &["application/pdf"]),
];

/// Everything that is known about a model before its provider is asked.
#[derive(Debug, Clone)]
pub struct ModelSpec {
    /// The full name, as `provider/model`.
    pub name: String,
    /// The name that the provider knows it by.
    pub model: String,
    /// The provider's kind, or `None` for an embedded model.
    pub kind: Option<ProviderKind>,
    /// The provider's service, if it is a known one.
    pub preset: Option<&'static Preset>,
    /// The window that the user has chosen for all of the server's models.
    pub server_context_tokens: Option<u32>,
    /// What the configuration says.
    pub configured: Abilities,
    /// The provider's limits on files.
    pub limits: Accepts,
    /// The configuration's changes to those limits.
    pub changes: Accepts,
}

/// The result of merging every source.
pub(crate) struct ResolvedModel {
    pub(crate) abilities: Abilities,
    pub(crate) profile: ModelProfile,
}

impl ModelSpec {
    /// Builds the profile, given what the provider says about the model.
    pub fn profile(&self, discovered: &Abilities) -> ModelProfile {
        self.resolve(discovered).profile
    }

    pub(crate) fn resolve(&self, discovered: &Abilities) -> ResolvedModel {
        let service = self.preset.map(|preset| preset.name.as_str());
        let service = service.or(self.kind.map(ProviderKind::name)).unwrap_or_default();
        let mut abilities =
            self.configured.clone().or(discovered).or(&table::listed(service, &self.model));
        let chosen = match abilities.largest_context_tokens {
            Some(most) => Some(most.min(self.server_context_tokens.unwrap_or(MAX_UNCHOSEN_TOKENS))),
            None => self.server_context_tokens,
        };
        abilities.context_tokens = abilities.context_tokens.or(chosen);
        // Ollama is told the window, so there a guess comes true.
        let is_window_guessed = abilities.context_tokens.is_none()
            && self.kind.is_some_and(|kind| kind != ProviderKind::Ollama);
        let mut abilities = abilities.or(&table::usual(service, &self.model));
        let context_tokens = *abilities.context_tokens.get_or_insert(DEFAULT_CONTEXT_TOKENS);
        // The cap stops a guessed cost from keeping every picture out of a small window.
        let guessed_image_tokens = DEFAULT_IMAGE_TOKENS.min(context_tokens / 3);
        let profile = ModelProfile {
            name: self.name.clone(),
            context_tokens,
            is_window_guessed,
            image_tokens: abilities.image_tokens.unwrap_or(guessed_image_tokens),
            accepts: self.accepts(abilities.input.as_deref(), context_tokens),
            prices: abilities.prices,
            may_reason: self.kind.is_some(),
        };
        ResolvedModel { abilities, profile }
    }

    fn accepts(&self, input: Option<&[Modality]>, context_tokens: u32) -> Accepts {
        let mut accepts = self.limits.clone();
        if let Some(input) = input {
            for (modality, kind, formats) in DEFAULT_FORMATS {
                let limits = accepts.limits_mut(kind);
                *limits = input
                    .contains(&modality)
                    .then(|| limits.take().unwrap_or_else(|| Limits::of(formats)));
            }
        }
        // A configured window lifts the provider's usual limit on an attachment's text.
        let limit = accepts.max_text_tokens.filter(|_| self.configured.context_tokens.is_none());
        accepts.max_text_tokens = Some(limit.unwrap_or(u32::MAX).min(context_tokens / 2));
        accepts.overlay(&self.changes);
        accepts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_configuration_outranks_discovery_which_outranks_the_table() {
        let spec = ModelSpec {
            name: "anthropic/claude-sonnet-5-5".into(),
            model: "claude-sonnet-5-5".into(),
            kind: Some(ProviderKind::Anthropic),
            preset: None,
            server_context_tokens: None,
            configured: Abilities { context_tokens: Some(9000), ..Abilities::default() },
            limits: Accepts::default(),
            changes: Accepts::default(),
        };
        let profile = spec.profile(&Abilities {
            context_tokens: Some(500_000),
            input: Some(vec![Modality::Text, Modality::Image]),
            ..Abilities::default()
        });
        assert_eq!(profile.context_tokens, 9000);
        assert_eq!(profile.accepts.max_text_tokens, Some(4500));
        assert!(profile.accepts.image.is_some());
        assert!(profile.accepts.document.is_none());
        assert_eq!(profile.image_tokens, 2400);
    }
}
