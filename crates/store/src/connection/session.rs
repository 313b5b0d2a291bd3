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
use tokio_postgres::{Row, Statement};

use super::params::Param;
use super::values::{self, Bound, Column};
use crate::{Result, StoreError};

/// Longer than a paused server's locks last.
const ANSWER_WITHIN: Duration = Duration::from_secs(10);
const LONG_WORK: Duration = Duration::from_secs(3600);
/// Bounds the memory of a queue, and the work that has to be answered within one timeout.
const MAX_QUEUED: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Each statement stands alone.
    Read,
    Snapshot,
    Write,
}

/// A statement's rows, and the count of those that it changed.
type Answer = (Vec<Row>, u64);

pub(crate) struct Session {
    /// It is there until this is dropped.
    client: Option<Object>,
    runtime: Handle,
    queued: RefCell<Vec<(String, Vec<Bound>)>>,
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
    pub(crate) fn new(client: Object) -> Self {
        Self {
            client: Some(client),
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
                self.queue("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", &[])?;
                // It holds no lock that another server waits for, so its reader may take its time.
                self.queue("SET LOCAL idle_in_transaction_session_timeout = '10min'", &[])?;
            }
            Mode::Write => self.queue("BEGIN ISOLATION LEVEL READ COMMITTED", &[])?,
        }
        self.is_idle.set(false);
        let outcome = work().and_then(|value| self.commit().map(|()| value));
        self.queued.take();
        let has_ended =
            outcome.is_ok() || (!self.has_stalled.get() && self.batch("ROLLBACK").is_ok());
        self.is_idle.set(has_ended);
        outcome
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
        let queued = self.queued.take();
        if queued.is_empty() {
            return Ok(Answer::default());
        }
        let answer = self.wait(async {
            let mut sending = Vec::new();
            for (sql, bound) in &queued {
                let statement = self.client().prepare_cached(sql).await.map_err(failure)?;
                sending.push(self.send(statement, bound));
            }
            // Each is sent when it is first polled, which is in this order.
            join_all(sending).await.into_iter().try_fold(Answer::default(), |_, answer| answer)
        })?;
        self.has_answered.set(true);
        Ok(answer)
    }

    async fn send(&self, statement: Statement, bound: &[Bound]) -> Result<Answer> {
        let mut stream = pin!(self.client().query_raw(&statement, bound).await.map_err(failure)?);
        let mut rows = Vec::new();
        while let Some(row) = stream.try_next().await.map_err(failure)? {
            rows.push(row);
        }
        Ok((rows, stream.rows_affected().unwrap_or(0)))
    }
}
