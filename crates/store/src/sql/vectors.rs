//! pgvector: a table with an HNSW index for each large owner. In one shared index, a search would
//! wade through other owners' vectors, and a small owner's could be missed altogether.

use damda_core::{ContentHash, ConversationId, OwnerId};

use crate::Result;
use crate::connection::Db;
use crate::store::Store;

/// A version holds up to 256 entries.
const VERSIONS_A_BATCH: i64 = 8;
/// With more entries than this still to be copied, the index is not used.
const MAX_BEHIND: usize = 1000;
/// pgvector's limit for an index of `halfvec`.
const MAX_DIMENSIONS: usize = 4000;

/// A row of `vector_tables`.
struct State {
    method: String,
    /// Of the newest entries that are copied.
    version: i64,
    /// 0 until the table is made.
    dimensions: i64,
    is_indexed: bool,
}

fn table(owner: &OwnerId) -> String {
    format!("vectors_{:.32}", ContentHash::of(owner.as_str()).to_string())
}

fn state(db: &Db<'_>, owner: &OwnerId, locking: &str) -> Result<Option<State>> {
    let sql = format!(
        "SELECT method, version, dimensions, is_indexed FROM vector_tables WHERE owner_id = ? {locking}"
    );
    db.first(&sql, [owner.as_str()], |row| {
        Ok(State {
            method: row.get(0)?,
            version: row.get(1)?,
            dimensions: row.get(2)?,
            is_indexed: row.get(3)?,
        })
    })
}

/// These whole numbers are exact as halves, and a cosine does not need their scale.
fn written(vector: &[i8]) -> String {
    format!("{vector:?}").replace(' ', "")
}

/// Search entries whose vectors are still to be copied to the database's own index.
#[derive(Debug, Clone)]
pub struct VectorBatch {
    /// The versions that it spans: after the first, and up to the second.
    pub versions: (u64, u64),
    /// Each message's serial, and its entry.
    pub entries: Vec<(i64, Vec<u8>)>,
}

impl Store {
    /// Whether it can. If not, the rest is not called.
    pub fn indexes_vectors(&self) -> bool {
        self.is_shared()
    }

    /// The next entries made by `method`, or `None` when the index has them all.
    pub async fn unindexed_vectors(
        &self,
        owner: &OwnerId,
        method: &str,
    ) -> Result<Option<VectorBatch>> {
        let owner = owner.clone();
        let method = method.to_owned();
        self.snapshot(move |db| {
            let after = state(db, &owner, "")?.filter(|state| state.method == method).map_or(0, |state| state.version);
            let sql = "SELECT min(version), max(version) FROM search_entries WHERE owner_id = ? AND version > ?";
            let span = db.first(sql, (owner.as_str(), after), |row| Ok(row.get::<Option<i64>>(0)?.zip(row.get::<Option<i64>>(1)?)))?;
            let Some((first, last)) = span.flatten() else { return Ok(None) };
            let end = last.min(first + VERSIONS_A_BATCH - 1);
            let sql = "SELECT serial, entry, method FROM search_entries WHERE owner_id = ? AND version BETWEEN ? AND ?";
            let entries = db.all(sql, (owner.as_str(), first, end), |row| {
                Ok((row.get::<String>(2)? == method).then_some((row.get(0)?, row.get(1)?)))
            })?;
            Ok(Some(VectorBatch { versions: (after as u64, end as u64), entries: entries.into_iter().flatten().collect() }))
        })
        .await
    }

    /// Stores the vectors of a batch by serial, unless another server has. Another method's are dropped.
    pub async fn put_vectors(
        &self,
        owner: &OwnerId,
        method: &str,
        (after, end): (u64, u64),
        mut vectors: Vec<(i64, Vec<i8>)>,
    ) -> Result<()> {
        let table = table(owner);
        let owner = owner.clone();
        let method = method.to_owned();
        self.write(move |db| {
            db.allow_time();
            if state(db, &owner, "FOR UPDATE")?.is_some_and(|state| state.method != method) {
                remove_owner(db, &owner)?;
            }
            let sql = "INSERT INTO vector_tables VALUES (?, ?, 0, 0, 0) ON CONFLICT DO NOTHING";
            db.execute(sql, [owner.as_str(), &method])?;
            let known =
                state(db, &owner, "FOR UPDATE")?.filter(|state| state.version == after as i64);
            let Some(State { mut dimensions, .. }) = known else { return Ok(()) };
            vectors.retain(|(_, vector)| {
                vector.len() <= MAX_DIMENSIONS && vector.iter().any(|&number| number != 0)
            });
            if let Some((_, vector)) = vectors.first().filter(|_| dimensions == 0) {
                dimensions = vector.len() as i64;
                let columns =
                    format!("serial BIGINT NOT NULL, embedding halfvec({dimensions}) NOT NULL");
                db.execute(&format!("CREATE TABLE {table} ({columns})"), ())?;
                db.execute(&format!("CREATE INDEX ON {table} (serial)"), ())?;
            }
            vectors.retain(|(_, vector)| vector.len() as i64 == dimensions);
            if !vectors.is_empty() {
                insert(db, &table, &vectors)?;
            }
            let sql = "UPDATE vector_tables SET version = ?, dimensions = ? WHERE owner_id = ?";
            db.execute(sql, (end as i64, dimensions, owner.as_str())).map(drop)
        })
        .await
    }

