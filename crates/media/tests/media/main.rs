//! `damda-media` through its public API. Outputs are read back with FFmpeg and ExifTool, which
//! have no part in writing pictures.

#![allow(clippy::unwrap_used)]

mod bombs;
mod caching;
mod detection;
mod documents;
mod fetching;
mod fuzzing;
mod mutations;
mod outward;
mod pictures;
mod sound;
mod support;
mod video;
