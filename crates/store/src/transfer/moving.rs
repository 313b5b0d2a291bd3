//! Moves an embedded installation to servers. It can be stopped at any point, and run again.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};

use damda_core::{ContentHash, OwnerId};
use rusqlite::types::Value;

use super::backup::contents;
use crate::blocking::blocking;
use crate::connection::{Db, Mode, Param, Row};
use crate::postgres::{Postgres, migrate};
use crate::sqlite::Sqlite;
use crate::store::Backend;
use crate::{Embedded, MediaFiles, Result, Store, StoreError, Totals};

/// Each comes after those that it refers to.
const TABLES: [&str; 22] = [
    "owners",
    "conversations",
    "messages",
    "turns",
    "search_entries",
    "facts",
    "attachments",
    "media",
    "uploads",
    "token_ratios",
    "calls",
    "keys",
    "secrets",
    "passes",
    "inbox",
    "places",
    "channel_state",
    "outbox",
    "quotable",
    "accounts",
    "pairings",
    "file_holds",
];
const NUMBERED: [(&str, &str); 4] =
    [("messages", "serial"), ("turns", "position"), ("inbox", "position"), ("outbox", "position")];
const ROWS_A_STATEMENT: usize = 100;
const ROWS_A_COMMIT: usize = 2000;

/// Is told what is being done, and how many rows or files of it are done.
pub type Progress<'a> = &'a (dyn Fn(&str, u64) + Sync);

/// A count of rows, and a sum of their hashes, which their order does not change.
#[derive(Default, PartialEq)]
struct Digest(u64, u64);

impl Digest {
    fn add(&mut self, row: &Row<'_>, width: usize) -> Result<()> {
        let mut hasher = DefaultHasher::new();
        for column in 0..width {
            match row.get(column)? {
                Value::Null => 0.hash(&mut hasher),
                Value::Integer(number) => (1, number).hash(&mut hasher),
                Value::Real(number) => (2, number.to_bits()).hash(&mut hasher),
                Value::Text(text) => (3, text).hash(&mut hasher),
                Value::Blob(bytes) => (4, bytes).hash(&mut hasher),
            }
        }
        *self = Self(self.0 + 1, self.1.wrapping_add(hasher.finish()));
        Ok(())
    }
}

fn has_rows(db: &Db<'_>, table: &str) -> Result<bool> {
    Ok(db.first(&format!("SELECT 1 FROM {table} LIMIT 1"), (), |_| Ok(()))?.is_some())
}

impl Embedded {
    /// Copies the database and the originals, either of which may stay, and checks every row and file.
    /// `restarts` drops what an unfinished move has copied. Nothing here is changed.
    pub async fn move_to(
        &self,
        database: Option<&Store>,
        files: Option<&dyn MediaFiles>,
        restarts: bool,
        progress: Progress<'_>,
    ) -> Result<Totals> {
        let source = self.open()?;
        let target = database.and_then(|Store(backend)| {
            if let Backend::Postgres(target) = backend { Some(target) } else { None }
        });
        if let Some(target) = target {
            target.unmigrated(Mode::Write, migrate::run).await?;
            target.unmigrated(Mode::Write, move |db| begin(db, restarts)).await?;
        }
        let (mut totals, originals) = contents(&source).await?;
        for (done, original @ (owner, hash)) in (1..).zip(&originals) {
            let Some(files) = files else { break };
            if !holds(files, owner, *hash).await? {
                let lost = self.copy_files(std::slice::from_ref(original), files).await?;
                if !lost.is_empty() {
                    totals.count_lost(&source, lost).await?;
                } else if !holds(files, owner, *hash).await? {
                    return Err(StoreError::Refused(format!(
                        "the copy of the file {hash} differs from it"
                    )));
                }
            }
            progress("files", done);
        }
        if let Some(target) = target {
            for table in TABLES {
                copy(&source, target, table, progress).await?;
            }
            for (done, table) in (1..).zip(TABLES) {
                compare(&source, target, table).await?;
                progress("tables checked", done);
            }
            target.unmigrated(Mode::Write, finish).await?;
        }
        Ok(totals)
    }
}

/// It reads the store's own bytes, and no copy that is kept here.
async fn holds(files: &dyn MediaFiles, owner: &OwnerId, hash: ContentHash) -> Result<bool> {
    files.drop_copy(owner, hash).await?;
    let path = files.local_path(owner, hash).await?;
    let found =
        blocking(move || Ok(File::open(path).and_then(ContentHash::of_reader).ok())).await?;
    files.drop_copy(owner, hash).await?;
    Ok(found == Some(hash))
}

