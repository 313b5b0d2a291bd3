//! Prepares a model's Markdown for what CommonMark lacks: formulas, and emphasis in scripts that
//! put no space after a word.

use std::ops::Range;

use damda_engine::emphasis::{PADDING, push_delimiter};
use pulldown_cmark::{Event, Options, Parser, Tag};

use super::formula::Formula;

pub(super) const OPTIONS: Options = Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH);

/// A noncharacter, which surrounds a formula's index.
const FORMULA: char = '\u{FDD1}';
const MAX_FORMULAS: usize = 1000;

pub(super) struct Source<'a> {
    pub(super) text: String,
    formulas: Vec<Formula<'a>>,
}

impl<'a> Source<'a> {
    pub(super) fn of(markdown: &'a str) -> Self {
        let mut source = Self { text: String::new(), formulas: Vec::new() };
        let mut at = 0;
        for literal in literals(markdown)
            .into_iter()
            .chain([Range { start: markdown.len(), end: markdown.len() }])
        {
            let (start, end) = (literal.start.max(at), literal.end.max(at));
            source.add_prose(markdown, at..start);
            source.text += &markdown[start..end];
            at = end;
        }
        source
    }

    fn add_prose(&mut self, markdown: &'a str, Range { mut start, end }: Range<usize>) {
        while let Some(first) = markdown[start..end].chars().next() {
            let rest = &markdown[start..end];
            if let Some(formula) = self.formula_at(rest) {
                start += formula.written.len();
                self.text += &format!("{FORMULA}{}{FORMULA}", self.formulas.len());
                self.formulas.push(formula);
                continue;
            }
            let length = match first {
                '*' | '~' => rest.len() - rest.trim_start_matches(first).len(),
                '\\' => rest.chars().take(2).map(char::len_utf8).sum(),
                _ => first.len_utf8(),
            };
            let piece = &rest[..length];
            let before = markdown[..start].chars().next_back().unwrap_or(' ');
            start += length;
            let after = markdown[start..].chars().next().unwrap_or(' ');
            if first == '*' || piece == "~~" {
                push_delimiter(&mut self.text, before, piece, after);
            } else {
                self.text += &piece.replace([PADDING, FORMULA], "\u{FFFD}");
            }
        }
    }

    fn formula_at(&self, rest: &'a str) -> Option<Formula<'a>> {
        if !rest.starts_with(['$', '\\']) || self.formulas.len() >= MAX_FORMULAS {
            return None;
        }
        let before = self.text.trim_end_matches(' ');
        Formula::at_start_of(rest, before.is_empty() || before.ends_with('\n'))
    }

    /// Adds parsed text, with its formulas in their places.
    pub(super) fn restore(&self, text: &str, events: &mut Vec<Event<'_>>) {
        for (at, piece) in text.replace(PADDING, "").split(FORMULA).enumerate() {
            let index = piece.parse::<usize>().ok().filter(|_| at % 2 == 1);
            events.push(match index.and_then(|index| self.formulas.get(index)) {
                Some(formula) => match formula.mathml() {
                    Some(mathml) => Event::InlineHtml(mathml.into()),
                    None => Event::Text(formula.written.to_owned().into()),
                },
                None => Event::Text(piece.to_owned().into()),
            });
        }
    }
}

/// Where code and addresses are, in order. They are left as they are written.
fn literals(markdown: &str) -> Vec<Range<usize>> {
    let parser = Parser::new_ext(markdown, OPTIONS);
    let mut found: Vec<_> =
        parser.reference_definitions().iter().map(|(_, link)| link.span.clone()).collect();
    found.extend(
        parser.into_offset_iter().filter_map(|(event, range)| match event {
            Event::Code(_)
            | Event::Start(
                Tag::CodeBlock(_) | Tag::HtmlBlock | Tag::Link { .. } | Tag::Image { .. },
            ) => Some(range),
            _ => None,
        }),
    );
    found.sort_by_key(|range| range.start);
    found
}
