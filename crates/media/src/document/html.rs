//! A web page, as the text that a browser shows. Nothing that it refers to is fetched.

use base64::Engine;
use bytes::Bytes;
use html5ever::tendril::TendrilSink;
use scraper::{ElementRef, Html, HtmlTreeSink, Node};

use super::context::Context;
use super::css::Classes;
use super::grid::{self, Spanning};
use super::model::{Block, Style, Text};
use super::numerals::numeral;
use super::{math, text, xml};
use crate::Format;
use crate::error::Result;
use crate::nesting;

/// The nesting is checked after each of these, since parsing slows as it deepens.
const CHUNK_BYTES: usize = 8 << 10;

const UNSEEN: [&str; 10] = [
    "head", "script", "style", "template", "noscript", "iframe", "object", "datalist", "rp",
    "title",
];
const BLOCKS: [&str; 25] = [
    "address",
    "article",
    "aside",
    "blockquote",
    "caption",
    "center",
    "dd",
    "details",
    "div",
    "dl",
    "dt",
    "fieldset",
    "figcaption",
    "figure",
    "footer",
    "form",
    "header",
    "hr",
    "legend",
    "main",
    "nav",
    "p",
    "section",
    "summary",
    "tr",
];

/// Finds a picture or a style sheet that comes with the page, by its address.
pub(super) type Pictures<'a> = &'a mut dyn FnMut(&str) -> Option<Bytes>;

pub(super) fn read_file(bytes: &[u8], context: &mut Context) -> Result<Vec<Block>> {
    read(&text::decode_noting(bytes, context), &mut |_| None, context)
}

pub(super) fn read(
    source: &str,
    pictures: Pictures<'_>,
    context: &mut Context,
) -> Result<Vec<Block>> {
    let page = parse(source)?;
    let mut classes = Classes::default();
    for element in page.root_element().descendent_elements() {
        match (element.value().name(), element.attr("href")) {
            ("style", _) => classes.add_sheet(&element.text().collect::<String>()),
            ("link", Some(address)) if element.attr("rel") == Some("stylesheet") => {
                let sheet = pictures(address).unwrap_or_default();
                // Each chapter of a book links the same sheet, so a reading counts only in part.
                context.count_unpacked(sheet.len() as u64 / 16)?;
                classes.add_sheet(&String::from_utf8_lossy(&sheet));
            }
            _ => {}
        }
    }
    let mut reader = Reader {
        classes,
        context,
        pictures,
        blocks: Vec::new(),
        text: Text::default(),
        is_after_space: true,
        marker: None,
        list_depth: 0,
    };
    let mut blocks = reader.blocks_of(page.root_element(), Style::default())?;
    let title = page
        .root_element()
        .child_elements()
        .flat_map(|it| it.child_elements())
        .find(|it| it.value().name() == "title");
    if let Some(title) = title.filter(|_| !matches!(blocks.first(), Some(Block::Heading(..)))) {
        blocks.insert(0, Block::note("title", vec![Block::paragraph(&words_of(title))]));
    }
    Ok(blocks)
}

fn parse(mut source: &str) -> Result<Html> {
    let mut parser =
        html5ever::parse_document(HtmlTreeSink::new(Html::new_document()), Default::default());
    let mut checked = 0;
    while !source.is_empty() {
        let (chunk, rest) = source.split_at(source.ceil_char_boundary(CHUNK_BYTES));
        parser.process(chunk.into());
        source = rest;
        let page = parser.tokenizer.sink.sink.0.borrow();
        let count = page.tree.nodes().len();
        if page
            .tree
            .nodes()
            .rev()
            .take(count - checked)
            .any(|node| node.ancestors().nth(nesting::MAX_DEPTH).is_some())
        {
            return Err(nesting::too_deep());
        }
        checked = count;
    }
    Ok(parser.finish())
}

struct Reader<'a, 'p> {
    context: &'a mut Context,
    pictures: Pictures<'p>,
    classes: Classes,
    blocks: Vec<Block>,
    /// The paragraph that is open.
    text: Text,
    is_after_space: bool,
    /// The marker of a list item whose first paragraph has yet to end.
    marker: Option<String>,
    list_depth: u8,
}

