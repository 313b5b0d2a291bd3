//! The one thread that writes. Operations that arrive together share a commit, and so an fsync.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rusqlite::{Connection, Transaction, TransactionBehavior};
use tokio::sync::{mpsc, oneshot};

use crate::{Result, StoreError};

const QUEUE: usize = 1024;
const MAX_GROUP: usize = 128;
/// Under load, a commit waits this long for more to share it: most of its pages are the same.
const GATHERING: Duration = Duration::from_millis(2);

/// Runs inside the group's transaction, and returns the step that tells its caller.
type Operation = Box<dyn FnOnce(Result<&mut Transaction<'_>, &rusqlite::Error>) -> Answer + Send>;
/// Is given the commit's failure, if there was one.
type Answer = Box<dyn FnOnce(Option<&rusqlite::Error>)>;

pub(super) struct Writer {
    queue: mpsc::Sender<Operation>,
    /// Whether the disk has refused a write.
    has_failed: AtomicBool,
    /// Dropped after the queue, whose closing ends the thread.
    _thread: Joined,
}

/// Waits for the connection to close, which moves the journal into the database file.
struct Joined(Option<std::thread::JoinHandle<()>>);

impl Drop for Joined {
    fn drop(&mut self) {
        let _ = self.0.take().map(std::thread::JoinHandle::join);
    }
}

impl Writer {
    pub(super) fn start(mut connection: Connection) -> Result<Self> {
        let (queue, mut waiting) = mpsc::channel(QUEUE);
        let thread = std::thread::Builder::new().name("sqlite-writer".into()).spawn(move || {
            let mut group = Vec::new();
            while waiting.blocking_recv_many(&mut group, MAX_GROUP) > 0 {
                let is_busy = group.len() > 1;
                commit_group(&mut connection, std::mem::take(&mut group));
                if is_busy && waiting.len() < MAX_GROUP / 4 {
                    std::thread::sleep(GATHERING);
                }
            }
        });
        let thread = thread.map_err(|error| StoreError::Database(error.to_string()))?;
        Ok(Self { queue, has_failed: false.into(), _thread: Joined(Some(thread)) })
    }

    pub(super) fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }

    pub(super) fn clear_failure(&self) {
        self.has_failed.store(false, Ordering::Relaxed);
    }

    /// Applies `change` wholly or not at all, and returns once it is on disk.
    pub(super) async fn run<T: Send + 'static>(
        &self,
        change: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (answer, answered) = oneshot::channel();
        let operation: Operation = Box::new(|transaction| {
            let result = transaction.map_err(StoreError::from).and_then(|transaction| {
                let savepoint = transaction.savepoint()?;
                let value = change(&savepoint)?;
                savepoint.commit()?;
                Ok(value)
            });
            Box::new(|failure| {
                let committed = failure.map_or(Ok(()), |cause| Err(cause.into()));
                // A caller that has left needs no answer.
                let _ = answer.send(result.and_then(|value| committed.map(|()| value)));
            })
        });
        let stopped = || StoreError::Database("its writer has stopped".into());
        self.queue.send(operation).await.map_err(|_| stopped())?;
        let outcome = answered.await.map_err(|_| stopped())?;
        if let Err(StoreError::Full | StoreError::Unavailable(_)) = &outcome {
            self.has_failed.store(true, Ordering::Relaxed);
        }
        outcome
    }
}

fn commit_group(connection: &mut Connection, group: Vec<Operation>) {
    let mut transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate);
    let mut answers = Vec::new();
    for operation in group {
        answers.push(operation(transaction.as_mut().map_err(|error| &*error)));
        // A full disk makes SQLite roll back; later changes must not then commit alone.
        if transaction.as_ref().is_ok_and(|open| open.is_autocommit()) {
            let aborted = rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_ABORT_ROLLBACK);
            transaction = Err(rusqlite::Error::SqliteFailure(aborted, None));
        }
    }
    let failure = transaction.and_then(Transaction::commit).err();
    for answer in answers {
        answer(failure.as_ref());
    }
}
