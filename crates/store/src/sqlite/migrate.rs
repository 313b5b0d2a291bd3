//! Numbered migrations. A released one is never edited; `user_version` counts those applied.
//!
//! `rusqlite_migration` reads that count before it locks the file, so two processes that start
//! together would both migrate.

use rusqlite::{Connection, TransactionBehavior};

use crate::{Result, StoreError};

const MIGRATIONS: &[&str] = &[
    include_str!("../../migrations/sqlite/0001_initial.sql"),
    include_str!("../../migrations/sqlite/0002_server.sql"),
    include_str!("../../migrations/sqlite/0003_channels.sql"),
    include_str!("../../migrations/sqlite/0004_quotes.sql"),
    include_str!("../../migrations/sqlite/0005_passes.sql"),
    include_str!("../../migrations/sqlite/0006_changes.sql"),
    include_str!("../../migrations/sqlite/0007_durable_work.sql"),
    include_str!("../../migrations/sqlite/0008_profile.sql"),
    include_str!("../../migrations/sqlite/0009_limits.sql"),
    include_str!("../../migrations/sqlite/0010_continuing.sql"),
    include_str!("../../migrations/sqlite/0011_channel_state.sql"),
];

pub(super) fn run(connection: &mut Connection) -> Result<()> {
    if pending(connection)?.is_empty() {
        return Ok(());
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Asked again under the lock, since another process may have got there first.
    for migration in pending(&transaction)? {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
    Ok(transaction.commit()?)
}

pub(super) fn pending(connection: &Connection) -> Result<&'static [&'static str]> {
    let found =
        connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize;
    MIGRATIONS.get(found..).ok_or(StoreError::TooNew { found, supported: MIGRATIONS.len() })
}
