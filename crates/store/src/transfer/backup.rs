//! Backing up and restoring the embedded set-up, while servers use it.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use damda_core::{ContentHash, MediaRef, OwnerId};
use rusqlite::backup::{Backup, StepResult};

use super::revocations;
use crate::blocking::blocking;
use crate::connection::Db;
use crate::sql::rows;
use crate::sqlite::{Sqlite, connect};
use crate::{MediaFiles, MediaFolder, Result, StoreError, create_private_file};

const DATABASE: &str = "damda.db";
const MEDIA: &str = "media";
/// A deletion may take a file between the database's copy and the file's.
const BACKUP_TRIES: u32 = 3;

/// A SQLite database and its originals. A backup is one too.
pub struct Embedded {
    /// The database file.
    pub database: PathBuf,
    /// The folder of originals.
    pub media: PathBuf,
}

/// What was copied.
#[derive(Debug, Clone)]
pub struct Totals {
    /// Messages of any status.
    pub messages: u64,
    /// Originals.
    pub files: usize,
    /// Names each original that was missing or damaged, and so is not among them.
    pub lost: Vec<String>,
}

/// An original that could not be copied, and why not.
type Lost = (OwnerId, ContentHash, String);

impl Totals {
    pub(crate) async fn count_lost(&mut self, database: &Sqlite, lost: Vec<Lost>) -> Result<()> {
        for (owner, hash, cause) in lost {
            let sql = "SELECT reference FROM media WHERE owner_id = ? AND hash = ?";
            let key = [owner.to_string(), hash.to_string()];
            let media = database.read(|db| db.first(sql, key, |row| rows::json(row, 0)));
            let name = media.await?.map(|media: MediaRef| media.name).unwrap_or_default();
            self.lost.push(format!("{name} ({cause})"));
            self.files -= 1;
        }
        Ok(())
    }
}

type Originals = Vec<(OwnerId, ContentHash)>;

impl Embedded {
    /// The usual places in a data folder.
    pub fn in_folder(folder: &Path) -> Self {
        Self { database: folder.join(DATABASE), media: folder.join(MEDIA) }
    }

    pub(crate) fn open(&self) -> Result<Sqlite> {
        fs::metadata(&self.database).map_err(StoreError::file(&self.database))?;
        Sqlite::open(&self.database)
    }