/// A server or a check that has only been started has left nothing worth keeping.
fn begin(db: &Db<'_>, restarts: bool) -> Result<()> {
    db.allow_time();
    match has_rows(db, "moving")? {
        true if !restarts => return Ok(()),
        true => {}
        false => {
            for table in ["conversations", "keys", "accounts", "calls", "inbox"] {
                if has_rows(db, table)? {
                    let problem = "the PostgreSQL database is in use already, by a finished move or a server; name an empty one";
                    return Err(StoreError::Refused(problem.into()));
                }
            }
        }
    }
    db.execute(&format!("TRUNCATE {}, vector_tables, moving", TABLES.join(", ")), ())?;
    TABLES
        .iter()
        .try_for_each(|table| db.execute("INSERT INTO moving VALUES (?, 0)", [table]).map(drop))
}

fn finish(db: &Db<'_>) -> Result<()> {
    db.allow_time();
    for (table, column) in NUMBERED {
        let sql = format!(
            "SELECT setval(pg_get_serial_sequence('{table}', '{column}'), max({column})) FROM {table}"
        );
        db.execute(&sql, ())?;
    }
    db.execute(&format!("ANALYZE {}", TABLES.join(", ")), ())?;
    db.execute("DELETE FROM moving", ()).map(drop)
}

async fn columns(source: &Sqlite, table: &'static str) -> Result<(String, usize)> {
    let names = source.read(move |db| {
        db.all("SELECT name FROM pragma_table_info(?)", [table], |row| row.get::<String>(0))
    });
    names.await.map(|names| (names.join(", "), names.len()))
}

async fn copy(
    source: &Sqlite,
    target: &Postgres,
    table: &'static str,
    progress: Progress<'_>,
) -> Result<()> {
    let (names, width) = columns(source, table).await?;
    let sql = "SELECT last_rowid FROM moving WHERE table_name = ?";
    let after =
        target.unmigrated(Mode::Read, move |db| db.first(sql, [table], |row| row.get::<i64>(0)));
    let mut after = after.await?.unwrap_or(0);
    let mut done = 0;
    loop {
        let sql = format!(
            "SELECT {names}, rowid FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT {ROWS_A_COMMIT}"
        );
        let reading = source.read(move |db| {
            db.all(&sql, [after], |row| {
                Ok((
                    (0..width).map(|at| row.get(at)).collect::<Result<Vec<Value>>>()?,
                    row.get::<i64>(width)?,
                ))
            })
        });
        let batch = reading.await?;
        let Some(&(_, last)) = batch.last() else { return Ok(()) };
        after = last;
        done += batch.len() as u64;
        let head = format!("INSERT INTO {table} ({names}) VALUES ");
        let row = format!("({})", vec!["?"; width].join(","));
        let write = move |db: &Db<'_>| {
            for some in batch.chunks(ROWS_A_STATEMENT) {
                let values: Vec<&dyn Param> =
                    some.iter().flat_map(|(values, _)| values).map(|value| value as _).collect();
                db.execute(&format!("{head}{}", vec![&*row; some.len()].join(",")), &values[..])?;
            }
            db.execute("UPDATE moving SET last_rowid = ? WHERE table_name = ?", (last, table))
        };
        target.unmigrated(Mode::Write, write).await.map_err(|error| match error {
            StoreError::Database(cause) => changed(table, &cause),
            other => other,
        })?;
        progress(table, done);
    }
}

fn changed(table: &str, how: &str) -> StoreError {
    StoreError::Refused(format!(
        "the copy of the table {table} does not match ({how}); stop everything that uses the SQLite database, \
         then run `damda storage migrate --restart`"
    ))
}

async fn compare(source: &Sqlite, target: &Postgres, table: &'static str) -> Result<()> {
    let (names, width) = columns(source, table).await?;
    let sql = format!("SELECT {names} FROM {table}");
    let declare = format!("DECLARE all_{table} NO SCROLL CURSOR FOR {sql}");
    let original = source.read(move |db| {
        let mut digest = Digest::default();
        db.query(&sql, &[], &mut |row| digest.add(row, width)).map(|()| digest)
    });
    let copy = target.unmigrated(Mode::Snapshot, move |db| {
        let mut digest = Digest::default();
        let fetch = format!("FETCH {ROWS_A_COMMIT} FROM all_{table}");
        db.allow_time();
        db.execute(&declare, ())?;
        while !db.all(&fetch, (), |row| digest.add(row, width))?.is_empty() {}
        Ok(digest)
    });
    match tokio::try_join!(original, copy)? {
        (original, copy) if original == copy => Ok(()),
        (original, copy) => {
            Err(changed(table, &format!("{} rows here, and {} there", original.0, copy.0)))
        }
    }
}
