//! What a storage backend does for the record of calls to models.

use async_trait::async_trait;
use damda_core::{OwnerId, Usage};
use jiff::Timestamp;

use crate::{OwnerName, Result};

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
    /// Records a call whose reply is not a turn's answer; finishing a turn records that one.
    async fn record_call(
        &self,
        owner: &OwnerId,
        purpose: &str,
        model: &str,
        usage: Usage,
    ) -> Result<()>;

    /// The calls from `since` on, oldest first: one owner's, or everyone's.
    async fn calls(&self, owner: Option<&OwnerName>, since: Timestamp) -> Result<Vec<Calls>>;
}
