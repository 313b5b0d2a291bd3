//! The embedded models against `transformers`, and their download.

#![allow(clippy::unwrap_used)]

mod download;
mod reference;
