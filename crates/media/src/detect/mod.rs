//! Decides what a file is: by its bytes, then its extension, then its declared type.

mod containers;
mod markup;
mod signature;
mod tracks;

use std::io::Read;

use damda_core::Kind;

use crate::error::Result;
use crate::{Format, Input, MediaError};

/// Enough for an SVG's root element to follow a long licence comment.
const HEAD: u64 = 64 << 10;
/// A page's source code is wanted as it is.
const SOURCE_EXTENSIONS: [&str; 13] = [
    "txt", "md", "php", "vue", "svelte", "astro", "erb", "ejs", "j2", "jinja", "hbs", "twig", "jsp",
];

pub(crate) fn detect(input: &Input) -> Result<Format> {
    let mut file = input.source.open()?;
    let mut head = Vec::new();
    file.by_ref().take(HEAD).read_to_end(&mut head)?;
    if head.is_empty() {
        return Err(MediaError::Empty);
    }
    let named = Format::from_name(&input.name);
    if let Some(format) = signature::by_bytes(&head, &mut *file) {
        // A cut-off office file has lost the index that tells it from other ZIP files.
        let is_cut_off = |named: &Format| format == Format::Zip && named.is_zip_package();
        return Ok(named.filter(is_cut_off).unwrap_or(format));
    }
    let claimed = named.or_else(|| Format::from_mime(input.content_type.as_deref()?));
    match as_text(&head) {
        Some(text) => of_text(&text, &input.name, claimed),
        None => Ok(claimed.unwrap_or(Format::Unknown)),
    }
}

fn of_text(text: &str, name: &str, claimed: Option<Format>) -> Result<Format> {
    let extension = name.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
    let is_source = extension.is_some_and(|it| SOURCE_EXTENSIONS.contains(&it.as_str()));
    Ok(match claimed {
        _ if markup::is_svg(text) => Format::Svg,
        Some(Format::Svg) => Format::Svg,
        // A download that failed leaves an error page under the file's name.
        Some(claimed) if claimed.kind() != Kind::Document || claimed == Format::Pdf => {
            return Err(holds_text(claimed));
        }
        _ if !is_source && markup::is_html(text) => Format::Html,
        _ if !is_source && markup::is_mail(text) => Format::Eml,
        Some(claimed @ (Format::Html | Format::Eml)) => claimed,
        Some(claimed) if claimed.is_text() => claimed,
        // Banks and shops export tables under these names, and Office opens them.
        Some(Format::Xls | Format::Doc)
            if text.trim_start().starts_with('<') && text.to_ascii_lowercase().contains("<td") =>
        {
            Format::Html
        }
        Some(Format::Xls | Format::Doc | Format::Rtf | Format::Msg) | None => Format::Text,
        Some(claimed) => return Err(holds_text(claimed)),
    })
}

fn holds_text(claimed: Format) -> MediaError {
    MediaError::damaged(claimed, "it holds plain text; to send it as text, name it .txt")
}

/// The beginning of a file, if it is text in any encoding. Only its ASCII is sure to be right.
fn as_text(head: &[u8]) -> Option<String> {
    let text = encoding_rs::UTF_8.decode(head).0;
    let is_control = |c: char| c < ' ' && !"\t\n\r\x0b\x0c\x1a\x1b".contains(c);
    // The last character may have been cut.
    let is_unicode = !text.trim_end_matches('\u{fffd}').contains('\u{fffd}');
    let is_text = if is_unicode { !text.contains('\0') } else { !text.contains(is_control) };
    is_text.then(|| text.into_owned())
}
