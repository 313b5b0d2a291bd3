//! What is inside a Word paragraph: words, fields, marks of notes, and drawings.

use super::body::{Body, shows_prompt};
use super::styles::Properties;
use crate::document::drawing::alternative_text;
use crate::document::fields;
use crate::document::math;
use crate::document::model::{Block, Paragraph, Revision, Style};
use crate::document::numerals::numeral;
use crate::document::symbol::{self, SymbolFont};
use crate::document::xml::{Element, Node};
use crate::error::Result;

impl Body<'_, '_> {
    pub(super) fn inlines(
        &mut self,
        parent: Node<'_, '_>,
        around: &Properties,
        out: &mut Paragraph,
    ) -> Result<()> {
        for node in parent.elements() {
            match node.name() {
                "r" => self.run(node, around, out)?,
                "oMath" | "oMathPara" => {
                    out.text.push(
                        &math::office(node),
                        Style { revision: self.revision, ..Style::default() },
                    );
                }
                "ins" | "del" => {
                    let change =
                        if node.name() == "ins" { Revision::Inserted } else { Revision::Deleted };
                    let outer = self.revision.replace(change);
                    self.inlines(node, around, out)?;
                    self.revision = outer;
                }
                "hyperlink" => {
                    self.inlines(node, around, out)?;
                    out.text.link_to(&self.part.target(node, "id").unwrap_or_default());
                }
                "fldSimple" => {
                    self.inlines(node, around, out)?;
                    fields::end(node.get("instr").unwrap_or_default(), &mut out.text);
                }
                "sdt" if shows_prompt(node) => {
                    let prompt: String = node.all_below("t").map(Element::all_text).collect();
                    out.text.remark(format!("not filled in: {prompt}"));
                }
                "AlternateContent" => {
                    node.elements().take(1).try_for_each(|it| self.inlines(it, around, out))?;
                }
                "pPr" | "sdtPr" | "moveFrom" => {}
                _ => self.inlines(node, around, out)?,
            }
        }
        Ok(())
    }

    fn run(&mut self, run: Node<'_, '_>, around: &Properties, out: &mut Paragraph) -> Result<()> {
        let own = run.child("rPr");
        let named = own.and_then(|own| own.value("rStyle"));
        let properties =
            self.definitions.styles.apply(named, Properties::read(None, own)).over(around);
        let style = Style { revision: self.revision, ..properties.style() };
        for node in run.elements() {
            match node.name() {
                "fldChar" => self.fields.mark(node, &mut out.text),
                "instrText" => self.fields.add_instruction(&node.all_text()),
                _ if self.fields.in_instruction() => {}
                "t" | "delText" => {
                    out.text.push(
                        &symbol::shown(node.text().unwrap_or_default(), properties.symbol_font()),
                        style,
                    );
                }
                "sym" => out.text.push(&symbol_of(node).unwrap_or_default(), style),
                "tab" | "ptab" => out.text.push("\t", style),
                "br" | "cr" => out.text.push("\n", style),
                "noBreakHyphen" => out.text.push("-", style),
                "footnoteReference" => self.note("footnote", node, out),
                "endnoteReference" => self.note("endnote", node, out),
                "commentReference" => out.notes.extend(self.take_note("comment", node)),
                "ruby" => {
                    node.all("rubyBase").try_for_each(|base| self.inlines(base, around, out))?;
                    let reading = node.all("rt").flat_map(|it| it.all_below("t"));
                    out.text.remark(reading.map(Element::all_text).collect::<String>());
                }
                "drawing" | "pict" | "object" | "AlternateContent" => self.drawing(node, out)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn note(&mut self, kind: &'static str, reference: Node<'_, '_>, out: &mut Paragraph) {
        let (count, style) = match kind {
            "footnote" => (&mut self.definitions.footnotes_met, "1"),
            _ => (&mut self.definitions.endnotes_met, "i"),
        };
        // A note with a mark of its own, such as an asterisk, is not counted.
        let label = if reference.flag("customMarkFollows") {
            kind.to_owned()
        } else {
            *count += 1;
            let mark = numeral(*count, style);
            out.text.remark(format!("^{mark}"));
            format!("{kind} {mark}")
        };
        out.notes.push(Block::note(label, self.take_note(kind, reference)));
    }

    fn take_note(&mut self, kind: &'static str, reference: Node<'_, '_>) -> Vec<Block> {
        let id = reference.get("id").unwrap_or_default().to_owned();
        self.definitions.notes.remove(&(kind, id)).unwrap_or_default()
    }

    fn drawing(&mut self, node: Node<'_, '_>, out: &mut Paragraph) -> Result<()> {
        if self.revision == Some(Revision::Deleted) {
            return Ok(());
        }
        match node.name() {
            "txbxContent" => out.notes.push(Block::note("text box", self.blocks(node)?)),
            "blip" => self.part.picture(
                &mut out.text,
                self.part.target(node, "embed"),
                alternative_text(node),
            ),
            "imagedata" => {
                let alternative = node.parent().and_then(|shape| shape.get("alt"));
                if let Some(name) = self.part.target(node, "id") {
                    self.part.picture(&mut out.text, Some(name), alternative.unwrap_or_default());
                }
            }
            // WordArt, which is how a watermark such as DRAFT is set.
            "textpath" => {
                let words = node.get("string").unwrap_or_default();
                out.notes.push(Block::note("drawn text", vec![Block::paragraph(words)]));
            }
            "chart" | "relIds" | "txBody" => out.notes.extend(self.part.shapes(node)?),
            "OLEObject" | "objectEmbed" => self.part.embedded_file(node)?,
            "control" => self.part.context.loss("the state of an ActiveX control was left out"),
            // The fallback is a second copy, for older programs.
            "AlternateContent" => {
                node.elements().take(1).try_for_each(|it| self.drawing(it, out))?
            }
            _ => node.elements().try_for_each(|child| self.drawing(child, out))?,
        }
        Ok(())
    }
}

fn symbol_of(node: Node<'_, '_>) -> Option<String> {
    let written = char::from_u32(u32::from_str_radix(node.get("char")?, 16).ok()?)?;
    let font = SymbolFont::named(node.get("font").unwrap_or_default());
    let in_private_area = ('\u{f020}'..='\u{f0ff}').contains(&written);
    let font = font.or(in_private_area.then_some(SymbolFont::Other));
    Some(font.map_or(written, |font| font.character(written)).to_string())
}