    /// Makes the stored vectors searchable, if they are not yet. For many, that takes minutes.
    pub async fn build_vector_index(&self, owner: &OwnerId) -> Result<()> {
        let table = table(owner);
        let owner = owner.clone();
        self.write(move |db| {
            let state = state(db, &owner, "AND is_indexed = 0 FOR UPDATE SKIP LOCKED")?;
            if state.is_some_and(|state| state.dimensions > 0) {
                db.allow_time();
                // A graph that fits in memory is built many times faster, and a container has little
                // of the shared kind that parallel workers need.
                db.execute("SET LOCAL maintenance_work_mem = '512MB'", ())?;
                db.execute("SET LOCAL max_parallel_maintenance_workers = 0", ())?;
                db.execute(
                    &format!("CREATE INDEX ON {table} USING hnsw (embedding halfvec_cosine_ops)"),
                    (),
                )?;
                db.execute(
                    "UPDATE vector_tables SET is_indexed = 1 WHERE owner_id = ?",
                    [owner.as_str()],
                )?;
            }
            Ok(())
        })
        .await
    }

    /// The messages of about the `count` nearest vectors, with those whose vectors are not stored
    /// yet. `None` if there is no index that is near enough to being whole.
    pub async fn nearest(
        &self,
        owner: &OwnerId,
        method: &str,
        probe: Vec<i8>,
        count: u32,
    ) -> Result<Option<Vec<i64>>> {
        let table = table(owner);
        let owner = owner.clone();
        let method = method.to_owned();
        self.read(move |db| {
            let is_usable = |state: &State| state.is_indexed && state.method == method && state.dimensions == probe.len() as i64;
            let Some(state) = state(db, &owner, "")?.filter(is_usable) else { return Ok(None) };
            let sql = "SELECT serial FROM search_entries WHERE owner_id = ? AND version > ? ORDER BY version LIMIT ?";
            let mut serials = db.all(sql, (owner.as_str(), state.version, MAX_BEHIND as i64 + 1), |row| row.get(0))?;
            if serials.len() > MAX_BEHIND {
                return Ok(None);
            }
            let sql = format!("SELECT serial FROM {table} ORDER BY embedding <=> CAST(CAST(? AS TEXT) AS halfvec) LIMIT ?");
            serials.extend(db.all(&sql, (written(&probe), count), |row| row.get::<i64>(0))?);
            Ok(Some(serials))
        })
        .await
    }
}

/// A message that has been deleted since its entry was read is left out.
fn insert(db: &Db<'_>, table: &str, vectors: &[(i64, Vec<i8>)]) -> Result<()> {
    let (among, serials) = db.among(&vectors.iter().map(|(serial, _)| *serial).collect::<Vec<_>>());
    db.execute(&format!("DELETE FROM {table} WHERE serial {among}"), [&serials])?;
    let sql = format!(
        "INSERT INTO {table}
         SELECT serial, CAST(vector AS halfvec)
         FROM unnest(CAST(CAST(? AS TEXT) AS BIGINT[]), string_to_array(?, ' ')) AS given (serial, vector)
         WHERE EXISTS (SELECT 1 FROM search_entries e WHERE e.serial = given.serial)"
    );
    let vectors: Vec<String> = vectors.iter().map(|(_, vector)| written(vector)).collect();
    db.execute(&sql, [serials, vectors.join(" ")]).map(drop)
}

pub(super) fn remove_conversation(db: &Db<'_>, owner: &OwnerId, id: &ConversationId) -> Result<()> {
    if db.is_postgres() && state(db, owner, "FOR UPDATE")?.is_some_and(|state| state.dimensions > 0)
    {
        let theirs = "SELECT serial FROM messages WHERE conversation_id = ?";
        db.execute(
            &format!("DELETE FROM {} WHERE serial IN ({theirs})", table(owner)),
            [id.as_str()],
        )?;
    }
    Ok(())
}

pub(super) fn remove_message(db: &Db<'_>, owner: &OwnerId, serial: i64) -> Result<()> {
    if db.is_postgres() && state(db, owner, "FOR UPDATE")?.is_some_and(|state| state.dimensions > 0)
    {
        db.execute(&format!("DELETE FROM {} WHERE serial = ?", table(owner)), [serial])?;
    }
    Ok(())
}

pub(super) fn remove_owner(db: &Db<'_>, owner: &OwnerId) -> Result<()> {
    if db.is_postgres()
        && db.execute("DELETE FROM vector_tables WHERE owner_id = ?", [owner.as_str()])? > 0
    {
        db.execute(&format!("DROP TABLE IF EXISTS {}", table(owner)), ())?;
    }
    Ok(())
}
