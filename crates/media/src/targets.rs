//! What the known providers and channels take.
//!
//! These limits change often. To correct one, change the returned value or use
//! [`Accepts::overlay`].

use std::collections::BTreeMap;
use std::sync::LazyLock;

use damda_core::{Accepts, Audience};
use serde::Deserialize;

#[derive(Deserialize)]
struct Tables {
    providers: BTreeMap<String, Accepts>,
    channels: BTreeMap<String, Accepts>,
}

static TABLES: LazyLock<Tables> = LazyLock::new(|| {
    toml::from_str(include_str!("targets.toml")).expect("the built-in table is valid")
});

/// What a typical vision model of this provider takes, such as `anthropic` or `openai-compatible`.
pub fn provider(name: &str) -> Option<Accepts> {
    TABLES.providers.get(name).cloned()
}

/// What a channel takes, such as `telegram`.
pub fn channel(name: &str) -> Option<Accepts> {
    // One service under two names.
    let name = if name == "feishu" { "lark" } else { name };
    let mut accepts = TABLES.channels.get(name)?.clone();
    accepts.audience = Audience::Channel;
    Some(accepts)
}

/// The names that [`provider`] knows.
pub fn provider_names() -> impl Iterator<Item = &'static str> {
    TABLES.providers.keys().map(String::as_str)
}

/// The names that [`channel`] knows.
pub fn channel_names() -> impl Iterator<Item = &'static str> {
    TABLES.channels.keys().map(String::as_str).chain(["feishu"])
}
