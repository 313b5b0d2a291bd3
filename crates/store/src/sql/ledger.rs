//! The token counts of calls to models. They hold no text, and stay when a conversation is deleted.

use damda_core::{OwnerId, Usage};
use jiff::Timestamp;

use super::conversations::columns;
use super::rows;
use crate::connection::{Db, params};
use crate::store::Store;
use crate::{OwnerName, Result};

/// One call to a model.
#[derive(Debug, Clone)]
pub struct Call {
    /// Whose it was.
    pub owner: OwnerId,
    /// As in [`Calls`].
    pub purpose: &'static str,
    /// `provider/model`.
    pub model: String,
    /// Its tokens.
    pub usage: Usage,
}

/// Whose calls are wanted.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Spender {
    /// Everyone's.
    Everyone,
    /// Those made with a key, for any of its end users; `None` is the administrator's.
    Key(Option<String>),
    /// One owner's.
    Owner(OwnerName),
}

/// The calls that one owner made to one model, for one purpose, in one quarter of an hour.
/// Every time zone's day is a whole number of those. Calls with a recorded cost are summed apart.
#[derive(Debug, Clone)]
pub struct Calls {
    /// When that quarter began.
    pub time: Timestamp,
    /// Whose they were.
    pub owner: OwnerName,
    /// Such as `answer`, `summary` or `description`.
    pub purpose: String,
    /// `provider/model`.
    pub model: String,
    /// How many there were.
    pub count: u64,
    /// Their tokens.
    pub usage: Usage,
}

impl Store {
    /// Records calls whose replies are not a turn's answer; finishing a turn records that one.
    pub async fn record_calls(&self, calls: Vec<Call>) -> Result<()> {
        let record_all = move |db: &Db<'_>| {
            calls.iter().try_for_each(|call| {
                record(db, call.owner.as_str(), call.purpose, &call.model, call.usage)
            })
        };
        self.write(record_all).await
    }

    /// Records one such call.
    pub async fn record_call(
        &self,
        owner: &OwnerId,
        purpose: &'static str,
        model: &str,
        usage: Usage,
    ) -> Result<()> {
        self.record_calls(vec![Call { owner: owner.clone(), purpose, model: model.into(), usage }])
            .await
    }

    /// The calls from `since` on, oldest first.
    pub async fn calls(&self, spender: Spender, since: Timestamp) -> Result<Vec<Calls>> {
        let sql = "SELECT c.created_at / 900000000 * 900000000, key_name, end_user, purpose, model,
                          count(*), CAST(sum(prompt_tokens) AS BIGINT),
                          CAST(sum(completion_tokens) AS BIGINT), CAST(sum(cached_tokens) AS BIGINT),
                          CAST(sum(cache_write_tokens) AS BIGINT), CAST(sum(cost_nanos) AS BIGINT)
                   FROM calls c JOIN owners o ON o.id = c.owner_id
                   WHERE c.created_at >= ?1
                     AND (key_name = ?2 OR ?2 IS NULL) AND (end_user = ?3 OR ?3 IS NULL)
                   GROUP BY 1, 2, 3, 4, 5, cost_nanos IS NULL ORDER BY 1";
        self.read(move |db| {
            let (key, user) = match &spender {
                Spender::Everyone => (None, None),
                Spender::Key(name) => (Some(name.as_deref().unwrap_or_default()), None),
                Spender::Owner(name) => Some(columns(name)).unzip(),
            };
            db.all(sql, params![since.as_microsecond(), key, user], |row| {
                let total = |column: usize| {
                    row.get::<i64>(column).map(|total| total.try_into().unwrap_or(u32::MAX))
                };
                let mut usage =
                    Usage::new(total(6)?, total(7)?, total(8)?).with_cache_writes(total(9)?);
                usage.cost_nanos = row.get::<Option<i64>>(10)?.map(i64::cast_unsigned);
                Ok(Calls {
                    time: rows::time(row.get(0)?)?,
                    owner: rows::owner_name(row, 1)?,
                    purpose: row.get(3)?,
                    model: row.get(4)?,
                    count: row.get::<i64>(5)? as u64,
                    usage,
                })
            })
        })
        .await
    }
}

pub(super) fn record(
    db: &Db<'_>,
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
        rows::now(),
        usage.cost_nanos.map(u64::cast_signed)
    ];
    db.queue("INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", values)
}