impl Reader<'_, '_> {
    fn blocks_of(&mut self, element: ElementRef<'_>, style: Style) -> Result<Vec<Block>> {
        self.end_paragraph();
        let outer = std::mem::take(&mut self.blocks);
        self.children(element, style)?;
        self.end_paragraph();
        Ok(std::mem::replace(&mut self.blocks, outer))
    }

    fn end_paragraph(&mut self) {
        let text = std::mem::take(&mut self.text);
        self.is_after_space = true;
        if !text.is_blank() {
            self.blocks.push(match self.marker.take() {
                Some(marker) => {
                    Block::ListItem { depth: self.list_depth.saturating_sub(1), marker, text }
                }
                None => Block::Paragraph(text),
            });
        }
    }

    fn words(&mut self, words: &str, style: Style) {
        for (index, word) in words.split(|c: char| c.is_ascii_whitespace()).enumerate() {
            if index > 0 && !std::mem::replace(&mut self.is_after_space, true) {
                self.text.push(" ", style);
            }
            self.text.push(word, style);
            self.is_after_space &= word.is_empty();
        }
    }

    fn children(&mut self, element: ElementRef<'_>, style: Style) -> Result<()> {
        for node in element.children() {
            match (node.value(), ElementRef::wrap(node)) {
                (Node::Text(words), _) => self.words(words, style),
                (_, Some(child)) => self.element(child, self.classes.style_of(child, style))?,
                _ => {}
            }
        }
        Ok(())
    }

    fn element(&mut self, element: ElementRef<'_>, style: Style) -> Result<()> {
        match element.value().name() {
            name if UNSEEN.contains(&name) => {}
            name @ ("h1" | "h2" | "h3" | "h4" | "h5" | "h6") => {
                let blocks = self.blocks_of(element, style)?;
                self.blocks.extend(blocks.into_iter().map(|block| match block {
                    Block::Paragraph(text) => Block::Heading(name.as_bytes()[1] - b'0', text),
                    other => other,
                }));
            }
            "ul" | "ol" | "menu" => self.list(element, style)?,
            "table" => self.table(element, style)?,
            "pre" if style == Style::default() => {
                self.end_paragraph();
                self.blocks.push(Block::Verbatim(preformatted(element)));
            }
            "br" => {
                self.text.push("\n", style);
                self.is_after_space = true;
            }
            "a" => {
                // Style sheets set the links of a menu apart.
                if element
                    .prev_sibling()
                    .and_then(ElementRef::wrap)
                    .is_some_and(|it| it.value().name() == "a")
                {
                    self.words(" ", style);
                }
                self.children(element, style)?;
                // An address within the site means nothing without the site's own.
                self.text.link_to(
                    element.attr("href").filter(|it| it.contains(':')).unwrap_or_default(),
                );
            }
            "img" | "image" if !style.is_hidden => self.picture(element),
            "input" | "select" | "textarea" => self.field(element, style),
            "rt" => self.text.remark(words_of(element)),
            "math" => {
                let source = element.html().replace("&nbsp;", " ");
                let equation =
                    xml::parse(Format::Html, &source).map(|it| math::mathml(it.root_element()));
                self.words(&equation.unwrap_or_else(|_| words_of(element)), style);
            }
            name if BLOCKS.contains(&name)
                || matches!(name, "li" | "td" | "th" | "pre" | "text") =>
            {
                self.end_paragraph();
                self.children(element, style)?;
                self.end_paragraph();
            }
            _ => self.children(element, style)?,
        }
        Ok(())
    }

    fn list(&mut self, list: ElementRef<'_>, style: Style) -> Result<()> {
        self.end_paragraph();
        self.list_depth = self.list_depth.saturating_add(1);
        let is_reversed = list.attr("reversed").is_some();
        let first = if is_reversed { list.child_elements().count() as u32 } else { 1 };
        let mut next = number(list, "start").unwrap_or(first);
        for item in list.child_elements() {
            if item.value().name() == "li" {
                let count = number(item, "value").unwrap_or(next);
                next = count.saturating_add_signed(if is_reversed { -1 } else { 1 });
                let numeral = numeral(count, list.attr("type").unwrap_or("1"));
                self.marker =
                    Some(if list.value().name() == "ol" { numeral + "." } else { "-".into() });
            }
            self.element(item, self.classes.style_of(item, style))?;
            self.marker = None;
        }
        self.list_depth -= 1;
        Ok(())
    }

