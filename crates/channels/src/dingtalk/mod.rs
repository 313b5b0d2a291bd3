//! DingTalk. Messages arrive in Stream mode. Text is sent to a message's session webhook until that
//! expires, and everything else through the robot API.

mod api;
mod channel;
mod incoming;
mod outgoing;
mod payloads;
mod route;
mod stream;

pub(crate) use channel::adapter;
