//! Reads the configuration file, and words its errors. They never quote a line, which may hold a
//! secret.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::Config;
use crate::usage_error::usage;

/// The file that a configuration came from, for pointing at its lines.
#[derive(Default)]
pub struct Origin {
    pub path: PathBuf,
    text: String,
}

impl Origin {
    /// An error about whatever is at byte `offset`.
    pub fn error(&self, offset: usize, problem: impl std::fmt::Display) -> anyhow::Error {
        let line = self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
        usage(format!("{}, line {line}: {problem}", self.path.display()))
    }

    /// An error about the value at a dotted path.
    pub fn error_at(&self, path: &str, problem: impl std::fmt::Display) -> anyhow::Error {
        self.error(self.offset_of(path).unwrap_or(0), problem)
    }

    /// Whether the file gives a value at a dotted path.
    pub fn has(&self, path: &str) -> bool {
        self.offset_of(path).is_some()
    }

    fn offset_of(&self, path: &str) -> Option<usize> {
        let root = toml::de::DeTable::parse(&self.text).ok()?;
        let mut keys = path.split('.');
        let first = root.get_ref().get(keys.next()?)?;
        Some(keys.try_fold(first, |table, key| table.get_ref().get(key))?.span().start)
    }

    /// The key before the `=` on the line of byte `offset`, if that is where a value begins.
    fn key_before(&self, offset: usize) -> Option<&str> {
        let before =
            self.text.get(..offset)?.trim_end_matches([' ', '\t', '[']).strip_suffix('=')?;
        before.trim_end().rsplit(['\n', ' ', '\t', '{', ',']).next()
    }
}

impl Config {
    /// A missing file is an error only if it was asked for by name.
    pub fn read(path: &Path, must_exist: bool) -> anyhow::Result<Self> {
        let bytes = match std::fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound && !must_exist => Vec::new(),
            result => result.map_err(|error| {
                usage(format!("cannot read the configuration {}: {error}", path.display()))
            })?,
        };
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        let origin = Origin { path: path.to_owned(), text: text.replace("\r\n", "\n") };
        if malformed {
            return Err(origin.error(
                origin.text.find('\u{fffd}').unwrap_or(0),
                "the file is not UTF-8; save it with that encoding",
            ));
        }
        match toml::from_str::<Self>(&origin.text) {
            Ok(config) => Ok(Self { origin, ..config }),
            Err(error) => {
                let offset = error.span().map_or(0, |span| span.start);
                let key =
                    origin.key_before(offset).map(|key| format!("{key}: ")).unwrap_or_default();
                Err(origin.error(offset, format!("{key}{}", reword(error.message()))))
            }
        }
    }
}

/// Puts the parser's messages in the user's terms, with the nearest valid name.
fn reword(message: &str) -> String {
    let what = [("unknown field", "key"), ("unknown variant", "value")]
        .into_iter()
        .find(|(start, _)| message.starts_with(start));
    let mut names = message.split('`').skip(1).step_by(2);
    if let Some(((_, what), given)) = what.zip(names.next()) {
        let suggestion = nearest(given, names.clone()).map(|name| {
            let is_far = strsim::jaro_winkler(&given.to_lowercase(), name) < 0.6;
            let all = if is_far {
                format!(", of: {}", Vec::from_iter(names).join(", "))
            } else {
                String::new()
            };
            format!("; the nearest valid one is `{name}`{all}")
        });
        return format!("unknown {what} `{given}`{}", suggestion.unwrap_or_default());
    }
    let (problem, expected) = message.split_once(", expected ").unwrap_or((message, ""));
    let expected = match expected {
        "" => return message.to_owned(),
        "a nonzero u32" | "a nonzero u64" => "a whole number above 0",
        "u32" | "u64" | "i64" => "a whole number",
        "f64" => "a number",
        "a boolean" => "true or false",
        "a sequence" => "a list in square brackets",
        other if other == "a map" || other.starts_with("struct ") => "a table",
        other => other,
    };
    // What was found is left out when it is text, which may be a key in the wrong place.
    if problem.starts_with("invalid type: string") {
        format!("expected {expected}, not quoted text")
    } else {
        format!("{problem}, expected {expected}")
    }
}

pub fn nearest<'a>(given: &str, valid: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given = given.to_lowercase();
    valid
        .into_iter()
        .max_by(|a, b| strsim::jaro_winkler(&given, a).total_cmp(&strsim::jaro_winkler(&given, b)))
}
