//! A database of either kind, and the three ways in which an operation runs on it.

use std::path::Path;

use crate::connection::Db;
#[cfg(feature = "servers")]
use crate::connection::Mode;
use crate::error::Result;
#[cfg(feature = "servers")]
use crate::postgres::Postgres;
use crate::sqlite::Sqlite;

/// A database of either kind.
pub struct Store(pub(crate) Backend);

pub(crate) enum Backend {
    Sqlite(Sqlite),
    #[cfg(feature = "servers")]
    Postgres(Postgres),
}

impl Store {
    /// Opens a SQLite file, creating or migrating it as needed.
    pub fn sqlite(path: &Path) -> Result<Self> {
        Ok(Self(Backend::Sqlite(Sqlite::open(path)?)))
    }

    /// It connects, and migrates, when it is first used.
    #[cfg(feature = "servers")]
    pub fn postgres(url: &str) -> Result<Self> {
        Ok(Self(Backend::Postgres(Postgres::new(url)?)))
    }

    /// Checks what can be checked, and says what and where the database is.
    pub async fn check(&self) -> Result<String> {
        match &self.0 {
            Backend::Sqlite(sqlite) => sqlite.check().await,
            #[cfg(feature = "servers")]
            Backend::Postgres(postgres) => postgres.check().await,
        }
    }

    /// For queries that need not all see the same moment.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Db<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        match &self.0 {
            Backend::Sqlite(sqlite) => sqlite.read(query).await,
            #[cfg(feature = "servers")]
            Backend::Postgres(postgres) => postgres.run(Mode::Read, query).await,
        }
    }

    /// For queries that must all see the same moment.
    pub(crate) async fn snapshot<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Db<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        match &self.0 {
            Backend::Sqlite(sqlite) => sqlite.read(query).await,
            #[cfg(feature = "servers")]
            Backend::Postgres(postgres) => postgres.run(Mode::Snapshot, query).await,
        }
    }

    /// Applies `change` wholly or not at all, and returns once it is on disk. Only SQLite runs one at
    /// a time, so whatever reads before it writes takes a [lock](Db::lock). It may be run again after
    /// a rollback, so it changes nothing outside the database.
    pub(crate) async fn write<T: Send + 'static>(
        &self,
        change: impl FnOnce(&Db<'_>) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        match &self.0 {
            Backend::Sqlite(sqlite) => sqlite.write(change).await,
            #[cfg(feature = "servers")]
            Backend::Postgres(postgres) => postgres.write(change).await,
        }
    }

    /// Removes what was deleted from the files, where Damda has them.
    pub(crate) async fn scrub(&self) -> Result<()> {
        match &self.0 {
            Backend::Sqlite(sqlite) => sqlite.scrub().await,
            #[cfg(feature = "servers")]
            Backend::Postgres(_) => Ok(()),
        }
    }
}
