//! RTF's fonts, each of which has its own encoding.

use std::collections::HashMap;

use encoding_rs::Encoding;

use super::syntax::{self, Item};
use crate::document::symbol::SymbolFont;

#[derive(Clone, Copy)]
pub(super) struct Font {
    pub(super) encoding: &'static Encoding,
    pub(super) symbols: Option<SymbolFont>,
}

pub(super) struct Fonts {
    by_number: HashMap<i32, Font>,
    /// For text that names no font.
    pub(super) default: Font,
}

impl Fonts {
    pub(super) fn read(document: &[Item<'_>]) -> Self {
        let mac = syntax::number(document, "mac").map(|_| 10000);
        let encoding = syntax::number(document, "ansicpg").or(mac).and_then(code_page);
        let default =
            Font { encoding: encoding.unwrap_or(encoding_rs::WINDOWS_1252), symbols: None };
        let mut fonts = Self { by_number: HashMap::new(), default };
        fonts.add(syntax::find(document, "fonttbl").unwrap_or_default());
        fonts.default = fonts.get(syntax::number(document, "deff"));
        fonts
    }

    pub(super) fn get(&self, number: Option<i32>) -> Font {
        number.and_then(|number| self.by_number.get(&number)).copied().unwrap_or(self.default)
    }

    /// Fonts may stand one after another, or each in a group.
    fn add(&mut self, table: &[Item<'_>]) {
        let mut number = 0;
        for item in table {
            let mut own = self.by_number.get(&number).copied().unwrap_or(self.default);
            match item {
                Item::Group(group) if !syntax::destination(group).1 => {
                    self.add(group);
                    continue;
                }
                Item::Control("f", Some(next)) => {
                    number = *next;
                    continue;
                }
                Item::Control("fcharset", Some(set)) => {
                    own.encoding = character_set(*set).unwrap_or(own.encoding)
                }
                Item::Control("cpg", Some(page)) => {
                    own.encoding = code_page(*page).unwrap_or(own.encoding)
                }
                Item::Text(name) => {
                    let name = String::from_utf8_lossy(name);
                    own.symbols = own.symbols.or(SymbolFont::named(name.trim_end_matches(';')));
                }
                _ => continue,
            }
            self.by_number.insert(number, own);
        }
    }
}

fn code_page(number: i32) -> Option<&'static Encoding> {
    codepage::to_encoding_no_replacement(number.try_into().ok()?)
}

fn character_set(number: i32) -> Option<&'static Encoding> {
    code_page(match number {
        0 => 1252,
        77 => 10000,
        128 => 932,
        129 => 949,
        134 => 936,
        136 => 950,
        161 => 1253,
        162 => 1254,
        163 => 1258,
        177 => 1255,
        178 => 1256,
        186 => 1257,
        204 => 1251,
        222 => 874,
        238 => 1250,
        _ => return None,
    })
}
