//! Holds on files, so that a file is erased once nothing uses it, and never before.
//!
//! Whoever writes a file, or anything made from it, holds it first. Erasing is then a job in the
//! database, which any process can finish.

use std::time::Duration;

use damda_core::{ContentHash, MediaRef, OwnerId};

use super::rows;
use crate::Result;
use crate::connection::{Db, Row, params};
use crate::store::Store;

const KEPT_MICROS: i64 = 30 * 86_400 * 1_000_000;
/// A row is stamped a little before its commit shows it.
const OVERLAP_MICROS: i64 = 30_000_000;
const FILES_AT_ONCE: u32 = 64;
/// A lease that ends over two minutes later was taken before the clock was set back.
const LIVE: &str = "(lease_until - now_micros() BETWEEN 1 AND 120000000)";
const UNUSED: &str =
    "NOT EXISTS (SELECT 1 FROM media m WHERE m.owner_id = f.owner_id AND m.hash = f.hash)";

/// Files that have been erased, of which a process may still have copies.
#[derive(Debug, Default)]
pub struct Erasures {
    /// Each with its owner.
    pub files: Vec<(OwnerId, ContentHash)>,
    /// What to ask with next time.
    pub mark: i64,
}

/// A file that a message or a holder has.
#[derive(Debug, Clone)]
pub struct UsedFile {
    /// Whose it is.
    pub owner: OwnerId,
    /// Its content.
    pub hash: ContentHash,
    /// Its name, if a message has it.
    pub name: Option<String>,
}

impl Store {
    /// Takes or renews holds. Gives `false`, and changes nothing, while one of the files is being
    /// erased. With a `ttl` of zero the holds lapse, so that the files are looked at.
    pub async fn hold_files(
        &self,
        owner: &OwnerId,
        files: Vec<ContentHash>,
        holder: &str,
        ttl: Duration,
    ) -> Result<bool> {
        let owner = owner.clone();
        let holder = holder.to_owned();
        let hold = move |db: &Db<'_>| {
            rows::lock_owner(db, &owner)?;
            let sql = format!(
                "SELECT hash FROM file_holds WHERE {LIVE} AND owner_id = ? AND is_erasing = 1"
            );
            let erasing: Vec<ContentHash> =
                db.all(&sql, [owner.as_str()], |row| rows::named(row.get(0)?))?;
            if !ttl.is_zero() && files.iter().any(|file| erasing.contains(file)) {
                return Ok(false);
            }
            files.iter().try_for_each(|&file| put_hold(db, &owner, file, &holder, false, ttl))?;
            Ok(true)
        };
        self.write(hold).await
    }

    /// Files whose holds have lapsed and that no message has. For `ttl`, only `holder` may erase
    /// them.
    pub async fn begin_erasing(
        &self,
        holder: &str,
        ttl: Duration,
    ) -> Result<Vec<(OwnerId, ContentHash)>> {
        let mut claimed = Vec::new();
        while claimed.is_empty() {
            let sql = format!(
                "SELECT DISTINCT owner_id, hash FROM file_holds WHERE NOT {LIVE} ORDER BY 1, 2 LIMIT ?"
            );
            // Read first, since there is seldom anything to do.
            let lapsed = self.read(move |db| db.all(&sql, [FILES_AT_ONCE], file));
            let lapsed = lapsed.await?;
            let holder = holder.to_owned();
            if lapsed.is_empty() {
                break;
            }
            claimed = self.write(move |db| claim(db, lapsed, &holder, ttl)).await?;
        }
        Ok(claimed)
    }

    /// Records that these files are gone.
    pub async fn finish_erasing(
        &self,
        holder: &str,
        files: Vec<(OwnerId, ContentHash)>,
    ) -> Result<()> {
        let holder = holder.to_owned();
        let finish = move |db: &Db<'_>| {
            let now = db.now()?;
            for (owner, hash) in &files {
                let owner = owner.as_str();
                let hash = hash.to_string();
                let sql = "DELETE FROM file_holds WHERE owner_id = ? AND hash = ? AND holder = ?";
                db.execute(sql, [owner, &hash, &holder])?;
                db.execute("INSERT INTO erasures VALUES (?, ?, ?)", params![owner, hash, now])?;
            }
            db.execute("DELETE FROM erasures WHERE erased_at < ?", [now - KEPT_MICROS])
        };
        self.write(finish).await.map(drop)
    }

    /// Removes deleted text from the database's own files, if a deletion has left that undone.
    pub async fn finish_scrubs(&self) -> Result<()> {
        if self.is_shared() {
            return Ok(());
        }
        let sql = "SELECT max(position) FROM pending_scrubs";
        let last = self.read(|db| db.first(sql, (), |row| row.get::<Option<i64>>(0)));
        let Some(last) = last.await?.flatten() else { return Ok(()) };
        self.scrub().await?;
        let sql = "DELETE FROM pending_scrubs WHERE position <= ?";
        self.write(move |db| db.execute(sql, [last])).await.map(drop)
    }

    /// Those since `mark`, and perhaps a few from before; 0 asks for the last 30 days'.
    pub async fn erasures(&self, mark: i64) -> Result<Erasures> {
        // A file that has been sent again since is in use.
        let sql = format!(
            "SELECT owner_id, hash FROM erasures f WHERE erased_at > ? AND {UNUSED}
             AND NOT EXISTS (SELECT 1 FROM file_holds h WHERE h.owner_id = f.owner_id AND h.hash = f.hash)"
        );
        self.read(move |db| {
            let next = db.now()? - OVERLAP_MICROS;
            Ok(Erasures { files: db.all(&sql, [mark], file)?, mark: next })
        })
        .await
    }

    /// Every owner.
    pub async fn owners(&self) -> Result<Vec<OwnerId>> {
        self.read(|db| {
            db.allow_time();
            db.all("SELECT id FROM owners", (), |row| Ok(row.get::<String>(0)?.into()))
        })
        .await
    }

    /// Every file that a message or a holder has.
    pub async fn used_files(&self) -> Result<Vec<UsedFile>> {
        let sql = "SELECT owner_id, hash, reference FROM media
                   UNION ALL SELECT owner_id, hash, NULL FROM file_holds";
        let used = |row: &Row<'_>| {
            let (owner, hash) = file(row)?;
            let reference = row.get::<Option<String>>(2)?;
            let media =
                reference.map(|json| serde_json::from_str::<MediaRef>(&json)).transpose()?;
            Ok(UsedFile { owner, hash, name: media.map(|media| media.name) })
        };
        self.snapshot(move |db| {
            db.allow_time();
            db.all(sql, (), used)
        })
        .await
    }
}

