//! Damda's database and media files. All SQL is here.
//!
//! This crate is internal: its API changes without notice.
//!
//! Each method of the traits is one transaction and passes only plain values, so that a backend
//! may be a server as well as a file.

mod error;
mod folder;
mod keys;
mod ledger;
mod mailboxes;
mod memory_traits;
mod people;
mod private;
mod sqlite;
mod title;
mod traits;
mod turns;

pub use error::{Result, StoreError};
pub use folder::MediaFolder;
pub use keys::{Key, Keys};
pub use ledger::{Call, Calls, Ledger, Spender};
pub use mailboxes::{Arrived, Lane, Mailboxes, Unsent};
pub use memory_traits::{Entries, Fold, History, Imported, SearchIndex, Searchable, Window};
pub use people::{Account, Pairing, People};
pub use private::{create_private_dir, create_private_file};
pub use sqlite::Sqlite;
pub use traits::{Conversations, Listed, MediaFiles, OwnerName, Page, Store};
pub use turns::{Claim, Earlier, Lease, NewTurn, RetryKey, Turns};
