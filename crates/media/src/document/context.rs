//! What the readers of one attachment share: its figures, its notes, and the limits on its size.

use std::collections::HashMap;

use bytes::Bytes;
use damda_core::{ContentHash, Kind, units};

use super::content::Figure;
use super::model::{Block, Inline, Place, Section, Text};
use crate::error::Result;
use crate::{Format, Input, MediaError, Note, detect, image};

/// A sheet of a million rows unpacks to about this.
const MAX_UNPACKED_BYTES: u64 = 500_000_000;
/// Office XML packs about 10 to 1, and very repetitive sheets 40 to 1.
const MAX_RATIO: u64 = 100;
const ALWAYS_ALLOWED_BYTES: u64 = 20_000_000;
/// A forwarded mail with a ZIP of documents that hold workbooks is this deep.
const MAX_NESTING: usize = 4;
const MAX_INNER_FILES: usize = 1000;
const MAX_CELLS: usize = 20_000_000;
/// A bullet or a spacer shows nothing.
const SMALLEST_SIDE: u32 = 16;

type ReadSections = fn(Format, Bytes, &mut Context) -> Result<Vec<Section>>;

pub(super) struct Context {
    pub(super) figures: Vec<Figure>,
    pub(super) files: Vec<Bytes>,
    pub(super) notes: Vec<Note>,
    /// The sections of the files inside the attachment.
    pub(super) inner_sections: Vec<Section>,
    pub(super) max_pages: u32,
    read_sections: ReadSections,
    /// The names of the inner files that lead to the one being read.
    path: Vec<String>,
    inner_files: usize,
    pictures: HashMap<ContentHash, usize>,
    file_bytes: u64,
    unpacked_bytes: u64,
    cells: usize,
}

impl Context {
    pub(super) fn new(file_bytes: u64, max_pages: u32, read_sections: ReadSections) -> Self {
        Self {
            figures: Vec::new(),
            files: Vec::new(),
            notes: Vec::new(),
            inner_sections: Vec::new(),
            max_pages,
            read_sections,
            path: Vec::new(),
            inner_files: 0,
            pictures: HashMap::new(),
            file_bytes,
            unpacked_bytes: 0,
            cells: 0,
        }
    }

    pub(super) fn is_inner_file(&self) -> bool {
        !self.path.is_empty()
    }

