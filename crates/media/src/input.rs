//! A file to be fitted, with what its sender said about it.

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use damda_core::{ContentHash, OwnerId};

use crate::Source;
use crate::error::Result;
use crate::watcher::{ReadSoFar, Watcher};

/// A file to be fitted.
#[derive(Debug, Clone)]
pub struct Input {
    pub(crate) name: String,
    pub(crate) source: Source,
    pub(crate) content_type: Option<String>,
    pub(crate) owner: OwnerId,
    pub(crate) hash: Option<ContentHash>,
    pub(crate) selection: Selection,
    pub(crate) is_from_administrator: bool,
    pub(crate) watcher: Watcher,
}

/// What is sent of a document or a transcript. Not part of the stable API.
#[doc(hidden)]
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize)]
pub enum Selection {
    /// As much as fits, from its start.
    #[default]
    FromStart,
    /// The same, with scanned pages as its only figures.
    WithoutPictures,
    /// All of it if it fits, and otherwise its outline.
    WholeOrOutline,
    /// These of [`Media::passages`](crate::Media::passages), the most wanted first.
    Passages(Vec<usize>),
}

impl Input {
    /// A file on disk. It is read only as far as each step needs.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
        Ok(Self::new(name.into(), Source::from_file(path)?))
    }

    /// A file in memory. The name's extension counts only if the bytes do not decide the format.
    pub fn from_bytes(name: impl Into<String>, bytes: impl Into<Bytes>) -> Self {
        Self::new(name.into(), bytes.into().into())
    }

    /// This is for Damda's own crates, and is not part of the stable API. The file is deleted when
    /// the last clone is dropped.
    #[doc(hidden)]
    pub fn from_temporary(path: tempfile::TempPath) -> std::io::Result<Self> {
        Ok(Self::new(String::new(), Source::from_temporary(path)?))
    }

    pub(crate) fn new(name: String, source: Source) -> Self {
        Self {
            name,
            source,
            content_type: None,
            owner: "".into(),
            hash: None,
            selection: Selection::default(),
            is_from_administrator: false,
            watcher: Watcher::default(),
        }
    }

    /// Calls `watch` as a long recording is transcribed, or a scan's pages are read.
    #[must_use]
    pub fn with_watcher(mut self, watch: impl Fn(ReadSoFar) + Send + Sync + 'static) -> Self {
        self.watcher = Watcher(Some(Arc::new(watch)));
        self
    }

    /// Gives the file another name.
    #[must_use]
    pub fn with_name(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    /// Adds the declared media type, which counts only if neither bytes nor name decide.
    #[must_use]
    pub fn with_content_type(mut self, content_type: impl Into<String>) -> Self {
        self.content_type = Some(content_type.into());
        self
    }

    /// Says whose file it is. Cached results are never shared between owners.
    #[must_use]
    pub fn with_owner(mut self, owner: OwnerId) -> Self {
        self.owner = owner;
        self
    }

    /// Gives the content's hash where it is already known, which saves reading the file for it.
    #[must_use]
    pub fn with_hash(mut self, hash: ContentHash) -> Self {
        self.hash = Some(hash);
        self
    }

    /// For Damda's own crates; not part of the stable API.
    #[doc(hidden)]
    #[must_use]
    pub fn with_selection(mut self, selection: Selection) -> Self {
        self.selection = selection;
        self
    }

    /// Holds it to the administrator's limits. Not part of the stable API.
    #[doc(hidden)]
    #[must_use]
    pub fn with_administrator_limits(mut self) -> Self {
        self.is_from_administrator = true;
        self
    }

    /// Undoes that. Not part of the stable API.
    #[doc(hidden)]
    #[must_use]
    pub fn with_usual_limits(self) -> Self {
        Self { is_from_administrator: false, ..self }
    }

    /// The file's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its content's hash, if that was given.
    pub fn hash(&self) -> Option<ContentHash> {
        self.hash
    }

    /// The file's bytes.
    pub fn source(&self) -> &Source {
        &self.source
    }
}
