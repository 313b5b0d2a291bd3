//! WhatsApp's Cloud API. Messages arrive at a webhook, and are sent through the Graph API.

mod api;
mod channel;
mod incoming;
mod outgoing;
mod payloads;
mod webhook;

pub(crate) use channel::adapter;
