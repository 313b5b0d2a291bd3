//! The contract of every backend, and what is particular to each and to the media folder.

#![allow(clippy::unwrap_used)]

mod backends;
mod contract;
mod deleting;
mod files;
#[cfg(feature = "servers")]
mod postgres;
mod support;
