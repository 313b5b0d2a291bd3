//! `damda keys`.

use anyhow::{Result, bail};
use damda_core::ContentHash;
use damda_store::{KeySettings, QuotaLimits, Remembers, Store};

use super::conversations::local_time;
use crate::cli::{Keys, LimitFlags};
use crate::terminal;
use crate::usage_error::usage;
use crate::wiring::Setup;

pub async fn run(setup: &Setup, action: Keys) -> Result<()> {
    let store = setup.store()?;
    match action {
        Keys::Create { name, remember, personal, limits } => {
            damda_server::check_key_name(&name).map_err(usage)?;
            let key = damda_server::new_key();
            if !store.add_key(&name, ContentHash::of(&key)).await? {
                bail!("`{name}` has a key; to replace it, run `damda keys revoke` on it first");
            }
            let remembers = match (remember, personal) {
                (_, true) => Remembers::OnePerson,
                (true, false) => Remembers::Conversations,
                (false, false) => Remembers::Nothing,
            };
            let settings = with_limits(&store, &name, limits).await?;
            store.set_key_settings(&name, KeySettings { remembers, ..settings }).await?;
            terminal::line(key)?;
            terminal::note("Keep this key now: only its hash is stored.");
        }
        Keys::Set { name, limits } => {
            if limits == LimitFlags::default() {
                return Err(usage("name a limit; `damda keys set --help` lists them"));
            }
            let limits = with_limits(&store, &name, limits).await?;
            store.set_key_settings(&name, limits).await?;
            tokio::time::sleep(damda_server::KEY_TRUSTED_FOR).await;
            let limits = Some(in_words(limits)).filter(|words| !words.is_empty());
            terminal::note(&format!(
                "The limits of {name}: {}.",
                limits.as_deref().unwrap_or("none of its own")
            ));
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
            let mut table = vec![
                ["Name", "Created", "Revoked", "Remembers", "Limits"].map(String::from).to_vec(),
            ];
            for key in store.keys().await? {
                let revoked = key.revoked_at.map(|time| local_time(time, &zone));
                table.push(vec![
                    key.name,
                    local_time(key.created_at, &zone),
                    revoked.unwrap_or_default(),
                    match key.settings.remembers {
                        Remembers::Nothing => "",
                        Remembers::Conversations => "yes",
                        Remembers::OnePerson => "yes, as one person",
                    }
                    .into(),
                    in_words(key.settings),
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

/// A key's settings, as the flags change them.
async fn with_limits(store: &Store, name: &str, flags: LimitFlags) -> Result<KeySettings> {
    let Some(KeySettings { limits: key, user_limits: user, remembers }) =
        store.key_settings(name).await?
    else {
        bail!(unknown(name));
    };
    Ok(KeySettings {
        remembers,
        limits: QuotaLimits {
            requests_per_minute: flags
                .requests_per_minute
                .map_or(key.requests_per_minute, |it| it.0),
            daily_tokens: flags.daily_tokens.map_or(key.daily_tokens, |it| it.0),
            daily_cost_usd: flags.daily_cost_usd.map_or(key.daily_cost_usd, |it| it.0),
        },
        user_limits: QuotaLimits {
            requests_per_minute: flags
                .user_requests_per_minute
                .map_or(user.requests_per_minute, |it| it.0),
            daily_tokens: flags.user_daily_tokens.map_or(user.daily_tokens, |it| it.0),
            daily_cost_usd: flags.user_daily_cost_usd.map_or(user.daily_cost_usd, |it| it.0),
        },
    })
}

fn in_words(KeySettings { limits, user_limits, .. }: KeySettings) -> String {
    let each = |limits: QuotaLimits, whose: &str| {
        [
            limits.requests_per_minute.map(|most| format!("{most} requests a minute{whose}")),
            limits.daily_tokens.map(|most| format!("{most} tokens a day{whose}")),
            limits.daily_cost_usd.map(|most| format!("${most} a day{whose}")),
        ]
    };
    let all = each(limits, "").into_iter().chain(each(user_limits, " for each user"));
    all.flatten().collect::<Vec<_>>().join(", ")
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
