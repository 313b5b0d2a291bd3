//! Word's styles, as far as they change what words mean.

use std::collections::HashMap;

use crate::document::model::{Script, Style};
use crate::document::symbol::SymbolFont;
use crate::document::xml::{Element, Node, is_on};

/// Styles may be based on each other in a circle.
const MAX_INHERITANCE: usize = 32;
/// Text that is moved by three points or more reads as an exponent or an index.
const SCRIPT_HALF_POINTS: i32 = 6;

#[derive(Default)]
pub(super) struct Styles(HashMap<String, Properties>);

/// `None` is what is left to the style beneath.
#[derive(Default, Clone)]
pub(super) struct Properties {
    based_on: Option<String>,
    script: Option<Script>,
    is_struck: Option<bool>,
    is_hidden: Option<bool>,
    font: Option<Option<SymbolFont>>,
    /// From 0. Level 9 is body text.
    pub(super) outline_level: Option<u8>,
    pub(super) list_id: Option<u32>,
    pub(super) list_level: Option<u32>,
}

impl Styles {
    pub(super) fn read(root: Node<'_, '_>) -> Self {
        let styles = root.all("style").filter_map(|style| {
            let mut properties = Properties::read(style.child("pPr"), style.child("rPr"));
            properties.based_on = style.value("basedOn").map(str::to_owned);
            let by_name = style.value("name").and_then(outline_level_of);
            properties.outline_level = properties.outline_level.or(by_name);
            Some((style.get("styleId")?.to_owned(), properties))
        });
        Self(styles.collect())
    }

    /// Fills in what `own` leaves open from the style `id` and those that it is based on.
    pub(super) fn apply(&self, id: Option<&str>, mut own: Properties) -> Properties {
        let first = id.and_then(|id| self.0.get(id));
        let chain = std::iter::successors(first, |style| self.0.get(style.based_on.as_ref()?));
        for style in chain.take(MAX_INHERITANCE) {
            own = own.over(style);
        }
        own.outline_level = own.outline_level.or_else(|| outline_level_of(id?));
        own
    }
}

impl Properties {
    pub(super) fn read(paragraph: Option<Node<'_, '_>>, run: Option<Node<'_, '_>>) -> Self {
        let value = |name: &str| run?.value(name);
        let flag = |name: &str| Some(is_on(run?.child(name)?));
        let list = |name: &str| paragraph?.child("numPr")?.value(name)?.parse().ok();
        let shift = value("position").and_then(|shift| shift.parse::<i32>().ok());
        let font = run.and_then(|run| run.child("rFonts")?.get("ascii"));
        Self {
            based_on: None,
            script: match (value("vertAlign"), shift) {
                (Some("superscript"), _) | (None, Some(SCRIPT_HALF_POINTS..)) => {
                    Some(Script::Raised)
                }
                (Some("subscript"), _) => Some(Script::Lowered),
                (Some(_), _) => Some(Script::Normal),
                _ => None,
            },
            is_struck: flag("strike").max(flag("dstrike")),
            is_hidden: flag("vanish"),
            font: font.map(SymbolFont::named),
            outline_level: paragraph.and_then(|it| it.value("outlineLvl")?.parse().ok()),
            list_id: list("numId"),
            list_level: list("ilvl"),
        }
    }

    pub(super) fn over(self, beneath: &Self) -> Self {
        Self {
            based_on: None,
            script: self.script.or(beneath.script),
            is_struck: self.is_struck.or(beneath.is_struck),
            is_hidden: self.is_hidden.or(beneath.is_hidden),
            font: self.font.or(beneath.font),
            outline_level: self.outline_level.or(beneath.outline_level),
            list_id: self.list_id.or(beneath.list_id),
            list_level: self.list_level.or(beneath.list_level),
        }
    }

    pub(super) fn style(&self) -> Style {
        Style {
            script: self.script.unwrap_or_default(),
            is_struck: self.is_struck.unwrap_or(false),
            is_hidden: self.is_hidden.unwrap_or(false),
            revision: None,
        }
    }

    pub(super) fn symbol_font(&self) -> Option<SymbolFont> {
        self.font.flatten()
    }
}

fn outline_level_of(name: &str) -> Option<u8> {
    match name.to_lowercase().as_str() {
        "title" => Some(0),
        name => name.strip_prefix("heading")?.trim().parse::<u8>().ok()?.checked_sub(1),
    }
}
