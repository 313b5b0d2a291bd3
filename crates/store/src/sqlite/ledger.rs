//! The record of calls in SQLite.

use async_trait::async_trait;
use damda_core::Usage;
use jiff::Timestamp;
use rusqlite::{Connection, params};

use super::conversations::columns;
use super::{Sqlite, rows};
use crate::{Call, Calls, Ledger, OwnerName, Result, Spender};

#[async_trait]
impl Ledger for Sqlite {
    async fn record_calls(&self, calls: Vec<Call>) -> Result<()> {
        let record_all = move |db: &Connection| {
            calls.iter().try_for_each(|call| {
                record(db, call.owner.as_str(), call.purpose, &call.model, call.usage)
            })
        };
        self.writer.run(record_all).await
    }

    async fn calls(&self, spender: Spender, since: Timestamp) -> Result<Vec<Calls>> {
        let sql = "SELECT c.created_at / 900000000 * 900000000, key_name, end_user, purpose, model,
                          count(*), total(prompt_tokens), total(completion_tokens),
                          total(cached_tokens), total(cache_write_tokens)
                   FROM calls c JOIN owners o ON o.id = c.owner_id
                   WHERE c.created_at >= ?1
                     AND (?2 IS NULL OR key_name = ?2) AND (?3 IS NULL OR end_user = ?3)
                   GROUP BY 1, 2, 3, 4, 5 ORDER BY 1";
        self.read(move |db| {
            let (key, user) = match &spender {
                Spender::Everyone => (None, None),
                Spender::Key(name) => (Some(name.as_deref().unwrap_or_default()), None),
                Spender::Owner(name) => Some(columns(name)).unzip(),
            };
            rows::all(db, sql, params![since.as_microsecond(), key, user], |row| {
                let name = |column: usize| {
                    row.get::<_, String>(column)
                        .map(|name| Some(name).filter(|name| !name.is_empty()))
                };
                let total = |column: usize| row.get::<_, f64>(column).map(|total| total as u32);
                Ok(Calls {
                    time: rows::time(row.get(0)?)?,
                    owner: OwnerName { key: name(1)?, user: name(2)? },
                    purpose: row.get(3)?,
                    model: row.get(4)?,
                    count: row.get::<_, i64>(5)? as u64,
                    usage: Usage::new(total(6)?, total(7)?, total(8)?).with_cache_writes(total(9)?),
                })
            })
        })
        .await
    }
}

pub(super) fn record(
    db: &Connection,
    owner: &str,
    purpose: &str,
    model: &str,
    usage: Usage,
) -> Result<()> {
    let values = params![
        owner,
        purpose,
        model,
        usage.prompt_tokens,
        usage.completion_tokens,
        usage.cached_tokens,
        usage.cache_write_tokens,
        rows::now()
    ];
    rows::execute(db, "INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values).map(drop)
}
