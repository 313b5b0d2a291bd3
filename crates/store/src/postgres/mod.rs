//! The PostgreSQL backend: a pool of connections, for servers on any number of machines.

mod address;
pub(crate) mod migrate;
mod unverified;

use std::time::Duration;

use deadpool_postgres::{Manager, Pool, PoolError, Runtime};
use tokio::sync::OnceCell;
use tokio_postgres::SimpleQueryMessage;
use tokio_postgres::error::SqlState;

use crate::blocking::blocking;
use crate::connection::{Db, Mode, Route, SETTINGS, Session, failure};
use crate::{Result, StoreError};

const CONNECT_WITHIN: Duration = Duration::from_secs(3);
const FREE_CONNECTION_WITHIN: Duration = Duration::from_secs(10);
const RERUNS_AFTER_DEADLOCK: usize = 3;

pub(crate) struct Postgres {
    /// Its connections are given Damda's settings as they start, which a pooler does not pass on.
    direct: Pool,
    through_pooler: Pool,
    route: OnceCell<Route>,
    /// Its hosts and its name, without the password.
    place: String,
    migrated: OnceCell<()>,
}

impl Postgres {
    pub(crate) fn new(url: &str) -> Result<Self> {
        let address::Address { config, tls, pool_size, place } = address::read(url)
            .map_err(|problem| StoreError::Refused(format!("database_url: {problem}")))?;
        let pool = |config| {
            Pool::builder(Manager::new(config, tls.clone()))
                .max_size(pool_size)
                .create_timeout(Some(CONNECT_WITHIN))
                .wait_timeout(Some(FREE_CONNECTION_WITHIN))
                .runtime(Runtime::Tokio1)
                .build()
                .map_err(|error| StoreError::Database(error.to_string()))
        };
        let settings = SETTINGS.map(|(name, value)| format!("-c {name}={value} ")).concat();
        let given = config.get_options().unwrap_or_default();
        let mut direct = config.clone();
        direct.options(format!("{settings}-c damda.direct=on {given}"));
        Ok(Self {
            direct: pool(direct)?,
            through_pooler: pool(config)?,
            route: OnceCell::new(),
            place,
            migrated: OnceCell::new(),
        })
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
        let route = *self.route.get_or_try_init(|| self.find_route()).await?;
        let pool = if route == Route::Direct { &self.direct } else { &self.through_pooler };
        Ok(Session::new(pool.get().await.map_err(|error| self.unreachable(error))?, route))
    }

    /// A pooler either refuses the settings or drops them.
    async fn find_route(&self) -> Result<Route> {
        let client = match self.direct.get().await {
            Err(PoolError::Backend(error)) if refuses_options(&error) => return Ok(Route::Pooler),
            client => client.map_err(|error| self.unreachable(error))?,
        };
        let asking =
            client.simple_query("SELECT 1 WHERE current_setting('damda.direct', true) = 'on'");
        let answer = tokio::time::timeout(CONNECT_WITHIN, asking).await;
        let answer = answer.map_err(|_| self.unreachable(PoolError::Closed))?.map_err(failure)?;
        let has_settings = answer.iter().any(|part| matches!(part, SimpleQueryMessage::Row(_)));
        Ok(if has_settings { Route::Direct } else { Route::Pooler })
    }

    fn unreachable(&self, error: PoolError) -> StoreError {
        match error {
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
        }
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
        // What the database knows of TLS is then about the pooler's connection.
        let way = if self.route.get() == Some(&Route::Pooler) { "through a pooler" } else { tls };
        Ok(format!("PostgreSQL {version} with pgvector {vector} at {}, {way}", self.place))
    }
}

/// PgBouncer gives this code. Neon's proxy passes on only its words.
fn refuses_options(error: &tokio_postgres::Error) -> bool {
    error.as_db_error().is_some_and(|refusal| {
        *refusal.code() == SqlState::PROTOCOL_VIOLATION
            || refusal.message().contains("unsupported startup parameter")
    })
}

fn refuse_unfinished_move(db: &Db<'_>) -> Result<()> {
    match db.first("SELECT 1 FROM moving LIMIT 1", (), |_| Ok(()))? {
        Some(()) => Err(StoreError::Refused(
            "the move to this database is unfinished; run `damda storage migrate` again".into(),
        )),
        None => Ok(()),
    }
}
