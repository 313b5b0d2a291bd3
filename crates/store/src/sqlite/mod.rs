//! The SQLite backend: one file that several processes can share.

mod connect;
mod migrate;
mod readers;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::connection::Db;
use crate::private::{create_private_dir, create_private_file};
use crate::{Result, StoreError};
pub(crate) use connect::connect;
use connect::use_wal;
use readers::Readers;
use writer::Writer;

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
        crate::blocking::blocking(scrub).await
    }
}
