//! The text of a page, with the place of each line.

use serde::{Deserialize, Serialize};

/// A rectangle whose `y` grows downwards.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    /// The least `x`.
    pub left: f32,
    /// The least `y`.
    pub top: f32,
    /// The greatest `x`.
    pub right: f32,
    /// The greatest `y`.
    pub bottom: f32,
}

impl Bounds {
    /// The distance across.
    pub fn width(&self) -> f32 {
        self.right - self.left
    }

    /// The distance down.
    pub fn height(&self) -> f32 {
        self.bottom - self.top
    }

    /// The `y` halfway down.
    pub fn middle(&self) -> f32 {
        (self.top + self.bottom) / 2.0
    }

    /// The least rectangle that holds both.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self {
            left: self.left.min(other.left),
            top: self.top.min(other.top),
            right: self.right.max(other.right),
            bottom: self.bottom.max(other.bottom),
        }
    }

    /// The width that the two share. It is negative where a gap lies between them.
    pub fn overlap_across(&self, other: &Self) -> f32 {
        self.right.min(other.right) - self.left.max(other.left)
    }
}

/// An unbroken run of text: a line, or one cell of a table's row.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TextLine {
    /// The words.
    pub text: String,
    /// How sure the reader is of each character, from 0 to 1. It is empty for typed text.
    pub confidences: Vec<f32>,
    /// Its box in the file, as fractions of the page's width and height.
    pub bounds: Option<Bounds>,
    /// Its box once the page is turned upright and level, in a unit that all lines share.
    pub upright: Bounds,
    /// Lines that stand side by side have the same number. Rows count in reading order.
    pub row: u32,
}

impl TextLine {
    /// A line that is certain, and has no box in a file.
    pub fn new(text: impl Into<String>, upright: Bounds) -> Self {
        Self { text: text.into(), upright, ..Self::default() }
    }

    /// The mean of its characters' confidences.
    pub fn confidence(&self) -> f32 {
        match self.confidences.len() {
            0 => 1.0,
            count => self.confidences.iter().sum::<f32>() / count as f32,
        }
    }
}

/// What one page or picture says.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PageText {
    /// The page's number, from 1. It is `None` in a file without pages, such as a recording.
    pub number: Option<u32>,
    /// The lines, in reading order.
    pub lines: Vec<TextLine>,
    /// What is printed there but could not be read, in words.
    pub loss: Option<String>,
}

impl PageText {
    /// A page without a number.
    pub fn new(lines: Vec<TextLine>) -> Self {
        Self { lines, ..Self::default() }
    }

    /// Typed or transcribed text. Tabs, bars and runs of spaces divide a row into cells.
    pub fn from_plain(text: &str) -> Self {
        let mut lines = Vec::new();
        for (row, typed) in (0..).zip(text.lines()) {
            let top = row as f32 * 2.0;
            let mut add = |text: &str, left: usize, width: usize| {
                let right = (left + width) as f32;
                let upright = Bounds { left: left as f32, top, right, bottom: top + 2.0 };
                if !text.is_empty() {
                    lines.push(TextLine { row, ..TextLine::new(text, upright) });
                }
            };
            if typed.contains(['\t', '|']) {
                // Such cells line up by their order, whatever their lengths.
                for (column, cell) in typed.split(['\t', '|']).enumerate() {
                    add(cell.trim(), column * 20, 16);
                }
                continue;
            }
            let mut left = 0;
            for cell in typed.split("  ") {
                let indent = usize::from(cell.starts_with(' '));
                add(cell.trim(), left + indent, cell.trim().chars().count());
                left += cell.chars().count() + 2;
            }
        }
        Self::new(lines)
    }

    /// The lines of each row, from left to right.
    pub fn rows(&self) -> impl Iterator<Item = &[TextLine]> {
        self.lines.chunk_by(|a, b| a.row == b.row)
    }

    /// One line of text for each row, with two spaces between its cells.
    pub fn text(&self) -> String {
        let rows = self
            .rows()
            .map(|row| row.iter().map(|line| line.text.as_str()).collect::<Vec<_>>().join("  "));
        rows.collect::<Vec<_>>().join("\n")
    }
}

/// Whether the character is a Korean syllable.
pub fn is_hangul(character: char) -> bool {
    ('가'..='힣').contains(&character)
}
