//! One connection, driven from a blocking thread for the length of an operation.

use std::cell::Cell;
use std::pin::pin;
use std::time::Duration;

use deadpool_postgres::Object;
use futures_util::TryStreamExt;
use rusqlite::types::Value;
use tokio::runtime::Handle;
use tokio_postgres::error::SqlState;

use super::Mode;
use super::values::{self, Bound, Column};
use crate::sql::{Db, Param};
use crate::{Result, StoreError};

/// Longer than a paused server's locks last.
const ANSWER_WITHIN: Duration = Duration::from_secs(10);
const LONG_WORK: Duration = Duration::from_secs(3600);
pub(super) const DEADLOCK: &str = "PostgreSQL gave up the change to end a deadlock";

pub(crate) struct Session {
    /// It is there until this is dropped.
    client: Option<Object>,
    runtime: Handle,
    patience: Cell<Duration>,
    /// Whether it is known to be idle and outside a transaction, and so may be used again.
    is_sound: Cell<bool>,
    has_stalled: Cell<bool>,
}

impl Drop for Session {
    fn drop(&mut self) {
        if !self.is_sound.get() || self.has_stalled.get() {
            drop(self.client.take().map(Object::take));
        }
    }
}

/// Its detail is left out, since that quotes rows.
pub(super) fn failure(error: tokio_postgres::Error) -> StoreError {
    let Some(refusal) = error.as_db_error() else {
        return StoreError::Unavailable(format!(
            "PostgreSQL does not answer ({})",
            damda_core::root_cause(&error)
        ));
    };
    if *refusal.code() == SqlState::T_R_DEADLOCK_DETECTED {
        return StoreError::Unavailable(DEADLOCK.into());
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
    pub(super) fn new(client: Object) -> Self {
        Self {
            client: Some(client),
            runtime: Handle::current(),
            patience: ANSWER_WITHIN.into(),
            is_sound: true.into(),
            has_stalled: false.into(),
        }
    }

    fn client(&self) -> &Object {
        self.client.as_ref().expect("only dropping takes it")
    }

    pub(crate) fn allow_time(&self) {
        self.patience.set(LONG_WORK);
    }

    fn wait<T>(&self, answer: impl Future<Output = Result<T>>) -> Result<T> {
        let answer = self
            .runtime
            .block_on(async { tokio::time::timeout(self.patience.get(), answer).await });
        answer.unwrap_or_else(|_| {
            self.has_stalled.set(true);
            Err(StoreError::Unavailable("PostgreSQL does not answer (it timed out)".into()))
        })
    }

    /// Any number of statements, without values.
    pub(super) fn batch(&self, sql: &str) -> Result<()> {
        self.wait(async { self.client().batch_execute(sql).await.map_err(failure) })
    }

    pub(super) fn transaction<T>(
        &self,
        mode: Mode,
        work: impl FnOnce(&Db<'_>) -> Result<T>,
    ) -> Result<T> {
        let begin = match mode {
            Mode::Read => return work(&Db::Postgres(self)),
            // It holds no lock that another server waits for, so its reader may take its time.
            Mode::Snapshot => {
                "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL idle_in_transaction_session_timeout = '10min'"
            }
            Mode::Write => "BEGIN ISOLATION LEVEL READ COMMITTED",
        };
        self.is_sound.set(false);
        let outcome = self.batch(begin).and_then(|()| work(&Db::Postgres(self)));
        if self.has_stalled.get() {
            return outcome;
        }
        let ended = self.batch(if outcome.is_ok() { "COMMIT" } else { "ROLLBACK" });
        self.is_sound.set(ended.is_ok());
        outcome.and_then(|value| ended.map(|()| value))
    }

    /// Hands over each row, and counts those that were changed.
    pub(crate) fn run(
        &self,
        sql: &str,
        values: &[&dyn Param],
        each: &mut dyn FnMut(&[Value]) -> Result<()>,
    ) -> Result<usize> {
        let bound: Vec<_> = values.iter().map(|value| Bound(value.value())).collect();
        let (rows, changed) = self.wait(async {
            let statement =
                self.client().prepare_cached(&values::translated(sql)).await.map_err(failure)?;
            let mut stream =
                pin!(self.client().query_raw(&statement, &bound).await.map_err(failure)?);
            let mut rows = Vec::new();
            while let Some(row) = stream.try_next().await.map_err(failure)? {
                rows.push(row);
            }
            Ok((rows, stream.rows_affected()))
        })?;
        // Only now, since `each` may run statements of its own.
        for row in rows {
            let columns = (0..row.len()).map(|at| row.try_get(at).map(|Column(value)| value));
            each(
                &columns
                    .collect::<Result<Vec<_>, _>>()
                    .map_err(|error| StoreError::Database(error.to_string()))?,
            )?;
        }
        Ok(changed.unwrap_or(0) as usize)
    }
}
