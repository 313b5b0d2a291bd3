//! A ZIP archive of parts, as around an office file or a book.

use std::collections::HashMap;
use std::io::{Cursor, Read};

use bytes::Bytes;
use percent_encoding::percent_decode_str;
use zip::ZipArchive;

use super::context::{Context, damaged};
use super::text;
use super::xml::{self, Element};
use crate::error::Result;
use crate::{Format, MediaError};

const MAX_ENTRIES: usize = 20_000;

pub(super) struct Package {
    pub(super) format: Format,
    archive: ZipArchive<Cursor<Bytes>>,
    /// Each entry's name, by its index.
    pub(super) names: Vec<String>,
    /// Each entry's index by its name in lower case, and whether it has been read.
    entries: HashMap<String, (usize, bool)>,
    shared: HashMap<usize, Bytes>,
}

/// What one part of an Office file refers to, in the order of the file.
#[derive(Default)]
pub(super) struct Relationships {
    all: Vec<Relationship>,
    by_id: HashMap<String, usize>,
}

pub(super) struct Relationship {
    /// The last word of its type, such as `image`.
    pub(super) kind: String,
    /// A part's full name, or an external address.
    pub(super) target: String,
}

impl Package {
    /// Refuses a ZIP bomb by its declared sizes. Reading holds each entry to what it declared.
    pub(super) fn open(format: Format, bytes: Bytes, context: &mut Context) -> Result<Self> {
        let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged(format))?;
        if archive.len() > MAX_ENTRIES {
            let entries = format!("{} entries", archive.len());
            return Err(MediaError::over(entries, MAX_ENTRIES.to_string()));
        }
        let mut declared = 0u64;
        let mut raw_names = Vec::new();
        for index in 0..archive.len() {
            let entry = archive.by_index_raw(index).map_err(damaged(format))?;
            if entry.encrypted() {
                return Err(MediaError::Locked);
            }
            declared = declared.saturating_add(entry.size());
            raw_names.extend(entry.name_raw().iter().filter(|&&byte| byte != b'\n'));
            raw_names.push(b'\n');
        }
        context.count_unpacked(declared)?;
        // Windows writes the names in its own code page, which all of them together show best.
        let names = text::decode(&raw_names).0.replace('\\', "/");
        let mut names: Vec<String> = names.split('\n').map(str::to_owned).collect();
        names.resize(archive.len(), String::new());
        let entries = names.iter().enumerate();
        let entries = entries.map(|(index, name)| (key(name), (index, false))).collect();
        Ok(Self { format, archive, names, entries, shared: HashMap::new() })
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.entries.contains_key(&key(name))
    }

    /// A part that is read again counts again, or many references to one part would be a bomb.
    pub(super) fn bytes(&mut self, name: &str, context: &mut Context) -> Result<Bytes> {
        let missing = || MediaError::damaged(self.format, format!("its part {name} is missing"));
        let (index, was_read) = self.entries.get_mut(&key(name)).ok_or_else(missing)?;
        let index = *index;
        let was_read = std::mem::replace(was_read, true);
        let data = self.entry(index)?;
        if was_read {
            context.count_unpacked(data.len() as u64)?;
        }
        Ok(data)
    }

    /// A part that many others may refer to, such as a logo. It is unpacked once.
    pub(super) fn shared_bytes(&mut self, name: &str) -> Option<Bytes> {
        let (index, _) = *self.entries.get(&key(name))?;
        if !self.shared.contains_key(&index) {
            let data = self.entry(index).ok()?;
            self.shared.insert(index, data);
        }
        self.shared.get(&index).cloned()
    }

    pub(super) fn entry(&mut self, index: usize) -> Result<Bytes> {
        let entry = self.archive.by_index(index).map_err(damaged(self.format))?;
        let size = entry.size();
        let mut data = Vec::new();
        entry.take(size + 1).read_to_end(&mut data).map_err(damaged(self.format))?;
        if data.len() as u64 > size {
            return Err(MediaError::damaged(
                self.format,
                "an entry unpacks to more than it declares",
            ));
        }
        Ok(data.into())
    }

    /// A part's XML, which is UTF-8 unless a byte order mark says otherwise.
    pub(super) fn xml(&mut self, name: &str, context: &mut Context) -> Result<String> {
        Ok(encoding_rs::UTF_8.decode(&self.bytes(name, context)?).0.into_owned())
    }

    /// The relationships of a part, or of the package itself if `part` is empty.
    pub(super) fn relationships(
        &mut self,
        part: &str,
        context: &mut Context,
    ) -> Result<Relationships> {
        let (folder, file) = part.rsplit_once('/').unwrap_or(("", part));
        let name = format!("{folder}/_rels/{file}.rels");
        let mut found = Relationships::default();
        if !self.has(&name) {
            return Ok(found);
        }
        let text = self.xml(&name, context)?;
        for entry in xml::parse(self.format, &text)?.root_element().elements() {
            let target = entry.get("Target").unwrap_or_default();
            let is_external =
                entry.get("TargetMode") == Some("External") || target.starts_with('#');
            let kind = entry.get("Type").and_then(|kind| kind.rsplit('/').next());
            found.by_id.insert(entry.get("Id").unwrap_or_default().to_owned(), found.all.len());
            found.all.push(Relationship {
                kind: kind.unwrap_or_default().to_owned(),
                target: if is_external { target.to_owned() } else { resolve(part, target) },
            });
        }
        Ok(found)
    }

    /// The name of an Office file's main part.
    pub(super) fn main_part(&mut self, usual: &str, context: &mut Context) -> Result<String> {
        let relationships = self.relationships("", context)?;
        Ok(relationships.first_of("officeDocument").unwrap_or(usual).to_owned())
    }
}

impl Relationships {
    pub(super) fn get(&self, id: Option<&str>) -> Option<&Relationship> {
        Some(&self.all[*self.by_id.get(id?)?])
    }

    pub(super) fn target(&self, id: Option<&str>) -> Option<&str> {
        Some(&self.get(id)?.target)
    }

    pub(super) fn all_of<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a str> {
        self.all.iter().filter(move |it| it.kind == kind).map(|it| it.target.as_str())
    }

    pub(super) fn first_of<'a>(&'a self, kind: &'a str) -> Option<&'a str> {
        self.all_of(kind).next()
    }
}

fn key(name: &str) -> String {
    percent_decode_str(name.trim_start_matches('/')).decode_utf8_lossy().to_lowercase()
}

/// The full name of what `part` refers to as `target`.
pub(super) fn resolve(part: &str, target: &str) -> String {
    let mut path: Vec<&str> = part.split('/').collect();
    path.pop();
    if target.starts_with('/') {
        path.clear();
    }
    for step in target.split(['/', '\\']) {
        match step {
            ".." => drop(path.pop()),
            "." | "" => {}
            name => path.push(name),
        }
    }
    path.join("/")
}
