//! `damda login`: signs an email channel in to its mailbox with OAuth.

use std::io::BufRead;

use anyhow::Result;
use damda_channels::MailLogin;

use crate::terminal;
use crate::usage_error::usage;
use crate::wiring::Setup;

pub async fn run(setup: &Setup, channel: &str) -> Result<()> {
    let account =
        setup.account(channel, &setup.store()?).map_err(|error| usage(error.to_string()))?;
    let login = MailLogin::new(&account)
        .map_err(|problem| usage(format!("the channel {channel} cannot log in: {problem}")))?;
    terminal::note("Open this page, and sign in as the bot's mailbox:");
    terminal::line(login.url())?;
    terminal::note(
        "The browser then fails to open http://localhost. Paste its whole address here:",
    );
    let redirected = std::io::stdin().lock().lines().next().transpose()?.unwrap_or_default();
    login.finish(&redirected).await?;
    terminal::note("The bot is signed in. `damda doctor channels` checks its mail servers.");
    Ok(())
}
