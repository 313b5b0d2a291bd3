//! What a storage backend does so that every process counts against the same daily limits.

use std::time::Duration;

use async_trait::async_trait;

use crate::Result;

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

/// Use of daily limits, by days of UTC.
#[async_trait]
pub trait Budgets: Send + Sync {
    /// Reserves for `ttl`, if today's use and the other reservations are below `limit`. Today's use
    /// is at least `recorded`, which the ledger has of processes that keep no limits.
    async fn reserve(
        &self,
        reservation: &Reservation,
        limit: Amount,
        recorded: Amount,
        ttl: Duration,
    ) -> Result<Room>;

    /// Extends a reservation.
    async fn renew_reservation(&self, reservation: &Reservation, ttl: Duration) -> Result<()>;

    /// Ends a reservation, and adds what was used to today's use.
    async fn settle(&self, reservation: &Reservation, used: Amount) -> Result<()>;
}
