//! The storage traits' contract, and what is particular to SQLite and the media folder.

#![allow(clippy::unwrap_used)]

mod backends;
mod contract;
mod files;
mod records;
