//! The styled text of XLSX cells.

use crate::document::model::{Script, Style, Text};
use crate::document::symbol::{self, SymbolFont};
use crate::document::xml::{Element, Node};

pub(super) fn font(font: Node<'_, '_>) -> (Style, Option<SymbolFont>) {
    let style = Style {
        script: match font.value("vertAlign") {
            Some("superscript") => Script::Raised,
            Some("subscript") => Script::Lowered,
            _ => Script::Normal,
        },
        is_struck: font
            .child("strike")
            .is_some_and(|it| !matches!(it.get("val"), Some("0" | "false"))),
        ..Style::default()
    };
    (style, font.value("name").or(font.value("rFont")).and_then(SymbolFont::named))
}

/// A string whose runs may differ in style. Phonetic guides are not part of it.
pub(super) fn rich_text(string: Node<'_, '_>) -> Text {
    let mut text = Text::default();
    for run in [string].into_iter().chain(string.all("r")) {
        let (style, symbols) = run.child("rPr").map(font).unwrap_or_default();
        let written = run.child("t").and_then(|it| it.text()).unwrap_or_default();
        text.push(
            &symbol::shown(&written.replace("_x000D_", "").replace("_x000A_", "\n"), symbols),
            style,
        );
    }
    text
}
