//! Damda's database and media files. All SQL is here.
//!
//! This crate is internal: its API changes without notice.
//!
//! Each method of the traits is one transaction and passes only plain values, so that a backend
//! may be a server as well as a file.

#[cfg(feature = "servers")]
mod bucket;
mod budgets;
mod erasing;
mod error;
mod fleet;
mod folder;
mod keys;
mod ledger;
mod mailboxes;
mod memory_traits;
mod people;
#[cfg(feature = "servers")]
mod postgres;
mod private;
#[cfg(feature = "servers")]
mod redis_cache;
mod shared_cache;
mod sql;
mod sqlite;
mod title;
mod traits;
mod turns;

#[cfg(feature = "servers")]
pub use {bucket::Bucket, postgres::Progress, redis_cache::Redis};

pub use budgets::{Amount, Budgets, Reservation, Room};
pub use erasing::{Erasing, Erasures, UsedFile};
pub use error::{Result, StoreError};
pub use fleet::Fleet;
pub use folder::MediaFolder;
pub use keys::{Key, Keys};
pub use ledger::{Call, Calls, Ledger, Spender};
pub use mailboxes::{Arrived, Lane, Mailboxes, Ticket, Unsent};
pub use memory_traits::{
    Entries, Fold, History, Imported, NewEntry, SearchIndex, Searchable, Unindexed, VectorBatch,
    VectorIndex, Window,
};
pub use people::{Account, Pairing, People};
pub use private::{create_private_dir, create_private_file};
pub use shared_cache::SharedCache;
pub use sql::Database;
pub use sqlite::{Embedded, Totals};
pub use traits::{Conversations, Listed, MediaFiles, OwnerName, Page, Store};
pub use turns::{Claim, Earlier, Interruption, Lease, NewTurn, RetryKey, Rewind, Turns};

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| StoreError::Database(error.to_string()))?
}
