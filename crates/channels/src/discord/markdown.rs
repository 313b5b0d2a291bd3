//! Styled text as Discord's Markdown.

use damda_core::channel::{ChannelFault, Span};

use crate::Result;
use crate::markdown::{COMMON, Markdown, unstyled};

const MAX_CHARS: usize = 2000;
const MARKDOWN: Markdown = Markdown {
    link: |words, url| format!("[{}](<{}>)", words.replace(']', "\\]"), url.replace('>', "%3E")),
    ..COMMON
};

pub(super) fn write(spans: &[Span]) -> Result<String> {
    let written =
        Some(MARKDOWN.write(spans)).filter(|text| text.encode_utf16().count() <= MAX_CHARS);
    written.or_else(|| unstyled(spans)).ok_or_else(|| {
        ChannelFault::MarkupRefused.because("the markup makes it too long for Discord")
    })
}
