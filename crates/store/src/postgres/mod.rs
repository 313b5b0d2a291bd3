//! The PostgreSQL backend: a pool of connections, for servers on any number of machines.

mod address;
pub(crate) mod migrate;

use std::time::Duration;

use deadpool_postgres::{Manager, Pool, PoolError, Runtime};
use tokio::sync::OnceCell;

use crate::blocking::blocking;
use crate::connection::{Db, Mode, Session, failure};
use crate::{Result, StoreError};

const CONNECT_WITHIN: Duration = Duration::from_secs(3);
const FREE_CONNECTION_WITHIN: Duration = Duration::from_secs(10);
const RERUNS_AFTER_DEADLOCK: usize = 3;

pub(crate) struct Postgres {
    pool: Pool,
    /// Its hosts and its name, without the password.
    place: String,
    migrated: OnceCell<()>,
}

impl Postgres {
    pub(crate) fn new(url: &str) -> Result<Self> {
        let address::Address { config, tls, pool_size, place } = address::read(url)
            .map_err(|problem| StoreError::Refused(format!("database_url: {problem}")))?;
        let pool = Pool::builder(Manager::new(config, tls))
            .max_size(pool_size)
            .create_timeout(Some(CONNECT_WITHIN))
            .wait_timeout(Some(FREE_CONNECTION_WITHIN))
            .runtime(Runtime::Tokio1)
            .build()
            .map_err(|error| StoreError::Database(error.to_string()))?;
        Ok(Self { pool, place, migrated: OnceCell::new() })
    }

    pub(crate) async fn run<T: Send + 'static>(
        &self,
        mode: Mode,
        work: impl FnOnce(&Db<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let preparing = || async {
            self.unmigrated(Mode::Write, migrate::run).await?;
            self.unmigrated(Mode::Read, refuse_unfinished_move).await
        };
        self.migrated.get_or_try_init(preparing).await?;
        self.unmigrated(mode, work).await
    }

    /// Not every change can lock in one order: an import follows its file. PostgreSQL ends a deadlock
    /// by rolling one side back, which then runs again.
    pub(crate) async fn write<T: Send + 'static>(
        &self,
        change: impl FnOnce(&Db<'_>) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        for _ in 0..RERUNS_AFTER_DEADLOCK {
            match self.run(Mode::Write, change.clone()).await {
                Err(StoreError::Deadlock) => {}
                outcome => return outcome,
            }
        }
        self.run(Mode::Write, change).await.map_err(|error| match error {
            StoreError::Deadlock => StoreError::Unavailable(error.to_string()),
            other => other,
        })
    }

    /// A caller that leaves does not stop it, so no connection returns in mid-transaction.
    pub(crate) async fn unmigrated<T: Send + 'static>(
        &self,
        mode: Mode,
        work: impl FnOnce(&Db<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let session = self.session().await?;
        blocking(move || session.transaction(mode, || work(&Db::Postgres(&session)))).await
    }

    async fn session(&self) -> Result<Session> {
        let client = self.pool.get().await.map_err(|error| match error {
            PoolError::Backend(error) => match failure(error) {
                StoreError::Database(cause) => StoreError::Refused(format!(
                    "PostgreSQL at {} refused Damda: {cause}",
                    self.place
                )),
                StoreError::Unavailable(cause) => {
                    StoreError::Unavailable(format!("{cause}, at {}", self.place))
                }
                other => other,
            },
            _ => StoreError::Unavailable(format!(
                "PostgreSQL at {} gave no connection in time",
                self.place
            )),
        })?;
        Ok(Session::new(client))
    }

    pub(crate) async fn check(&self) -> Result<String> {
        let sql = "SELECT split_part(current_setting('server_version'), ' ', 1), extversion,
                          coalesce((SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()), false)
                   FROM pg_extension WHERE extname = 'vector'";
        let asking = self.run(Mode::Read, |db| {
            db.first(sql, (), |row| Ok((row.get::<String>(0)?, row.get::<String>(1)?, row.get(2)?)))
        });
        let (version, vector, has_tls) =
            asking.await?.ok_or_else(|| migrate::lacks_vector("it has been dropped"))?;
        let tls = if has_tls { "over TLS" } else { "without TLS" };
        Ok(format!("PostgreSQL {version} with pgvector {vector} at {}, {tls}", self.place))
    }
}

fn refuse_unfinished_move(db: &Db<'_>) -> Result<()> {
    match db.first("SELECT 1 FROM moving LIMIT 1", (), |_| Ok(()))? {
        Some(()) => Err(StoreError::Refused(
            "the move to this database is unfinished; run `damda storage migrate` again".into(),
        )),
        None => Ok(()),
    }
}
