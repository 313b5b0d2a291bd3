//! The real binary, as its user runs it.

#![allow(clippy::unwrap_used)]

mod ask;
mod attachments;
mod chat;
mod config;
mod embedded;
mod home;
mod media_fit;
mod memory;
mod provider;
