//! Discord. Messages arrive through its gateway, and are sent through its REST API.

mod api;
mod channel;
mod gateway;
mod incoming;
mod outgoing;
mod payloads;

pub(crate) use channel::adapter;
