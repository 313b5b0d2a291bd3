//! `damda keys`.

use anyhow::{Result, bail};
use damda_core::ContentHash;

use super::conversations::local_time;
use crate::cli::Keys;
use crate::terminal;
use crate::usage_error::usage;
use crate::wiring::Setup;

pub async fn run(setup: &Setup, action: Keys) -> Result<()> {
    let store = setup.store()?;
    match action {
        Keys::Create { name } => {
            damda_server::check_key_name(&name).map_err(usage)?;
            let key = damda_server::new_key();
            if !store.add_key(&name, ContentHash::of(&key)).await? {
                bail!("`{name}` has a key; to replace it, run `damda keys revoke` on it first");
            }
            terminal::line(key)?;
            terminal::note("Keep this key now: only its hash is stored.");
        }
        Keys::Revoke { name } => {
            if !store.revoke_key(&name).await? {
                bail!(unknown(&name));
            }
            tokio::time::sleep(damda_server::KEY_TRUSTED_FOR).await;
            terminal::note(&format!("Revoked {name}. A new key of that name keeps its memory."));
        }
        Keys::List { json: true } => {
            store
                .keys()
                .await?
                .iter()
                .try_for_each(|key| terminal::line(serde_json::json!(key)))?;
        }
        Keys::List { json: false } => {
            let zone = setup.timezone();
            let mut table = vec![["Name", "Created", "Revoked"].map(String::from).to_vec()];
            for key in store.keys().await? {
                let revoked = key.revoked_at.map(|time| local_time(time, &zone));
                table.push(vec![
                    key.name,
                    local_time(key.created_at, &zone),
                    revoked.unwrap_or_default(),
                ]);
            }
            match table.len() {
                1 => terminal::note("There are no keys yet; `damda keys create NAME` makes one."),
                _ => terminal::table(&table, &[])?,
            }
        }
    }
    Ok(())
}

/// A mistyped `--key` would otherwise start a memory that no key opens.
pub async fn check_name(setup: &Setup, name: &str) -> Result<()> {
    let is_known = setup.store()?.keys().await?.iter().any(|key| key.name == name);
    if is_known || name == damda_store::OwnerName::CHAT {
        Ok(())
    } else {
        Err(usage(unknown(name)))
    }
}

fn unknown(name: &str) -> String {
    format!("there is no key named `{name}`; `damda keys list` shows them")
}
