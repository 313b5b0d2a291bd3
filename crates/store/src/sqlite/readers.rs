//! The connections that read. A busy one goes from query to query without being woken for each.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rusqlite::Connection;
use tokio::sync::oneshot;

use super::connect::connect;
use crate::{Result, StoreError};

const MAX_READERS: usize = 4;

type Query = Box<dyn FnOnce(Result<&Connection>) + Send>;

pub(super) struct Readers {
    path: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Each has a caller waiting, which bounds them.
    queries: VecDeque<Query>,
    idle: Vec<Connection>,
    busy: usize,
}

impl Readers {
    pub(super) fn new(path: PathBuf) -> Arc<Self> {
        Arc::new(Self { path, state: Mutex::default() })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs queries on one snapshot of the database.
    pub(super) async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        query: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (answer, answered) = oneshot::channel();
        self.enqueue(Box::new(|db| {
            if !answer.is_closed() {
                let _ = answer.send(db.and_then(|db| in_snapshot(db, query)));
            }
        }));
        answered.await.map_err(|_| StoreError::Database("its reader has stopped".into()))?
    }

    fn enqueue(self: &Arc<Self>, query: Query) {
        let mut state = self.state();
        state.queries.push_back(query);
        if state.busy < MAX_READERS {
            state.busy += 1;
            let worker = Worker { readers: self.clone(), is_over: false };
            drop(state);
            tokio::task::spawn_blocking(move || worker.work());
        }
    }
}

/// One of the `busy` readers. It is counted out even if its runtime stops before it begins.
struct Worker {
    readers: Arc<Readers>,
    is_over: bool,
}

impl Drop for Worker {
    fn drop(&mut self) {
        if !self.is_over {
            self.readers.state().busy -= 1;
        }
    }
}

impl Worker {
    fn work(mut self) {
        let mut connection = self.readers.state().idle.pop();
        loop {
            let mut state = self.readers.state();
            let Some(query) = state.queries.pop_front() else {
                // Under the same lock, or a query could arrive and find nobody to run it.
                state.busy -= 1;
                self.is_over = true;
                return state.idle.extend(connection);
            };
            drop(state);
            match connection.take().map_or_else(|| connect(&self.readers.path), Ok) {
                Ok(db) => {
                    connection = catch_unwind(AssertUnwindSafe(|| query(Ok(&db)))).ok().map(|()| db)
                }
                Err(error) => query(Err(error)),
            }
        }
    }
}

fn in_snapshot<T>(db: &Connection, query: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
    db.prepare_cached("BEGIN")?.execute([])?;
    let result = query(db);
    if !db.is_autocommit() {
        db.prepare_cached("ROLLBACK")?.execute([])?;
    }
    result
}
