//! Originals kept in a local folder.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use damda_core::{ContentHash, OwnerId};
use tempfile::NamedTempFile;

use crate::{MediaFiles, Result, StoreError, create_private_dir};

/// A file that is still being written has changed within this time.
const ABANDONED_AFTER: Duration = Duration::from_secs(60);

/// Keeps each original at `OWNER/HASH`. Owners share no file, so erasing one touches no other.
#[derive(Debug, Clone)]
pub struct MediaFolder {
    root: PathBuf,
}

impl MediaFolder {
    /// Uses `root`, which is created with the first file.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    fn folder_of(&self, owner: &OwnerId) -> PathBuf {
        self.root.join(folder_name(owner))
    }
}

/// Hashed, because an id may hold any character.
pub(crate) fn folder_name(owner: &OwnerId) -> String {
    format!("{:.32}", ContentHash::of(owner.as_str()).to_string())
}

#[async_trait]
impl MediaFiles for MediaFolder {
    async fn put(&self, owner: &OwnerId, content: Box<dyn Read + Send>) -> Result<ContentHash> {
        let folder = self.folder_of(owner);
        let task = tokio::task::spawn_blocking(move || {
            create_private_dir(&folder)?;
            write_by_hash(&folder, content).map_err(StoreError::file(&folder))
        });
        task.await.map_err(|error| StoreError::file(&self.root)(error.into()))?
    }

    async fn remove(&self, owner: &OwnerId, hash: ContentHash) -> Result<()> {
        let path = self.local_path(owner, hash).await?;
        match tokio::fs::remove_file(&path).await {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(StoreError::file(path)(error))
            }
            _ => Ok(()),
        }
    }

    async fn list(&self, owner: &OwnerId) -> Result<Vec<ContentHash>> {
        let folder = self.folder_of(owner);
        crate::blocking::blocking(move || match list(&folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            listed => listed.map_err(StoreError::file(&folder)),
        })
        .await
    }

    async fn local_path(&self, owner: &OwnerId, hash: ContentHash) -> Result<PathBuf> {
        Ok(self.folder_of(owner).join(hash.to_string()))
    }

    async fn check(&self) -> Result<String> {
        let root = self.root.clone();
        crate::blocking::blocking(move || {
            create_private_dir(&root).map(|()| format!("the folder {}", root.display()))
        })
        .await
    }
}

fn list(folder: &Path) -> io::Result<Vec<ContentHash>> {
    let mut files = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if name.starts_with(".tmp") && age() > Some(ABANDONED_AFTER) {
            // Another process may be doing the same.
            let _ = std::fs::remove_file(entry.path());
        }
        files.extend(ContentHash::try_from(name).ok());
    }
    Ok(files)
}

fn write_by_hash(folder: &Path, mut content: impl Read) -> io::Result<ContentHash> {
    let mut file = NamedTempFile::new_in(folder)?;
    io::copy(&mut content, &mut file)?;
    let hash = ContentHash::of_reader(file.reopen()?)?;
    file.as_file().sync_all()?;
    file.persist(folder.join(hash.to_string()))?;
    if cfg!(unix) {
        File::open(folder)?.sync_all()?;
    }
    Ok(hash)
}
