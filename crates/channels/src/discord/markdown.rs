//! Styled text as Discord's Markdown.

use damda_core::channel::{ChannelFault, Span, Style};

use crate::Result;

const MAX_CHARS: usize = 2000;

/// An address is left alone, since Discord would take a backslash for part of it.
fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for word in text.split_inclusive(char::is_whitespace) {
        let is_address = word.starts_with("https://") || word.starts_with("http://");
        for (at, character) in word.char_indices() {
            let is_special =
                "\\*_~`|[<".contains(character) || (at == 0 && "#>".contains(character));
            escaped.extend((is_special && !is_address).then_some('\\'));
            escaped.push(character);
        }
    }
    escaped
}

/// Marks must touch their words, so the space around a span stays outside them.
fn styled(span: &Span) -> String {
    let is_code = |style: &Style| matches!(style, Style::Code | Style::Block(_));
    let core = if span.styles.iter().any(|style| matches!(style, Style::Block(_))) {
        &span.text
    } else {
        span.text.trim()
    };
    if core.is_empty() {
        return span.text.clone();
    }
    let mut text = if span.styles.iter().any(is_code) {
        core.replace("``", "`\u{200b}`\u{200b}")
    } else {
        escaped(core)
    };
    for style in span.styles.iter().rev() {
        text = match style {
            Style::Bold => format!("**{text}**"),
            Style::Italic => format!("*{text}*"),
            Style::Struck => format!("~~{text}~~"),
            Style::Code if text.contains('`') => format!("`` {text} ``"),
            Style::Code => format!("`{text}`"),
            Style::Block(language) => format!("```{language}\n{text}\n```"),
            Style::Link(url) if url == core => url.clone(),
            Style::Link(url) => {
                format!("[{}](<{}>)", text.replace(']', "\\]"), url.replace('>', "%3E"))
            }
            Style::Quote => text,
        };
    }
    span.text.replacen(core, &text, 1)
}

pub(super) fn write(spans: &[Span]) -> Result<String> {
    let mut text = String::new();
    for run in
        spans.chunk_by(|a, b| a.styles.contains(&Style::Quote) == b.styles.contains(&Style::Quote))
    {
        let written: String = run.iter().map(styled).collect();
        match run[0].styles.contains(&Style::Quote) {
            true => text += &format!("> {}", written.replace('\n', "\n> ")),
            false => text += &written,
        }
    }
    match spans {
        _ if text.encode_utf16().count() <= MAX_CHARS => Ok(text),
        [Span { text, styles }] if styles.is_empty() => Ok(text.clone()),
        _ => Err(ChannelFault::MarkupRefused.because("the markup makes it too long for Discord")),
    }
}
