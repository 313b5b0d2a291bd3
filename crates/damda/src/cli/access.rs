//! The grammar of the commands about who may get in: keys, their end users, and people in chat apps.

use std::num::{NonZeroU32, NonZeroU64};
use std::str::FromStr;

use clap::{Args, Subcommand};
use damda_core::name;

#[derive(Subcommand)]
pub enum Keys {
    /// Make a key, and print it this once
    #[command(after_help = "Example:\n  export OPENAI_API_KEY=$(damda keys create shop)")]
    Create {
        /// Its memory belongs to this name, and a later key of the name keeps it
        #[arg(value_parser = name)]
        name: String,
        /// Keep each request's conversation by its history, for a client that cannot name one
        #[arg(long)]
        remember: bool,
        /// Also recall across requests without an end user; only for a key that one person uses
        #[arg(long, requires = "remember")]
        personal: bool,
        #[command(flatten)]
        limits: LimitFlags,
    },
    /// Change a key's limits, on a running server too
    #[command(
        after_help = "Example:\n  damda keys set shop --daily-cost-usd 20 --user-daily-tokens none"
    )]
    Set {
        /// The key's name
        #[arg(value_parser = name)]
        name: String,
        #[command(flatten)]
        limits: LimitFlags,
    },
    /// List the keys' names and limits
    #[command(after_help = "Example:\n  damda keys list")]
    List {
        /// Print one JSON line a key
        #[arg(long)]
        json: bool,
    },
    /// Stop a key from working, on a running server too; its memory stays
    #[command(after_help = "Example:\n  damda keys revoke shop")]
    Revoke {
        /// The key's name
        #[arg(value_parser = name)]
        name: String,
    },
}

#[derive(Subcommand)]
pub enum People {
    /// List the accounts that have been let in, and the pairing codes that are waiting
    #[command(after_help = "Example:\n  damda people list")]
    List {
        /// Print one JSON line an account
        #[arg(long)]
        json: bool,
    },
    /// Let in whoever was given this pairing code
    #[command(after_help = "Example:\n  damda people approve K7MP2XQD")]
    Approve {
        /// The code
        code: String,
    },
    /// Give one person's two accounts one memory, with all that either has said
    #[command(after_help = "Example:\n  damda people link telegram:12345 work:67890")]
    Link {
        /// CHANNEL:SENDER_ID
        account: String,
        /// Likewise
        other: String,
    },
    /// Erase a person, with their linked accounts, conversations and files
    #[command(after_help = "Example:\n  damda people forget telegram:12345")]
    Forget {
        /// CHANNEL:SENDER_ID
        account: String,
    },
}

#[derive(Subcommand)]
pub enum Users {
    /// List the end users, with the size of their data
    #[command(after_help = "Example:\n  damda users list --key shop")]
    List {
        /// Print one JSON line a user
        #[arg(long)]
        json: bool,
    },
    /// Write all of an end user's messages and attachments to stdout, as JSON Lines
    #[command(after_help = "Example:\n  damda users export customer-17 --key shop > data.jsonl")]
    Export {
        /// The `user` of their requests
        #[arg(value_parser = name)]
        user: String,
    },
    /// Erase an end user's conversations, files and profile, and take their name off their usage
    #[command(after_help = "Example:\n  damda users erase customer-17 --key shop")]
    Erase {
        /// The `user` of their requests
        #[arg(value_parser = name)]
        user: String,
    },
}

/// A flag's value, which is `None` for the word `none`.
#[derive(Clone, Copy, PartialEq)]
pub struct Limit<T>(pub Option<T>);

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Limits (`none` takes one off)")]
pub struct LimitFlags {
    /// Requests in a minute, for the whole key
    #[arg(long, value_name = "N", value_parser = count::<NonZeroU32>)]
    pub requests_per_minute: Option<Limit<NonZeroU32>>,
    /// Tokens in a day of UTC, for the whole key
    #[arg(long, value_name = "N", value_parser = count::<NonZeroU64>)]
    pub daily_tokens: Option<Limit<NonZeroU64>>,
    /// US dollars in a day of UTC, for the whole key
    #[arg(long, value_name = "USD", value_parser = dollars)]
    pub daily_cost_usd: Option<Limit<f64>>,
    /// Requests in a minute, for each of its end users
    #[arg(long, value_name = "N", value_parser = count::<NonZeroU32>)]
    pub user_requests_per_minute: Option<Limit<NonZeroU32>>,
    /// Tokens in a day of UTC, for each of its end users
    #[arg(long, value_name = "N", value_parser = count::<NonZeroU64>)]
    pub user_daily_tokens: Option<Limit<NonZeroU64>>,
    /// US dollars in a day of UTC, for each of its end users
    #[arg(long, value_name = "USD", value_parser = dollars)]
    pub user_daily_cost_usd: Option<Limit<f64>>,
}

fn limit<T: FromStr>(text: &str) -> Option<Limit<T>> {
    if text.eq_ignore_ascii_case("none") {
        return Some(Limit(None));
    }
    text.parse().ok().map(|value| Limit(Some(value)))
}

fn count<T: FromStr>(text: &str) -> Result<Limit<T>, &'static str> {
    limit(text).ok_or("write a whole number above 0, or `none`")
}

fn dollars(text: &str) -> Result<Limit<f64>, &'static str> {
    let is_amount = |limit: &Limit<f64>| limit.0.is_none_or(|it| it > 0.0 && it.is_finite());
    limit(text).filter(is_amount).ok_or("write an amount above 0, such as 2.50, or `none`")
}
