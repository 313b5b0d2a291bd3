//! Rich Text Format.

mod flow;
mod fonts;
mod syntax;

use super::context::Context;
use super::fields;
use super::model::{Block, Cell, Inline, Revision, Script, Style, Text};
use super::{math, symbol};
use crate::Note;
use crate::error::Result;
use flow::Flow;
use fonts::{Font, Fonts};
use syntax::Item;

/// Groups that hold definitions, or a second copy for older programs.
const UNSEEN: [&str; 17] = [
    "fonttbl",
    "colortbl",
    "stylesheet",
    "info",
    "listtable",
    "listoverridetable",
    "revtbl",
    "filetbl",
    "nonshppict",
    "nonesttables",
    "shprslt",
    "pn",
    "xe",
    "tc",
    "ftnsep",
    "ftnsepc",
    "mmathPict",
];

pub(super) fn read(bytes: &[u8], context: &mut Context) -> Result<Vec<Block>> {
    let (items, is_cut_off) = syntax::parse(bytes)?;
    if is_cut_off {
        context.note(Note::damage("the file is cut off; only its readable part is used"));
    }
    let fonts = Fonts::read(&items);
    let state = State {
        style: Style::default(),
        font: fonts.default,
        stand_in_length: 1,
        table_depth: 0,
        outline_level: None,
        defines_inner_table: false,
    };
    let mut reader = Reader {
        context,
        fonts,
        flow: Flow::default(),
        bytes: Vec::new(),
        units: Vec::new(),
        stand_ins_left: 0,
        footnotes_met: 0,
        comment_author: String::new(),
    };
    Ok(reader.apart(&items, state))
}

/// What a group inherits, and what ends with it.
#[derive(Clone, Copy)]
struct State {
    style: Style,
    font: Font,
    /// How many bytes follow each Unicode character, for readers that do not know Unicode.
    stand_in_length: usize,
    table_depth: usize,
    outline_level: Option<u8>,
    defines_inner_table: bool,
}

struct Reader<'a> {
    context: &'a mut Context,
    fonts: Fonts,
    flow: Flow,
    /// Text that is not decoded yet, since a character may take several items.
    bytes: Vec<u8>,
    units: Vec<u16>,
    stand_ins_left: usize,
    footnotes_met: u32,
    comment_author: String,
}

