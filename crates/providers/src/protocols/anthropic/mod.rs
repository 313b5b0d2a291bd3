//! Anthropic's Messages API.

mod models;
mod protocol;
mod request;
mod response;
#[cfg(test)]
mod tests;
mod version;

pub(super) use protocol::{Anthropic, VERTEX_CHAT};
