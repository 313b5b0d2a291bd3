//! The ZIP archive around an office file.

use std::io::{self, Cursor, Read};

use damda_core::units;
use zip::ZipArchive;

use crate::error::Result;
use crate::{Format, MediaError};

const MAX_ENTRIES: usize = 20_000;
/// A sheet of a million rows unpacks to about this.
const MAX_UNPACKED_BYTES: u64 = 500_000_000;
/// Office XML packs about 10 to 1, and very repetitive sheets 40 to 1.
const MAX_RATIO: u64 = 100;
const ALWAYS_ALLOWED_BYTES: u64 = 20_000_000;

pub(super) fn open(format: Format, bytes: &[u8]) -> Result<ZipArchive<Cursor<&[u8]>>> {
    ZipArchive::new(Cursor::new(bytes)).map_err(|error| MediaError::damaged(format, error))
}

/// Refuses a ZIP bomb, whether or not its headers give its true size.
pub(super) fn check(format: Format, bytes: &[u8]) -> Result<()> {
    let damaged = |error: &dyn std::error::Error| MediaError::damaged(format, error);
    let mut archive = open(format, bytes)?;
    if archive.len() > MAX_ENTRIES {
        return Err(MediaError::over(
            format!("{} entries", archive.len()),
            MAX_ENTRIES.to_string(),
        ));
    }
    let allowed = (bytes.len() as u64 * MAX_RATIO).clamp(ALWAYS_ALLOWED_BYTES, MAX_UNPACKED_BYTES);
    let mut declared = 0u64;
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(|error| damaged(&error))?;
        if entry.encrypted() {
            return Err(MediaError::Locked);
        }
        declared = declared.saturating_add(entry.size());
    }
    if declared > allowed {
        let limit =
            format!("{} for a file of {}", units::bytes(allowed), units::bytes(bytes.len() as u64));
        return Err(MediaError::over(
            format!("an unpacked size of {}", units::bytes(declared)),
            limit,
        ));
    }
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(|error| damaged(&error))?;
        let size = entry.size();
        if io::copy(&mut entry.take(size + 1), &mut io::sink()).map_err(|error| damaged(&error))?
            > size
        {
            return Err(MediaError::damaged(format, "an entry unpacks to more than it declares"));
        }
    }
    Ok(())
}
