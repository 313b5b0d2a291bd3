//! Looks a model up in the built-in tables.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::types::Abilities;

/// `scripts/make_catalogue.py` writes these two.
const CATALOGUE: &str = include_str!("../catalogue.jsonl");
/// The date on which the built-in prices were read.
pub const PRICES_DATE: &str = include_str!("../catalogue.date").trim_ascii();

/// The rows are sorted by name, so each comes after the shorter prefixes that also match it.
static USUAL: LazyLock<BTreeMap<String, BTreeMap<String, Abilities>>> = LazyLock::new(|| {
    toml::from_str(include_str!("../models.toml")).expect("the built-in table is valid")
});

/// What the catalogue says of this very model. `service` names a preset or a kind of provider.
pub(super) fn listed(service: &str, model: &str) -> Abilities {
    let row = |model: &str| {
        // Only the row that is needed is parsed, since every command comes this way.
        let start = format!("[\"{service}/{model}\",");
        let line = CATALOGUE.lines().find(|line| line.starts_with(&start))?;
        serde_json::from_str::<(String, Abilities)>(line).ok().map(|(_, abilities)| abilities)
    };
    let undated = || model.split_once("-202").and_then(|(name, _)| row(name));
    let model = model.strip_prefix("models/").unwrap_or(model);
    row(model).or_else(undated).unwrap_or_default()
}

/// What is usual for models of such a name.
pub(super) fn usual(service: &str, model: &str) -> Abilities {
    let (service, model) = match (service, model.find("claude-")) {
        ("bedrock" | "vertex", Some(start)) => ("anthropic", &model[start..]),
        // An id may begin with the region that serves it, as in `us.amazon.nova-pro-v1:0`.
        ("bedrock", None) => (service, &model[model.find("amazon.").unwrap_or(0)..]),
        ("vertex", None) => ("gemini", model),
        _ => (service, model),
    };
    let rows = USUAL.get(service).into_iter().flatten().rev();
    rows.filter(|(prefix, _)| model.starts_with(*prefix))
        .fold(Abilities::default(), |found, (_, row)| found.or(row))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_of_the_catalogue_can_be_read() {
        for line in CATALOGUE.lines() {
            serde_json::from_str::<(String, Abilities)>(line).expect(line);
        }
    }

    #[test]
    fn a_price_belongs_to_one_model_on_one_host() {
        let price = |service, model| listed(service, model).prices.map(|prices| prices.input);
        assert!(price("anthropic", "claude-haiku-5-5").is_some());
        assert_eq!(
            price("anthropic", "claude-haiku-5-5-20270101"),
            price("anthropic", "claude-haiku-5-5")
        );
        let global = price("bedrock", "global.anthropic.claude-haiku-5-5");
        assert!(global.is_some() && price("bedrock", "us.anthropic.claude-haiku-5-5") > global);
        assert_eq!(price("anthropic", "claude-haiku-5-99"), None);
        assert_eq!(price("openai-compatible", "gpt-6-luna"), None);
    }

    #[test]
    fn claude_is_claude_on_any_host() {
        for (service, model) in [("bedrock", "eu.anthropic.claude-next"), ("vertex", "claude-next")]
        {
            assert_eq!(usual(service, model).cache_marks, Some(true));
        }
    }
}
