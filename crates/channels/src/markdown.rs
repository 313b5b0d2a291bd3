//! Styled text in a network's own kind of Markdown.

use damda_core::channel::{Span, Style};

/// Invisible, and it keeps what stands around it from being read as one mark.
pub(crate) const WORD_JOINER: char = '\u{2060}';

pub(crate) struct Markdown {
    pub(crate) bold: &'static str,
    pub(crate) italic: &'static str,
    pub(crate) struck: &'static str,
    /// A character that would be taken for a mark, as one that is not.
    pub(crate) escape: fn(char) -> String,
    /// From its words and its address.
    pub(crate) link: fn(&str, &str) -> String,
    /// Whether a block of code may name its language.
    pub(crate) has_languages: bool,
}

pub(crate) const COMMON: Markdown = Markdown {
    bold: "**",
    italic: "*",
    struck: "~~",
    escape: |mark| format!("\\{mark}"),
    link: |words, url| {
        let url =
            url.replace('(', "%28").replace(')', "%29").replace(' ', "%20").replace('<', "%3C");
        format!("[{}]({url})", words.replace(']', "\\]"))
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

    /// An address is left alone, since an escape would be taken for part of it.
    fn escaped(&self, text: &str) -> String {
        let mut escaped = String::new();
        for word in text.split_inclusive(char::is_whitespace) {
            let is_address = (word.starts_with("https://") || word.starts_with("http://"))
                && !word.contains(['<', '[']);
            for (at, character) in word.char_indices() {
                let is_mark =
                    "\\*_~`|[<".contains(character) || (at == 0 && "#>".contains(character));
                match is_mark && !is_address {
                    true => escaped += &(self.escape)(character),
                    false => escaped.push(character),
                }
            }
        }
        escaped
    }

    /// Marks must touch their words, so the space around a span stays outside them.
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

/// The text, if it has no styles and so needs no markup.
pub(crate) fn unstyled(spans: &[Span]) -> Option<String> {
    let is_plain = spans.iter().all(|span| span.styles.is_empty());
    is_plain.then(|| spans.iter().map(|span| span.text.as_str()).collect())
}
