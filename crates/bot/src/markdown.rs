//! A model's Markdown, as spans of styled text that can ping nobody.

use damda_core::channel::{Span, Style, plain_text};
use damda_engine::emphasis::{PADDING, push_delimiter};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

/// Invisible, and no network takes what follows it for a name.
const WORD_JOINER: char = '\u{2060}';
const MAX_INDENT: usize = 8;
const MAX_LINK_BYTES: usize = 1000;

/// An address such as `a@example.org` names nobody, and stays as it is.
fn without_mentions(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let begins_name = character == '@'
            && !safe.ends_with(|before: char| before.is_ascii_alphanumeric())
            && characters.peek() != Some(&WORD_JOINER);
        safe.push(character);
        safe.extend(begins_name.then_some(WORD_JOINER));
    }
    safe
}

pub(crate) fn unstyled(text: &str) -> Vec<Span> {
    vec![Span { text: without_mentions(text), styles: Vec::new() }]
}

/// For a network that has refused the styles.
pub(crate) fn without_styles(spans: &[Span]) -> Vec<Span> {
    unstyled(&plain_text(spans))
}

#[derive(Default)]
struct Writer {
    spans: Vec<Span>,
    /// For each open tag, whether it added to `styles`.
    tags: Vec<bool>,
    styles: Vec<Style>,
    /// For each open list, its next number.
    lists: Vec<Option<u64>>,
    /// The line breaks that are owed before more text.
    breaks: usize,
}

impl Writer {
    fn push(&mut self, text: &str) {
        let text = &text.replace(PADDING, "");
        let breaks = "\n".repeat(std::mem::take(&mut self.breaks));
        if let Some(last) = self.spans.last().filter(|_| !breaks.is_empty()) {
            let shared = last
                .styles
                .iter()
                .zip(&self.styles)
                .take_while(|(a, b)| a == b && **a == Style::Quote);
            self.add(&breaks, shared.map(|(style, _)| style.clone()).collect());
        }
        self.add(text, self.styles.clone());
    }

    fn add(&mut self, text: &str, styles: Vec<Style>) {
        match self.spans.last_mut().filter(|last| last.styles == styles) {
            Some(last) => last.text += text,
            None => self.spans.push(Span { text: text.into(), styles }),
        }
    }

    fn open(&mut self, style: Option<Style>) {
        // Networks refuse a style inside itself.
        let is_new = |style: &Style| {
            self.styles
                .iter()
                .all(|open| std::mem::discriminant(open) != std::mem::discriminant(style))
        };
        let style = style.filter(is_new);
        self.tags.push(style.is_some());
        self.styles.extend(style);
    }

    fn close(&mut self) {
        if self.tags.pop() == Some(true) {
            self.styles.pop();
        }
    }

    fn start(&mut self, tag: Tag<'_>) {
        let style =
            match tag {
                Tag::Strong | Tag::Heading { .. } | Tag::TableHead => Some(Style::Bold),
                Tag::Emphasis => Some(Style::Italic),
                Tag::Strikethrough => Some(Style::Struck),
                Tag::BlockQuote(_) => Some(Style::Quote),
                Tag::CodeBlock(CodeBlockKind::Indented) => Some(Style::Block(String::new())),
                Tag::CodeBlock(CodeBlockKind::Fenced(info)) => Some(Style::Block(
                    info.chars().take_while(char::is_ascii_alphanumeric).take(20).collect(),
                )),
                // Other schemes can name a person. A picture is a link too, so nothing fetches it.
                Tag::Link { dest_url: url, .. } | Tag::Image { dest_url: url, .. } => {
                    let is_web = url.starts_with("https://") || url.starts_with("http://");
                    (is_web && url.len() <= MAX_LINK_BYTES)
                        .then(|| Style::Link(url.replace(PADDING, "")))
                }
                Tag::List(first) => {
                    self.lists.push(first);
                    self.breaks = self.breaks.max(1);
                    None
                }
                Tag::Item => {
                    let indent = "  ".repeat(self.lists.len().saturating_sub(1).min(MAX_INDENT));
                    let number = self
                        .lists
                        .last_mut()
                        .and_then(Option::as_mut)
                        .map(|next| std::mem::replace(next, *next + 1));
                    self.push(&number.map_or_else(
                        || format!("{indent}• "),
                        |number| format!("{indent}{number}. "),
                    ));
                    None
                }
                Tag::TableCell if self.breaks == 0 && !self.spans.is_empty() => {
                    self.push(" | ");
                    None
                }
                _ => None,
            };
        self.open(style);
    }

