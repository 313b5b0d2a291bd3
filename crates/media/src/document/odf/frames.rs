//! What OpenDocument places on the page: text boxes, pictures, charts, equations and controls.

use super::Reader;
use crate::document::math;
use crate::document::model::{Block, Cell, Paragraph, Text};
use crate::document::package::resolve;
use crate::document::xml::{self, Element, Node};
use crate::error::Result;

impl<'a> Reader<'a> {
    /// Of a frame's children, the first is its content and the others are stand-ins for it.
    pub(super) fn frame(&mut self, frame: Node<'a, 'a>) -> Result<Vec<Block>> {
        let Some(content) = frame.elements().next() else { return Ok(Vec::new()) };
        let name = resolve("", content.get("href").unwrap_or_default());
        match content.name() {
            "text-box" if frame.get("class") == Some("page-number") => Ok(Vec::new()),
            "text-box" => {
                let blocks = self.blocks(content)?.into_iter().map(|block| match block {
                    Block::Paragraph(text) if frame.get("class") == Some("title") => {
                        Block::Heading(1, text)
                    }
                    other => other,
                });
                Ok(blocks.collect())
            }
            "table" => Ok(vec![self.table(content)?]),
            "image" => {
                let alternative =
                    frame.child("desc").or(frame.child("title")).map(Element::all_text);
                let mut text = Text::default();
                self.context.picture(
                    &mut text,
                    self.package.shared_bytes(&name),
                    &alternative.unwrap_or_default(),
                );
                Ok(vec![Block::Paragraph(text)])
            }
            "object" => {
                let read = self.object(&name);
                Ok(self.context.optional(&name, read)?.unwrap_or_default())
            }
            "object-ole" => {
                let data = self.package.shared_bytes(&name).unwrap_or_default();
                self.context.attach(&name, data).map(|()| Vec::new())
            }
            _ => {
                self.context.loss("a video, a sound or another embedded object was left out");
                Ok(Vec::new())
            }
        }
    }

    /// A picture or an equation stays in its line, and anything else follows the paragraph.
    pub(super) fn anchored_frame(
        &mut self,
        frame: Node<'a, 'a>,
        out: &mut Paragraph,
    ) -> Result<()> {
        let mut blocks = self.frame(frame)?;
        match &mut blocks[..] {
            _ if frame.child("text-box").is_some() => {
                out.notes.push(Block::note("text box", blocks))
            }
            [Block::Paragraph(text)] => out.text.append(std::mem::take(text)),
            _ => out.notes.append(&mut blocks),
        }
        Ok(())
    }

    /// An equation, or the words and values of a chart or another document.
    fn object(&mut self, folder: &str) -> Result<Vec<Block>> {
        let text = self.package.xml(&format!("{folder}/content.xml"), self.context)?;
        let document = xml::parse(self.package.format, &text)?;
        let root = document.root_element();
        if root.name() == "math" {
            return Ok(vec![Block::paragraph(&math::mathml(root))]);
        }
        let words =
            |node: Node<'_, '_>| node.all("p").map(Element::all_text).collect::<Vec<_>>().join(" ");
        let loose = root.descendants().filter(|it| matches!(it.name(), "p" | "h"));
        let loose = loose.filter(|it| it.parent().is_none_or(|it| it.name() != "table-cell"));
        let mut blocks: Vec<_> = loose.map(|it| Block::paragraph(&it.all_text())).collect();
        let cells = |row: Node<'_, '_>| {
            let repeated = |cell: Node<'_, '_>| {
                vec![
                    Cell::plain(&words(cell));
                    cell.number("number-columns-repeated").unwrap_or(1).min(16) as usize
                ]
            };
            row.elements().flat_map(repeated).collect()
        };
        blocks.push(Block::Table(root.all_below("table-row").map(cells).collect()));
        let label = if root.below("chart").is_some() { "chart" } else { "embedded object" };
        Ok(vec![Block::note(label, blocks)])
    }

    pub(super) fn control(&mut self, shape: Node<'a, 'a>, text: &mut Text) {
        let Some(control) = shape.get("control").and_then(|id| self.by_id.get(id)) else { return };
        if matches!(control.name(), "checkbox" | "radio") {
            text.check_box(
                control.get("current-state") == Some("checked") || control.flag("current-selected"),
            );
        }
        let chosen = control.all("option").find(|option| option.flag("current-selected"));
        let words = control.get("current-value").or(chosen.unwrap_or(*control).get("label"));
        text.push(&format!(" {} ", words.unwrap_or_default()), self.style);
    }
}
