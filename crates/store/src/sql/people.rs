//! The accounts and pairing codes of the people who write in chat apps.

use damda_core::channel::Incoming;
use damda_core::{ContentHash, OwnerId};
use jiff::Timestamp;
use serde::Serialize;

use super::{erasing, rows, vectors};
use crate::connection::{Db, params};
use crate::store::Store;
use crate::{OwnerName, Result};

/// A sender or a group that has been let in.
#[derive(Debug, Clone, Serialize)]
pub struct Account {
    /// `CHANNEL:ID`.
    pub account: String,
    /// What it is called on its network.
    pub name: String,
    /// The account whose memory it uses.
    pub person: String,
    /// Whether it came in by a pairing code, and not by the configuration alone.
    pub is_approved: bool,
    /// Whether it is a group.
    pub is_group: bool,
}

/// A stranger's request to talk.
#[derive(Debug, Clone, Serialize)]
pub struct Pairing {
    /// `CHANNEL:ID`.
    pub account: String,
    /// What it is called on its network.
    pub name: String,
    /// What an administrator approves it by.
    pub code: String,
    /// When that stops working.
    pub expires_at: Timestamp,
    /// Whether it is a group.
    pub is_group: bool,
}

impl Store {
    /// One account, or all in order.
    pub async fn accounts(&self, only: Option<&str>) -> Result<Vec<Account>> {
        let only = only.map(str::to_owned);
        let condition = if only.is_some() { "account = ?" } else { "CAST(? AS TEXT) IS NULL" };
        let sql = format!(
            "SELECT account, name, person, is_approved, is_group FROM accounts WHERE {condition} ORDER BY 1"
        );
        self.read(move |db| {
            db.all(&sql, [only], |row| {
                Ok(Account {
                    account: row.get(0)?,
                    name: row.get(1)?,
                    person: row.get(2)?,
                    is_approved: row.get(3)?,
                    is_group: row.get(4)?,
                })
            })
        })
        .await
    }

    /// Records an account that the configuration lets in.
    pub async fn add_account(&self, account: &str, name: &str, is_group: bool) -> Result<()> {
        let values = (account.to_owned(), name.to_owned(), is_group);
        let sql = "INSERT INTO accounts VALUES (?1, ?2, ?1, 0, ?3) ON CONFLICT DO NOTHING";
        self.write(|db| db.execute(sql, values).map(drop)).await
    }

    /// Gives a group's new account the memory and the approval of its old one.
    pub async fn move_account(&self, old: &str, new: &str) -> Result<()> {
        let values = [old.to_owned(), new.to_owned()];
        let sql =
            "INSERT INTO accounts SELECT ?2, name, person, is_approved, is_group FROM accounts
                   WHERE account = ?1 ON CONFLICT DO NOTHING";
        self.write(|db| db.execute(sql, values).map(drop)).await
    }

    /// The codes that have not expired.
    pub async fn pairings(&self) -> Result<Vec<Pairing>> {
        let sql = "SELECT account, name, code, expires_at, is_group FROM pairings
                   WHERE expires_at > ? ORDER BY expires_at";
        self.read(|db| {
            db.all(sql, [rows::now()], |row| {
                Ok(Pairing {
                    account: row.get(0)?,
                    name: row.get(1)?,
                    code: row.get(2)?,
                    expires_at: rows::time(row.get(3)?)?,
                    is_group: row.get(4)?,
                })
            })
        })
        .await
    }

