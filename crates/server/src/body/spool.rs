//! Bytes that move to a temporary file once they are many.

use std::io::{self, Write};

use damda_core::folder::temporary_file;
use damda_media::Input;
use tempfile::NamedTempFile;

const MAX_IN_MEMORY: usize = 256 << 10;

pub(super) enum Spool {
    Memory(Vec<u8>),
    Disk(NamedTempFile),
}

impl Spool {
    pub(super) fn new() -> Self {
        Self::Memory(Vec::new())
    }

    /// A write goes to the page cache, so it does not hold up an async thread for long.
    pub(super) fn write(&mut self, more: &[u8]) -> io::Result<()> {
        match self {
            Self::Disk(file) => file.write_all(more)?,
            Self::Memory(bytes) if bytes.len() + more.len() <= MAX_IN_MEMORY => bytes.extend(more),
            Self::Memory(bytes) => {
                let mut file = temporary_file()?;
                file.write_all(bytes)?;
                file.write_all(more)?;
                *self = Self::Disk(file);
            }
        }
        Ok(())
    }

    pub(super) fn into_input(self, content_type: Option<&str>) -> io::Result<Input> {
        let input = match self {
            Self::Memory(bytes) => Input::from_bytes("", bytes),
            Self::Disk(file) => Input::from_temporary(file.into_temp_path())?,
        };
        Ok(input.with_content_type(content_type.unwrap_or_default()))
    }
}