    /// Writes a copy of one moment to a new folder, which appears only once it is whole.
    pub async fn back_up(&self, folder: &Path) -> Result<Totals> {
        if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) || folder.is_file() {
            return Err(StoreError::Refused(format!(
                "{} exists; name a new or empty folder",
                folder.display()
            )));
        }
        let live = self.open()?;
        let mut tries = 1;
        loop {
            let scratch = scratch_beside(folder)?;
            let copy = Self::in_folder(scratch.path());
            copy_database(&self.database, &copy.database).await?;
            let database = copy.open()?;
            let (mut totals, originals) = contents(&database).await?;
            let lost = self.copy_files(&originals, &MediaFolder::new(&copy.media)).await?;
            if !lost.is_empty() && tries < BACKUP_TRIES {
                let still_used: HashSet<_> = contents(&live).await?.1.into_iter().collect();
                if lost.iter().any(|(owner, hash, _)| !still_used.contains(&(owner.clone(), *hash)))
                {
                    tries += 1;
                    continue;
                }
            }
            totals.count_lost(&database, lost).await?;
            drop(database);
            fs::rename(scratch.path(), folder).map_err(StoreError::file(folder))?;
            return Ok(totals);
        }
    }

    /// Each is checked against its hash. Gives those that are missing or damaged.
    pub(crate) async fn copy_files(
        &self,
        originals: &[(OwnerId, ContentHash)],
        to: &dyn MediaFiles,
    ) -> Result<Vec<Lost>> {
        let mut lost = Vec::new();
        for (owner, hash) in originals {
            let path = MediaFolder::new(&self.media).local_path(owner, *hash).await?;
            let open = || Ok((ContentHash::of_reader(File::open(&path)?)?, File::open(&path)?));
            let opened: std::io::Result<_> = open();
            let problem = match opened {
                Ok((found, file)) if found == *hash => {
                    to.put(owner, Box::new(file)).await?;
                    continue;
                }
                Ok(_) => "is damaged: it does not match its hash".into(),
                Err(error) => format!("cannot be read: {}", error.kind()),
            };
            lost.push((owner.clone(), *hash, format!("{} {problem}", path.display())));
        }
        Ok(lost)
    }

    /// Takes the backup's content in place of its own, in one transaction. Without `replaces`, it
    /// must hold no message.
    pub async fn restore(&self, backup: &Self, replaces: bool) -> Result<Totals> {
        fs::metadata(&backup.database).map_err(StoreError::file(&backup.database))?;
        let before = async { contents(&Sqlite::open(&self.database)?).await }.await;
        let before = match before {
            Ok((Totals { messages: messages @ 1.., .. }, _)) if !replaces => {
                return Err(StoreError::Refused(format!(
                    "there are {messages} messages here, which would be lost; add --force to replace them"
                )));
            }
            Err(StoreError::Open { .. } | StoreError::Database(_)) if replaces => None,
            before => Some(before?.1),
        };
        // The backup itself is never migrated or changed.
        let scratch = scratch_beside(&self.database)?;
        let staged = Self { database: scratch.path().join(DATABASE), media: backup.media.clone() };
        create_private_file(&staged.database)?;
        fs::copy(&backup.database, &staged.database).map_err(StoreError::file(&backup.database))?;
        let database = staged.open()?;
        database.check().await?;
        database.write(outdate_caches).await?;
        let (mut totals, originals) = contents(&database).await?;
        let files = MediaFolder::new(&self.media);
        totals.count_lost(&database, staged.copy_files(&originals, &files).await?).await?;
        let known = async { Sqlite::open(&self.database)?.read(revocations::read).await }.await;
        match known {
            Ok(known) => database.write(move |db| revocations::apply(db, known)).await?,
            // A database that is too damaged to be read knows of none.
            Err(_) if before.is_none() => {}
            Err(error) => return Err(error),
        }
        if before.is_none() {
            self.set_aside()?;
        }
        copy_database(&staged.database, &self.database).await?;
        let kept: HashSet<_> = originals.into_iter().collect();
        for (owner, hash) in before.iter().flatten().filter(|file| !kept.contains(file)) {
            files.remove(owner, *hash).await?;
        }
        Ok(totals)
    }

    /// SQLite cannot write into a file that is too damaged to open.
    fn set_aside(&self) -> Result<()> {
        let named = |suffix: &str| PathBuf::from(format!("{}{suffix}", self.database.display()));
        for suffix in ["", "-wal", "-shm"].into_iter().filter(|suffix| named(suffix).exists()) {
            fs::rename(named(suffix), named(&format!(".damaged{suffix}")))
                .map_err(StoreError::file(named(suffix)))?;
        }
        Ok(())
    }
}

pub(crate) async fn contents(database: &Sqlite) -> Result<(Totals, Originals)> {
    database
        .read(|db| {
            let messages =
                db.first("SELECT count(*) FROM messages", (), |row| row.get::<i64>(0))?;
            let originals: Originals = db.all("SELECT owner_id, hash FROM media", (), |row| {
                Ok((row.get::<String>(0)?.into(), rows::named(row.get(1)?)?))
            })?;
            Ok((
                Totals {
                    messages: messages.unwrap_or(0) as u64,
                    files: originals.len(),
                    lost: Vec::new(),
                },
                originals,
            ))
        })
        .await
}

/// A running server's caches hold counts from before, which the restored ones could come to equal.
fn outdate_caches(db: &Db<'_>) -> Result<()> {
    db.execute("UPDATE conversations SET revision = ?", [rows::now()])?;
    db.execute("UPDATE owners SET index_epoch = ?", [rows::now()]).map(drop)
}

fn scratch_beside(path: &Path) -> Result<tempfile::TempDir> {
    let path = std::path::absolute(path).map_err(StoreError::file(path))?;
    let parent = path.parent().unwrap_or(&path);
    let scratch = fs::create_dir_all(parent)
        .and_then(|()| tempfile::Builder::new().prefix(".damda-").tempdir_in(parent));
    let scratch = scratch.map_err(StoreError::file(parent))?;
    #[cfg(unix)]
    fs::set_permissions(&scratch, std::os::unix::fs::PermissionsExt::from_mode(0o700))
        .map_err(StoreError::file(parent))?;
    Ok(scratch)
}

/// In one step, so that it reads one moment and is one transaction.
async fn copy_database(from: &Path, to: &Path) -> Result<()> {
    create_private_file(to)?;
    let from = from.to_owned();
    let to = to.to_owned();
    blocking(move || match Backup::new(&connect(&from)?, &mut connect(&to)?)?.step(-1)? {
        StepResult::Done => Ok(()),
        _ => Err(StoreError::Database("another process keeps it locked; try again".into())),
    })
    .await
}
