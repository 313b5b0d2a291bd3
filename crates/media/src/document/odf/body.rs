//! OpenDocument's paragraphs, headings and lists.

use super::Reader;
use super::styles::next_marker;
use crate::document::model::{Block, Paragraph, Revision, Style, Text};
use crate::document::symbol;
use crate::document::xml::{Element, Node};
use crate::error::Result;

const MAX_SPACES: u32 = 8;
const MAX_HEADING_LEVEL: u32 = 10;

impl<'a> Reader<'a> {
    pub(super) fn blocks(&mut self, parent: Node<'a, 'a>) -> Result<Vec<Block>> {
        let mut blocks = Vec::new();
        for node in parent.elements() {
            match node.name() {
                "p" | "h" => blocks.extend(self.paragraph(node)?),
                "list" => blocks.extend(self.outer_list(node)?),
                "table" => blocks.push(self.table(node)?),
                "frame" => blocks.extend(self.frame(node)?),
                "annotation" => blocks.push(self.comment(node)?),
                "notes" => blocks.push(Block::note("speaker notes", self.blocks(node)?)),
                "section" if node.get("display") == Some("none") => {
                    let outer = std::mem::replace(&mut self.style.is_hidden, true);
                    blocks.extend(self.blocks(node)?);
                    self.style.is_hidden = outer;
                }
                "change" | "change-start" | "change-end" => {
                    let mut deleted = Paragraph::default();
                    self.change(node, &mut deleted)?;
                    blocks.push(Block::Paragraph(deleted.text));
                }
                "tracked-changes" | "forms" | "content-validations" => {}
                _ => blocks.extend(self.blocks(node)?),
            }
        }
        Ok(blocks)
    }

    fn paragraph(&mut self, node: Node<'a, 'a>) -> Result<Vec<Block>> {
        let mut paragraph = Paragraph::default();
        self.inlines(node, &mut paragraph)?;
        let Paragraph { text, mut notes } = paragraph;
        if node.name() == "p" {
            notes.splice(..0, (!text.is_blank()).then_some(Block::Paragraph(text)));
            return Ok(notes);
        }
        let level = node.number("outline-level").unwrap_or(1).clamp(1, MAX_HEADING_LEVEL);
        let is_counted =
            !node.flag("is-list-header") && node.parent().is_none_or(|it| it.name() != "list-item");
        let count = || {
            next_marker(
                self.styles.outline,
                &mut self.heading_counts,
                level as usize - 1,
                node.number("start-value"),
            )
        };
        let number = is_counted.then(count).flatten();
        let mut numbered = Text::plain(&number.map(|number| number + " ").unwrap_or_default());
        numbered.append(text);
        notes.insert(0, Block::Heading(level as u8, numbered));
        Ok(notes)
    }

    pub(super) fn inlines(&mut self, parent: Node<'a, 'a>, out: &mut Paragraph) -> Result<()> {
        let outer = self.style;
        self.style = self.styles.text_style(parent, outer);
        let symbols = self.styles.symbol_font(parent);
        for node in parent.children() {
            match node.name() {
                _ if node.is_text() => {
                    let words = node.text().unwrap_or_default().replace(['\n', '\t'], " ");
                    out.text.push(&symbol::shown(&words, symbols), self.style);
                }
                "s" => out.text.push(
                    &" ".repeat(node.number("c").unwrap_or(1).min(MAX_SPACES) as usize),
                    self.style,
                ),
                "tab" => out.text.push("\t", self.style),
                "line-break" => out.text.push("\n", self.style),
                "a" => {
                    self.inlines(node, out)?;
                    out.text.link_to(node.get("href").unwrap_or_default());
                }
                "note" => {
                    let mark =
                        node.child("note-citation").map(Element::all_text).unwrap_or_default();
                    let label = format!("{} {mark}", node.get("note-class").unwrap_or("footnote"));
                    out.text.remark(format!("^{mark}"));
                    let around = std::mem::take(&mut self.style);
                    out.notes.push(Block::note(label, self.blocks(node)?));
                    self.style = around;
                }
                "annotation" => out.notes.push(self.comment(node)?),
                "frame" => self.anchored_frame(node, out)?,
                "custom-shape" | "rect" | "ellipse" | "g" | "caption" | "line" | "connector" => {
                    out.notes.push(Block::note("text box", self.blocks(node)?));
                }
                "control" => self.control(node, &mut out.text),
                "change" | "change-start" | "change-end" => self.change(node, out)?,
                "ruby-text" => out.text.remark(node.all_text()),
                "hidden-text" => out.text.push(
                    node.get("string-value").unwrap_or_default(),
                    Style { is_hidden: node.flag("is-hidden"), ..self.style },
                ),
                "number" | "script" => {}
                _ => self.inlines(node, out)?,
            }
        }
        // A tracked change may begin in one span and end in another.
        self.style = Style { revision: self.style.revision, ..outer };
        Ok(())
    }

