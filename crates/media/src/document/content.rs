//! A document as it leaves the decoder: Markdown in passages, and the figures that go with them.

use serde::{Deserialize, Serialize};

use crate::{Format, Note, Source};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Content {
    pub(crate) passages: Vec<Passage>,
    pub(crate) figures: Vec<Figure>,
    /// The bytes of the pictures, and of the inner PDFs whose pages are figures.
    pub(crate) files: Vec<Source>,
    pub(crate) notes: Vec<Note>,
}

/// A page, slide or sheet of a document, or a page-sized part of one.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Passage {
    /// Where it is, such as `page 3` or `sheet Costs`. It is empty in a document without pages.
    pub place: String,
    /// The number of its page or slide.
    pub number: Option<u32>,
    /// Whether it goes on from the passage before it, in the same place.
    pub is_continued: bool,
    /// The heading row of a table that began in an earlier passage.
    pub table_head: String,
    /// Its Markdown.
    pub text: String,
    /// The headings in it, each with its level.
    pub headings: Vec<(u8, String)>,
    /// Whether it is a scanned page, whose words are in its picture.
    pub is_scan: bool,
    /// Indexes into the document's figures.
    pub(crate) figures: Vec<usize>,
}

impl Passage {
    /// How many pictures it would be sent with.
    pub fn figure_count(&self) -> usize {
        self.figures.len()
    }

    /// Its place or, in a document without pages, its part. `index` counts passages from 0.
    pub fn location(&self, index: usize) -> String {
        if self.place.is_empty() { format!("part {}", index + 1) } else { self.place.clone() }
    }
}

/// Something that has to be seen, since the text does not hold it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Figure {
    /// `number` counts the document's pictures from 1, and `file` is an index into its files.
    Picture { number: u32, format: Format, file: usize },
    /// `file` is `None` for the attachment itself. A scan has no text that can be relied on.
    PdfPage { file: Option<usize>, number: u32, is_scan: bool },
}

impl Figure {
    pub(crate) fn is_scan(&self) -> bool {
        matches!(self, Self::PdfPage { is_scan: true, .. })
    }
}
