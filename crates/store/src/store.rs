//! A database of either kind, and the three ways in which an operation runs on it.

use std::any::Any;
use std::path::Path;
use std::pin::Pin;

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
        self.run_query(Box::new(|db| query(db).map(erase)), false).await.map(restore)
    }

    /// For queries that must all see the same moment.
    pub(crate) async fn snapshot<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Db<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.run_query(Box::new(|db| query(db).map(erase)), true).await.map(restore)
    }

    /// Applies `change` wholly or not at all, and returns once it is on disk. Only SQLite runs one at
    /// a time, so whatever reads before it writes takes a [lock](Db::lock). It may be run again after
    /// a rollback, so it changes nothing outside the database.
    pub(crate) async fn write<T: Send + 'static>(
        &self,
        change: impl FnOnce(&Db<'_>) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        self.run_change(Box::new(change)).await.map(restore)
    }

    #[cfg_attr(not(feature = "servers"), allow(unused_variables))]
    fn run_query(&self, query: Query, is_snapshot: bool) -> Running<'_> {
        match &self.0 {
            Backend::Sqlite(sqlite) => Box::pin(sqlite.read(query)),
            #[cfg(feature = "servers")]
            Backend::Postgres(postgres) => {
                Box::pin(postgres.run(if is_snapshot { Mode::Snapshot } else { Mode::Read }, query))
            }
        }
    }

    fn run_change(&self, change: Box<dyn Change>) -> Running<'_> {
        match &self.0 {
            Backend::Sqlite(sqlite) => Box::pin(sqlite.write(|db| change.apply(db))),
            #[cfg(feature = "servers")]
            Backend::Postgres(postgres) => Box::pin(postgres.write(|db| change.apply(db))),
        }
    }

    /// Checks cheaply that something can be stored.
    pub async fn check_room(&self) -> Result<()> {
        match &self.0 {
            Backend::Sqlite(sqlite) => sqlite.check_room().await,
            #[cfg(feature = "servers")]
            Backend::Postgres(_) => Ok(()),
        }
    }

    /// Call this between the steps of a long change, so that others' changes stay quick.
    pub(crate) async fn between_steps(&self) -> Result<()> {
        match &self.0 {
            Backend::Sqlite(sqlite) => sqlite.copy_journal().await,
            #[cfg(feature = "servers")]
            Backend::Postgres(_) => Ok(()),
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

// Operations reach the backends with their types erased. Otherwise each of over a hundred would
// compile its own copy of both backends, in every crate that calls it.
type Output = Box<dyn Any + Send>;
type Query = Box<dyn FnOnce(&Db<'_>) -> Result<Output> + Send>;
type Running<'a> = Pin<Box<dyn Future<Output = Result<Output>> + Send + 'a>>;

trait Change: Send {
    fn apply(self: Box<Self>, db: &Db<'_>) -> Result<Output>;
    fn duplicate(&self) -> Box<dyn Change>;
}

impl<T, F> Change for F
where
    T: Send + 'static,
    F: FnOnce(&Db<'_>) -> Result<T> + Clone + Send + 'static,
{
    fn apply(self: Box<Self>, db: &Db<'_>) -> Result<Output> {
        self(db).map(erase)
    }

    fn duplicate(&self) -> Box<dyn Change> {
        Box::new(self.clone())
    }
}

impl Clone for Box<dyn Change> {
    fn clone(&self) -> Self {
        self.as_ref().duplicate()
    }
}

fn erase<T: Send + 'static>(value: T) -> Output {
    Box::new(value)
}

fn restore<T: 'static>(output: Output) -> T {
    *output.downcast().expect("an operation returns the type that it was given with")
}
