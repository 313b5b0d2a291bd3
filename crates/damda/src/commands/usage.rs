//! `damda usage`, and `/usage` in a chat.

use std::collections::BTreeMap;

use anyhow::Result;
use damda_engine::Phrase;
use damda_providers::PRICES_DATE;
use damda_store::{Ledger, OwnerName};
use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};
use serde::Serialize;

use crate::wiring::Setup;
use crate::{cli, terminal};

const DAYS_IN_A_CHAT: u16 = 30;

#[derive(Default, Serialize)]
struct Row {
    day: Date,
    person: String,
    model: String,
    calls: u64,
    prompt_tokens: u64,
    cached_tokens: u64,
    completion_tokens: u64,
    total_tokens: u64,
    cost_usd: Option<f64>,
}

fn today(setup: &Setup) -> Date {
    setup.timezone().to_datetime(Timestamp::now()).date()
}

async fn rows(
    setup: &Setup,
    ledger: &dyn Ledger,
    owner: Option<&OwnerName>,
    days: u16,
) -> Result<Vec<Row>> {
    let zone = setup.timezone();
    let since = zone.to_timestamp(today(setup).checked_sub(i32::from(days - 1).days())?.into())?;
    let mut rows = BTreeMap::new();
    for calls in ledger.calls(owner, since).await? {
        let names =
            [Some(calls.owner.key.unwrap_or_else(|| "administrator".into())), calls.owner.user];
        let person = names.into_iter().flatten().collect::<Vec<_>>().join("/");
        let (day, model, usage) = (zone.to_datetime(calls.time).date(), calls.model, calls.usage);
        let prices = setup.prices(&model);
        let row = rows.entry((day, person.clone(), model.clone())).or_insert(Row {
            day,
            person,
            model,
            ..Row::default()
        });
        row.calls += calls.count;
        row.prompt_tokens += u64::from(usage.prompt_tokens);
        row.cached_tokens += u64::from(usage.cached_tokens);
        row.completion_tokens += u64::from(usage.completion_tokens);
        row.total_tokens = row.prompt_tokens + row.completion_tokens;
        row.cost_usd = prices.map(|prices| row.cost_usd.unwrap_or(0.0) + prices.cost(usage));
    }
    Ok(rows.into_values().collect())
}

/// An unknown price is never counted as nothing.
fn cost<'a>(rows: impl Iterator<Item = &'a Row> + Clone, unknown: &str) -> String {
    let known = format!(
        "${:.4}",
        rows.clone().filter_map(|row| row.cost_usd).fold(0.0, |sum, cost| sum + cost)
    );
    match (
        rows.clone().any(|row| row.cost_usd.is_some()),
        rows.clone().any(|row| row.cost_usd.is_none()),
    ) {
        (true, true) => format!("{known} + {unknown}"),
        (false, true) => unknown.to_owned(),
        (_, false) => known,
    }
}

pub async fn run(setup: &Setup, arguments: cli::Usage) -> Result<()> {
    let owner = arguments.user.map(|user| OwnerName { key: None, user: Some(user) });
    let rows = rows(setup, &*setup.store()?, owner.as_ref(), arguments.days.get()).await?;
    if arguments.json {
        return Ok(rows.iter().try_for_each(|row| terminal::line(serde_json::json!(row)))?);
    }
    if rows.is_empty() {
        terminal::note(&format!("No model was used in the last {} days.", arguments.days));
        return Ok(());
    }
    let headings = ["Day", "Person", "Model", "Calls", "Prompt", "Cached", "Reply", "Cost"];
    let line = |names: [String; 3], rows: &[Row]| {
        let fields: [fn(&Row) -> u64; 4] = [
            |row| row.calls,
            |row| row.prompt_tokens,
            |row| row.cached_tokens,
            |row| row.completion_tokens,
        ];
        let sums = fields.map(|field| rows.iter().map(field).sum::<u64>().to_string());
        names.into_iter().chain(sums).chain([cost(rows.iter(), "unknown")]).collect::<Vec<_>>()
    };
    let mut table = vec![headings.map(String::from).to_vec()];
    table.extend(rows.iter().map(|row| {
        line(
            [row.day.to_string(), row.person.clone(), row.model.clone()],
            std::slice::from_ref(row),
        )
    }));
    table.push(line(["Total", "", ""].map(String::from), &rows));
    terminal::table(&table, &headings[3..])?;
    terminal::note(&format!(
        "Built-in prices are those of {PRICES_DATE}; `prices` in [models.\"NAME\"] sets others."
    ));
    Ok(())
}

/// One person's totals, in the chat's language.
pub async fn summary(setup: &Setup, ledger: &dyn Ledger, owner: &OwnerName) -> Result<String> {
    let (rows, language) =
        (rows(setup, ledger, Some(owner), DAYS_IN_A_CHAT).await?, setup.config.language);
    let spent = |period: Phrase<'_>, since: Date| {
        let rows = rows.iter().filter(|row| row.day >= since);
        let tokens = rows.clone().map(|row| row.total_tokens).sum::<u64>().to_string();
        language.say(Phrase::Spent {
            period: &language.say(period),
            tokens: &tokens,
            cost: &cost(rows, &language.say(Phrase::Unknown {})),
        })
    };
    Ok(format!(
        "{}\n{}",
        spent(Phrase::Today {}, today(setup)),
        spent(Phrase::LastDays { days: &DAYS_IN_A_CHAT.to_string() }, Date::MIN)
    ))
}
