//! OpenDocument's styles, as far as they change what words mean, and its list numbers.

use std::collections::HashMap;

use crate::document::model::{Script, Style};
use crate::document::numerals::numeral;
use crate::document::symbol::SymbolFont;
use crate::document::xml::{Element, Node};

/// Styles may be based on each other in a circle.
const MAX_INHERITANCE: usize = 32;

pub(super) struct Styles<'a> {
    by_name: HashMap<&'a str, Node<'a, 'a>>,
    lists: HashMap<&'a str, Node<'a, 'a>>,
    /// How headings are numbered.
    pub(super) outline: Option<Node<'a, 'a>>,
}

impl<'a> Styles<'a> {
    pub(super) fn read(files: &[Node<'a, 'a>]) -> Self {
        let groups = files
            .iter()
            .flat_map(|root| root.elements())
            .filter(|it| it.name().ends_with("styles"));
        let all: Vec<_> = groups.flat_map(Element::elements).collect();
        let named = |kind: &str| {
            all.iter()
                .filter(|it| it.name() == kind)
                .filter_map(|it| Some((it.get("name")?, *it)))
                .collect()
        };
        let outline = all.iter().find(|it| it.name() == "outline-style").copied();
        Self { by_name: named("style"), lists: named("list-style"), outline }
    }

    fn chain(&self, node: Node<'a, 'a>) -> impl Iterator<Item = Node<'a, 'a>> {
        let named = |name: Option<&str>| self.by_name.get(name?).copied();
        std::iter::successors(named(node.get("style-name")), move |style| {
            named(style.get("parent-style-name"))
        })
        .take(MAX_INHERITANCE)
    }

    pub(super) fn property(&self, node: Node<'a, 'a>, name: &str) -> Option<&'a str> {
        self.chain(node).flat_map(Element::elements).find_map(|properties| properties.get(name))
    }

    pub(super) fn text_style(&self, node: Node<'a, 'a>, around: Style) -> Style {
        let position =
            self.property(node, "text-position").and_then(|it| it.split([' ', '%']).next());
        let struck = self.property(node, "text-line-through-style");
        Style {
            script: match position {
                None => around.script,
                Some("0") => Script::Normal,
                Some(shift) if shift == "sub" || shift.starts_with('-') => Script::Lowered,
                Some(_) => Script::Raised,
            },
            is_struck: struck.map_or(around.is_struck, |line| line != "none"),
            is_hidden: around.is_hidden || self.property(node, "display") == Some("none"),
            revision: around.revision,
        }
    }

    pub(super) fn symbol_font(&self, node: Node<'a, 'a>) -> Option<SymbolFont> {
        SymbolFont::named(self.property(node, "font-name")?)
    }

    /// The style of a list, which may be its first paragraph's.
    pub(super) fn list(&self, list: Node<'a, 'a>) -> Option<Node<'a, 'a>> {
        let by_paragraph =
            || self.chain(list.below("p")?).find_map(|style| style.get("list-style-name"));
        self.lists.get(list.get("style-name").or_else(by_paragraph)?).copied()
    }
}

/// Counts an item at `depth`, from 0, and gives its number as it is printed.
pub(super) fn next_marker(
    style: Option<Node<'_, '_>>,
    counts: &mut Vec<u32>,
    depth: usize,
    start: Option<u32>,
) -> Option<String> {
    let level =
        |depth: usize| style?.elements().find(|it| it.number("level") == Some(depth as u32 + 1));
    let first = |depth: usize| level(depth).and_then(|it| it.number("start-value")).unwrap_or(1);
    counts.truncate(depth + 1);
    if let Some(count) = counts.get_mut(depth) {
        *count = count.saturating_add(1);
    }
    counts.extend((counts.len()..=depth).map(first));
    counts[depth] = start.unwrap_or(counts[depth]);

    let own =
        level(depth).filter(|it| it.get("num-format").is_some_and(|format| !format.is_empty()))?;
    let shown = own.number("display-levels").unwrap_or(1).max(1) as usize;
    let numerals = ((depth + 1).saturating_sub(shown)..=depth).map(|at| {
        let format = level(at).and_then(|it| it.get("num-format")?.split(',').next());
        numeral(counts[at], format.unwrap_or("1"))
    });
    let numerals = numerals.collect::<Vec<_>>().join(".");
    Some(
        [own.get("num-prefix").unwrap_or(""), &numerals, own.get("num-suffix").unwrap_or("")]
            .concat(),
    )
}
