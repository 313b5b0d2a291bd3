//! Saves files for the person at the terminal.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use damda_core::ContentHash;
use damda_media::Source;

/// Never overwrites, so an original in the same folder is safe. A file that already has these
/// very bytes is reused; otherwise the name gets the start of their hash.
pub fn write_new(
    source: &Source,
    folder: &Path,
    stem: &str,
    extension: &str,
) -> io::Result<PathBuf> {
    let mut path = folder.join(format!("{stem}.{extension}"));
    for attempt in 0.. {
        match File::create_new(&path) {
            Ok(mut file) => {
                io::copy(&mut source.reader()?, &mut file)?;
                break;
            }
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            Err(_) => {}
        }
        let hash = ContentHash::of_reader(source.reader()?)?;
        if File::open(&path).and_then(ContentHash::of_reader).is_ok_and(|there| there == hash) {
            break;
        }
        let count = if attempt == 0 { String::new() } else { format!("-{attempt}") };
        path = folder.join(format!("{stem}-{}{count}.{extension}", &hash.to_string()[..8]));
    }
    Ok(path)
}