    pub(super) fn note(&mut self, mut note: Note) {
        if self.is_inner_file() {
            note.text = format!("{}: {}", self.path.join("/"), note.text);
        }
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub(super) fn loss(&mut self, what: impl Into<String>) {
        self.note(Note::loss(what));
    }

    /// Gives `None`, and a note, for a part that the rest of the document can do without.
    pub(super) fn optional<T>(&mut self, what: &str, read: Result<T>) -> Result<Option<T>> {
        match read {
            Err(error @ MediaError::OverLimit { .. }) => Err(error),
            Err(error) => {
                self.loss(format!("{what} was left out: {error}"));
                Ok(None)
            }
            Ok(read) => Ok(Some(read)),
        }
    }

    /// How many bytes may be unpacked, at all levels of nesting together.
    fn bytes_allowed(&self) -> u64 {
        (self.file_bytes * MAX_RATIO).clamp(ALWAYS_ALLOWED_BYTES, MAX_UNPACKED_BYTES)
    }

    pub(super) fn count_unpacked(&mut self, bytes: u64) -> Result<()> {
        self.unpacked_bytes = self.unpacked_bytes.saturating_add(bytes);
        if self.unpacked_bytes <= self.bytes_allowed() {
            return Ok(());
        }
        Err(MediaError::over(
            format!("an unpacked size of {}", units::bytes(self.unpacked_bytes)),
            format!(
                "{} for a file of {}",
                units::bytes(self.bytes_allowed()),
                units::bytes(self.file_bytes)
            ),
        ))
    }

    /// Spans and repeats let a few bytes stand for any number of cells.
    pub(super) fn count_cells(&mut self, cells: usize) -> Result<()> {
        self.cells = self.cells.saturating_add(cells);
        let allowed = MAX_CELLS.min(self.bytes_allowed() as usize / 10);
        if self.cells > allowed {
            return Err(MediaError::over("the size of its tables", format!("{allowed} cells")));
        }
        Ok(())
    }

    /// Adds a picture to `text`, or says why it cannot be shown.
    pub(super) fn picture(&mut self, text: &mut Text, data: Option<Bytes>, alternative: &str) {
        let Some(data) = data else {
            self.loss("a picture that is linked or missing was left out");
            return text.remark(missing_picture(alternative));
        };
        let hash = ContentHash::of(&data);
        if let Some(&index) = self.pictures.get(&hash) {
            return text.0.push(Inline::Figure(index, alternative.to_owned()));
        }
        let format = detect::detect(&Input::from_bytes("", data.clone())).ok();
        let Some(format) = format.filter(|format| format.kind() == Kind::Image) else {
            self.loss("a drawing in a format that is not read, such as EMF or WMF, was left out");
            return text.remark(missing_picture(alternative));
        };
        let size = image::probe(format, &data).map(|facts| facts.size);
        if size.is_ok_and(|size| size.width.max(size.height) <= SMALLEST_SIDE) {
            return text.push(alternative, Default::default());
        }
        text.0.push(Inline::Figure(self.figures.len(), alternative.to_owned()));
        self.pictures.insert(hash, self.figures.len());
        let number = self.pictures.len() as u32;
        self.figures.push(Figure::Picture { number, format, file: self.files.len() });
        self.files.push(data);
    }

    /// Reads a file inside the present one. If it cannot be read, a note says so.
    pub(super) fn attach(&mut self, name: &str, data: Bytes) -> Result<()> {
        self.inner_files += 1;
        if self.path.len() == MAX_NESTING {
            return Err(MediaError::over("its nesting", format!("{MAX_NESTING} files deep")));
        }
        if self.inner_files > MAX_INNER_FILES {
            return Err(MediaError::over("the number of files in it", MAX_INNER_FILES.to_string()));
        }
        let at = self.inner_sections.len();
        self.path.push(name.to_owned());
        let file = self.path.join("/");
        let read = self.read_inner(name, data);
        self.path.pop();
        let mut sections = self.optional(name, read)?.unwrap_or_default();
        if let [Section { place: place @ Place::Page(_), .. }] = &mut sections[..] {
            *place = Place::Body;
        }
        sections.iter_mut().for_each(|section| section.file = Some(file.clone()));
        self.inner_sections.splice(at..at, sections);
        Ok(())
    }

    fn read_inner(&mut self, name: &str, data: Bytes) -> Result<Vec<Section>> {
        if data.is_empty() {
            return Ok(Section::body(Vec::new()));
        }
        let format = detect::detect(&Input::from_bytes(name, data.clone()))?;
        match format.kind() {
            Kind::Image => {
                let mut text = Text::default();
                self.picture(&mut text, Some(data), "");
                Ok(Section::body(vec![Block::Paragraph(text)]))
            }
            Kind::Document => (self.read_sections)(format, data, self),
            _ => Err(MediaError::Unsupported(format!(
                "{format} is not read inside another file; send it on its own"
            ))),
        }
    }

    /// Makes a figure of a page of the PDF at `file`.
    pub(super) fn pdf_page(&mut self, file: Option<usize>, number: u32, is_scan: bool) -> Inline {
        self.figures.push(Figure::PdfPage { file, number, is_scan });
        Inline::Figure(self.figures.len() - 1, String::new())
    }

    pub(super) fn check_pages(&self, pages: usize) -> Result<()> {
        crate::plan::check_pages(self.max_pages, pages.try_into().unwrap_or(u32::MAX))
    }
}

fn missing_picture(alternative: &str) -> String {
    match alternative.trim() {
        "" => "picture, not shown".into(),
        alternative => format!("picture, not shown: {alternative}"),
    }
}

/// An error about a file of `format`, for `map_err`.
pub(super) fn damaged<E: std::fmt::Display>(format: Format) -> impl Fn(E) -> MediaError {
    move |error| MediaError::damaged(format, error)
}