impl Reader<'_> {
    fn items(&mut self, items: &[Item<'_>], mut state: State) {
        for item in items {
            match item {
                Item::Text(bytes) => self.add_bytes(bytes, state),
                Item::Byte(byte) => self.add_bytes(&[*byte], state),
                Item::Control("u", Some(unit)) => {
                    if !self.bytes.is_empty() {
                        self.decode(state);
                    }
                    self.units.push(*unit as u16);
                    self.stand_ins_left = state.stand_in_length;
                }
                Item::Control(name, number) => {
                    self.decode(state);
                    self.stand_ins_left = 0;
                    self.control(name, *number, &mut state);
                }
                Item::Group(group) => {
                    self.decode(state);
                    self.stand_ins_left = 0;
                    self.group(group, state);
                }
                Item::Binary(_) => {}
            }
        }
        self.decode(state);
        self.stand_ins_left = 0;
    }

    fn add_bytes(&mut self, bytes: &[u8], state: State) {
        let skipped = self.stand_ins_left.min(bytes.len());
        self.stand_ins_left -= skipped;
        if skipped < bytes.len() && !self.units.is_empty() {
            self.decode(state);
        }
        self.bytes.extend(&bytes[skipped..]);
    }

    fn decode(&mut self, state: State) {
        let Font { encoding, symbols } = state.font;
        let words = match symbols {
            _ if self.bytes.is_empty() => String::from_utf16_lossy(&self.units).into(),
            Some(_) => encoding_rs::mem::decode_latin1(&self.bytes),
            None => encoding.decode_without_bom_handling(&self.bytes).0,
        };
        self.flow.paragraph.text.push(&symbol::shown(&words, symbols), state.style);
        self.bytes.clear();
        self.units.clear();
    }

    fn control(&mut self, name: &str, number: Option<i32>, state: &mut State) {
        let is_on = number != Some(0);
        let count = number.unwrap_or(0).max(0) as usize;
        let defined_depth = if state.defines_inner_table { 2 } else { 1 };
        match name {
            "par" | "sect" | "page" => {
                self.flow.end_paragraph(state.table_depth, state.outline_level)
            }
            "pard" => {
                state.table_depth = 0;
                state.outline_level = None;
            }
            "intbl" => state.table_depth = state.table_depth.max(1),
            "itap" => state.table_depth = count,
            "outlinelevel" => state.outline_level = u8::try_from(count).ok(),
            "cell" => self.flow.end_cell(1),
            "nestcell" => self.flow.end_cell(2),
            "row" => self.flow.table(1).end_row(),
            "nestrow" => self.flow.table(2).end_row(),
            "trowd" => self.flow.table(defined_depth).edges.clear(),
            "clmrg" => self.flow.table(defined_depth).merge = Some(Cell::MergedLeft),
            "clvmrg" => self.flow.table(defined_depth).merge = Some(Cell::MergedUp),
            "cellx" => {
                let table = self.flow.table(defined_depth);
                table.edges.push((number.unwrap_or(0), table.merge.take()));
            }
            "plain" => {
                state.style = Style::default();
                state.font = self.fonts.default;
            }
            "f" => state.font = self.fonts.get(number),
            "uc" => state.stand_in_length = count,
            "super" | "up" if is_on => state.style.script = Script::Raised,
            "sub" | "dn" if is_on => state.style.script = Script::Lowered,
            "nosupersub" | "super" | "sub" | "up" | "dn" => state.style.script = Script::Normal,
            "strike" | "striked" => state.style.is_struck = is_on,
            "v" => state.style.is_hidden = is_on,
            "deleted" => state.style.revision = is_on.then_some(Revision::Deleted),
            "revised" => state.style.revision = is_on.then_some(Revision::Inserted),
            other => self.flow.paragraph.text.push(special_character(other), state.style),
        }
    }

    fn group(&mut self, group: &[Item<'_>], state: State) {
        let part = |name: &str| syntax::find(group, name).unwrap_or_default();
        match syntax::destination(group) {
            (name, _) if UNSEEN.contains(&name) => {}
            ("footnote", _) => {
                self.footnotes_met += 1;
                let number = self.footnotes_met;
                self.flow.paragraph.text.remark(format!("^{number}"));
                self.note(&format!("footnote {number}"), group, state);
            }
            ("atnauthor", _) => self.comment_author = self.words(group, state),
            ("annotation", _) => {
                let blocks = self.apart(group, state);
                self.flow.paragraph.notes.push(Block::comment(Some(&self.comment_author), blocks));
            }
            ("header" | "headerl" | "headerr" | "headerf", _) => self.note("header", group, state),
            ("footer" | "footerl" | "footerr" | "footerf", _) => self.note("footer", group, state),
            ("shptxt" | "dptxbxtext", _) => self.note("text box", group, state),
            ("field", _) => self.field(group, state),
            ("pict", _) => self.picture(group),
            ("object", _) => {
                self.context.loss("of an embedded object, only what the page shows is used");
                self.items(part("result"), state);
            }
            ("sp", _) => syntax::find(group, "pict").into_iter().for_each(|it| self.picture(it)),
            ("upr", _) => self.items(part("ud"), state),
            ("nesttableprops", _) => {
                self.items(group, State { defines_inner_table: true, ..state })
            }
            ("listtext" | "pntext", _) => {
                let marker = self.words(group, state);
                self.flow.paragraph.text.push(&format!("{} ", marker.trim()), Style::default());
            }
            ("mf" | "msSup" | "msSub" | "msSubSup" | "mrad" | "md", _) => {
                self.equation(group, state)
            }
            (name, _) if name.starts_with('m') && name.ends_with("Pr") => {}
            ("shppict" | "shpinst" | "moMath" | "moMathPara" | "do", _) | (_, false) => {
                self.items(group, state)
            }
            _ => {}
        }
    }

    /// Reads a group that is no part of the running text.
    fn apart(&mut self, group: &[Item<'_>], state: State) -> Vec<Block> {
        let outer = std::mem::take(&mut self.flow);
        self.items(
            group,
            State { style: Style::default(), table_depth: 0, outline_level: None, ..state },
        );
        std::mem::replace(&mut self.flow, outer).finish()
    }

    fn note(&mut self, label: &str, group: &[Item<'_>], state: State) {
        let note = Block::note(label, self.apart(group, state));
        self.flow.paragraph.notes.push(note);
    }

    fn words(&mut self, group: &[Item<'_>], state: State) -> String {
        let inlines = self.apart(group, state).into_iter().flat_map(|block| match block {
            Block::Paragraph(Text(inlines)) => inlines,
            _ => Vec::new(),
        });
        inlines
            .filter_map(|it| if let Inline::Words(words, _) = it { Some(words) } else { None })
            .collect()
    }

    fn field(&mut self, group: &[Item<'_>], state: State) {
        let instruction = self.words(child(group, "fldinst"), state);
        if instruction.trim_start().starts_with("FORMCHECKBOX") {
            let form = syntax::find(group, "formfield").unwrap_or_default();
            let form = form
                .iter()
                .find_map(|it| if let Item::Group(inner) = it { Some(&inner[..]) } else { None })
                .unwrap_or(form);
            // 25 stands for the default.
            let result = syntax::number(form, "ffres").filter(|&result| result != 25);
            self.flow
                .paragraph
                .text
                .check_box(result.or(syntax::number(form, "ffdefres")) == Some(1));
        }
        let result = child(group, "fldrslt");
        match symbol_field(&instruction) {
            Some(symbol) => self.flow.paragraph.text.push(&symbol.to_string(), state.style),
            None => self.items(result, state),
        }
        fields::end(&instruction, &mut self.flow.paragraph.text);
    }

    fn equation(&mut self, group: &[Item<'_>], state: State) {
        let mut part = |name: &str| self.words(child(group, name), state);
        let written = match syntax::destination(group).0 {
            "mf" => math::fraction(&part("mnum"), &part("mden")),
            "mrad" => math::root(&part("me"), &part("mdeg")),
            "md" => format!("({})", part("me")),
            _ => math::scripts(&part("me"), &part("msub"), &part("msup")),
        };
        self.flow.paragraph.text.push(&written, state.style);
    }

    fn picture(&mut self, group: &[Item<'_>]) {
        let mut digits = Vec::new();
        let mut data = None;
        for item in group {
            match item {
                Item::Text(text) => digits.extend(text.iter().filter(|it| it.is_ascii_hexdigit())),
                Item::Binary(bytes) => data = Some(bytes.to_vec()),
                _ => {}
            }
        }
        let data = data.or_else(|| hex::decode::<&[u8]>(&digits).ok());
        self.context.picture(&mut self.flow.paragraph.text, data.map(Into::into), "");
    }
}

fn child<'g, 'a>(group: &'g [Item<'a>], name: &str) -> &'g [Item<'a>] {
    let found = group.iter().find_map(|item| match item {
        Item::Group(inner) if syntax::destination(inner).0 == name => Some(&inner[..]),
        _ => None,
    });
    found.unwrap_or_default()
}

/// The character of a field such as `SYMBOL 109 \f "Symbol"`.
fn symbol_field(instruction: &str) -> Option<char> {
    let code = instruction.trim_start().strip_prefix("SYMBOL")?.split_whitespace().next()?;
    let written = char::from_u32(code.parse().ok()?)?;
    let font = instruction.split('"').nth(1).and_then(symbol::SymbolFont::named);
    Some(font.map_or(written, |font| font.character(written)))
}

fn special_character(name: &str) -> &'static str {
    match name {
        "line" => "\n",
        "tab" => "\t",
        "~" | "emspace" | "enspace" | "qmspace" => " ",
        "_" => "-",
        "emdash" => "—",
        "endash" => "–",
        "bullet" => "•",
        "lquote" => "‘",
        "rquote" => "’",
        "ldblquote" => "“",
        "rdblquote" => "”",
        _ => "",
    }
}
