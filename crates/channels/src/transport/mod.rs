//! The connections that several networks share.

pub(crate) mod app_client;
pub(crate) mod gateway;
pub(crate) mod http;
pub(crate) mod signature;
pub(crate) mod websocket;
