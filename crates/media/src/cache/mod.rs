//! Keeps transcripts, descriptions and fitted copies, so that each is made once.

mod eviction;

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, fs};

use async_trait::async_trait;
use damda_core::{ContentHash, OwnerId};
use serde::Serialize;
use tempfile::NamedTempFile;

use self::eviction::unless_missing;
use crate::{Fitted, FittedPart, Source};

/// Increase this when a release would fit the same file differently.
const VERSION: u32 = 2;
/// Transcripts and descriptions cost calls to a model, so they outlast changes to the fitting.
const DERIVED_TEXT_VERSION: u32 = 1;

/// Where results are kept. Entries belong to one owner and one original.
#[derive(Debug, Clone)]
pub struct Cache(Storage);

#[derive(Debug, Clone)]
enum Storage {
    Memory(moka::sync::Cache<Key, Fitted>),
    Folder(PathBuf),
    /// Writes to the first, and reads from both.
    Layered(Box<[Cache; 2]>),
    Sharing(Box<Cache>, Arc<dyn Readings>),
}

/// A store of transcripts and descriptions that several machines share. Each costs a call to a
/// model, and would come out differently if it were made again. `way` is a hash of the model and
/// its settings.
#[async_trait]
pub trait Readings: Send + Sync {
    /// Returns what was put under the same three values. After `None`, the text is made again.
    async fn get(&self, owner: &OwnerId, file: ContentHash, way: ContentHash) -> Option<Vec<u8>>;

    /// Stores one transcript or description. The implementation must erase it along with its file.
    async fn put(&self, owner: &OwnerId, file: ContentHash, way: ContentHash, reading: Vec<u8>);
}

impl fmt::Debug for dyn Readings {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Readings")
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    original: ContentHash,
    variant: ContentHash,
    /// The owner and the original file, if the entry is a transcript, a description or OCR text.
    reading: Option<(OwnerId, ContentHash)>,
}

impl Key {
    /// `variant` is everything else that the result depends on.
    pub(crate) fn new(owner: &OwnerId, content: ContentHash, variant: &impl Serialize) -> Self {
        Self {
            original: Self::original(owner, content),
            variant: ContentHash::of(crate::decode::encode(&(VERSION, variant))),
            reading: None,
        }
    }

    pub(crate) fn for_derived_text(
        owner: &OwnerId,
        content: ContentHash,
        way: &impl Serialize,
    ) -> Self {
        Self {
            original: Self::original(owner, content),
            variant: ContentHash::of(crate::decode::encode(&(DERIVED_TEXT_VERSION, way))),
            reading: Some((owner.clone(), content)),
        }
    }

    fn original(owner: &OwnerId, content: ContentHash) -> ContentHash {
        ContentHash::of(format!("{content}{owner}"))
    }
}

impl Cache {
    /// Keeps about `max_bytes` of the most useful results until the program ends.
    pub fn in_memory(max_bytes: u64) -> Self {
        let weigh = |_: &Key, fitted: &Fitted| {
            let bytes = fitted.parts.iter().map(|part| match part {
                FittedPart::Text { text, .. } => text.len() as u64,
                FittedPart::File { source, .. } => source.size(),
            });
            u32::try_from(bytes.sum::<u64>() + 256).unwrap_or(u32::MAX)
        };
        Self(Storage::Memory(
            moka::sync::Cache::builder().max_capacity(max_bytes).weigher(weigh).build(),
        ))
    }

    /// Keeps results in a folder that only this user can read. Processes may share it.
    pub fn in_folder(folder: impl Into<PathBuf>) -> Self {
        Self(Storage::Folder(folder.into()))
    }

    /// Also finds what `other` holds, but never changes it.
    #[must_use]
    pub fn reading_from(self, other: Cache) -> Self {
        Self(Storage::Layered(Box::new([self, other])))
    }

    /// Also keeps transcripts and descriptions in `readings`, and finds them there.
    #[must_use]
    pub fn sharing(self, readings: Arc<dyn Readings>) -> Self {
        Self(Storage::Sharing(Box::new(self), readings))
    }

    /// Erases everything made from one of an owner's originals.
    pub fn forget(&self, owner: &OwnerId, content: ContentHash) -> io::Result<()> {
        let original = Key::original(owner, content);
        match &self.0 {
            Storage::Memory(entries) => {
                entries
                    .iter()
                    .filter(|(key, _)| key.original == original)
                    .for_each(|(key, _)| entries.invalidate(&*key));
                Ok(())
            }
            Storage::Layered(layers) => layers[0].forget(owner, content),
            Storage::Sharing(own, _) => own.forget(owner, content),
            Storage::Folder(root) => {
                unless_missing(fs::remove_dir_all(root.join(original.to_string())))
            }
        }
    }

    /// Erases what a folder holds for originals that have had nothing added for `age`.
    pub fn forget_older_than(&self, age: Duration) -> io::Result<()> {
        self.forget_unless(age, &HashSet::new())
    }

