//! A file's bytes, in memory or on disk.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Seek, Write};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use damda_core::folder::temporary_file;
use serde::{Deserialize, Serialize};
use tempfile::TempPath;

use crate::download_budget::Share;
use crate::error::Result;
use crate::threads::blocking;

/// A file's bytes. Large ones stay on disk, and clones share them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Source {
    storage: Storage,
    size: u64,
    /// Deletes a temporary file when the last clone is dropped.
    #[serde(skip)]
    _temporary: Option<Arc<(TempPath, Option<Share>)>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
enum Storage {
    Memory(Bytes),
    Disk(OsString),
}

pub(crate) trait Reader: BufRead + Seek + Send + Sync {}

impl<T: BufRead + Seek + Send + Sync> Reader for T {}

impl Source {
    /// The number of bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// All the bytes, read from disk if they are there.
    pub fn bytes(&self) -> io::Result<Bytes> {
        match &self.storage {
            Storage::Memory(bytes) => Ok(bytes.clone()),
            Storage::Disk(path) => std::fs::read(path).map(Bytes::from),
        }
    }

    /// Reads the bytes as a stream.
    pub fn reader(&self) -> io::Result<Box<dyn io::Read + Send>> {
        Ok(self.open()?)
    }

    pub(crate) fn open(&self) -> io::Result<Box<dyn Reader>> {
        Ok(match &self.storage {
            Storage::Memory(bytes) => Box::new(Cursor::new(bytes.clone())),
            Storage::Disk(path) => Box::new(BufReader::new(File::open(path)?)),
        })
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        match &self.storage {
            Storage::Memory(_) => None,
            Storage::Disk(path) => Some(Path::new(path)),
        }
    }

    pub(crate) fn from_file(path: &Path) -> io::Result<Self> {
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other(if metadata.is_dir() {
                "it is a folder"
            } else {
                "it is not a regular file"
            }));
        }
        Ok(Self {
            storage: Storage::Disk(std::path::absolute(path)?.into()),
            size: metadata.len(),
            _temporary: None,
        })
    }

    pub(crate) fn from_temporary(path: TempPath) -> io::Result<Self> {
        let file = Self::from_file(&path)?;
        Ok(Self { _temporary: Some(Arc::new((path, None))), ..file })
    }

    pub(crate) fn from_download(path: TempPath, share: Share) -> io::Result<Self> {
        let file = Self::from_file(&path)?;
        Ok(Self { _temporary: Some(Arc::new((path, Some(share)))), ..file })
    }

    /// Returns the same bytes in a file, so that another program can read them.
    pub(crate) async fn on_disk(&self) -> Result<Self> {
        let Storage::Memory(bytes) = self.storage.clone() else { return Ok(self.clone()) };
        blocking(move || {
            let mut file = temporary_file()?;
            file.write_all(&bytes)?;
            Ok(Self::from_temporary(file.into_temp_path())?)
        })
        .await
    }
}

impl From<Bytes> for Source {
    fn from(bytes: Bytes) -> Self {
        Self { size: bytes.len() as u64, storage: Storage::Memory(bytes), _temporary: None }
    }
}
