//! The embedded models against `transformers`, and their download.

#![allow(clippy::unwrap_used)]

#[cfg(unix)]
mod converted;
mod download;
mod reference;