    /// Erases what a folder holds for every original that is not in `kept` and has had nothing
    /// added for `age`.
    pub fn forget_others<'a>(
        &self,
        kept: impl IntoIterator<Item = (&'a OwnerId, ContentHash)>,
        age: Duration,
    ) -> io::Result<()> {
        let kept = kept.into_iter().map(|(owner, content)| Key::original(owner, content));
        self.forget_unless(age, &kept.collect())
    }

    fn forget_unless(&self, age: Duration, kept: &HashSet<ContentHash>) -> io::Result<()> {
        let root = match &self.0 {
            Storage::Folder(root) => root,
            Storage::Sharing(own, _) => return own.forget_unless(age, kept),
            Storage::Memory(_) | Storage::Layered(_) => return Ok(()),
        };
        let prune = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            let name = ContentHash::try_from(entry.file_name().to_string_lossy().into_owned());
            let is_old =
                || entry.metadata().ok()?.modified().ok()?.elapsed().ok().filter(|it| *it >= age);
            match name.is_ok_and(|name| !kept.contains(&name)) && is_old().is_some() {
                true => unless_missing(fs::remove_dir_all(entry.path())),
                false => Ok(()),
            }
        };
        unless_missing(root.read_dir().and_then(|mut entries| entries.try_for_each(prune)))
    }

    /// Erases the least recently used results until a folder holds at most `max_bytes`, and gives the
    /// bytes that went. Fitted copies go before text. What was used in the last ten minutes stays.
    pub fn shrink_to(&self, max_bytes: u64) -> io::Result<u64> {
        match &self.0 {
            Storage::Folder(root) => eviction::shrink(root, max_bytes),
            Storage::Sharing(own, _) => own.shrink_to(max_bytes),
            Storage::Memory(_) | Storage::Layered(_) => Ok(0),
        }
    }

    /// An entry that cannot be read counts as a miss.
    pub(crate) async fn get(&self, key: &Key) -> Option<Fitted> {
        match &self.0 {
            Storage::Memory(entries) => entries.get(key),
            Storage::Layered(layers) => match Box::pin(layers[0].get(key)).await {
                None => Box::pin(layers[1].get(key)).await,
                found => found,
            },
            Storage::Sharing(own, readings) => match (Box::pin(own.get(key)).await, &key.reading) {
                (None, Some((owner, file))) => {
                    rmp_serde::from_slice(&readings.get(owner, *file, key.variant).await?).ok()
                }
                (found, _) => found,
            },
            Storage::Folder(root) => {
                let path = key.path(root);
                tokio::task::spawn_blocking(move || read(&path)).await.ok()?
            }
        }
    }

    /// A failed write is ignored, because the result can be made again.
    pub(crate) async fn put(&self, key: Key, fitted: &Fitted) {
        let fitted = fitted.clone();
        match &self.0 {
            Storage::Memory(entries) => entries.insert(key, fitted),
            Storage::Layered(layers) => Box::pin(layers[0].put(key, &fitted)).await,
            Storage::Sharing(own, readings) => {
                if let Some((owner, file)) = &key.reading {
                    readings.put(owner, *file, key.variant, crate::decode::encode(&fitted)).await;
                }
                Box::pin(own.put(key, &fitted)).await;
            }
            Storage::Folder(root) => {
                let path = key.path(root);
                let _ = tokio::task::spawn_blocking(move || write(&path, fitted)).await;
            }
        }
    }
}

impl Key {
    fn path(&self, root: &Path) -> PathBuf {
        root.join(self.original.to_string()).join(self.variant.to_string())
    }
}

fn files(fitted: &mut Fitted) -> impl Iterator<Item = &mut Source> {
    fitted.parts.iter_mut().filter_map(|part| match part {
        FittedPart::File { source, .. } => Some(source),
        FittedPart::Text { .. } => None,
    })
}

/// Each file is stored beside its entry, so that it is read only when it is needed.
fn read(path: &Path) -> Option<Fitted> {
    let (mut fitted, sizes): (Fitted, Vec<u64>) =
        rmp_serde::from_slice(&fs::read(path).ok()?).ok()?;
    for (index, (source, size)) in files(&mut fitted).zip(sizes).enumerate() {
        *source = Source::from_file(&path.with_extension(index.to_string()))
            .ok()
            .filter(|file| file.size() == size)?;
    }
    eviction::mark_used(path);
    Some(fitted)
}

fn write(path: &Path, mut fitted: Fitted) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    damda_core::folder::create_private(folder)?;
    let mut sizes = Vec::new();
    for (index, source) in files(&mut fitted).enumerate() {
        let mut file = NamedTempFile::new_in(folder)?;
        sizes.push(io::copy(&mut source.reader()?, &mut file)?);
        file.persist(path.with_extension(index.to_string()))?;
        *source = bytes::Bytes::new().into();
    }
    let mut entry = NamedTempFile::new_in(folder)?;
    entry.write_all(&crate::decode::encode(&(fitted, sizes)))?;
    entry.persist(path).map(drop).map_err(io::Error::from)
}
