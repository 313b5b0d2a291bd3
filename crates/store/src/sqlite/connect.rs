//! Opens and sets up a connection.

use std::path::Path;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use rusqlite::config::DbConfig;
use rusqlite::functions::FunctionFlags;
use rusqlite::{Connection, ErrorCode};

use super::blanking;
use crate::Result;

/// How long to wait for another process's transaction, which may be a large import.
pub(super) const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) fn connect(path: &Path) -> Result<Connection> {
    let connection = Connection::open(path)?;
    blanking::install(&connection)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.pragma_update(None, "max_page_count", blanking::MAX_PAGES)?;
    connection.set_prepared_statement_cache_capacity(96);
    // Otherwise a statement is planned again whenever a value that is bound to it changes.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    // A longer journal merges more writes to the same pages before they are copied.
    connection.pragma_update(None, "wal_autocheckpoint", 8000)?;
    connection.execute_batch(
        "PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;",
    )?;
    connection.create_scalar_function("now_micros", 0, FunctionFlags::SQLITE_UTF8, |_| {
        Ok(Timestamp::now().as_microsecond())
    })?;
    Ok(connection)
}

/// SQLite does not wait for the lock when it changes journal mode, so two first runs would race.
pub(super) fn use_wal(connection: &Connection) -> rusqlite::Result<()> {
    let deadline = Instant::now() + BUSY_TIMEOUT;
    loop {
        match connection.execute_batch("PRAGMA journal_mode = WAL") {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && Instant::now() < deadline =>
            {
                std::thread::sleep(Duration::from_millis(5));
            }
            result => return result,
        }
    }
}