    fn change(&mut self, mark: Node<'a, 'a>, out: &mut Paragraph) -> Result<()> {
        if mark.name() == "change-end" {
            self.style.revision = None;
        }
        let Some(change) = mark.get("change-id").and_then(|id| self.by_id.remove(id)) else {
            return Ok(());
        };
        let deletion = change.child("deletion");
        let revision = deletion
            .map(|_| Revision::Deleted)
            .or(change.child("insertion").map(|_| Revision::Inserted));
        let outer = std::mem::replace(&mut self.style.revision, revision);
        if mark.name() == "change" {
            for paragraph in
                deletion.iter().flat_map(|it| it.elements()).filter(|it| it.name() != "change-info")
            {
                self.inlines(paragraph, out)?;
                out.text.push(" ", self.style);
            }
            self.style.revision = outer;
        }
        Ok(())
    }

    fn comment(&mut self, node: Node<'a, 'a>) -> Result<Block> {
        let author = node.child("creator").map(Element::all_text);
        Ok(Block::comment(author.as_deref(), self.blocks(node)?))
    }

    fn outer_list(&mut self, list: Node<'a, 'a>) -> Result<Vec<Block>> {
        let style = self.styles.list(list);
        let name = style.and_then(|style| style.get("name"));
        let continued =
            list.get("continue-list").or(name.filter(|_| list.flag("continue-numbering")));
        let mut counts =
            continued.and_then(|key| self.list_counts.get(key)).cloned().unwrap_or_default();
        let blocks = self.list(list, style, &mut counts, 0)?;
        for key in [list.get("id"), name, continued].into_iter().flatten() {
            self.list_counts.insert(key, counts.clone());
        }
        Ok(blocks)
    }

    fn list(
        &mut self,
        list: Node<'a, 'a>,
        style: Option<Node<'a, 'a>>,
        counts: &mut Vec<u32>,
        depth: u8,
    ) -> Result<Vec<Block>> {
        let mut blocks = Vec::new();
        for item in list.elements() {
            let mut is_counted = item.name() == "list-item";
            for node in item.elements() {
                let mut shown = match node.name() {
                    "list" => self.list(node, style, counts, depth.saturating_add(1))?,
                    "p" | "h" => self.paragraph(node)?,
                    _ => continue,
                };
                if std::mem::take(&mut is_counted) && node.name() != "list" {
                    let marker =
                        next_marker(style, counts, depth.into(), item.number("start-value"));
                    if let Some(Block::Paragraph(text) | Block::Heading(_, text)) =
                        shown.first_mut()
                    {
                        let marker = marker.unwrap_or_else(|| "-".into());
                        shown[0] = Block::ListItem { depth, marker, text: std::mem::take(text) };
                    }
                }
                blocks.append(&mut shown);
            }
        }
        Ok(blocks)
    }
}
