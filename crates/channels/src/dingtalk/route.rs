//! What a reply needs beyond its chat's id. It is stored with the message as `Address::route`.

use damda_core::channel::Address;
use serde::{Deserialize, Serialize};

use crate::decode;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Route {
    /// The session webhook's URL, which is a secret.
    pub(super) webhook: Option<String>,
    /// The sender's staff id. Someone who has none can be answered only through the webhook.
    pub(super) staff: Option<String>,
}

impl Route {
    pub(super) fn of(address: &Address) -> Self {
        let stored = address.route.as_deref().unwrap_or_default();
        decode::best_effort(&decode::parse(stored.as_bytes()))
    }
}
