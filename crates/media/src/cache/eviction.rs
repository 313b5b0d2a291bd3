//! Keeps a folder of results within a size.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// A result's files are read only when a request is sent, so one that was just handed out must stay.
const IN_USE_FOR: Duration = Duration::from_secs(600);

/// One result: its record, and the files beside it.
#[derive(Default)]
struct Entry {
    paths: Vec<PathBuf>,
    bytes: u64,
    used_at: Option<SystemTime>,
}

pub(super) fn mark_used(record: &Path) {
    // If this fails, the result is only evicted sooner.
    let file = File::options().append(true).open(record);
    let _ = file.and_then(|file| file.set_modified(SystemTime::now()));
}

pub(super) fn shrink(root: &Path, max_bytes: u64) -> io::Result<u64> {
    // Another process may be removing any of these.
    let children = |folder: &Path| folder.read_dir().into_iter().flatten().flatten();
    let mut entries: HashMap<PathBuf, Entry> = HashMap::new();
    for file in children(root).flat_map(|original| children(&original.path())) {
        let Ok(metadata) = file.metadata() else { continue };
        let entry = entries.entry(file.path().with_extension("")).or_default();
        entry.paths.push(file.path());
        entry.bytes += metadata.len();
        entry.used_at = entry.used_at.max(metadata.modified().ok());
    }
    let excess = entries.values().map(|entry| entry.bytes).sum::<u64>().saturating_sub(max_bytes);
    let idle_since = Some(SystemTime::now() - IN_USE_FOR);
    let mut idle: Vec<_> = entries.into_values().filter(|it| it.used_at < idle_since).collect();
    // A result without files is text, which may have cost a call to a model.
    idle.sort_by_key(|entry| (entry.paths.len() == 1, entry.used_at));
    let mut freed = 0;
    for entry in idle {
        if freed >= excess {
            break;
        }
        entry.paths.iter().try_for_each(|path| unless_missing(fs::remove_file(path)))?;
        // This removes the original's folder only if it is empty.
        let _ = entry.paths[0].parent().map(fs::remove_dir);
        freed += entry.bytes;
    }
    Ok(freed)
}

pub(super) fn unless_missing(result: io::Result<()>) -> io::Result<()> {
    result
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_go_before_text_and_the_old_before_the_new() {
        let root = tempfile::tempdir().unwrap();
        let hours_old =
            [("text", 9), ("old", 5), ("old.0", 5), ("new", 2), ("new.0", 8), ("now", 0)];
        let path = |name: &str| root.path().join("original").join(name);
        fs::create_dir(path("")).unwrap();
        for (name, hours) in hours_old {
            fs::write(path(name), [0; 100]).unwrap();
            let time = SystemTime::now() - Duration::from_secs(hours * 3600);
            File::options().append(true).open(path(name)).unwrap().set_modified(time).unwrap();
        }
        let left_within = |max_bytes| {
            shrink(root.path(), max_bytes).unwrap();
            hours_old
                .map(|(name, _)| name)
                .into_iter()
                .filter(|name| path(name).exists())
                .collect::<Vec<_>>()
        };
        assert_eq!(left_within(600).len(), 6);
        assert_eq!(left_within(599), ["text", "new", "new.0", "now"]);
        assert_eq!(left_within(300), ["text", "now"]);
        assert_eq!(left_within(0), ["now"]);
    }
}
