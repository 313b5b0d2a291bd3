//! Where a value is printed.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::document::{Document, Span};

/// A line of a transcript may be all of it, so only this much is quoted on each side of a value.
const CONTEXT_BYTES: usize = 100;

/// The source of one value in an answer.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Evidence {
    /// The value's place in the answer, as a JSON Pointer such as `/items/0/price`.
    pub path: String,
    /// Whether the value is in the source. One that is not was derived or invented.
    pub found: bool,
    /// The line that holds it, as it was read.
    pub text: Option<String>,
    /// The attachment's name; null for the message's own words.
    pub file: Option<String>,
    /// The page, from 1, if the file has pages.
    pub page: Option<u32>,
    /// The line's left, top, right and bottom, as fractions of the page's width and height.
    #[serde(rename = "box")]
    #[schema(value_type = Option<Vec<f64>>)]
    pub bounds: Option<[f64; 4]>,
}

impl Evidence {
    pub(crate) fn missing(path: &str) -> Self {
        Self { path: path.to_owned(), ..Self::default() }
    }

    pub(crate) fn at(path: &str, document: &Document, span: &Span) -> Self {
        let cell = &document.cells[span.cell];
        let rounded = |fraction: f32| (f64::from(fraction) * 1e4).round() / 1e4;
        let text = cell.text();
        let start = text.floor_char_boundary(span.bytes.start.saturating_sub(CONTEXT_BYTES));
        let end = text.ceil_char_boundary(
            span.bytes.end.min(span.bytes.start + 4 * CONTEXT_BYTES) + CONTEXT_BYTES,
        );
        Self {
            path: path.to_owned(),
            found: true,
            text: Some(text[start..end].to_owned()),
            file: document.file.clone(),
            page: cell.page,
            bounds: cell.line.bounds.map(|it| [it.left, it.top, it.right, it.bottom].map(rounded)),
        }
    }
}

/// The JSON Pointer of a property.
pub(crate) fn child_path(parent: &str, name: &str) -> String {
    format!("{parent}/{}", name.replace('~', "~0").replace('/', "~1"))
}
