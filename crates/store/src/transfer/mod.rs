//! Copies of a whole installation: backup, restore, and the move to servers.

pub(crate) mod backup;
#[cfg(feature = "servers")]
pub(crate) mod moving;
mod revocations;
