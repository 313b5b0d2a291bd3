//! The limit on how deeply markup may nest.

use quick_xml::events::Event;

use crate::error::Result;
use crate::{Format, MediaError};

pub(crate) const MAX_DEPTH: usize = 256;

/// Parsers and readers recurse, and a stack overflow cannot be caught.
pub(crate) fn check_depth(format: Format, text: &str) -> Result<()> {
    let mut reader = quick_xml::Reader::from_str(text);
    let mut depth = 0usize;
    loop {
        match reader.read_event().map_err(|error| MediaError::damaged(format, error))? {
            Event::Start(_) if depth == MAX_DEPTH => return Err(too_deep()),
            Event::Start(_) => depth += 1,
            Event::End(_) => depth = depth.saturating_sub(1),
            Event::Eof => return Ok(()),
            _ => {}
        }
    }
}

pub(crate) fn too_deep() -> MediaError {
    MediaError::over("its nesting", format!("{MAX_DEPTH} levels"))
}
