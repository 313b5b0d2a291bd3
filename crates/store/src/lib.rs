//! Damda's database and media files. All SQL is here.
//!
//! This crate is internal: its API changes without notice.
//!
//! Each method of [`Store`] is one transaction and passes only plain values, so that a backend
//! may be a server as well as a file.

mod blocking;
#[cfg(feature = "servers")]
mod bucket;
mod connection;
mod error;
mod folder;
mod media_files;
mod owner_name;
mod partial;
#[cfg(feature = "servers")]
mod postgres;
mod private;
#[cfg(feature = "servers")]
mod redis_cache;
mod shared_cache;
mod sql;
mod sqlite;
mod store;
mod title;
mod transfer;

#[cfg(feature = "servers")]
pub use {bucket::Bucket, redis_cache::Redis, transfer::moving::Progress};

pub use error::{Result, StoreError};
pub use folder::MediaFolder;
pub use media_files::MediaFiles;
pub use owner_name::OwnerName;
pub use private::{create_private_dir, create_private_file};
pub use shared_cache::SharedCache;
pub use sql::backlog::Backlog;
pub use sql::budgets::{Amount, Reservation, Room};
pub use sql::continuing::StoredTurn;
pub use sql::conversations::{Listed, Page};
pub use sql::edits::{EditTarget, ID_SEPARATOR};
pub use sql::erasing::{Erasures, UsedFile};
pub use sql::facts::{NewFact, StoredFact, Unprofiled};
pub use sql::history::{Fold, Window};
pub use sql::importing::Imported;
pub use sql::keys::{Key, KeySettings, QuotaLimits, Remembers};
pub use sql::ledger::{Call, Calls, Spender};
pub use sql::mailboxes::{Arrived, ChatKey, Ticket, Unsent};
pub use sql::outcomes::Outcome;
pub use sql::owners::{OwnerTotals, Stored};
pub use sql::people::{Account, Pairing};
pub use sql::retention::Expired;
pub use sql::rewind::Rewind;
pub use sql::search::{Entries, NewEntry, Searchable, Unindexed};
pub use sql::turns::{Claim, Earlier, Interruption, Lease, NewTurn, RetryKey};
pub use sql::uploads::Upload;
pub use sql::vectors::VectorBatch;
pub use store::Store;
pub use transfer::backup::{Embedded, Totals};
