//! Looks a model up in the built-in table, `models.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::types::Abilities;
use crate::kind::ProviderKind;

/// The date on which the built-in prices were read.
pub const PRICES_DATE: &str = "2026-12-25";

/// The rows are sorted by name, so each comes after the shorter prefixes that also match it.
static TABLE: LazyLock<BTreeMap<String, BTreeMap<String, Abilities>>> = LazyLock::new(|| {
    toml::from_str(include_str!("../models.toml")).expect("the built-in table is valid")
});

pub(super) fn look_up(kind: ProviderKind, model: &str) -> Abilities {
    if kind != ProviderKind::Bedrock {
        return merge_matching_rows(kind, model);
    }
    // A Bedrock id may begin with the region that serves it, as in `us.amazon.nova-pro-v1:0`.
    let start = ["anthropic.", "amazon."].iter().find_map(|maker| model.find(maker)).unwrap_or(0);
    let (region, name) = model.split_at(start);
    let name = name.trim_end_matches(":0").trim_end_matches("-v1");
    let Some(claude) = name.strip_prefix("anthropic.") else {
        return merge_matching_rows(kind, name);
    };
    let found = merge_matching_rows(ProviderKind::Anthropic, claude);
    // Anthropic's prices hold only for global routing. A single region costs more.
    Abilities { prices: found.prices.filter(|_| region == "global."), ..found }
}

/// Where rows disagree, the most specific one wins.
fn merge_matching_rows(kind: ProviderKind, model: &str) -> Abilities {
    let undated = model.split("-202").next().unwrap_or(model);
    let matches = |name: &str| {
        name == undated || name.strip_suffix('*').is_some_and(|prefix| model.starts_with(prefix))
    };
    let rows = TABLE.get(kind.name()).into_iter().flatten().rev();
    rows.filter(|(name, _)| matches(name))
        .fold(Abilities::default(), |found, (_, row)| found.or(row))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_is_found_under_its_dated_and_regional_names() {
        let price = |kind, model| look_up(kind, model).prices.map(|prices| prices.input);
        assert_eq!(price(ProviderKind::Anthropic, "claude-haiku-4-5-20251001"), Some(1.0));
        assert_eq!(
            price(ProviderKind::Bedrock, "global.anthropic.claude-haiku-4-5-20251001-v1:0"),
            Some(1.0)
        );
        assert_eq!(price(ProviderKind::Bedrock, "us.amazon.nova-2-lite-v1:0"), Some(0.3));
        // A similar name, or the same model on another host, does not inherit the price.
        assert_eq!(price(ProviderKind::Bedrock, "us.anthropic.claude-haiku-5-5"), None);
        assert_eq!(price(ProviderKind::Anthropic, "claude-sonnet-5-9"), None);
        assert_eq!(price(ProviderKind::OpenAiCompatible, "gpt-6-luna"), None);
        assert_eq!(
            look_up(ProviderKind::Anthropic, "claude-sonnet-5-9").context_tokens,
            Some(200_000)
        );
        assert_eq!(
            look_up(ProviderKind::Anthropic, "claude-sonnet-5-5").context_tokens,
            Some(1_000_000)
        );
    }
}
