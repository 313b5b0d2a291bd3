//! Carries over a restore what has been taken away since the backup: keys, sessions and approvals.

use std::collections::HashSet;

use crate::Result;
use crate::connection::Db;

/// What a database knows of who may get in.
pub(super) struct Access {
    /// Each name's latest key: the name, its hash, and when it was made and revoked.
    keys: Vec<(String, String, i64, Option<i64>)>,
    passes: HashSet<String>,
    /// The owners who were people in chat apps, and have been erased.
    forgotten: Vec<String>,
}

fn texts(db: &Db<'_>, sql: &str) -> Result<Vec<String>> {
    db.all(sql, (), |row| row.get(0))
}

pub(super) fn read(db: &Db<'_>) -> Result<Access> {
    let sql = "SELECT name, hash, created_at, revoked_at FROM keys";
    Ok(Access {
        keys: db.all(sql, (), |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?)))?,
        passes: texts(db, "SELECT hash FROM passes")?.into_iter().collect(),
        forgotten: texts(db, "SELECT id FROM owners WHERE end_user = 'forgotten-' || id")?,
    })
}

/// `db` is the backup's copy, and `known` is from the database that it replaces.
pub(super) fn apply(db: &Db<'_>, known: Access) -> Result<()> {
    for key in known.keys {
        // A name gets a newer key only after its earlier one was revoked.
        let sql = "UPDATE keys SET hash = ?2, created_at = ?3, revoked_at = ?4 WHERE name = ?1
                   AND CASE WHEN hash = ?2 THEN ?4 IS NOT NULL ELSE created_at < ?3 END";
        db.execute(sql, key.clone())?;
        let sql = "INSERT INTO keys (name, hash, created_at, revoked_at)
                   SELECT ?1, ?2, ?3, ?4 WHERE ?4 IS NOT NULL ON CONFLICT DO NOTHING";
        db.execute(sql, key)?;
    }
    for pass in texts(db, "SELECT hash FROM passes")? {
        if !known.passes.contains(&pass) {
            db.execute("DELETE FROM passes WHERE hash = ?", [pass])?;
        }
    }
    for owner in known.forgotten {
        let sql = "UPDATE accounts SET is_approved = 0
                   WHERE person = (SELECT end_user FROM owners WHERE id = ?)";
        db.execute(sql, [owner])?;
    }
    Ok(())
}
