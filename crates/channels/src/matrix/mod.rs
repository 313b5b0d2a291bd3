//! Matrix's client-server API, with end-to-end encryption.

mod api;
mod channel;
mod encryption;
mod incoming;
mod invitations;
mod outgoing;
mod payloads;
mod sync;
mod timeline;

use crate::network::Network;

pub(crate) const KIND: Network = Network {
    kind: "matrix",
    settings: &[("base_url", "Homeserver's address"), ("token", "Access token")],
    adapter: channel::adapter,
};
