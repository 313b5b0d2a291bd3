//! `damda storage`.

use anyhow::{Result, ensure};
use damda_core::units;
use damda_store::{Embedded, Expired, OwnerName, Totals};
use indicatif::ProgressBar;

use crate::cli::Storage;
use crate::terminal;
use crate::usage_error::usage;
use crate::wiring::{MediaPlace, Setup};

pub async fn run(setup: &Setup, action: Storage) -> Result<()> {
    let (done, Totals { messages, files, lost }) = match action {
        Storage::Prune { dry_run } => return prune(setup, dry_run).await,
        Storage::Migrate { restart } => ("Copied and checked", migrate(setup, restart).await?),
        Storage::Backup { folder } => ("Backed up", embedded(setup)?.back_up(&folder).await?),
        Storage::Restore { folder, force } => {
            ("Restored", embedded(setup)?.restore(&Embedded::in_folder(&folder), force).await?)
        }
    };
    terminal::line(format!("{done} {messages} messages and {files} files."))?;
    fail_if_lost(&lost)
}

/// For a command that has saved everything else.
pub fn fail_if_lost(lost: &[String]) -> Result<()> {
    lost.iter().for_each(|file| terminal::note(&format!("missing: {file}")));
    ensure!(
        lost.is_empty(),
        "the files named above ({}) are missing or damaged; all the rest was copied",
        lost.len()
    );
    Ok(())
}

async fn prune(setup: &Setup, is_dry_run: bool) -> Result<()> {
    let engine = setup.engine(setup.store()?, &setup.model_name(None)?)?;
    let maintenance = engine.maintenance();
    let named = |OwnerName { key, user }: &OwnerName| {
        let key = key.as_deref().unwrap_or("administrator");
        user.as_ref().map_or(key.to_owned(), |user| format!("{key}/{user}"))
    };
    let expired = maintenance.prune(is_dry_run).await?;
    let mut table = vec![["Owner", "Conversation", "Messages"].map(String::from).to_vec()];
    for Expired { owner, conversation, messages } in &expired {
        table.push(vec![named(owner), conversation.label().into(), messages.to_string()]);
    }
    if !expired.is_empty() {
        terminal::table(&table, &["Messages"])?;
    }
    let messages: u64 = expired.iter().map(|expired| expired.messages).sum();
    let done = if is_dry_run { "Would erase" } else { "Erased" };
    terminal::line(match setup.config.storage.retention_days {
        Some(days) => format!("{done} {messages} messages that are over {days} days old."),
        None => "No message expires, since retention_days is not set in [storage].".into(),
    })?;
    if !is_dry_run && let freed @ 1.. = maintenance.shrink_derived().await? {
        terminal::line(format!("Dropped {} of fitted copies.", units::bytes(freed)))?;
    }
    for owner in maintenance.owners_over_quota().await? {
        let (name, size) = (named(&owner.name), units::bytes(owner.bytes));
        terminal::line(format!("{name} has {size}, and can store no more (max_owner_bytes)."))?;
    }
    Ok(())
}

fn embedded(setup: &Setup) -> Result<Embedded> {
    match (setup.postgres()?, setup.media_place()?) {
        (None, MediaPlace::Folder(media)) => Ok(Embedded { media, ..setup.embedded_storage() }),
        _ => Err(usage(
            "this covers SQLite and a folder; for the servers in [storage], use pg_dump and the bucket's own tools",
        )),
    }
}

async fn migrate(setup: &Setup, restart: bool) -> Result<Totals> {
    let source = setup.embedded_storage();
    let database = setup.postgres()?;
    let files = match setup.media_place()? {
        MediaPlace::Folder(folder) if folder == source.media => None,
        _ => Some(setup.media_files()?),
    };
    if database.is_none() && files.is_none() {
        return Err(usage("name the new place first, as database_url or media_url in [storage]"));
    }
    let spinner = ProgressBar::new_spinner();
    let progress = |what: &str, done: u64| spinner.set_message(format!("{what}: {done}"));
    let totals = source.move_to(database.as_ref(), files.as_deref(), restart, &progress).await;
    spinner.finish_and_clear();
    let totals = totals?;
    if database.is_some() {
        damda_store::create_private_file(&setup.folders.moved_mark())?;
    }
    terminal::note(&format!("The old data is still in {}.", setup.folders.data.display()));
    Ok(totals)
}
