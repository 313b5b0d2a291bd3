//! From a channel's table to its adapter and its rules.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use damda_bot::Rules;
use damda_channels::Account;
use damda_core::channel::Channel;
use damda_providers::Secret;
use damda_store::Store;

use super::Setup;
use crate::config::{self, Id, Password, Respond};
use crate::folders::variable;

/// In the form that the adapter gives: an email address in lowercase, a phone number as its digits.
fn ids(listed: &[Id], kind: &str) -> Vec<String> {
    let ids = listed.iter().map(Id::text).map(|id| match kind {
        "email" => id.to_lowercase(),
        "whatsapp" if id.starts_with('+') => id.replace(|c: char| !c.is_ascii_digit(), ""),
        _ => id,
    });
    ids.collect()
}

pub(super) fn secret(
    setting: &str,
    given: Option<&str>,
    holder: &Option<String>,
) -> Result<Option<String>> {
    match (given, holder) {
        (given, None) => Ok(given.map(str::to_owned)),
        (None, Some(holder)) => {
            let value = variable(holder)
                .with_context(|| format!("the variable that {setting}_env names is not set"))?;
            Ok(Some(value.to_string_lossy().trim().to_owned()))
        }
        (Some(_), Some(_)) => bail!("its table has both {setting} and {setting}_env; keep one"),
    }
}

impl Setup {
    /// An error here concerns this channel alone.
    pub fn bot(&self, name: &str, store: &Arc<Store>) -> Result<(Box<dyn Channel>, Rules)> {
        let table = self.channel_table(name)?;
        let kind = table.kind.as_deref().unwrap_or(name);
        let account = self.account(name, store)?;
        let rules = Rules {
            allow: ids(&table.allow, kind),
            admins: ids(&table.admins, kind),
            always_responds: table.respond == Respond::Always,
            max_download_bytes: table.max_download_bytes.map(u64::from),
            accepts: self.target(name)?,
        };
        Ok((damda_channels::adapter(kind, account).map_err(|problem| anyhow!(problem))?, rules))
    }

    pub fn account(&self, name: &str, store: &Arc<Store>) -> Result<Account> {
        let table = self.channel_table(name)?;
        let password = table.password.as_ref().map(Password::expose);
        Ok(Account {
            app_token: secret(
                "app_token",
                table.app_token.as_ref().map(Secret::expose),
                &table.app_token_env,
            )?,
            recovery_key: secret(
                "recovery_key",
                table.recovery_key.as_ref().map(Password::expose),
                &table.recovery_key_env,
            )?,
            business_account_id: table.business_account_id.as_ref().map(Id::text),
            oauth: table.oauth.clone(),
            token: secret("token", table.token.as_ref().map(Secret::expose), &table.token_env)?,
            app_id: table.app_id.as_ref().map(Id::text),
            app_secret: secret(
                "app_secret",
                table.app_secret.as_ref().map(Secret::expose),
                &table.app_secret_env,
            )?,
            phone_number_id: table.phone_number_id.as_ref().map(Id::text),
            verify_token: secret(
                "verify_token",
                table.verify_token.as_ref().map(Password::expose),
                &table.verify_token_env,
            )?,
            base_url: table.base_url.clone(),
            address: table.address.clone(),
            username: table.username.clone(),
            password: secret("password", password, &table.password_env)?,
            imap_url: table.imap_url.clone(),
            smtp_url: table.smtp_url.clone(),
            trusted_server: table.trusted_server.clone(),
            dns_server: table.dns_server,
            storage: Some(store.channel_storage(name)),
        })
    }

    fn channel_table(&self, name: &str) -> Result<&config::Channel> {
        let table = self.config.channels.get(name);
        Ok(table.with_context(|| format!("the configuration has no [channels.{name}]"))?.get_ref())
    }
}