    fn table(&mut self, table: ElementRef<'_>, style: Style) -> Result<()> {
        let groups = table
            .child_elements()
            .filter(|it| matches!(it.value().name(), "thead" | "tbody" | "tfoot"));
        let rows: Vec<_> = groups.flat_map(|group| group.child_elements()).collect();
        // Mail and older sites lay a page out with tables inside tables.
        let holds_layout = |it: ElementRef<'_>| matches!(it.value().name(), "table" | "h1" | "h2");
        let has_heads =
            rows.iter().flat_map(|row| row.child_elements()).any(|it| it.value().name() == "th");
        if rows.iter().all(|row| row.child_elements().count() <= 1)
            || (!has_heads && table.descendent_elements().skip(1).any(holds_layout))
        {
            return self.children(table, style);
        }
        for caption in table.child_elements().filter(|it| it.value().name() == "caption") {
            self.element(caption, style)?;
        }
        let mut spanning = Vec::new();
        for row in rows {
            let cells = row
                .child_elements()
                .filter(|it| matches!(it.value().name(), "td" | "th"))
                .map(|cell| {
                    Ok(Spanning {
                        blocks: self.blocks_of(
                            cell,
                            self.classes.style_of(cell, self.classes.style_of(row, style)),
                        )?,
                        columns: number(cell, "colspan").unwrap_or(1).min(1000),
                        rows: number(cell, "rowspan").unwrap_or(1),
                    })
                });
            spanning.push(cells.collect::<Result<_>>()?);
        }
        self.end_paragraph();
        self.blocks.push(grid::table(spanning, self.context)?);
        Ok(())
    }

    fn picture(&mut self, element: ElementRef<'_>) {
        let address = element.value().attrs().find(|(name, _)| matches!(*name, "src" | "href"));
        let address = address.map_or("", |(_, address)| address);
        let data = match address.split_once(";base64,").filter(|_| address.starts_with("data:")) {
            Some((_, coded)) => {
                let coded: String = coded.split_ascii_whitespace().collect();
                base64::engine::general_purpose::STANDARD.decode(coded).ok().map(Bytes::from)
            }
            None => (self.pictures)(address),
        };
        // An empty alternative text marks an ornament, and one pixel a tracker.
        let is_ornament =
            element.attr("alt") == Some("") || number(element, "width").is_some_and(|it| it <= 1);
        if data.is_some() || !is_ornament {
            self.context.picture(&mut self.text, data, element.attr("alt").unwrap_or_default());
            self.is_after_space = false;
        }
    }

    fn field(&mut self, field: ElementRef<'_>, style: Style) {
        let options = || field.descendent_elements().filter(|it| it.value().name() == "option");
        let value = match (
            field.value().name(),
            field.attr("type").unwrap_or_default().to_lowercase().as_str(),
        ) {
            ("select", _) => {
                let chosen =
                    options().find(|it| it.attr("selected").is_some()).or(options().next());
                chosen.map(words_of).unwrap_or_default()
            }
            ("textarea", _) => words_of(field),
            (_, "checkbox" | "radio") => {
                (if field.attr("checked").is_some() { "☑" } else { "☐" }).into()
            }
            (_, "hidden" | "password") => String::new(),
            _ => field.attr("value").unwrap_or_default().into(),
        };
        self.words(&format!(" {value} "), style);
    }
}

fn number(element: ElementRef<'_>, attribute: &str) -> Option<u32> {
    element.attr(attribute)?.trim().parse().ok()
}

fn words_of(element: ElementRef<'_>) -> String {
    element.text().collect::<String>().split_whitespace().collect::<Vec<_>>().join(" ")
}

fn preformatted(element: ElementRef<'_>) -> String {
    let pieces = element.descendants().filter_map(|node| match node.value() {
        Node::Text(words) => Some(&**words),
        Node::Element(element) if element.name() == "br" => Some("\n"),
        _ => None,
    });
    pieces.collect()
}
