//! The strings of a PDF's dictionaries, which have encodings of their own (ISO 32000-2, 7.9.2.2).

use hayro::hayro_syntax::object::{Dict, Object};

/// Where PDFDocEncoding differs from Latin-1: from 0x80 to 0xa0.
const DOCUMENT_ENCODING: &str = "•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž\u{fffd}€";

pub(super) fn entry(dictionary: &Dict<'_>, key: &str) -> Option<String> {
    of(&dictionary.get(key)?).filter(|words| !words.trim().is_empty())
}

pub(super) fn of(object: &Object<'_>) -> Option<String> {
    let words = match object {
        Object::String(string) => decode(string.as_bytes()),
        Object::Name(name) => name.as_str().to_owned(),
        Object::Stream(stream) => decode(&stream.decoded().ok()?),
        _ => return None,
    };
    Some(words.replace("\r\n", "\n").replace('\r', "\n").replace('\0', ""))
}

fn decode(bytes: &[u8]) -> String {
    if encoding_rs::Encoding::for_bom(bytes).is_some() {
        return encoding_rs::UTF_8.decode(bytes).0.into_owned();
    }
    let special = |byte: u8| DOCUMENT_ENCODING.chars().nth(byte.checked_sub(0x80)?.into());
    bytes.iter().map(|&byte| special(byte).unwrap_or(byte.into())).collect()
}
