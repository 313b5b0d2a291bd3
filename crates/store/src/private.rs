//! Files and folders that only their user can read.

use std::fs::OpenOptions;
use std::path::Path;

use crate::{Result, StoreError};

/// Creates a folder and its missing parents, closed to other users.
pub fn create_private_dir(path: &Path) -> Result<()> {
    damda_core::folder::create_private(path).map_err(StoreError::file(path))
}

/// Creates an empty file, closed to other users, unless one is there.
pub fn create_private_file(path: &Path) -> Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    // Never opens an existing file: closing it would drop this process's SQLite locks on it.
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => {
            Err(StoreError::file(path)(error))
        }
        _ => Ok(()),
    }
}
