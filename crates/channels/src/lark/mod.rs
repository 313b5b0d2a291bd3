//! Lark and Feishu. Events arrive over the long connection, and messages are sent through the REST
//! API.

mod api;
mod cards;
mod channel;
mod connection;
mod frame;
mod incoming;
mod outgoing;
mod payloads;

pub(crate) use channel::adapter;
