//! The `damda` command. Only this crate reads the configuration and the environment.

mod cli;
mod commands;
mod config;
mod folders;
mod terminal;
mod usage_error;
mod wiring;

use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;

use cli::{Cli, Command};
use usage_error::UsageError;

fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(code) => code,
        // A reader such as `head` has had enough.
        Err(error)
            if error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            terminal::note(&format!("error: {error:#}"));
            ExitCode::from(if error.is::<UsageError>() { 2 } else { 1 })
        }
    }
}

fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    // These must work when the configuration does not.
    match cli.command {
        Command::Decoder => damda_media::serve_decoder()?,
        Command::Init { force, channel } => {
            commands::init(cli.config.as_deref(), force, channel.as_deref())?
        }
        Command::Completions { shell } => commands::manuals::completions(shell)?,
        Command::Man { folder } => commands::manuals::man_pages(&folder)?,
        _ => return run_configured(cli),
    }
    Ok(ExitCode::SUCCESS)
}

fn run_configured(cli: Cli) -> anyhow::Result<ExitCode> {
    let setup = Arc::new(wiring::Setup::load(cli.config.as_deref())?);
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(commands::run(cli.command, &setup));
    // A cancelled model may be in the middle of a layer, which is not worth waiting for.
    runtime.shutdown_timeout(std::time::Duration::from_millis(200));
    outcome
}
