//! A file's text as rows of cells, and spans within those cells.

use std::ops::Range;

use damda_core::{Bounds, PageText, TextLine};

use crate::label::Label;
use crate::text::is_cjk;

/// Text from which values may come.
#[derive(Debug, Clone, Default)]
pub struct Source {
    /// The attachment's name; `None` for a message's own words.
    pub file: Option<String>,
    /// What it says.
    pub pages: Vec<PageText>,
}

impl Source {
    /// Whether it has no text at all.
    pub fn is_blank(&self) -> bool {
        self.pages.iter().all(|page| page.lines.is_empty())
    }
}

pub(crate) struct Document {
    pub(crate) file: Option<String>,
    /// In reading order.
    pub(crate) cells: Vec<Cell>,
    /// The cells of each row.
    pub(crate) rows: Vec<Range<usize>>,
}

pub(crate) struct Cell {
    pub(crate) line: TextLine,
    pub(crate) row: usize,
    pub(crate) page: Option<u32>,
}

/// Some bytes of one cell.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Span {
    pub(crate) cell: usize,
    pub(crate) bytes: Range<usize>,
}

impl Cell {
    pub(crate) fn text(&self) -> &str {
        &self.line.text
    }

    pub(crate) fn place(&self) -> &Bounds {
        &self.line.upright
    }

    pub(crate) fn is_ocr(&self) -> bool {
        !self.line.confidences.is_empty()
    }
}

impl Document {
    pub(crate) fn new(source: &Source) -> Self {
        let mut document = Self { file: source.file.clone(), cells: Vec::new(), rows: Vec::new() };
        for page in &source.pages {
            for lines in page.rows() {
                let start = document.cells.len();
                let row = document.rows.len();
                let cells = joined(lines).into_iter();
                document.cells.extend(cells.map(|line| Cell { line, row, page: page.number }));
                document.rows.push(start..document.cells.len());
            }
        }
        document
    }

    pub(crate) fn whole(&self, cell: usize) -> Span {
        Span { cell, bytes: 0..self.cells[cell].text().len() }
    }

    pub(crate) fn text(&self, span: &Span) -> &str {
        &self.cells[span.cell].text()[span.bytes.clone()]
    }

    pub(crate) fn label(&self, span: &Span) -> Label {
        Label::read(self.text(span), self.cells[span.cell].is_ocr())
    }

    pub(crate) fn row_text(&self, row: usize) -> String {
        self.cells[self.rows[row].clone()].iter().map(Cell::text).collect::<Vec<_>>().join("  ")
    }

    pub(crate) fn row_label(&self, row: usize) -> Label {
        Label::read(&self.row_text(row), self.cells[self.rows[row].start].is_ocr())
    }

    /// Returns the lowest OCR confidence among the span's letters and digits.
    pub(crate) fn confidence(&self, span: &Span) -> f32 {
        let line = &self.cells[span.cell].line;
        let characters = line.text.char_indices().zip(&line.confidences);
        let inside =
            characters.filter(|((at, c), _)| span.bytes.contains(at) && c.is_alphanumeric());
        inside.map(|(_, &confidence)| confidence).fold(1.0, f32::min)
    }

    pub(crate) fn right_of(&self, cell: usize) -> Option<usize> {
        Some(cell + 1).filter(|next| self.rows[self.cells[cell].row].contains(next))
    }

    pub(crate) fn left_of(&self, cell: usize) -> Option<usize> {
        cell.checked_sub(1).filter(|before| self.rows[self.cells[cell].row].contains(before))
    }

    /// The cell straight under this one, if it is near enough to belong to it.
    pub(crate) fn below(&self, cell: usize) -> Option<usize> {
        let row = self.cells[cell].row;
        self.in_line_with(cell, (row + 1..self.rows.len()).take(3))
    }

    pub(crate) fn above(&self, cell: usize) -> Option<usize> {
        self.in_line_with(cell, (0..self.cells[cell].row).rev().take(3))
    }

    fn in_line_with(&self, cell: usize, mut rows: impl Iterator<Item = usize>) -> Option<usize> {
        let ours = &self.cells[cell];
        let shared = |&other: &usize| ours.place().overlap_across(self.cells[other].place());
        let found = rows.find_map(|row| {
            let overlapping = self.rows[row].clone().filter(|other| shared(other) > 0.0);
            overlapping.max_by(|a, b| shared(a).total_cmp(&shared(b)))
        })?;
        let theirs = &self.cells[found];
        let heights = ours.place().height() + theirs.place().height();
        let distance = (ours.place().middle() - theirs.place().middle()).abs();
        (ours.page == theirs.page && distance < 1.25 * heights).then_some(found)
    }
}

impl Span {
    /// A part of it, given in bytes from its own start.
    pub(crate) fn part(&self, bytes: Range<usize>) -> Self {
        Self {
            cell: self.cell,
            bytes: self.bytes.start + bytes.start..self.bytes.start + bytes.end,
        }
    }
}

/// Joins pieces that belong in one cell: a letter-spaced label such as `합    계`, a colon that
/// stands apart from its label, and a name that OCR has split.
fn joined(lines: &[TextLine]) -> Vec<TextLine> {
    let is_syllable = |word: Option<&str>| {
        word.is_some_and(|word| word.starts_with(is_cjk) && word.trim_end_matches(':').len() == 3)
    };
    let mut cells: Vec<TextLine> = Vec::new();
    for line in lines {
        let continues = |last: &&mut TextLine| {
            // OCR's boxes have margins, so those of neighbouring words overlap.
            let is_next_word = !line.confidences.is_empty()
                && last.upright.overlap_across(&line.upright) > -0.15 * line.upright.height()
                && last.text.ends_with(|c: char| c.is_alphabetic() || c == '&')
                && line.text.starts_with(|c: char| c.is_alphabetic() || c == '&');
            is_next_word
                || line.text.starts_with([':', '：'])
                || (is_syllable(last.text.rsplit(' ').next())
                    && !last.text.contains(':')
                    && is_syllable(line.text.split(' ').next()))
        };
        match cells.last_mut().filter(continues) {
            Some(last) => {
                last.text.extend([" ", &line.text]);
                last.confidences.extend(line.confidences.first());
                last.confidences.extend(&line.confidences);
                last.upright = last.upright.union(line.upright);
                last.bounds = last.bounds.zip(line.bounds).map(|(ours, theirs)| ours.union(theirs));
            }
            None => cells.push(line.clone()),
        }
    }
    cells
}
