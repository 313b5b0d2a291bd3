//! What a storage backend does for the record of calls to models.

use async_trait::async_trait;
use damda_core::{OwnerId, Usage};
use jiff::Timestamp;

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
/// Every time zone's day is a whole number of those.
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

/// Token counts. They hold no text, and stay when a conversation is deleted.
#[async_trait]
pub trait Ledger: Send + Sync {
    /// Records calls whose replies are not a turn's answer; finishing a turn records that one.
    async fn record_calls(&self, calls: Vec<Call>) -> Result<()>;

    /// Records one such call.
    async fn record_call(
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
    async fn calls(&self, spender: Spender, since: Timestamp) -> Result<Vec<Calls>>;
}
