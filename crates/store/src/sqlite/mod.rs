//! The SQLite backend: one file that several processes can share.

mod backup;
mod migrate;
mod readers;
mod revocations;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode};

use crate::private::{create_private_dir, create_private_file};
use crate::sql::Db;
use crate::{Result, StoreError};
#[cfg(feature = "servers")]
pub(crate) use backup::contents;
pub use backup::{Embedded, Totals};
use readers::Readers;
use writer::Writer;

/// How long to wait for another process's transaction, which may be a large import.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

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

    /// Rebuilding drops the copies that earlier page splits left behind, and the journal holds more.
    pub(crate) async fn scrub(&self) -> Result<()> {
        let path = self.path.clone();
        let scrub = move || {
            let connection = connect(&path)?;
            connection.execute_batch("VACUUM")?;
            match connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", (), |row| row.get(0))? {
                true => {
                    Err(StoreError::Database("another process keeps its journal in use".into()))
                }
                false => Ok(()),
            }
        };
        crate::blocking(scrub).await
    }
}

fn connect(path: &Path) -> Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(96);
    // Otherwise a statement is planned again whenever a value that is bound to it changes.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    // A longer journal merges more writes to the same pages before they are copied.
    connection.pragma_update(None, "wal_autocheckpoint", 8000)?;
    connection.execute_batch(
        "PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;",
    )?;
    Ok(connection)
}

/// SQLite does not wait for the lock when it changes journal mode, so two first runs would race.
fn use_wal(connection: &Connection) -> rusqlite::Result<()> {
    let deadline = Instant::now() + BUSY_TIMEOUT;
    loop {
        match connection.execute_batch("PRAGMA journal_mode = WAL") {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && Instant::now() < deadline =>
            {
                std::thread::sleep(Duration::from_millis(5));
            }
            result => return result,
        }
    }
}
