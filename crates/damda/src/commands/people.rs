//! `damda people`.

use anyhow::{Context, Result, ensure};
use damda_store::Account;
use serde_json::json;

use super::conversations::local_time;
use crate::cli::People;
use crate::terminal;
use crate::wiring::Setup;

pub async fn run(setup: &Setup, action: People) -> Result<()> {
    let engine = setup.engine(setup.store()?, &setup.model_name(None)?)?;
    let people = engine.people();
    match action {
        People::List { json } => list(setup, people, json).await?,
        People::Approve { code } => {
            let account = people.approve(&code).await?;
            let account = account.context(
                "no such code is waiting; it may have expired, and a new message gets another",
            )?;
            terminal::note(&format!("{account} may talk now."));
        }
        People::Link { account, other } => {
            let staying = find(people, &account).await?;
            let joining = find(people, &other).await?;
            ensure!(
                !staying.is_group && !joining.is_group,
                "a group has a memory of its own, and is never linked"
            );
            people.link(&staying.person, &joining.person).await?;
            terminal::note(&format!("{account} and {other} share one memory now."));
        }
        People::Forget { account } => {
            people.forget(&find(people, &account).await?.person).await?;
            terminal::note(&format!(
                "Erased {account}. If `allow` or `admins` lists it, take it out there too."
            ));
        }
    }
    Ok(())
}

async fn find(people: &damda_engine::People, account: &str) -> Result<Account> {
    let found = people.account(account.trim()).await?;
    found.with_context(|| format!("there is no account `{account}`; `damda people list` shows those that have written or been approved"))
}

async fn list(setup: &Setup, people: &damda_engine::People, as_json: bool) -> Result<()> {
    let accounts = people.accounts().await?;
    let pairings = people.pairings().await?;
    if as_json {
        let mut rows =
            accounts.iter().map(|row| json!(row)).chain(pairings.iter().map(|row| json!(row)));
        return Ok(rows.try_for_each(terminal::line)?);
    }
    let mut table = vec![["Account", "Name", "State"].map(String::from).to_vec()];
    for Account { account, name, person, is_approved, .. } in accounts {
        let state = if is_approved { "approved" } else { "let in by the configuration" };
        let state =
            if person == account { state.into() } else { format!("{state}; linked to {person}") };
        table.push(vec![account, name, state]);
    }
    for pairing in pairings {
        let until = local_time(pairing.expires_at, &setup.timezone());
        table.push(vec![
            pairing.account,
            pairing.name,
            format!("waiting with {} until {until}", pairing.code),
        ]);
    }
    match table.len() {
        1 => terminal::note("Nobody has written to the bot yet."),
        _ => terminal::table(&table, &[])?,
    }
    Ok(())
}
