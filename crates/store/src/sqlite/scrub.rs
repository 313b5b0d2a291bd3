//! Removes what is left of deleted rows from the files, without keeping writers waiting.

use std::time::{Duration, Instant};

use rusqlite::Connection;

use super::connect::BUSY_TIMEOUT;
use crate::{Result, StoreError};

/// Writers wait while the journal is emptied, so that gives up on a slow reader quickly.
const WAIT_FOR_READERS: Duration = Duration::from_millis(20);
const PAUSE: Duration = Duration::from_millis(30);

/// Copies what it can of the journal into the database file. Nobody waits for that.
pub(super) fn copy_journal(connection: &Connection) -> Result<()> {
    Ok(connection.query_row("PRAGMA wal_checkpoint(PASSIVE)", (), |_| Ok(()))?)
}

/// The journal has earlier versions of pages.
pub(super) fn empty_journal(connection: &Connection) -> Result<()> {
    let deadline = Instant::now() + BUSY_TIMEOUT;
    connection.busy_timeout(WAIT_FOR_READERS)?;
    while Instant::now() < deadline {
        copy_journal(connection)?;
        let is_busy: bool =
            connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", (), |row| row.get(0))?;
        if !is_busy {
            return Ok(());
        }
        std::thread::sleep(PAUSE);
    }
    Err(StoreError::Database("another process keeps its journal in use".into()))
}

/// Rewrites a file whose pages were not blanked: an earlier version's, or one with `auto_vacuum`.
pub(super) fn rewrite_if_due(connection: &Connection) -> Result<()> {
    let sql = "SELECT 1 FROM pending_rewrite
               UNION ALL SELECT 1 FROM pragma_auto_vacuum WHERE auto_vacuum <> 0";
    if connection.prepare(sql)?.exists(())? {
        connection
            .execute_batch("PRAGMA auto_vacuum = NONE; VACUUM; DELETE FROM pending_rewrite")?;
    }
    Ok(())
}
