//! What a model takes and costs: from the configuration, discovery and a table, in that order.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use damda_core::{Accepts, Kind, Limits, ModelProfile, Prices};
use serde::{Deserialize, Serialize};

use crate::ProviderKind;

/// When the built-in prices were read.
pub const PRICES_DATE: &str = "2026-12-25";
/// For a model that nothing else describes.
const CONTEXT_TOKENS: u32 = 32_000;
/// Typical of a picture of 1568 pixels.
const IMAGE_TOKENS: u32 = 1600;

/// A kind of input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Modality {
    /// Words.
    Text,
    /// Pictures.
    Image,
    /// Sound.
    Audio,
    /// Video.
    Video,
    /// PDF files.
    Pdf,
}

/// What one source says of a model. `None` leaves the matter to the next source.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Abilities {
    /// The window.
    pub context_tokens: Option<u32>,
    /// The longest reply.
    pub max_output_tokens: Option<u32>,
    /// What it takes.
    pub input: Option<Vec<Modality>>,
    /// What one picture costs.
    pub image_tokens: Option<u32>,
    /// What it charges.
    pub prices: Option<Prices>,
    /// Whether a request may mark what to cache.
    pub cache_marks: Option<bool>,
}

impl Abilities {
    fn or(self, next: &Self) -> Self {
        Self {
            context_tokens: self.context_tokens.or(next.context_tokens),
            max_output_tokens: self.max_output_tokens.or(next.max_output_tokens),
            input: self.input.or_else(|| next.input.clone()),
            image_tokens: self.image_tokens.or(next.image_tokens),
            prices: self.prices.or(next.prices),
            cache_marks: self.cache_marks.or(next.cache_marks),
        }
    }

    fn built_in(kind: ProviderKind, model: &str) -> Self {
        let table = |kind: ProviderKind| TABLE.get(kind.name());
        let mut found = Self::default();
        let (mut kind, mut model, mut is_priced) = (kind, model, true);
        if kind == ProviderKind::Bedrock {
            // A prefix such as `us.` names where it runs, and Claude costs more in one region.
            let start =
                ["anthropic.", "amazon."].iter().find_map(|maker| model.find(maker)).unwrap_or(0);
            let (place, name) = model.split_at(start);
            model = name.trim_end_matches(":0").trim_end_matches("-v1");
            if let Some(claude) = model.strip_prefix("anthropic.") {
                (kind, model, is_priced) = (ProviderKind::Anthropic, claude, place == "global.");
            }
        }
        let undated = model.split("-202").next().unwrap_or(model);
        let rows = table(kind).into_iter().flatten().rev();
        for (name, row) in rows {
            if name == undated
                || name.strip_suffix('*').is_some_and(|start| model.starts_with(start))
            {
                found = found.or(row);
            }
        }
        Self { prices: found.prices.filter(|_| is_priced), ..found }
    }
}

/// Sorted, a row comes after the shorter patterns that also match its name.
static TABLE: LazyLock<BTreeMap<String, BTreeMap<String, Abilities>>> = LazyLock::new(|| {
    toml::from_str(include_str!("models.toml")).expect("the built-in table is valid")
});

/// All that is known of a model before its provider is asked.
#[derive(Debug, Clone)]
pub struct ModelSpec {
    /// `provider/model`.
    pub name: String,
    /// The name that the provider knows it by.
    pub model: String,
    /// `None` for an embedded model.
    pub kind: Option<ProviderKind>,
    /// What the configuration says.
    pub configured: Abilities,
    /// The provider's limits on files.
    pub limits: Accepts,
    /// The configuration's changes to those limits.
    pub changes: Accepts,
}

impl ModelSpec {
    /// The profile, given what the provider says.
    pub fn profile(&self, discovered: &Abilities) -> ModelProfile {
        self.settle(discovered).1
    }

    pub(crate) fn settle(&self, discovered: &Abilities) -> (Abilities, ModelProfile) {
        let built_in = self.kind.map(|kind| Abilities::built_in(kind, &self.model));
        let mut abilities =
            self.configured.clone().or(discovered).or(&built_in.unwrap_or_default());
        let context_tokens = *abilities.context_tokens.get_or_insert(CONTEXT_TOKENS);
        let mut accepts = self.limits.clone();
        let usual = [
            (Modality::Image, Kind::Image, &["image/jpeg", "image/png"][..]),
            (Modality::Audio, Kind::Audio, &["audio/wav", "audio/mpeg"]),
            (Modality::Video, Kind::Video, &["video/mp4"]),
            (Modality::Pdf, Kind::Document, &["application/pdf"]),
        ];
        for (modality, kind, formats) in usual {
            if let Some(input) = &abilities.input {
                let limits = accepts.limits_mut(kind);
                *limits = input
                    .contains(&modality)
                    .then(|| limits.take().unwrap_or_else(|| Limits::of(formats)));
            }
        }
        let most = accepts.max_text_tokens.filter(|_| self.configured.context_tokens.is_none());
        accepts.max_text_tokens = Some(most.unwrap_or(u32::MAX).min(context_tokens / 2));
        accepts.overlay(&self.changes);
        let profile = ModelProfile {
            name: self.name.clone(),
            context_tokens,
            // A guess must not keep every picture out of a small window.
            image_tokens: abilities.image_tokens.unwrap_or(IMAGE_TOKENS.min(context_tokens / 3)),
            accepts,
            prices: abilities.prices,
            may_reason: self.kind.is_some(),
        };
        (abilities, profile)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_is_found_under_its_dated_and_regional_names() {
        let price =
            |kind, model| Abilities::built_in(kind, model).prices.map(|prices| prices.input);
        assert_eq!(price(ProviderKind::Anthropic, "claude-haiku-4-5-20251001"), Some(1.0));
        assert_eq!(
            price(ProviderKind::Bedrock, "global.anthropic.claude-haiku-4-5-20251001-v1:0"),
            Some(1.0)
        );
        assert_eq!(price(ProviderKind::Bedrock, "us.amazon.nova-2-lite-v1:0"), Some(0.3));
        // A near name or another host is not taken to cost the same.
        assert_eq!(price(ProviderKind::Bedrock, "us.anthropic.claude-haiku-5-5"), None);
        assert_eq!(price(ProviderKind::Anthropic, "claude-sonnet-5-9"), None);
        assert_eq!(price(ProviderKind::OpenAiCompatible, "gpt-6-luna"), None);
        assert_eq!(
            Abilities::built_in(ProviderKind::Anthropic, "claude-sonnet-5-9").context_tokens,
            Some(200_000)
        );
        assert_eq!(
            Abilities::built_in(ProviderKind::Anthropic, "claude-sonnet-5-5").context_tokens,
            Some(1_000_000)
        );
    }
}
