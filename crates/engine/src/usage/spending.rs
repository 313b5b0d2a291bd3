//! Tokens and cost by day, person and model.

use std::collections::BTreeMap;

use damda_core::Prices;
use damda_store::{Spender, Store, StoreError};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use serde::Serialize;
use utoipa::ToSchema;

use crate::dollars::dollars;
use crate::phrases::{Language, Phrase};

/// How far back `/usage` looks.
pub const DAYS_IN_A_CHAT: u16 = 30;

/// What one person spent on one model in one day.
#[derive(Debug, Default, Serialize, ToSchema)]
pub struct Spent {
    /// The day.
    #[schema(value_type = String, format = Date)]
    pub day: Date,
    /// `administrator` or a key's name, and then a slash and the end user, if there is one.
    pub person: String,
    /// `provider/model`.
    pub model: String,
    /// How often it was asked.
    pub calls: u64,
    /// Tokens read.
    pub prompt_tokens: u64,
    /// The part of those that came from the provider's cache.
    pub cached_tokens: u64,
    /// Tokens written.
    pub completion_tokens: u64,
    /// Read and written.
    pub total_tokens: u64,
    /// Null if the model's prices are not known.
    pub cost_usd: Option<f64>,
}

/// The last `days` days in `zone`, today included, oldest first.
pub async fn spending(
    store: &Store,
    spender: Spender,
    days: u16,
    zone: &TimeZone,
    prices: &(dyn Fn(&str) -> Option<Prices> + Sync),
) -> Result<Vec<Spent>, StoreError> {
    let today = zone.to_datetime(Timestamp::now()).date();
    let first = today.saturating_sub(i32::from(days.saturating_sub(1)).days());
    let since = zone.to_timestamp(first.into()).unwrap_or_default();
    let mut rows = BTreeMap::new();
    for calls in store.calls(spender, since).await? {
        let names =
            [Some(calls.owner.key.unwrap_or_else(|| "administrator".into())), calls.owner.user];
        let person = names.into_iter().flatten().collect::<Vec<_>>().join("/");
        let day = zone.to_datetime(calls.time).date();
        let model = calls.model;
        let usage = calls.usage;
        let (row, prices) = rows.entry((day, person.clone(), model.clone())).or_insert_with(|| {
            // A call with a long prompt has its cost recorded, and these tokens are many calls'.
            let prices = prices(&model).map(|prices| prices.for_prompt(0));
            (Spent { day, person, model, cost_usd: Some(0.0), ..Spent::default() }, prices)
        });
        row.calls += calls.count;
        row.prompt_tokens += u64::from(usage.prompt_tokens);
        row.cached_tokens += u64::from(usage.cached_tokens);
        row.completion_tokens += u64::from(usage.completion_tokens);
        row.total_tokens = row.prompt_tokens + row.completion_tokens;
        row.cost_usd = row.cost_usd.zip(usage.cost_usd(*prices)).map(|(sum, cost)| sum + cost);
    }
    Ok(rows.into_values().map(|(row, _)| row).collect())
}

/// The rows' cost, in words. An unknown price is never counted as nothing.
pub fn cost<'a>(rows: impl Iterator<Item = &'a Spent> + Clone, unknown: &str) -> String {
    let known =
        dollars(rows.clone().filter_map(|row| row.cost_usd).fold(0.0, |sum, cost| sum + cost));
    match (
        rows.clone().any(|row| row.cost_usd.is_some()),
        rows.clone().any(|row| row.cost_usd.is_none()),
    ) {
        (true, true) => format!("{known} + {unknown}"),
        (false, true) => unknown.to_owned(),
        (_, false) => known,
    }
}

/// The totals of [`DAYS_IN_A_CHAT`] days and of today.
pub fn describe_spending(rows: &[Spent], zone: &TimeZone, language: Language) -> String {
    let spent = |period: Phrase<'_>, since: Date| {
        let rows = rows.iter().filter(|row| row.day >= since);
        let tokens = rows.clone().map(|row| row.total_tokens).sum::<u64>().to_string();
        language.say(Phrase::Spent {
            period: &language.say(period),
            tokens: &tokens,
            cost: &cost(rows, &language.say(Phrase::Unknown {})),
        })
    };
    format!(
        "{}\n{}",
        spent(Phrase::Today {}, zone.to_datetime(Timestamp::now()).date()),
        spent(Phrase::LastDays { days: &DAYS_IN_A_CHAT.to_string() }, Date::MIN)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_price_is_never_counted_as_nothing() {
        let priced = Spent { cost_usd: Some(0.25), ..Spent::default() };
        let unpriced = Spent::default();
        assert_eq!(cost([&priced, &priced].into_iter(), "unknown"), "$0.5000");
        assert_eq!(cost([&priced, &unpriced].into_iter(), "unknown"), "$0.2500 + unknown");
        assert_eq!(cost([&unpriced].into_iter(), "unknown"), "unknown");
    }
}
