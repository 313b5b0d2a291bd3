//! One PostgreSQL connection, driven from a blocking thread for the length of an operation.
//!
//! Statements whose results are not needed are queued, and pipelined with the next one that is.

use std::cell::{Cell, RefCell};
use std::pin::pin;
use std::time::Duration;

use deadpool_postgres::Object;
use futures_util::TryStreamExt;
use futures_util::future::join_all;
use rusqlite::types::Value;
use tokio::runtime::Handle;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;
use tokio_postgres::{Row, RowStream};

use super::params::Param;
use super::values::{self, AsText, Bound, Column};
use crate::{Result, StoreError};

/// Longer than a paused server's locks last.
const ANSWER_WITHIN: Duration = Duration::from_secs(10);
const LONG_WORK: Duration = Duration::from_secs(3600);
/// Bounds the memory of a queue, and the work that has to be answered within one timeout.
const MAX_QUEUED: usize = 256;

/// A paused server's locks end with its transaction. Every statement has an index, which a planner
/// might pass over for an owner who has a large share of the rows.
pub(crate) const SETTINGS: [(&str, &str); 5] = [
    ("idle_in_transaction_session_timeout", "5s"),
    ("enable_seqscan", "off"),
    ("jit", "off"),
    ("hnsw.ef_search", "200"),
    ("client_min_messages", "warning"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Route {
    Direct,
    /// Each transaction may reach another session, so neither settings nor prepared statements last.
    Pooler,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Each statement stands alone.
    Read,
    Snapshot,
    Write,
}

type Queued = (String, Vec<Bound>);
/// A statement's rows, and the count of those that it changed.
type Answer = (Vec<Row>, u64);

pub(crate) struct Session {
    /// It is there until this is dropped.
    client: Option<Object>,
    route: Route,
    runtime: Handle,
    queued: RefCell<Vec<Queued>>,
    timeout: Cell<Duration>,
    /// Whether it is known to be outside a transaction, and so may be used again.
    is_idle: Cell<bool>,
    has_answered: Cell<bool>,
    has_stalled: Cell<bool>,
}

impl Drop for Session {
    fn drop(&mut self) {
        if !self.is_idle.get() || self.has_stalled.get() {
            drop(self.client.take().map(Object::take));
        }
    }
}

/// Its detail is left out, since that quotes rows.
pub(crate) fn failure(error: tokio_postgres::Error) -> StoreError {
    let Some(refusal) = error.as_db_error() else {
        return StoreError::Unavailable(format!(
            "PostgreSQL does not answer ({})",
            damda_core::root_cause(&error)
        ));
    };
    if *refusal.code() == SqlState::T_R_DEADLOCK_DETECTED {
        return StoreError::Deadlock;
    }
    if *refusal.code() == SqlState::DISK_FULL {
        return StoreError::Full;
    }
    // The connection, a transaction's state, a rollback, resources, and a shutdown.
    match ["08", "25", "40", "53", "57"]
        .iter()
        .any(|class| refusal.code().code().starts_with(class))
    {
        true => {
            StoreError::Unavailable(format!("PostgreSQL does not answer ({})", refusal.message()))
        }
        false => StoreError::Database(refusal.message().into()),
    }
}

impl Session {
    pub(crate) fn new(client: Object, route: Route) -> Self {
        Self {
            client: Some(client),
            route,
            runtime: Handle::current(),
            queued: RefCell::default(),
            timeout: ANSWER_WITHIN.into(),
            is_idle: true.into(),
            has_answered: false.into(),
            has_stalled: false.into(),
        }
    }

    fn client(&self) -> &Object {
        self.client.as_ref().expect("only dropping takes it")
    }

    pub(crate) fn allow_time(&self) {
        self.timeout.set(LONG_WORK);
    }

    fn wait<T>(&self, answer: impl Future<Output = Result<T>>) -> Result<T> {
        let timed = async { tokio::time::timeout(self.timeout.get(), answer).await };
        self.runtime.block_on(timed).unwrap_or_else(|_| {
            self.has_stalled.set(true);
            Err(StoreError::Unavailable("PostgreSQL does not answer (it timed out)".into()))
        })
    }

    /// Any number of statements, without values.
    pub(crate) fn batch(&self, sql: &str) -> Result<()> {
        self.flush()?;
        self.wait(async { self.client().batch_execute(sql).await.map_err(failure) })
    }

    pub(crate) fn transaction<T>(&self, mode: Mode, work: impl FnOnce() -> Result<T>) -> Result<T> {
        match mode {
            Mode::Read => return work().and_then(|value| self.flush().map(|_| value)),
            Mode::Snapshot => {
                self.queued.borrow_mut().extend(self.begin("REPEATABLE READ READ ONLY"));
                // It holds no lock that another server waits for, so its reader may take its time.
                self.queue("SET LOCAL idle_in_transaction_session_timeout = '10min'", &[])?;
            }
            Mode::Write => self.queued.borrow_mut().extend(self.begin("READ COMMITTED")),
        }
        self.is_idle.set(false);
        let outcome = work().and_then(|value| self.commit().map(|()| value));
        self.queued.take();
        let has_ended =
            outcome.is_ok() || (!self.has_stalled.get() && self.batch("ROLLBACK").is_ok());
        self.is_idle.set(has_ended);
        outcome
    }

    fn begin(&self, isolation: &str) -> Vec<Queued> {
        let mut statements = vec![format!("BEGIN ISOLATION LEVEL {isolation}")];
        if self.route == Route::Pooler {
            let each =
                SETTINGS.map(|(name, value)| format!("set_config('{name}', '{value}', true)"));
            statements.push(format!("SELECT {}", each.join(", ")));
        }
        statements.into_iter().map(|sql| (sql, Vec::new())).collect()
    }

    fn commit(&self) -> Result<()> {
        // A server that is paused would otherwise commit, once it wakes, what was reported as failed.
        if !self.has_answered.get() {
            self.flush()?;
        }
        self.run("COMMIT", &[], &mut |_| Ok(())).map(drop)
    }

    pub(crate) fn queue(&self, sql: &str, values: &[&dyn Param]) -> Result<()> {
        if self.queued.borrow().len() >= MAX_QUEUED {
            self.flush()?;
        }
        let bound = values.iter().map(|value| Bound::new(value.value())).collect();
        self.queued.borrow_mut().push((values::translated(sql), bound));
        Ok(())
    }

    /// Hands over each row, and counts those that were changed.
    pub(crate) fn run(
        &self,
        sql: &str,
        values: &[&dyn Param],
        each: &mut dyn FnMut(&[Value]) -> Result<()>,
    ) -> Result<usize> {
        self.queue(sql, values)?;
        let (rows, changed) = self.flush()?;
        // Only now, since `each` may run statements of its own.
        for row in rows {
            let columns = (0..row.len()).map(|at| row.try_get(at).map(|Column(value)| value));
            let columns: Result<Vec<_>, _> = columns.collect();
            each(&columns.map_err(|error| StoreError::Database(error.to_string()))?)?;
        }
        Ok(changed as usize)
    }

    /// Sends all that is queued in one round trip. Gives the first error, or else the last answer.
    fn flush(&self) -> Result<Answer> {
        let mut queued = self.queued.take();
        if queued.is_empty() {
            return Ok(Answer::default());
        }
        // The settings need a transaction, even for a statement that stands alone.
        let is_wrapped = self.route == Route::Pooler && self.is_idle.get();
        if is_wrapped {
            queued.splice(..0, self.begin("READ COMMITTED"));
            queued.push(("COMMIT".into(), Vec::new()));
        }
        let mut answers = self.wait(async {
            let mut sending = Vec::new();
            for (sql, bound) in &queued {
                let statement = match self.route {
                    Route::Direct => {
                        Some(self.client().prepare_cached(sql).await.map_err(failure)?)
                    }
                    Route::Pooler => None,
                };
                sending.push(async move {
                    let rows = match statement {
                        Some(statement) => self.client().query_raw(&statement, bound).await,
                        None => {
                            let untyped = bound.iter().map(|value| (AsText(value), Type::UNKNOWN));
                            self.client().query_typed_raw(sql, untyped).await
                        }
                    };
                    collect(rows.map_err(failure)?).await
                });
            }
            // Each is sent when it is first polled, which is in this order.
            join_all(sending).await.into_iter().collect::<Result<Vec<_>>>()
        })?;
        self.has_answered.set(true);
        answers.truncate(answers.len() - usize::from(is_wrapped));
        Ok(answers.pop().unwrap_or_default())
    }
}

async fn collect(stream: RowStream) -> Result<Answer> {
    let mut stream = pin!(stream);
    let mut rows = Vec::new();
    while let Some(row) = stream.try_next().await.map_err(failure)? {
        rows.push(row);
    }
    Ok((rows, stream.rows_affected().unwrap_or(0)))
}
