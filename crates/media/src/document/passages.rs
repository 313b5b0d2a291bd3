//! Cuts a document's Markdown into passages of about a page, so that a part can be sent alone.

use damda_core::tokens;

use super::content::{Figure, Passage};
use super::markdown::{Markup, Writer};
use super::model::{Block, Place, Section};

/// A printed page of dense text, so that most pages stay whole.
const PAGE_TOKENS: u32 = 1500;
/// Where there are no pages to keep whole, smaller passages let more places be sent.
const PART_TOKENS: u32 = 700;
/// A first row that is longer than this is no heading.
const MAX_TABLE_HEAD_TOKENS: u32 = 250;

pub(super) fn write(sections: &[Section], figures: &[Figure], markup: Markup) -> Vec<Passage> {
    let mut writer = Writer::new(markup, figures);
    let is_alone = sections.len() == 1;
    let mut passages = Vec::new();
    for section in sections.iter().filter(|it| !it.is_hidden || markup == Markup::Full) {
        let mut cutter = Cutter::new(section, is_alone);
        let mut follows_item = false;
        for block in &section.blocks {
            let is_item = matches!(block, Block::ListItem { .. });
            let gap = if is_item && follows_item { "\n" } else { "\n\n" };
            follows_item = is_item;
            cutter.add_block(block, gap, &mut writer);
        }
        passages.extend(cutter.finish());
    }
    for passage in &mut passages {
        passage.is_scan = passage.figures.iter().any(|&index| figures[index].is_scan());
    }
    passages
}

struct Cutter {
    done: Vec<Passage>,
    open: Passage,
    tokens: u32,
    max_tokens: u32,
    table_head: String,
}

impl Cutter {
    fn new(section: &Section, is_alone: bool) -> Self {
        let (place, number) = match &section.place {
            Place::Body => (None, None),
            Place::Page(number) => ((!is_alone).then(|| format!("page {number}")), Some(*number)),
            Place::Slide(number) => (Some(format!("slide {number}")), Some(*number)),
            Place::Sheet(name) => (Some(format!("sheet {name}")), None),
        };
        let file = section.file.as_ref().map(|name| format!("file {name}"));
        let hidden = section.is_hidden.then(|| "hidden".to_owned());
        let place = [file, place, hidden].into_iter().flatten().collect::<Vec<_>>().join(", ");
        Self {
            done: Vec::new(),
            open: Passage { place, number, ..Passage::default() },
            tokens: 0,
            max_tokens: if number.is_some() { PAGE_TOKENS } else { PART_TOKENS },
            table_head: String::new(),
        }
    }

    fn add_block(&mut self, block: &Block, gap: &str, writer: &mut Writer<'_>) {
        if let Block::Table(rows) = block {
            for (index, (row, figures)) in writer.table(rows).enumerate() {
                self.add(&row, if index == 0 { gap } else { "\n" });
                self.open.figures.extend(figures);
                if index == 0 && tokens::estimate(&row) <= MAX_TABLE_HEAD_TOKENS {
                    self.table_head = row;
                }
            }
            self.table_head.clear();
            return writer.figures_met.clear();
        }
        let written = writer.block(block);
        if let Block::Heading(level, _) = block
            && !written.is_empty()
        {
            if self.open.number.is_none() && self.tokens > self.max_tokens / 2 {
                self.cut();
            }
            self.add(&written, gap);
            let words = written.trim_start_matches('#').trim_start();
            self.open.headings.push((*level, words.to_owned()));
        } else {
            self.add(&written, gap);
        }
        self.open.figures.append(&mut writer.figures_met);
    }

    /// The passages of one place, joined end to end, are its whole text.
    fn add(&mut self, mut words: &str, gap: &str) {
        if words.is_empty() {
            return;
        }
        if !self.open.text.is_empty() || !self.done.is_empty() {
            self.open.text.push_str(gap);
        }
        while !words.is_empty() {
            let piece = first_piece(words, self.max_tokens);
            let tokens = tokens::estimate(piece);
            if self.tokens > self.max_tokens / 8 && self.tokens + tokens > self.max_tokens {
                self.cut();
            }
            self.open.text.push_str(piece);
            self.tokens += tokens;
            words = &words[piece.len()..];
        }
    }

    fn cut(&mut self) {
        let next = Passage {
            place: self.open.place.clone(),
            number: self.open.number,
            is_continued: true,
            table_head: self.table_head.clone(),
            ..Passage::default()
        };
        self.done.push(std::mem::replace(&mut self.open, next));
        self.tokens = 0;
    }

    fn finish(mut self) -> Vec<Passage> {
        self.done.push(self.open);
        self.done.retain(|passage| !passage.text.is_empty() || !passage.figures.is_empty());
        self.done
    }
}

/// As much as fits, up to the end of a line, else of a sentence, else of a word.
fn first_piece(words: &str, max_tokens: u32) -> &str {
    let most = tokens::prefix(words, max_tokens);
    if most.len() == words.len() {
        return words;
    }
    let after = |mark: &str| most.rfind(mark).map(|at| at + mark.len());
    let ends = ["\n", ". ", "。", " "].into_iter().filter_map(after);
    ends.into_iter().find(|&end| end > most.len() / 2).map_or(most, |end| &most[..end])
}
