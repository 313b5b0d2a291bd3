//! RTF's groups, control words and bytes, as a tree.

use crate::error::Result;
use crate::nesting::{MAX_DEPTH, too_deep};

pub(super) enum Item<'a> {
    Group(Vec<Item<'a>>),
    /// A control word with its number, or a control symbol.
    Control(&'a str, Option<i32>),
    /// Text in the encoding of the present font.
    Text(&'a [u8]),
    /// One byte of such text that was written in hexadecimal.
    Byte(u8),
    Binary(&'a [u8]),
}

/// Gives the items of the outermost group, and whether the file ends before that group does.
pub(super) fn parse(mut rest: &[u8]) -> Result<(Vec<Item<'_>>, bool)> {
    let mut outer: Vec<Vec<Item<'_>>> = Vec::new();
    let mut items = Vec::new();
    while let Some((&first, after)) = rest.split_first() {
        rest = match first {
            b'{' if outer.len() == MAX_DEPTH => return Err(too_deep()),
            b'{' => {
                outer.push(std::mem::take(&mut items));
                after
            }
            b'}' if outer.len() <= 1 && after.trim_ascii().iter().all(|&byte| byte == 0) => {
                return Ok((items, false));
            }
            // Some writers close the outermost group too early.
            b'}' if outer.len() <= 1 => after,
            b'}' => {
                close(&mut outer, &mut items);
                after
            }
            b'\\' => control(after, &mut items),
            b'\r' | b'\n' | 0 => after,
            _ => {
                let length =
                    rest.iter().position(|byte| b"{}\\\r\n\0".contains(byte)).unwrap_or(rest.len());
                items.push(Item::Text(&rest[..length]));
                &rest[length..]
            }
        };
    }
    while outer.len() > 1 {
        close(&mut outer, &mut items);
    }
    Ok((items, true))
}

fn close<'a>(outer: &mut Vec<Vec<Item<'a>>>, items: &mut Vec<Item<'a>>) {
    let group = std::mem::replace(items, outer.pop().unwrap_or_default());
    items.push(Item::Group(group));
}

/// Reads what follows a backslash, and gives the rest.
fn control<'a>(source: &'a [u8], items: &mut Vec<Item<'a>>) -> &'a [u8] {
    let text = |bytes: &'a [u8]| str::from_utf8(bytes).unwrap_or_default();
    let (name, rest) =
        source.split_at(source.iter().take_while(|it| it.is_ascii_alphabetic()).count());
    if name.is_empty() {
        let (item, length) = match source {
            [b'\'', digits @ ..] if digits.len() >= 2 => {
                (Item::Byte(u8::from_str_radix(text(&digits[..2]), 16).unwrap_or(b'?')), 3)
            }
            [escaped @ (b'\\' | b'{' | b'}'), ..] => (Item::Byte(*escaped), 1),
            [b'\r' | b'\n', ..] => (Item::Control("par", None), 1),
            [_, ..] => (Item::Control(text(&source[..1]), None), 1),
            [] => return source,
        };
        items.push(item);
        return &source[length..];
    }
    let sign = usize::from(matches!(rest, [b'-', b'0'..=b'9', ..]));
    let (digits, rest) =
        rest.split_at(sign + rest[sign..].iter().take_while(|it| it.is_ascii_digit()).count());
    let number: Option<i32> = text(digits).parse().ok();
    let rest = rest.strip_prefix(b" ").unwrap_or(rest);
    if name == b"bin" {
        let (data, rest) = rest.split_at(rest.len().min(number.unwrap_or(0).max(0) as usize));
        items.push(Item::Binary(data));
        return rest;
    }
    items.push(Item::Control(text(name), number));
    rest
}

/// The control word that says what a group is, and whether a reader that does not know it must
/// skip the group.
pub(super) fn destination<'a>(group: &[Item<'a>]) -> (&'a str, bool) {
    match group {
        [Item::Control("*", _), Item::Control(name, _), ..] => (name, true),
        [Item::Control(name, _), ..] => (name, false),
        _ => ("", false),
    }
}

/// The first group of this kind, at any depth.
pub(super) fn find<'g, 'a>(items: &'g [Item<'a>], name: &str) -> Option<&'g [Item<'a>]> {
    items.iter().find_map(|item| match item {
        Item::Group(group) if destination(group).0 == name => Some(&group[..]),
        Item::Group(group) => find(group, name),
        _ => None,
    })
}

pub(super) fn number(items: &[Item<'_>], name: &str) -> Option<i32> {
    items.iter().find_map(|item| match item {
        Item::Control(own, number) if *own == name => Some(number.unwrap_or(1)),
        _ => None,
    })
}
