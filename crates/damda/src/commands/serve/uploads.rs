//! The server's folder for temporary files. The system's own is often in memory, and would keep
//! what a killed server left.

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

/// No request holds a file for this long.
const LEFT_OVER: Duration = Duration::from_secs(3600);

/// Puts this process's temporary files in `uploads/`, and removes what earlier servers left there.
/// While the file that it gives stays open, other servers remove only old files.
pub fn claim(data: &Path) -> Result<File> {
    let folder = data.join("uploads");
    let lock_path = data.join("uploads.lock");
    damda_store::create_private_dir(&folder)?;
    damda_store::create_private_file(&lock_path)?;
    let lock =
        File::open(&lock_path).with_context(|| format!("cannot use {}", lock_path.display()))?;
    let is_alone = lock.try_lock().is_ok();
    for entry in folder.read_dir()?.flatten() {
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if is_alone || age() > Some(LEFT_OVER) {
            // Another server may be doing the same.
            let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
        }
    }
    // Where the file system has no locks, no server thinks that it is alone.
    let _ = lock.unlock();
    let _ = lock.lock_shared();
    // It fails only when it has been set before.
    let _ = tempfile::env::override_temp_dir(&std::path::absolute(folder)?);
    Ok(lock)
}
