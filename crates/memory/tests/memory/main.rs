//! `damda-memory` through its public API.

#![allow(clippy::unwrap_used)]

mod folding;
mod profile;
mod properties;
mod recall;
mod support;
