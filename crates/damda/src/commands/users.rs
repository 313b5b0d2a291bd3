//! `damda users`.

use anyhow::{Result, ensure};
use damda_core::units;
use damda_store::{OwnerName, OwnerTotals};
use serde_json::json;

use super::conversations::{self, local_time};
use crate::cli::{Conversations, Users};
use crate::terminal;
use crate::usage_error::usage;
use crate::wiring::Setup;

pub async fn run(setup: &Setup, key: Option<String>, action: Users) -> Result<()> {
    let engine = setup.engine(setup.store()?, &setup.model_name(None)?)?;
    let find = async |user: String| {
        let owner = OwnerName { key: key.clone(), user: Some(user.clone()) };
        ensure!(
            engine.find_owner(&owner).await?.is_some(),
            "there is no end user `{user}`; `damda users list --key NAME` shows a key's"
        );
        Ok(owner)
    };
    match action {
        Users::List { json } => {
            list(setup, engine.conversations().end_users(key.as_deref(), "", u32::MAX).await?, json)
        }
        Users::Export { user } => {
            let all = Conversations::Export { conversations: Vec::new() };
            conversations::run(setup, &find(user).await?, all).await
        }
        Users::Erase { .. } if key.as_deref() == Some(OwnerName::CHAT) => {
            Err(usage("a person in a chat app also has accounts; use `damda people forget`"))
        }
        Users::Erase { user } => {
            engine.conversations().erase_end_user(&find(user.clone()).await?).await?;
            terminal::note(&format!("Erased {user}."));
            Ok(())
        }
    }
}

fn list(setup: &Setup, users: Vec<OwnerTotals>, as_json: bool) -> Result<()> {
    let zone = setup.timezone();
    let mut table = vec![["User", "Conversations", "Size", "Last used"].map(String::from).to_vec()];
    for OwnerTotals { name, created_at, updated_at, conversations, bytes } in users {
        let user = name.user.unwrap_or_default();
        if as_json {
            terminal::line(json!({
                "user": user,
                "created_at": created_at,
                "updated_at": updated_at,
                "conversations": conversations,
                "bytes": bytes,
            }))?;
        }
        let used = updated_at.map(|time| local_time(time, &zone)).unwrap_or_default();
        table.push(vec![user, conversations.to_string(), units::bytes(bytes), used]);
    }
    match table.len() {
        _ if as_json => {}
        1 => terminal::note("There are no end users here; --key NAME shows those of a key."),
        _ => terminal::table(&table, &["Conversations", "Size"])?,
    }
    Ok(())
}
