//! QQ's official bots. Messages arrive through its gateway, and are answered through its REST API.

mod api;
mod channel;
mod gateway;
mod incoming;
mod outgoing;
mod payloads;
mod upload;

pub(crate) use channel::adapter;
