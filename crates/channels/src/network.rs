//! What an adapter says of itself.

use damda_core::channel::Channel;

use crate::account::Account;

/// A kind of network.
#[derive(Clone, Copy)]
pub struct Network {
    /// Its name in the configuration.
    pub kind: &'static str,
    /// The settings that a bot needs there, each with what `damda init` calls it.
    pub settings: &'static [(&'static str, &'static str)],
    pub(crate) adapter: fn(Account) -> Result<Box<dyn Channel>, String>,
}