    /// The account's code: one that it has, or else the fresh one, unless `most` are waiting.
    pub async fn pair(&self, fresh: Pairing, most: u32) -> Result<Option<String>> {
        let pair = move |db: &Db<'_>| {
            db.execute("DELETE FROM pairings WHERE expires_at <= ?", [rows::now()])?;
            let sql = "INSERT INTO pairings
                       SELECT ?, ?, ?, ?, ? WHERE (SELECT count(*) FROM pairings) < ?
                       ON CONFLICT DO NOTHING";
            let expires_at = fresh.expires_at.as_microsecond();
            db.execute(
                sql,
                params![fresh.account, fresh.name, fresh.code, expires_at, fresh.is_group, most],
            )?;
            db.first("SELECT code FROM pairings WHERE account = ?", [fresh.account], |row| {
                row.get(0)
            })
        };
        self.write(pair).await
    }

    /// Lets in the account that has this code, and names it.
    pub async fn approve(&self, code: &str) -> Result<Option<String>> {
        let code = code.trim().to_uppercase();
        let approve = move |db: &Db<'_>| {
            let sql = "INSERT INTO accounts
                       SELECT account, name, account, 1, is_group FROM pairings
                       WHERE code = ? AND expires_at > ?
                       ON CONFLICT (account) DO UPDATE SET is_approved = 1 RETURNING account";
            let account = db.first(sql, params![code, rows::now()], |row| row.get(0))?;
            db.execute("DELETE FROM pairings WHERE code = ?", [code])?;
            Ok(account)
        };
        self.write(approve).await
    }

    /// The originals that an owner's messages have.
    pub async fn media_of(&self, owner: &OwnerId) -> Result<Vec<ContentHash>> {
        let owner = owner.to_string();
        let sql = "SELECT hash FROM media WHERE owner_id = ?";
        self.read(|db| db.all(sql, [owner], |row| rows::named(row.get(0)?))).await
    }

    /// Makes the accounts of the person `joining` the person `staying`'s, with all that is stored
    /// for the first of `owners`, which goes to the second.
    pub async fn link(
        &self,
        joining: &str,
        staying: &str,
        (from, to): (OwnerId, OwnerId),
    ) -> Result<()> {
        let people = [joining.to_owned(), staying.to_owned()];
        let link = move |db: &Db<'_>| {
            db.allow_time();
            vectors::remove_owner(db, &from)?;
            let moved =
                db.all("SELECT hash FROM media WHERE owner_id = ?", [from.as_str()], |row| {
                    rows::named(row.get(0)?)
                })?;
            db.execute("UPDATE accounts SET person = ?2 WHERE person = ?1", people)?;
            let moves = [
                // Of two conversations with one name, the joining one keeps only its id.
                "UPDATE conversations SET name = NULL
                 WHERE owner_id = ?1 AND name IN (SELECT name FROM conversations WHERE owner_id = ?2)",
                "UPDATE conversations SET owner_id = ?2 WHERE owner_id = ?1",
                // Owners are locked before their entries and files, as in indexing.
                "UPDATE owners SET index_epoch = index_epoch + 1 WHERE id IN (?1, ?2)",
                "UPDATE search_entries SET owner_id = ?2, method = '', version = 0 WHERE owner_id = ?1",
                "UPDATE facts SET owner_id = ?2 WHERE owner_id = ?1",
                "UPDATE attachments SET owner_id = ?2 WHERE owner_id = ?1",
                // Of a file that both have, the text stays that the staying entries were made from.
                "DELETE FROM media WHERE owner_id = ?1 AND hash IN (SELECT hash FROM media WHERE owner_id = ?2)",
                "UPDATE media SET owner_id = ?2 WHERE owner_id = ?1",
                "UPDATE uploads SET owner_id = ?2 WHERE owner_id = ?1",
                "UPDATE calls SET owner_id = ?2 WHERE owner_id = ?1",
            ];
            moves
                .into_iter()
                .try_for_each(|sql| db.execute(sql, [from.as_str(), to.as_str()]).map(drop))?;
            erasing::release(db, &from, &moved)
        };
        self.write(link).await
    }

    /// Erases a person's accounts and their unanswered messages, and takes their name off
    /// their usage.
    pub async fn forget_person(&self, person: &str) -> Result<()> {
        let person = person.to_owned();
        let forget = move |db: &Db<'_>| {
            let theirs = "IN (SELECT account FROM accounts WHERE person = ?1)";
            let sql = "SELECT account FROM accounts WHERE person = ?";
            let accounts: Vec<String> = db.all(sql, [&person], |row| row.get(0))?;
            let sql = "SELECT position, channel, message FROM inbox WHERE message IS NOT NULL";
            let waiting = db.all(sql, (), |row| {
                let sender = rows::json::<Incoming>(row, 2).unwrap_or_default().sender;
                Ok((row.get::<i64>(0)?, format!("{}:{sender}", row.get::<String>(1)?)))
            })?;
            for (position, _) in waiting.iter().filter(|(_, account)| accounts.contains(account)) {
                db.execute("DELETE FROM inbox WHERE position = ?", [position])?;
            }
            let steps = [
                format!("DELETE FROM pairings WHERE account {theirs}"),
                format!(
                    "UPDATE owners SET end_user = 'forgotten-' || id
                     WHERE key_name = '{}' AND end_user {theirs}",
                    OwnerName::CHAT
                ),
                "DELETE FROM accounts WHERE person = ?1".into(),
            ];
            steps.iter().try_for_each(|sql| db.execute(sql, [&person]).map(drop))?;
            erasing::require_scrub(db)
        };
        self.write(forget).await?;
        self.finish_scrubs().await
    }
}
