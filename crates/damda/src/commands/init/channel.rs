//! Asks for a chat app's credentials, and writes its table.

use anyhow::Result;
use damda_channels::{NETWORKS, Network};
use toml::Value;

use super::question::ask;
use crate::config::{http_address, is_variable_name, nearest};
use crate::terminal;

/// The settings that can name a variable in their place.
const SECRETS: [&str; 5] = ["token", "app_token", "app_secret", "verify_token", "password"];

pub(super) fn named(kind: &str) -> Result<&'static Network, String> {
    NETWORKS.iter().find(|network| network.kind.eq_ignore_ascii_case(kind)).ok_or_else(|| {
        let kinds = NETWORKS.iter().map(|network| network.kind);
        format!("the nearest chat app is `{}`", nearest(kind, kinds).unwrap_or_default())
    })
}

pub(super) fn choose() -> Result<Option<&'static Network>> {
    let kinds = Vec::from_iter(NETWORKS.iter().map(|network| network.kind));
    ask(&format!("Chat app ({})", kinds.join(", ")), "none", |answer| {
        if answer.eq_ignore_ascii_case("none") { Ok(None) } else { named(answer).map(Some) }
    })
}

pub(super) fn table(network: &Network) -> Result<String> {
    let kind = network.kind;
    let page = if kind == "feishu" { "lark" } else { kind };
    terminal::note(&format!(
        "The manual's channels/{page}.md says where to find these. To keep a secret out of the \
         file, answer with a variable, such as $BOT_TOKEN."
    ));
    let mut table = format!("\n[channels.{kind}]\n");
    for (setting, question) in network.settings {
        table += &ask(question, "", |answer| line(setting, answer))?;
    }
    terminal::note(
        "`damda doctor channels` checks it. Then run `damda serve`, write to the bot, and give the \
         code that it answers with to `damda people approve`.",
    );
    Ok(table)
}

fn line(setting: &str, answer: &str) -> Result<String, String> {
    let variable = answer.strip_prefix('$').filter(|name| is_variable_name(name));
    match variable.filter(|_| SECRETS.contains(&setting)) {
        _ if answer.is_empty() => Err(format!("{setting} is needed")),
        Some(name) => Ok(format!("{setting}_env = \"{name}\"\n")),
        None if setting == "base_url" => {
            http_address(answer).map(|_| format!("{setting} = {}\n", Value::from(answer)))
        }
        None if setting.ends_with("_url") && !answer.contains("://") => {
            Err("write the address with its scheme".into())
        }
        None => Ok(format!("{setting} = {}\n", Value::from(answer))),
    }
}