fn file(row: &Row<'_>) -> Result<(OwnerId, ContentHash)> {
    Ok((row.get::<String>(0)?.into(), rows::named(row.get(1)?)?))
}

fn put_hold(
    db: &Db<'_>,
    owner: &OwnerId,
    hash: ContentHash,
    holder: &str,
    is_erasing: bool,
    ttl: Duration,
) -> Result<()> {
    let sql = "INSERT INTO file_holds VALUES (?1, ?2, ?3, ?4, now_micros() + ?5)
               ON CONFLICT (owner_id, hash, holder) DO UPDATE SET is_erasing = ?4, lease_until = excluded.lease_until";
    let values = params![owner.as_str(), hash.to_string(), holder, is_erasing, rows::micros(ttl)];
    db.queue(sql, values)
}

/// Drops the lapsed holds on these files, and takes those for erasing that nothing else has.
fn claim(
    db: &Db<'_>,
    files: Vec<(OwnerId, ContentHash)>,
    holder: &str,
    ttl: Duration,
) -> Result<Vec<(OwnerId, ContentHash)>> {
    let mut claimed = Vec::new();
    for (owner, hash) in files {
        rows::lock_owner(db, &owner)?;
        let key = [owner.to_string(), hash.to_string()];
        let sql = format!("DELETE FROM file_holds WHERE NOT {LIVE} AND owner_id = ? AND hash = ?");
        let had_lapsed = db.execute(&sql, key.clone())? > 0;
        let sql = "SELECT 1 FROM media WHERE owner_id = ?1 AND hash = ?2
                   UNION ALL SELECT 1 FROM file_holds WHERE owner_id = ?1 AND hash = ?2";
        if !had_lapsed || db.first(sql, key.clone(), |_| Ok(()))?.is_some() {
            continue;
        }
        put_hold(db, &owner, hash, holder, true, ttl)?;
        if db.is_postgres() {
            db.execute("DELETE FROM readings WHERE owner_id = ? AND hash = ?", key)?;
        }
        claimed.push((owner, hash));
    }
    Ok(claimed)
}

/// Makes files due to be erased. Call this once their rows are gone, while the owner's row is locked.
pub(super) fn release(db: &Db<'_>, owner: &OwnerId, files: &[ContentHash]) -> Result<()> {
    if db.is_postgres() {
        let sql = "DELETE FROM readings WHERE owner_id = ?1
                   AND NOT EXISTS (SELECT 1 FROM media WHERE owner_id = ?1 AND hash = readings.hash)";
        db.execute(sql, [owner.as_str()])?;
    }
    files.iter().try_for_each(|&file| put_hold(db, owner, file, "", false, Duration::ZERO))
}

pub(super) fn require_scrub(db: &Db<'_>) -> Result<()> {
    if !db.is_postgres() {
        db.execute("INSERT INTO pending_scrubs DEFAULT VALUES", ())?;
    }
    Ok(())
}

/// After a deletion, makes the files that no message has any longer due, and gives them.
pub(super) fn release_unused(db: &Db<'_>, owner: &OwnerId) -> Result<Vec<ContentHash>> {
    let sql = "DELETE FROM media WHERE owner_id = ?1 AND NOT EXISTS
                           (SELECT 1 FROM attachments a WHERE a.owner_id = ?1 AND a.hash = media.hash)
                       AND NOT EXISTS
                           (SELECT 1 FROM uploads u WHERE u.owner_id = ?1 AND u.hash = media.hash)
                       RETURNING hash";
    let unused = db.all(sql, [owner.as_str()], |row| rows::named(row.get(0)?))?;
    release(db, owner, &unused)?;
    require_scrub(db)?;
    Ok(unused)
}
