//! Writes the document model as Markdown. Bold and italic are not kept, and nothing is escaped but
//! the bars in a table, since the reader is a model and not a renderer.

use serde::{Deserialize, Serialize};

use super::content::Figure;
use super::model::{Block, Cell, Inline, Revision, Script, Style, Text};

const ORDINAL_ENDINGS: [&str; 7] = ["st", "nd", "rd", "th", "®", "™", "©"];

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Markup {
    /// Everything, with labels on what is struck, hidden, revised or set apart.
    Full,
    /// Only the words that hold now, for taking values from.
    CurrentWords,
}

pub(super) struct Writer<'a> {
    markup: Markup,
    figures: &'a [Figure],
    /// The figures met since the caller last took them.
    pub(super) figures_met: Vec<usize>,
}

impl<'a> Writer<'a> {
    pub(super) fn new(markup: Markup, figures: &'a [Figure]) -> Self {
        Self { markup, figures, figures_met: Vec::new() }
    }

    pub(super) fn block(&mut self, block: &Block) -> String {
        match block {
            Block::Heading(level, text) => match self.text(text).replace('\n', " ") {
                words if words.is_empty() || self.markup == Markup::CurrentWords => words,
                words => format!("{} {words}", "#".repeat(usize::from(*level).clamp(1, 6))),
            },
            Block::Paragraph(text) => self.text(text),
            Block::ListItem { depth, marker, text } => match self.text(text) {
                words if words.is_empty() => words,
                words => format!("{}{marker} {words}", "  ".repeat(usize::from(*depth).min(9))),
            },
            Block::Table(rows) => {
                self.table(rows).map(|(line, _)| line).collect::<Vec<_>>().join("\n")
            }
            Block::Verbatim(words) => words.trim_start_matches('\n').trim_end().to_owned(),
            Block::Note { label, blocks } => match self.blocks(blocks, "\n") {
                words if words.is_empty() => words,
                // A comment is somebody's remark, and no value of the document's.
                _ if self.markup == Markup::CurrentWords && label.starts_with("comment") => {
                    String::new()
                }
                words if self.markup == Markup::CurrentWords => words,
                words if words.contains('\n') => format!("[{label}:\n{words}\n]"),
                words => format!("[{label}: {words}]"),
            },
        }
    }

    fn blocks(&mut self, blocks: &[Block], separator: &str) -> String {
        let written = blocks.iter().map(|block| self.block(block));
        written.filter(|words| !words.is_empty()).collect::<Vec<_>>().join(separator)
    }

    /// Each row that holds anything, with the figures in it. The rule is part of the first row.
    pub(super) fn table(
        &mut self,
        rows: &[Vec<Cell>],
    ) -> impl Iterator<Item = (String, Vec<usize>)> {
        let width = rows.iter().map(|row| used_width(row)).max().unwrap_or(0);
        let mut has_head = false;
        rows.iter().filter_map(move |row| {
            let met_before = self.figures_met.len();
            let mut cells: Vec<_> = row[..used_width(row)].iter().map(|it| self.cell(it)).collect();
            let figures = self.figures_met[met_before..].to_vec();
            if cells.iter().all(|cell| matches!(cell.as_str(), "" | "←" | "↑")) {
                return None;
            }
            let is_head = !std::mem::replace(&mut has_head, true) && self.markup == Markup::Full;
            if !is_head {
                return Some((format!("| {} |", cells.join(" | ")), figures));
            }
            cells.resize(width, String::new());
            Some((format!("| {} |\n|{}", cells.join(" | "), "---|".repeat(width)), figures))
        })
    }

    fn cell(&mut self, cell: &Cell) -> String {
        match cell {
            Cell::Content(blocks) => self.in_one_line(blocks).replace('|', "\\|"),
            _ if self.markup == Markup::CurrentWords => String::new(),
            Cell::MergedLeft => "←".into(),
            Cell::MergedUp => "↑".into(),
        }
    }

    fn in_one_line(&mut self, blocks: &[Block]) -> String {
        let written = blocks.iter().map(|block| match block {
            Block::Table(rows) => self.inner_table(rows),
            other => self.block(other),
        });
        let written: Vec<String> = written.collect();
        let lines = written.iter().flat_map(|words| words.lines()).map(str::trim);
        let separator = if self.markup == Markup::Full { " ¶ " } else { " " };
        lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(separator).replace('\t', " ")
    }

    /// Markdown has no table within a table.
    fn inner_table(&mut self, rows: &[Vec<Cell>]) -> String {
        let mut written = Vec::new();
        for row in rows.iter().filter(|row| used_width(row) > 0) {
            let cells = row[..used_width(row)].iter().map(|cell| match cell {
                Cell::Content(blocks) => self.in_one_line(blocks),
                merged => self.cell(merged),
            });
            written.push(format!("({})", cells.collect::<Vec<_>>().join("; ")));
        }
        if written.is_empty() { String::new() } else { format!("[table: {}]", written.join(" ")) }
    }

    pub(super) fn text(&mut self, text: &Text) -> String {
        let mut out = String::new();
        for inline in &text.0 {
            if let Inline::Figure(index, _) = inline {
                self.figures_met.push(*index);
            }
            match inline {
                Inline::Words(words, style) if self.markup == Markup::Full => {
                    push_marked(&mut out, words, *style);
                }
                Inline::Words(words, style) if style.is_current() => {
                    push_marked(&mut out, words, Style { revision: None, ..*style });
                }
                _ if self.markup == Markup::CurrentWords => out.push(' '),
                Inline::Words(..) => {}
                Inline::LinkTarget(target) => out.extend([" <", target, ">"]),
                Inline::Remark(remark) => out.extend(["[", remark, "]"]),
                Inline::Figure(index, alternative) => {
                    if let Figure::Picture { number, .. } = self.figures[*index] {
                        let alternative = alternative.split_whitespace().collect::<Vec<_>>();
                        out += &match alternative.join(" ") {
                            words if words.is_empty() => format!("[picture {number}]"),
                            words => format!("[picture {number}: {words}]"),
                        };
                    }
                }
            }
        }
        out.trim().to_owned()
    }
}

fn used_width(row: &[Cell]) -> usize {
    let is_used = |cell: &Cell| *cell != Cell::EMPTY && *cell != Cell::MergedLeft;
    row.iter().rposition(is_used).map_or(0, |last| last + 1)
}

fn push_marked(out: &mut String, words: &str, style: Style) {
    let core = words.trim();
    if core.is_empty() || style == Style::default() {
        return out.push_str(words);
    }
    let mut marked = match style.script {
        Script::Raised if !ORDINAL_ENDINGS.contains(&core) => format!("<sup>{core}</sup>"),
        Script::Lowered => format!("<sub>{core}</sub>"),
        _ => core.to_owned(),
    };
    if style.is_struck {
        marked = format!("~~{marked}~~");
    }
    if style.is_hidden {
        marked = format!("[hidden: {marked}]");
    }
    match style.revision {
        Some(Revision::Inserted) => marked = format!("[inserted: {marked}]"),
        Some(Revision::Deleted) => marked = format!("[deleted: {marked}]"),
        None => {}
    }
    let before = &words[..words.len() - words.trim_start().len()];
    out.extend([before, &marked, &words[words.trim_end().len()..]]);
}
