//! `damda storage`.

use anyhow::{Result, ensure};
use damda_store::{Embedded, Totals};
use indicatif::ProgressBar;

use crate::cli::Storage;
use crate::terminal;
use crate::usage_error::usage;
use crate::wiring::{MediaPlace, Setup};

pub async fn run(setup: &Setup, action: Storage) -> Result<()> {
    let (done, Totals { messages, files, lost }) = match action {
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
