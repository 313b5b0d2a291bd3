//! Numbered migrations. A released one is never edited; `damda_format` counts those applied.
//!
//! Migration crates keep a table of their own, and cannot adopt that count.

use crate::connection::Db;
use crate::{Result, StoreError};

const MIGRATIONS: &[&str] = &[
    include_str!("../../migrations/postgres/0001_initial.sql"),
    include_str!("../../migrations/postgres/0002_changes.sql"),
    include_str!("../../migrations/postgres/0003_durable_work.sql"),
    include_str!("../../migrations/postgres/0004_profile.sql"),
    include_str!("../../migrations/postgres/0005_limits.sql"),
    include_str!("../../migrations/postgres/0006_continuing.sql"),
    include_str!("../../migrations/postgres/0007_channel_state.sql"),
];
/// "damda" in ASCII.
const LOCK: i64 = 0x64_616d_6461;

pub(super) fn lacks_vector(cause: &str) -> StoreError {
    StoreError::Refused(format!(
        "the database lacks pgvector 0.7 or later ({cause}); install it on the database's server, then run \
         `CREATE EXTENSION vector;` or `ALTER EXTENSION vector UPDATE;` in this database as a superuser"
    ))
}

/// Of servers that start together, one migrates while the others wait.
pub(crate) fn run(db: &Db<'_>) -> Result<()> {
    let Db::Postgres(session) = db else { return Ok(()) };
    db.allow_time();
    session.batch(&format!("SELECT pg_advisory_xact_lock({LOCK})"))?;
    let holds = |condition: &str| {
        Ok::<_, StoreError>(
            db.first(&format!("SELECT {condition}"), (), |row| row.get(0))? == Some(true),
        )
    };
    if !holds(
        "EXISTS (SELECT 1 FROM pg_tables WHERE tablename = 'damda_format' AND schemaname = current_schema())",
    )? {
        session.batch("CREATE EXTENSION IF NOT EXISTS vector").map_err(|error| match error {
            StoreError::Database(cause) => lacks_vector(&cause),
            other => other,
        })?;
        if !holds("to_regtype('halfvec') IS NOT NULL")? {
            return Err(lacks_vector("it has no halfvec"));
        }
        session.batch("CREATE TABLE damda_format AS SELECT CAST(0 AS BIGINT) AS version")?;
    }
    let found = db
        .first("SELECT version FROM damda_format", (), |row| row.get::<u32>(0))?
        .unwrap_or(0) as usize;
    for migration in
        MIGRATIONS.get(found..).ok_or(StoreError::TooNew { found, supported: MIGRATIONS.len() })?
    {
        session.batch(migration)?;
        session.batch("UPDATE damda_format SET version = version + 1")?;
    }
    Ok(())
}
