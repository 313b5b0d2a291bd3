//! Encoded pictures, as the decoders return them.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{Format, Note, Resolution};

/// An encoded picture.
#[derive(Serialize, Deserialize)]
pub(crate) struct Picture {
    pub(crate) format: Format,
    pub(crate) size: Resolution,
    pub(crate) data: Bytes,
}

/// The files that one original became.
#[derive(Serialize, Deserialize)]
pub(crate) struct Pictures {
    pub(crate) pictures: Vec<Picture>,
    /// The original coding was kept.
    pub(crate) untouched: bool,
    pub(crate) notes: Vec<Note>,
}
