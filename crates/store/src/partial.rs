//! Originals that are still being written. A killed process leaves one behind, and it must not
//! outlive the deletion of the finished file, so each is locked for as long as its writer lives.

use std::fs::{self, DirEntry, File};
use std::io;
use std::path::Path;
use std::time::Duration;

use tempfile::NamedTempFile;

const FOLDER: &str = ".partial";
/// A file that is still being written has changed within this time.
const ABANDONED_AFTER: Duration = Duration::from_secs(60);

/// A new file on the same disk as `root`.
pub(crate) fn create(root: &Path) -> io::Result<NamedTempFile> {
    let folder = root.join(FOLDER);
    damda_core::folder::create_private(&folder)?;
    let file = NamedTempFile::new_in(folder)?;
    // Where the file system has no locks, the file's age decides.
    let _ = file.as_file().lock();
    Ok(file)
}

/// Removes the files whose writers have ended.
pub(crate) fn remove_abandoned(root: &Path) {
    for entry in root.join(FOLDER).read_dir().into_iter().flatten().flatten() {
        // An empty file may be about to be locked, and holds nothing.
        let has_content = entry.metadata().is_ok_and(|file| file.len() > 0);
        let is_free = || File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok());
        if has_content && is_free() || is_stale(&entry) {
            // Another process may be doing the same.
            let _ = fs::remove_file(entry.path());
        }
    }
}

pub(crate) fn is_stale(entry: &DirEntry) -> bool {
    let changed = entry.metadata().and_then(|file| file.modified());
    changed.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > ABANDONED_AFTER))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_file_stays_only_while_its_writer_has_it() {
        let root = tempfile::tempdir().unwrap();
        let mut writing = create(root.path()).unwrap();
        writing.write_all(b"half of a letter").unwrap();
        remove_abandoned(root.path());
        assert!(writing.path().exists());
        let path = writing.into_temp_path();
        remove_abandoned(root.path());
        assert!(!path.exists());
    }
}
