//! Daily use and reservations, so that every process counts against the same limits. Days are in UTC.

use std::time::Duration;

use super::rows;
use crate::Result;
use crate::connection::{Db, Row, params};
use crate::store::Store;

const DAY_MICROS: i64 = 86_400_000_000;

/// Tokens, and their cost.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Amount {
    /// Read and written.
    pub tokens: u64,
    /// In US dollars.
    pub cost_usd: f64,
}

impl Amount {
    /// Whether either part has reached that of `limit`.
    pub fn reaches(self, limit: Self) -> bool {
        self.tokens >= limit.tokens || self.cost_usd >= limit.cost_usd
    }
}

impl std::ops::Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { tokens: self.tokens + other.tokens, cost_usd: self.cost_usd + other.cost_usd }
    }
}

/// Room for one call.
#[derive(Debug, Clone)]
pub struct Reservation {
    /// Whose limits it counts against.
    pub spender: String,
    /// Unique for that spender.
    pub id: String,
    /// The most that the call is expected to use.
    pub amount: Amount,
}

/// The outcome of asking for room.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Room {
    /// The call may be made.
    Reserved,
    /// The calls that are running may use what is left.
    Taken,
    /// This much is used today, which reaches the limit.
    UsedUp(Amount),
}

impl Store {
    /// Reserves for `ttl`, if today's use and the other reservations are below `limit`. Today's use
    /// is at least `recorded`, which the ledger has of processes that keep no limits.
    pub async fn reserve(
        &self,
        reservation: &Reservation,
        limit: Amount,
        recorded: Amount,
        ttl: Duration,
    ) -> Result<Room> {
        let Reservation { spender, id, amount: wanted } = reservation.clone();
        let reserve = move |db: &Db<'_>| {
            let counted = used_today(db, &spender)?;
            let used = Amount {
                tokens: counted.tokens.max(recorded.tokens),
                cost_usd: counted.cost_usd.max(recorded.cost_usd),
            };
            set_used(db, &spender, used)?;
            if used.reaches(limit) {
                return Ok(Room::UsedUp(used));
            }
            // One that ends much later than a new one would was made before the clock was set back.
            let sql = "DELETE FROM reservations
                       WHERE spender = ? AND lease_until - now_micros() NOT BETWEEN 0 AND ?";
            db.queue(sql, (&spender, rows::micros(2 * ttl)))?;
            let sql = "SELECT tokens, cost_usd FROM reservations WHERE spender = ?";
            let reserved = db.all(sql, [&spender], amount)?;
            if reserved.into_iter().fold(used, std::ops::Add::add).reaches(limit) {
                return Ok(Room::Taken);
            }
            let sql = "INSERT INTO reservations VALUES (?, ?, ?, ?, now_micros() + ?)";
            let tokens = wanted.tokens.cast_signed();
            db.queue(sql, params![spender, id, tokens, wanted.cost_usd, rows::micros(ttl)])?;
            Ok(Room::Reserved)
        };
        self.write(reserve).await
    }

    /// Extends a reservation.
    pub async fn renew_reservation(&self, reservation: &Reservation, ttl: Duration) -> Result<()> {
        let Reservation { spender, id, .. } = reservation.clone();
        let sql =
            "UPDATE reservations SET lease_until = now_micros() + ? WHERE spender = ? AND id = ?";
        self.write(move |db| db.queue(sql, (rows::micros(ttl), spender, id))).await
    }

    /// Ends a reservation, and adds what was used to today's use.
    pub async fn settle(&self, reservation: &Reservation, used: Amount) -> Result<()> {
        let Reservation { spender, id, .. } = reservation.clone();
        let settle = move |db: &Db<'_>| {
            set_used(db, &spender, used_today(db, &spender)? + used)?;
            db.queue("DELETE FROM reservations WHERE spender = ? AND id = ?", [spender, id])
        };
        self.write(settle).await
    }
}

fn amount(row: &Row<'_>) -> Result<Amount> {
    Ok(Amount { tokens: row.get::<i64>(0)?.cast_unsigned(), cost_usd: row.get(1)? })
}

/// It also locks the spender's row, and starts it anew on another day.
fn used_today(db: &Db<'_>, spender: &str) -> Result<Amount> {
    let sql = "INSERT INTO daily_use VALUES (?, now_micros() / ?, 0, 0)
               ON CONFLICT (spender) DO UPDATE SET day = excluded.day,
               tokens = CASE WHEN daily_use.day = excluded.day THEN daily_use.tokens ELSE 0 END,
               cost_usd = CASE WHEN daily_use.day = excluded.day THEN daily_use.cost_usd ELSE 0 END
               RETURNING tokens, cost_usd";
    Ok(db.first(sql, (spender, DAY_MICROS), amount)?.unwrap_or_default())
}

fn set_used(db: &Db<'_>, spender: &str, used: Amount) -> Result<()> {
    let sql = "UPDATE daily_use SET tokens = ?, cost_usd = ? WHERE spender = ?";
    db.queue(sql, (used.tokens.cast_signed(), used.cost_usd, spender))
}
