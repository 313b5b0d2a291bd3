//! Writes styled text in a network's dialect of Markdown.

use damda_core::channel::{ChannelError, ChannelFault, Span, Style};

/// An invisible character. Inside a tag, it keeps the network from recognizing the tag.
pub(crate) const WORD_JOINER: char = '\u{2060}';

/// The marks of one dialect.
pub(crate) struct Markdown {
    pub(crate) bold: &'static str,
    pub(crate) italic: &'static str,
    pub(crate) struck: &'static str,
    /// Writes a special character so that it is shown literally.
    pub(crate) escape: fn(char) -> String,
    /// Writes a link from its text and its URL.
    pub(crate) link: fn(&str, &str) -> String,
    /// Whether a code block may name its language.
    pub(crate) has_languages: bool,
}

pub(crate) const COMMON: Markdown = Markdown {
    bold: "**",
    italic: "*",
    struck: "~~",
    escape: |mark| format!("\\{mark}"),
    link: |text, url| {
        let url =
            url.replace('(', "%28").replace(')', "%29").replace(' ', "%20").replace('<', "%3C");
        format!("[{}]({url})", text.replace(']', "\\]"))
    },
    has_languages: true,
};

impl Markdown {
    pub(crate) fn write(&self, spans: &[Span]) -> String {
        let is_quote = |span: &Span| span.styles.contains(&Style::Quote);
        let runs = spans.chunk_by(|a, b| is_quote(a) == is_quote(b)).map(|run| {
            let written: String = run.iter().map(|span| self.styled(span)).collect();
            if is_quote(&run[0]) { format!("> {}", written.replace('\n', "\n> ")) } else { written }
        });
        runs.collect()
    }

    /// A URL is left alone, because an escape would be read as part of it.
    fn escaped(&self, text: &str) -> String {
        let mut escaped = String::new();
        for word in text.split_inclusive(char::is_whitespace) {
            let is_url = (word.starts_with("https://") || word.starts_with("http://"))
                && !word.contains(['<', '[']);
            for (at, character) in word.char_indices() {
                let is_mark =
                    "\\*_~`|[<".contains(character) || (at == 0 && "#>".contains(character));
                match is_mark && !is_url {
                    true => escaped += &(self.escape)(character),
                    false => escaped.push(character),
                }
            }
        }
        escaped
    }

    /// Marks must touch the text that they style, so a span's outer spaces stay outside them.
    fn styled(&self, span: &Span) -> String {
        let is_block = span.styles.iter().any(|style| matches!(style, Style::Block(_)));
        let core = if is_block { &span.text } else { span.text.trim() };
        if core.is_empty() {
            return span.text.clone();
        }
        let mut text = match is_block || span.styles.contains(&Style::Code) {
            true => core.replace("``", "`\u{200b}`\u{200b}"),
            false => self.escaped(core),
        };
        for style in span.styles.iter().rev() {
            text = match style {
                Style::Bold => format!("{0}{text}{0}", self.bold),
                Style::Italic => format!("{0}{text}{0}", self.italic),
                Style::Struck => format!("{0}{text}{0}", self.struck),
                Style::Code if text.contains('`') => format!("`` {text} ``"),
                Style::Code => format!("`{text}`"),
                Style::Block(language) if self.has_languages => {
                    format!("```{language}\n{text}\n```")
                }
                Style::Block(_) => format!("```\n{text}\n```"),
                Style::Link(url) if url == core => self.escaped(url),
                Style::Link(url) => (self.link)(&text, url),
                Style::Quote => text,
            };
        }
        span.text.replacen(core, &text, 1)
    }
}

/// Gives the text if it has no styles, and so needs no markup.
pub(crate) fn unstyled(spans: &[Span]) -> Option<String> {
    let is_plain = spans.iter().all(|span| span.styles.is_empty());
    is_plain.then(|| spans.iter().map(|span| span.text.as_str()).collect())
}

/// The error for a text that is within a network's limit only without its markup.
pub(crate) fn too_long_for(network: &str) -> ChannelError {
    ChannelFault::MarkupRefused.because(format!("the markup makes it too long for {network}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{span, styled_text};

    #[test]
    fn every_style_is_written_and_text_is_escaped() {
        insta::assert_snapshot!("styles", COMMON.write(&styled_text()));
    }

    #[test]
    fn a_bare_url_is_not_escaped() {
        let text = span("# a_b https://example.org/a_b", &[]);
        assert_eq!(COMMON.write(&[text]), r"\# a\_b https://example.org/a_b");
    }

    #[test]
    fn code_cannot_close_its_own_fence() {
        let block = span("a\n```\nb", &[Style::Block(String::new())]);
        assert_eq!(COMMON.write(&[block]).matches("```").count(), 2);
        assert_eq!(COMMON.write(&[span("a`b", &[Style::Code])]), "`` a`b ``");
    }
}
