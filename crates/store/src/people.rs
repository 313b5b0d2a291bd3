//! What a storage backend does for the people who write in chat apps.

use async_trait::async_trait;
use damda_core::{ContentHash, OwnerId};
use jiff::Timestamp;
use serde::Serialize;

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

impl OwnerName {
    /// Stands where an API key's name would, for everyone in chat apps.
    pub const CHAT: &str = "@chat";

    /// The owner of an [`Account::person`].
    pub fn of_person(person: &str) -> Self {
        Self { key: Some(Self::CHAT.into()), user: Some(person.into()) }
    }
}

/// Accounts and pairing codes.
#[async_trait]
pub trait People: Send + Sync {
    /// One account, or all in order.
    async fn accounts(&self, only: Option<&str>) -> Result<Vec<Account>>;

    /// Records an account that the configuration lets in.
    async fn add_account(&self, account: &str, name: &str, is_group: bool) -> Result<()>;

    /// The codes that have not expired.
    async fn pairings(&self) -> Result<Vec<Pairing>>;

    /// The account's code: one that it has, or else the fresh one, unless `most` are waiting.
    async fn pair(&self, fresh: Pairing, most: u32) -> Result<Option<String>>;

    /// Lets in the account that has this code, and names it.
    async fn approve(&self, code: &str) -> Result<Option<String>>;

    /// The originals that an owner's messages have.
    async fn media_of(&self, owner: &OwnerId) -> Result<Vec<ContentHash>>;

    /// Makes the accounts of the person `joining` the person `staying`'s, with all that is stored
    /// for the first of `owners`, which goes to the second.
    async fn link(&self, joining: &str, staying: &str, owners: (OwnerId, OwnerId)) -> Result<()>;

    /// Erases a person's accounts and their unanswered messages, and takes their name off
    /// their usage.
    async fn forget_person(&self, person: &str) -> Result<()>;
}
