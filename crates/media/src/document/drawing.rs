//! What Word, Excel and PowerPoint draw alike: shapes with text, tables, charts, diagrams, pictures
//! and embedded files.

use std::collections::BTreeMap;

use super::context::Context;
use super::math;
use super::model::{Block, Cell, Script, Style, Text};
use super::number_formats::NumberFormats;
use super::numerals::numeral;
use super::package::{Package, Relationships};
use super::symbol::{self, SymbolFont};
use super::xml::{self, Element, Node};
use crate::error::Result;
use crate::{Format, Input, detect};

/// One part of an Office file, with the way to what it refers to.
pub(super) struct Part<'a> {
    pub(super) package: &'a mut Package,
    pub(super) context: &'a mut Context,
    pub(super) relationships: Relationships,
}

impl<'a> Part<'a> {
    pub(super) fn open(
        name: &str,
        package: &'a mut Package,
        context: &'a mut Context,
    ) -> Result<Self> {
        Ok(Self { relationships: package.relationships(name, context)?, package, context })
    }

    /// Reads another part, which the document can do without if it is damaged.
    pub(super) fn read_other<T: Default>(
        &mut self,
        name: &str,
        read: impl FnOnce(Node<'_, '_>, &mut Part<'_>) -> Result<T>,
    ) -> Result<T> {
        let outcome = (|| {
            let text = self.package.xml(name, self.context)?;
            let document = xml::parse(self.package.format, &text)?;
            read(document.root_element(), &mut Part::open(name, self.package, self.context)?)
        })();
        Ok(self.context.optional(name, outcome)?.unwrap_or_default())
    }

    /// Reads every related part of one kind.
    pub(super) fn read_related<T: Default>(
        &mut self,
        kind: &str,
        mut read: impl FnMut(Node<'_, '_>, &mut Part<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let names: Vec<String> = self.relationships.all_of(kind).map(str::to_owned).collect();
        names.iter().map(|name| self.read_other(name, &mut read)).collect()
    }

    pub(super) fn target(&self, node: Node<'_, '_>, attribute: &str) -> Option<String> {
        self.relationships.target(node.reference(attribute)).map(str::to_owned)
    }

    pub(super) fn picture(&mut self, text: &mut Text, name: Option<String>, alternative: &str) {
        let data = name.and_then(|name| self.package.shared_bytes(&name));
        self.context.picture(text, data, alternative);
    }

    /// Reads an embedded workbook or other file, of which the page shows only a picture.
    pub(super) fn embedded_file(&mut self, node: Node<'_, '_>) -> Result<()> {
        let Some(name) = self.target(node, "id").filter(|name| self.package.has(name)) else {
            return Ok(());
        };
        let read = self.package.bytes(&name, self.context);
        let Some(data) = self.context.optional(&name, read)? else { return Ok(()) };
        if detect::detect(&Input::from_bytes("", data.clone())) == Ok(Format::OldOffice) {
            let program = node.get("ProgID").or(node.get("progId")).unwrap_or("another program");
            self.context.loss(format!("an embedded object of {program} was left out"));
            return Ok(());
        }
        self.context.attach(name.rsplit('/').next().unwrap_or(&name), data)
    }

    /// What a shape, a picture, a frame or a group of them shows.
    pub(super) fn shapes(&mut self, node: Node<'_, '_>) -> Result<Vec<Block>> {
        let mut blocks = Vec::new();
        match node.name() {
            "txBody" => blocks = self.paragraphs(node),
            "tbl" => blocks.push(self.table(node)),
            "chart" => blocks.extend(self.chart(node)?),
            "relIds" => blocks.extend(self.diagram(node)?),
            "oleObj" => {
                self.embedded_file(node)?;
                blocks.extend(
                    node.below("pic").map(|it| self.shapes(it)).transpose()?.into_iter().flatten(),
                );
            }
            "videoFile" | "audioFile" => self.context.loss("a video or sound in it was left out"),
            "blip" => {
                let mut text = Text::default();
                self.picture(&mut text, self.target(node, "embed"), alternative_text(node));
                blocks.push(Block::Paragraph(text));
            }
            "AlternateContent" => {
                for choice in node.elements() {
                    blocks = self.shapes(choice)?;
                    if !blocks.is_empty() {
                        break;
                    }
                }
            }
            _ => {
                for child in node.elements() {
                    blocks.extend(self.shapes(child)?);
                }
                let properties = node.elements().next().and_then(|first| first.child("cNvPr"));
                if properties.is_some_and(|properties| properties.flag("hidden")) {
                    blocks = vec![Block::note("hidden", blocks)];
                }
            }
        }
        Ok(blocks)
    }

    pub(super) fn paragraphs(&mut self, body: Node<'_, '_>) -> Vec<Block> {
        let mut counts = [0u32; 9];
        let mut blocks = Vec::new();
        for paragraph in body.all("p") {
            let mut text = Text::default();
            self.runs(paragraph, &mut text);
            if text.is_blank() {
                continue;
            }
            let properties = paragraph.child("pPr");
            let depth = properties.and_then(|it| it.number("lvl")).unwrap_or(0).min(8) as usize;
            let property = |name: &str| properties?.child(name);
            let count = std::mem::take(&mut counts[depth]);
            counts[depth..].fill(0);
            let marker = match property("buAutoNum") {
                Some(scheme) => {
                    counts[depth] = count + 1;
                    let number = scheme.number("startAt").unwrap_or(1).saturating_add(count);
                    Some(automatic_number(scheme.get("type").unwrap_or_default(), number))
                }
                None => (depth > 0 || property("buChar").is_some()).then(|| "-".to_owned()),
            };
            blocks.push(match marker {
                Some(marker) => Block::ListItem { depth: depth as u8, marker, text },
                None => Block::Paragraph(text),
            });
        }
        blocks
    }

    fn runs(&mut self, parent: Node<'_, '_>, text: &mut Text) {
        for node in parent.elements() {
            match node.name() {
                "r" | "fld" => self.run(node, text),
                "br" => text.push("\n", Style::default()),
                "m" => {
                    text.push(&math::office(node.below("oMath").unwrap_or(node)), Style::default())
                }
                "AlternateContent" => node.elements().take(1).for_each(|it| self.runs(it, text)),
                _ => {}
            }
        }
    }

    fn run(&mut self, run: Node<'_, '_>, text: &mut Text) {
        let properties = run.child("rPr");
        let property = |name: &str| properties?.get(name);
        let font = |kind: &str| SymbolFont::named(properties?.child(kind)?.get("typeface")?);
        let style = Style {
            script: match property("baseline").unwrap_or("0") {
                "0" | "0%" => Script::Normal,
                shift if shift.starts_with('-') => Script::Lowered,
                _ => Script::Raised,
            },
            is_struck: property("strike").is_some_and(|strike| strike != "noStrike"),
            ..Style::default()
        };
        let written = run.child("t").map(Element::all_text).unwrap_or_default();
        let symbols = font("sym");
        let in_own_font =
            |c: char| symbols.filter(|_| c >= '\u{f000}').map_or(c, |it| it.character(c));
        let written: String = written.chars().map(in_own_font).collect();
        text.push(&symbol::shown(&written, font("latin")), style);
        let link = properties
            .and_then(|it| self.relationships.get(it.child("hlinkClick")?.reference("id")));
        if let Some(link) = link.filter(|link| link.kind == "hyperlink") {
            text.link_to(&link.target);
        }
    }

    fn table(&mut self, table: Node<'_, '_>) -> Block {
        let mut cell = |cell: Node<'_, '_>| match cell.child("txBody") {
            _ if cell.flag("hMerge") => Cell::MergedLeft,
            _ if cell.flag("vMerge") => Cell::MergedUp,
            body => Cell::Content(body.map(|body| self.paragraphs(body)).unwrap_or_default()),
        };
        Block::Table(table.all("tr").map(|row| row.all("tc").map(&mut cell).collect()).collect())
    }

    pub(super) fn chart(&mut self, reference: Node<'_, '_>) -> Result<Option<Block>> {
        let Some(name) = self.target(reference, "id") else { return Ok(None) };
        let blocks = self.read_other(&name, |chart, part| Ok(chart_values(chart, part)))?;
        Ok(Some(Block::note("chart", blocks)))
    }

    /// The words of a SmartArt diagram.
    pub(super) fn diagram(&mut self, reference: Node<'_, '_>) -> Result<Option<Block>> {
        let Some(name) = self.target(reference, "dm") else { return Ok(None) };
        let blocks = self.read_other(&name, |data, part| {
            let bodies = data.all_below("pt").filter_map(|point| point.child("t"));
            Ok(bodies.flat_map(|body| part.paragraphs(body)).collect())
        })?;
        Ok(Some(Block::note("diagram", blocks)))
    }
}

pub(super) fn alternative_text<'a>(picture: Node<'a, 'a>) -> &'a str {
    let described = |shape: Node<'a, 'a>| {
        let own = shape.child("docPr").or_else(|| shape.elements().next()?.child("cNvPr"));
        own?.get("descr").filter(|words| !words.is_empty())
    };
    picture.ancestors().take(7).find_map(described).unwrap_or_default()
}

/// `scheme` is such as `romanUcParenR`.
fn automatic_number(scheme: &str, number: u32) -> String {
    let styles =
        [("alphaLc", "a"), ("alphaUc", "A"), ("romanLc", "i"), ("romanUc", "I"), ("circle", "①")];
    let style = styles.iter().find(|(start, _)| scheme.starts_with(start));
    let numeral = numeral(number, style.map_or("1", |(_, style)| style));
    match scheme {
        _ if scheme.ends_with("ParenBoth") => format!("({numeral})"),
        _ if scheme.ends_with("ParenR") => format!("{numeral})"),
        _ if scheme.ends_with("Plain") => numeral,
        _ => format!("{numeral}."),
    }
}

/// A chart's titles, and a table with a row for each point of each series.
fn chart_values(chart: Node<'_, '_>, part: &mut Part<'_>) -> Vec<Block> {
    let words = |node: Node<'_, '_>| {
        let texts = node.descendants().filter(|it| matches!(it.name(), "t" | "v"));
        texts.map(Element::all_text).collect::<String>()
    };
    let mut blocks: Vec<_> =
        chart.all_below("title").map(|it| Block::paragraph(&words(it))).collect();
    let mut rows = vec![Vec::from(["Series", "Category", "Value"].map(Cell::plain))];
    let mut formats = NumberFormats::new(chart.value("date1904") == Some("1"));
    // The kinds of chart from Office 2016 on keep their values apart from their series.
    for series in chart.descendants().filter(|it| matches!(it.name(), "ser" | "data")) {
        let name = series.child("tx").map(words).unwrap_or_default();
        let mut dimension = |names: &[&str]| {
            let found = series.elements().find(|it| names.contains(&it.name()));
            found.map(|it| points(it, &mut formats)).unwrap_or_default()
        };
        let categories = dimension(&["cat", "xVal", "strDim"]);
        for (index, value) in dimension(&["val", "yVal", "numDim"]) {
            let category = categories.get(&index).cloned();
            let category = category.unwrap_or_else(|| (u64::from(index) + 1).to_string());
            rows.push([&name, &category, &value].map(|words| Cell::plain(words)).into());
        }
    }
    if rows.len() > 1 {
        blocks.push(Block::Table(rows));
    } else if part.package.format == Format::Xlsx {
        blocks.push(Block::paragraph("It is drawn from the cells of the workbook."));
    } else {
        part.context.loss("a chart's values are not stored in the file, and were left out");
    }
    blocks
}

fn points(dimension: Node<'_, '_>, formats: &mut NumberFormats) -> BTreeMap<u32, String> {
    let code = dimension.below("formatCode").map(Element::all_text);
    let mut points = BTreeMap::<u32, String>::new();
    for point in dimension.all_below("pt") {
        let written = point.all_text().trim().to_owned();
        let number = code.as_ref().zip(written.parse().ok());
        let shown =
            number.and_then(|(code, number)| formats.by_code(number, code)).unwrap_or(written);
        // A category may have several levels, of which the outer ones come later.
        let entry = points.entry(point.number("idx").unwrap_or(0)).or_default();
        *entry = format!("{shown} {entry}").trim_end().to_owned();
    }
    points
}
