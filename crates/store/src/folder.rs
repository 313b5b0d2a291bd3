//! Originals kept in a local folder.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use damda_core::{ContentHash, OwnerId};

use crate::blocking::blocking;
use crate::{MediaFiles, Result, StoreError, create_private_dir, partial};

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
        let (root, folder) = (self.root.clone(), self.folder_of(owner));
        blocking(move || {
            create_private_dir(&folder)?;
            write_by_hash(&root, &folder, content).map_err(StoreError::file(&folder))
        })
        .await
    }

    async fn remove(&self, owner: &OwnerId, hash: ContentHash) -> Result<()> {
        let (root, path) = (self.root.clone(), self.local_path(owner, hash).await?);
        blocking(move || {
            partial::remove_abandoned(&root);
            match std::fs::remove_file(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
                removed => removed.map_err(StoreError::file(path)),
            }
        })
        .await
    }

    async fn list(&self, owner: &OwnerId) -> Result<Vec<ContentHash>> {
        let folder = self.folder_of(owner);
        blocking(move || match list(&folder) {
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
        blocking(move || {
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
        // Version 0.1.0 wrote its partial files here.
        if name.starts_with(".tmp") && partial::is_stale(&entry) {
            // Another process may be doing the same.
            let _ = std::fs::remove_file(entry.path());
        }
        files.extend(ContentHash::try_from(name).ok());
    }
    Ok(files)
}

fn write_by_hash(root: &Path, folder: &Path, mut content: impl Read) -> io::Result<ContentHash> {
    let mut file = partial::create(root)?;
    io::copy(&mut content, &mut file)?;
    file.rewind()?;
    let hash = ContentHash::of_reader(&mut file)?;
    file.as_file().sync_all()?;
    file.persist(folder.join(hash.to_string()))?;
    if cfg!(unix) {
        File::open(folder)?.sync_all()?;
    }
    Ok(hash)
}
