//! Matrix's client-server API, without end-to-end encryption.

mod api;
mod channel;
mod incoming;
mod invitations;
mod outgoing;
mod payloads;
mod sync;

pub(crate) use channel::adapter;
