//! One module a command.

mod ask;
mod chat;
mod conversations;
mod doctor;
mod export;
mod extract;
mod import;
mod init;
mod keys;
mod login;
pub mod manuals;
mod media_fit;
mod memory;
mod models;
mod people;
mod schema_file;
mod serve;
mod storage;
mod turn;
mod usage;
mod users;

pub use init::run as init;

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;

use crate::cli::{Command, Media, Models};
use crate::wiring::Setup;

pub async fn run(command: Command, setup: &Arc<Setup>) -> Result<ExitCode> {
    if let Some(name) = command.key() {
        keys::check_name(setup, name).await?;
    }
    let succeeded = match command {
        Command::Ask(arguments) => ask::run(setup, arguments).await.map(|()| true),
        Command::Chat(arguments) => chat::run(setup, arguments).await.map(|()| true),
        Command::Extract(arguments) => extract::run(setup, arguments).await,
        Command::Serve { listen } => serve::run(setup.clone(), listen).await.map(|()| true),
        Command::People(action) => people::run(setup, action).await.map(|()| true),
        Command::Login { channel } => login::run(setup, &channel).await.map(|()| true),
        Command::Keys(action) => keys::run(setup, action).await.map(|()| true),
        Command::Users { key, action } => users::run(setup, key, action).await.map(|()| true),
        Command::Conversations { whose, action } => {
            conversations::run(setup, &whose.owner(), action).await.map(|()| true)
        }
        Command::Media(Media::Fit(arguments)) => media_fit::run(setup, arguments).await,
        Command::Memory(command) => memory::run(setup, command).await.map(|()| true),
        Command::Models(Models::Pull) => models::pull(setup).await.map(|()| true),
        Command::Doctor { area, json } => doctor::run(setup, area, json).await,
        Command::Models(Models::List { json }) => models::list(setup, json).await.map(|()| true),
        Command::Usage(arguments) => usage::run(setup, arguments).await.map(|()| true),
        Command::Storage(action) => storage::run(setup, action).await.map(|()| true),
        Command::Decoder
        | Command::Init { .. }
        | Command::Completions { .. }
        | Command::Man { .. } => Ok(false),
    }?;
    Ok(if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
