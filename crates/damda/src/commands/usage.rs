//! `damda usage`, and `/usage` in a chat.

use anyhow::Result;
use damda_engine::{DAYS_IN_A_CHAT, Spent as Row, cost};
use damda_providers::PRICES_DATE;
use damda_store::{OwnerName, Spender, Store};

use crate::wiring::Setup;
use crate::{cli, terminal};

async fn rows(setup: &Setup, store: &Store, spender: Spender, days: u16) -> Result<Vec<Row>> {
    let prices = |model: &str| setup.prices(model);
    Ok(damda_engine::spending(store, spender, days, &setup.timezone(), &prices).await?)
}

pub async fn run(setup: &Setup, arguments: cli::Usage) -> Result<()> {
    let spender = match (arguments.key, arguments.user) {
        (None, None) => Spender::Everyone,
        (key, None) => Spender::Key(key),
        (key, user) => Spender::Owner(OwnerName { key, user }),
    };
    let rows = rows(setup, &*setup.store()?, spender, arguments.days.get()).await?;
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
pub async fn summary(setup: &Setup, store: &Store, owner: &OwnerName) -> Result<String> {
    let rows = rows(setup, store, Spender::Owner(owner.clone()), DAYS_IN_A_CHAT).await?;
    Ok(damda_engine::describe_spending(&rows, &setup.timezone(), setup.config.language))
}
