//! Damda's HTTP API: OpenAI's protocol in `openai/`, Damda's own routes in `api/`, and the web
//! page, whose files are in the crate's `page/`.
//!
//! This crate is internal: its API changes without notice.

mod access;
mod anthropic;
mod api;
mod background_turns;
mod body;
mod body_budget;
mod caller;
mod catalog;
mod charts;
mod cors;
mod error;
mod extract;
mod files;
mod health;
mod json;
mod lifecycle;
mod links;
mod listen;
mod markdown;
mod metrics;
mod observe;
mod openai;
mod operator;
mod page;
mod question;
mod quota;
mod request_context;
mod routes;
mod run;
mod settings;
mod state;
mod webhooks;

pub use access::{KEY_TRUSTED_FOR, check_key_name, new_key};
pub use operator::{Check, Operator};
pub use settings::{Limits, Settings};
pub use state::Server;
