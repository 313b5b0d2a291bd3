//! The SQLite backend: one file that several processes can share.

mod blanking;
mod connect;
mod migrate;
mod readers;
mod scrub;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::blocking::blocking;
use crate::connection::Db;
use crate::private::{create_private_dir, create_private_file};
use crate::{Result, StoreError};
pub(crate) use connect::connect;
use connect::use_wal;
use readers::Readers;
use writer::Writer;

/// With less room than this, the next few turns would fail.
const MIN_FREE_BYTES: u64 = 1 << 20;

pub(crate) struct Sqlite {
    path: PathBuf,
    writer: Writer,
    readers: Arc<Readers>,
}

impl Sqlite {
    /// Opens the database, creating or migrating it as needed.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        if let Some(folder) = path.parent() {
            create_private_dir(folder)?;
        }
        // SQLite gives its journal files the permissions of this one.
        create_private_file(path)?;
        let opened = connect(path).and_then(|mut connection| {
            // A later version's file is refused before even its header is changed.
            migrate::pending(&connection)?;
            use_wal(&connection)?;
            migrate::run(&mut connection)?;
            // Without the room for it, the data still opens, and the first deletion tries again.
            let _ = scrub::rewrite_if_due(&connection);
            Ok(connection)
        });
        let connection = opened.map_err(|error| match error {
            StoreError::Database(cause) => StoreError::Open { path: path.to_owned(), cause },
            other => other,
        })?;
        Ok(Self {
            path: path.to_owned(),
            writer: Writer::start(connection)?,
            readers: Readers::new(path.to_owned()),
        })
    }

    /// Reads the whole file, and fails if any of it is damaged.
    pub(crate) async fn check(&self) -> Result<String> {
        let checking = self.readers.run(|db| {
            Ok(db.pragma_query_value(None, "quick_check", |row| row.get::<_, String>(0))?)
        });
        match (checking.await?.as_str(), self.path.display()) {
            ("ok", path) => Ok(format!("SQLite in {path}, intact")),
            (damage, path) => {
                Err(StoreError::Database(format!("{damage}; restore {path} from a backup")))
            }
        }
    }

    pub(crate) async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Db<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.readers.run(|connection| query(&Db::Sqlite(connection))).await
    }

    pub(crate) async fn write<T: Send + 'static>(
        &self,
        change: impl FnOnce(&Db<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.writer.run(|connection| change(&Db::Sqlite(connection))).await
    }

    pub(crate) async fn scrub(&self) -> Result<()> {
        let path = self.path.clone();
        blocking(move || {
            let connection = connect(&path)?;
            scrub::rewrite_if_due(&connection)?;
            scrub::empty_journal(&connection)
        })
        .await
    }

    /// Otherwise the writer does this once the journal is long, and everyone waits.
    pub(crate) async fn copy_journal(&self) -> Result<()> {
        let path = self.path.clone();
        blocking(move || scrub::copy_journal(&connect(&path)?)).await
    }

    /// A quota does not show in the free space, so after a failed commit only a write can tell.
    pub(crate) async fn check_room(&self) -> Result<()> {
        let path = self.path.clone();
        if blocking(move || Ok(free_bytes(&path))).await?.is_some_and(|it| it < MIN_FREE_BYTES) {
            return Err(StoreError::Full);
        }
        if self.writer.has_failed() {
            let sql = "REPLACE INTO secrets VALUES ('room', randomblob(131072))";
            self.write(|db| db.execute(sql, ())).await?;
            self.write(|db| db.execute("DELETE FROM secrets WHERE name = 'room'", ())).await?;
            self.writer.clear_failure();
        }
        Ok(())
    }
}

#[cfg(unix)]
fn free_bytes(path: &Path) -> Option<u64> {
    rustix::fs::statvfs(path).ok().map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}

#[cfg(not(unix))]
fn free_bytes(_: &Path) -> Option<u64> {
    None
}
