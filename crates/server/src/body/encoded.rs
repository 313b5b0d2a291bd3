//! Files inside JSON. They are decoded as they are parsed, and large ones go to disk.

use std::fmt;
use std::marker::PhantomData;

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use damda_engine::{Attachment, InputItem};
use damda_media::{Input, Source};
use serde::de::{Deserialize, Deserializer, Error, Visitor};
use unicode_normalization::UnicodeNormalization;

use super::spool::Spool;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);
const MAX_NAME_CHARS: usize = 200;
const MAX_UNDECIDED_BYTES: usize = 256 << 10;
const MAX_URL_BYTES: usize = 16 << 10;

/// A file as base64, or as a data URL.
pub(crate) struct Base64(Input);

/// A string that a later field says the meaning of. A long one that is valid base64 is decoded at
/// once, so that it is not held in memory.
pub(crate) enum Base64OrText {
    Decoded(Base64),
    Undecided(String),
}

/// A data URL, or one to fetch.
pub(crate) enum FileUrl {
    Inline(Input),
    Remote(String),
}

/// Of a sender's name for a file, only the last part of a path is kept.
pub(crate) fn attachment(name: &str, unnamed: &str, input: Input) -> Attachment {
    let last = name.rsplit(['/', '\\']).next().unwrap_or_default().replace(char::is_control, "");
    // A Mac writes a Korean name as separate jamo.
    let last: String = last.nfc().collect();
    // The end is kept, for its extension.
    let start = last.char_indices().rev().nth(MAX_NAME_CHARS - 1).map_or(0, |(at, _)| at);
    let name = Some(last[start..].trim()).filter(|name| !name.is_empty()).unwrap_or(unnamed);
    Attachment { name: name.to_owned(), input: Ok(input.with_name(name)) }
}

impl Base64 {
    pub(crate) fn item(self, name: Option<&str>, content_type: Option<&str>) -> InputItem {
        let input = match content_type {
            Some(content_type) => self.0.with_content_type(content_type),
            None => self.0,
        };
        InputItem::File(attachment(name.unwrap_or_default(), "file", input))
    }
}

impl Base64OrText {
    pub(crate) fn into_file(self) -> Result<Base64, String> {
        match self {
            Self::Decoded(file) => Ok(file),
            Self::Undecided(text) => Base64::from_text(&text),
        }
    }

    pub(crate) fn into_text(self) -> Result<String, String> {
        match self {
            Self::Decoded(_) => Err("this text reads as base64; send it as a base64 source".into()),
            Self::Undecided(text) => Ok(text),
        }
    }
}

impl FromText for Base64OrText {
    fn from_text(text: &str) -> Result<Self, String> {
        let is_encoded = text.len() > MAX_UNDECIDED_BYTES && !text.contains(' ');
        let decoded = is_encoded.then(|| Base64::from_text(text).ok()).flatten();
        Ok(decoded.map_or_else(|| Self::Undecided(text.to_owned()), Self::Decoded))
    }
}

impl<'de> Deserialize<'de> for Base64OrText {
    fn deserialize<D: Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
        value.deserialize_str(Text(PhantomData))
    }
}

impl FileUrl {
    pub(crate) fn item(self, name: &str) -> InputItem {
        match self {
            Self::Inline(input) => InputItem::File(attachment(name, "file", input)),
            Self::Remote(url) => InputItem::Url(url),
        }
    }
}

/// What a JSON string is turned into, without a copy of it being made first.
trait FromText: Sized {
    fn from_text(text: &str) -> Result<Self, String>;
}

impl FromText for Base64 {
    fn from_text(text: &str) -> Result<Self, String> {
        from_data_url(text).unwrap_or_else(|| decode(text, None)).map(Self)
    }
}

impl FromText for FileUrl {
    fn from_text(text: &str) -> Result<Self, String> {
        match from_data_url(text) {
            Some(input) => input.map(Self::Inline),
            None if text.len() <= MAX_URL_BYTES && url::Url::parse(text).is_ok() => {
                Ok(Self::Remote(text.into()))
            }
            None => Err("it is neither a URL nor of the form data:TYPE;base64,DATA".into()),
        }
    }
}