    fn end(&mut self, tag: TagEnd) {
        self.close();
        let breaks = match tag {
            TagEnd::Item | TagEnd::TableRow | TagEnd::TableHead => 1,
            TagEnd::List(_) => {
                self.lists.pop().map_or(1, |_| 1 + usize::from(self.lists.is_empty()))
            }
            TagEnd::CodeBlock | TagEnd::HtmlBlock => {
                self.spans
                    .last_mut()
                    .and_then(|last| last.text.ends_with('\n').then(|| last.text.pop()));
                2
            }
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::BlockQuote(_) | TagEnd::Table => 2,
            _ => 0,
        };
        self.breaks = self.breaks.max(breaks);
    }
}

fn padded(markdown: &str) -> String {
    let mut text = String::with_capacity(markdown.len());
    let mut rest = markdown;
    while let Some(start) = rest.find(['*', '~']) {
        let (before, run) = rest.split_at(start);
        rest = run.trim_start_matches(&run[..1]);
        let delimiter = &run[..run.len() - rest.len()];
        text += before;
        match before.chars().next_back().zip(rest.chars().next()) {
            Some((last, next)) if last != '\\' && delimiter != "~" => {
                push_delimiter(&mut text, last, delimiter, next);
            }
            _ => text += delimiter,
        }
    }
    text + rest
}

pub(crate) fn spans(markdown: &str) -> Vec<Span> {
    let source = padded(markdown);
    let mut writer = Writer::default();
    let mut in_empty_image = None;
    for event in Parser::new_ext(&source, Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TABLES) {
        let image = in_empty_image.take();
        match event {
            Event::Start(tag) => {
                if let Tag::Image { dest_url, .. } = &tag {
                    in_empty_image = Some(dest_url.clone());
                }
                writer.start(tag);
            }
            Event::End(tag) => {
                image.iter().for_each(|url| writer.push(url));
                writer.end(tag);
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => writer.push(&text),
            Event::Code(code) => {
                writer.open(Some(Style::Code));
                writer.push(&code);
                writer.close();
            }
            Event::SoftBreak | Event::HardBreak => writer.push("\n"),
            Event::Rule => {
                writer.push("———");
                writer.breaks = 2;
            }
            _ => {}
        }
    }
    for span in &mut writer.spans {
        // Code is copied, and networks find no names in it.
        if !span.styles.iter().any(|style| matches!(style, Style::Code | Style::Block(_))) {
            span.text = without_mentions(&span.text);
        }
    }
    // An answer such as "#" is Markdown for nothing at all.
    if writer.spans.iter().all(|span| span.text.trim().is_empty()) {
        unstyled(markdown)
    } else {
        writer.spans
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn structure_survives_as_plain_text() {
        let cases = [
            ("# Title\nOne *and* **two**\n\n> said\n> more", "Title\n\nOne and two\n\nsaid\nmore"),
            ("Steps:\n\n3. a\n   - b\n4. c\n\nEnd", "Steps:\n\n3. a\n  • b\n4. c\n\nEnd"),
            ("| a | b |\n|---|---|\n| 1 | 2 |", "a | b\n1 | 2"),
            ("2 * 3 and an *open star", "2 * 3 and an *open star"),
            ("<script>x</script>\n\n```\na\n```\nb", "<script>x</script>\n\na\n\nb"),
            (
                "[site](https://a.org) ![](https://a.org/p.png) [you](tg://user?id=1)",
                "site (https://a.org) https://a.org/p.png you",
            ),
            ("@everyone a@b.org `@x`", "@\u{2060}everyone a@b.org @\u{2060}x"),
            ("#", "#"),
        ];
        for (markdown, plain) in cases {
            assert_eq!(without_styles(&spans(markdown))[0].text, plain);
        }
    }

    #[test]
    fn bold_closes_before_a_korean_particle_and_code_stays_as_written() {
        let written = spans("**합계(부가세 포함)**는 `(a)*가`");
        let read = Vec::from_iter(written.iter().map(|span| (&*span.text, &span.styles[..])));
        assert_eq!(
            read,
            [("합계(부가세 포함)", &[Style::Bold][..]), ("는 ", &[]), ("(a)*가", &[Style::Code])]
        );
    }
}
