//! Measures JSON as it arrives, so that a body which would be costly to parse never is.

use damda_core::units;

use super::reader::{MAX_TEXT_BYTES, too_large};
use crate::error::{ApiError, Result};

const MAX_DEPTH: u32 = 64;
/// A parsed value takes some tens of bytes, however few it took in the body.
const MAX_VALUES: u32 = 250_000;
/// The fields whose strings are files, and do not count as text.
const FILE_FIELDS: [&[u8]; 6] =
    [b"url", b"data", b"file_data", b"base64", b"image_url", b"file_url"];
const LONGER_THAN_THOSE: usize = 10;

#[derive(Default)]
pub(super) struct Shape {
    depth: u32,
    values: u32,
    text_bytes: usize,
    /// The beginning of the latest string.
    latest: Vec<u8>,
    in_string: bool,
    in_file: bool,
    is_escaped: bool,
}

impl Shape {
    pub(super) fn follow(&mut self, chunk: &[u8]) -> Result<()> {
        for &byte in chunk {
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'"' if self.in_string => self.in_string = false,
                _ if self.in_string => {
                    self.is_escaped = byte == b'\\';
                    self.text_bytes += usize::from(!self.in_file);
                    if self.latest.len() < LONGER_THAN_THOSE {
                        self.latest.push(byte);
                    }
                }
                b'"' => {
                    self.in_string = true;
                    self.in_file = FILE_FIELDS.contains(&&*self.latest);
                    self.latest.clear();
                }
                // Serde would take a list for a struct's fields in order.
                b'[' if self.depth == 0 => {
                    return Err(not_json("an object is expected, not a list"));
                }
                b'{' | b'[' if self.depth == MAX_DEPTH => {
                    return Err(not_json(format!("it is nested more than {MAX_DEPTH} deep")));
                }
                b'{' | b'[' => {
                    self.depth += 1;
                    self.values += 1;
                }
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                b',' => self.values += 1,
                _ => {}
            }
        }
        if self.values > MAX_VALUES {
            return Err(too_large(format!("the body has more than {MAX_VALUES} JSON values")));
        }
        if self.text_bytes > MAX_TEXT_BYTES {
            let message =
                format!("the body has over {} of text", units::bytes(MAX_TEXT_BYTES as u64));
            return Err(ApiError::bad_request("context_length_exceeded", message));
        }
        Ok(())
    }
}

pub(super) fn not_json(problem: impl std::fmt::Display) -> ApiError {
    ApiError::bad_request("invalid_json", format!("the body is not valid JSON: {problem}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The code of the refusal, if the body is refused when it arrives in pieces of this size.
    fn refusal(body: &str, piece: usize) -> Option<&'static str> {
        let mut shape = Shape::default();
        let outcome = body.as_bytes().chunks(piece).try_for_each(|chunk| shape.follow(chunk));
        outcome.err().map(|error| error.logged().code)
    }

    #[test]
    fn brackets_nest_only_outside_strings() {
        let brackets = "[".repeat(MAX_DEPTH as usize);
        for piece in [1, 1000] {
            assert_eq!(refusal(&format!(r#"{{"a": {brackets}"#), piece), Some("invalid_json"));
            assert_eq!(refusal(&format!(r#"{{"a": "\"{brackets}"}}"#), piece), None);
        }
    }

    #[test]
    fn a_file_does_not_count_as_text() {
        let body = |field| format!(r#"{{"{field}": "{}"}}"#, "A".repeat(MAX_TEXT_BYTES + 1));
        assert_eq!(refusal(&body("file_data"), 4096), None);
        assert_eq!(refusal(&body("content"), 4096), Some("context_length_exceeded"));
    }
}
