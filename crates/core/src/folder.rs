//! Files and folders that only their user can read.

use std::io;
use std::path::Path;

use tempfile::{NamedTempFile, TempDir};

/// Creates a folder and its missing parents, closed to other users.
pub fn create_private(path: &Path) -> io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// A new temporary file. A cleaner may have removed the folder for those, which is then made again.
pub fn temporary_file() -> io::Result<NamedTempFile> {
    create_private(&tempfile::env::temp_dir())?;
    NamedTempFile::new()
}

/// Likewise, a new temporary folder.
pub fn temporary_folder() -> io::Result<TempDir> {
    create_private(&tempfile::env::temp_dir())?;
    TempDir::new()
}