struct Text<T>(PhantomData<T>);

impl<T: FromText> Visitor<'_> for Text<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
        T::from_text(text.trim()).map_err(E::custom)
    }
}

impl<'de> Deserialize<'de> for Base64 {
    fn deserialize<D: Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
        value.deserialize_str(Text(PhantomData))
    }
}

impl<'de> Deserialize<'de> for FileUrl {
    fn deserialize<D: Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
        value.deserialize_str(Text(PhantomData))
    }
}

/// `None` if it is no data URL.
fn from_data_url(text: &str) -> Option<Result<Input, String>> {
    let (_, rest) =
        text.split_at_checked(5).filter(|(scheme, _)| scheme.eq_ignore_ascii_case("data:"))?;
    let Some((head, data)) = rest.split_once(',') else {
        return Some(Err("a data URL needs a comma before its data".into()));
    };
    let content_type = head.split(';').next().unwrap_or_default();
    Some(
        if head.rsplit(';').next().is_some_and(|last| last.trim().eq_ignore_ascii_case("base64")) {
            decode(data, Some(content_type))
        } else {
            let bytes: Vec<u8> = percent_encoding::percent_decode_str(data).collect();
            Ok(Input::from_bytes("", bytes).with_content_type(content_type))
        },
    )
}

/// Takes either alphabet, in lines or not, with or without padding.
fn decode(text: &str, content_type: Option<&str>) -> Result<Input, String> {
    let mut spool = Spool::new();
    let mut pending = Vec::new();
    let mut pieces = text.as_bytes().chunks(64 << 10).peekable();
    let unwritable =
        |error: std::io::Error| format!("the server could not keep it ({})", error.kind());
    while let Some(piece) = pieces.next() {
        pending.extend(piece.iter().filter(|byte| !byte.is_ascii_whitespace()).map(|&byte| {
            match byte {
                b'-' => b'+',
                b'_' => b'/',
                other => other,
            }
        }));
        let whole = if pieces.peek().is_some() { pending.len() / 4 * 4 } else { pending.len() };
        let bytes = BASE64.decode(&pending[..whole]).map_err(|_| "it is not valid base64")?;
        spool.write(&bytes).map_err(unwritable)?;
        pending.drain(..whole);
    }
    spool.into_input(content_type).map_err(unwritable)
}

pub(crate) fn base64(bytes: &[u8]) -> String {
    BASE64.encode(bytes)
}

pub(crate) fn data_url(source: &Source, mime: &str) -> std::io::Result<String> {
    Ok(format!("data:{mime};base64,{}", base64(&source.bytes()?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes_of(text: &str) -> Result<Vec<u8>, String> {
        Base64::from_text(text).map(|file| file.0.source().bytes().unwrap().to_vec())
    }

    #[test]
    fn every_spelling_of_a_file_gives_the_same_bytes() {
        for text in ["+/8=", "-_8", "+/\r\n8=", "DATA:image/png;BASE64,+/8=", "data:,%FB%FF"] {
            assert_eq!(bytes_of(text), Ok(vec![0xfb, 0xff]), "{text}");
        }
        assert_eq!(bytes_of("not base64!"), Err("it is not valid base64".into()));
    }

    #[test]
    fn line_breaks_do_not_shift_the_pieces_of_a_long_file() {
        let bytes: Vec<u8> = (0..=255).cycle().take(200_000).collect();
        let lines: Vec<_> = bytes.chunks(57).map(base64).collect();
        assert_eq!(bytes_of(&lines.join("\n")), Ok(bytes));
    }

    #[test]
    fn a_name_loses_its_path_and_keeps_its_extension() {
        let name = |given: &str| attachment(given, "file", Input::from_bytes("", Vec::new())).name;
        assert_eq!(name("..\\a/영수증\n.jpg"), "영수증.jpg");
        assert_eq!(name("folder/"), "file");
        assert_eq!(name(&format!("{}.pdf", "가".repeat(300))), format!("{}.pdf", "가".repeat(196)));
    }
}
