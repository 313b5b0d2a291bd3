//! The cells of one XLSX sheet. Its XML can be hundreds of megabytes, so it is read as a stream.

use office_oxide::xlsx::CellRef;
use quick_xml::events::{BytesStart, Event};

use super::Grid;
use super::xlsx_text::rich_text;
use crate::Format;
use crate::document::context::damaged;
use crate::document::drawing::Part;
use crate::document::model::{Inline, Style, Text};
use crate::document::number_formats::NumberFormats;
use crate::document::symbol::{self, SymbolFont};
use crate::document::xml;
use crate::error::Result;

/// What the sheets of a workbook share.
pub(super) struct Workbook {
    pub(super) formats: NumberFormats,
    /// Each style's number format and font.
    pub(super) cell_styles: Vec<(u32, (Style, Option<SymbolFont>))>,
    pub(super) strings: Vec<Text>,
}

#[derive(Default)]
struct StoredCell {
    kind: String,
    style: usize,
    value: Option<String>,
    formula: Option<String>,
    inline: Option<Text>,
}

/// Gives the cells, and the codes of the printed headers and footers.
pub(super) fn read(
    text: &str,
    workbook: &mut Workbook,
    part: &mut Part<'_>,
) -> Result<(Grid, Vec<String>)> {
    let mut reader = quick_xml::Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut grid = Grid::default();
    let mut margins = Vec::new();
    let mut cell = StoredCell::default();
    // Both count from 1 here, since a row or a cell may leave its position to be counted.
    let mut row = 0u32;
    let mut column = 0u32;
    while !grid.is_full() {
        let tag = match reader.read_event().map_err(damaged(Format::Xlsx))? {
            Event::Start(tag) => tag,
            Event::End(tag) if tag.local_name().as_ref() == "c" => {
                let at = (row.saturating_sub(1), column - 1);
                add_cell(std::mem::take(&mut cell), at, workbook, &mut grid, part)?;
                continue;
            }
            Event::Eof => break,
            _ => continue,
        };
        let number = |name: &str| attribute(&tag, name)?.parse::<u32>().ok();
        let is_hidden = || {
            matches!(attribute(&tag, "hidden").as_deref(), Some("1" | "true"))
                || ["ht", "width"].iter().any(|size| attribute(&tag, size).as_deref() == Some("0"))
        };
        let mut content = || {
            let span = reader.read_to_end(tag.name()).map_err(damaged(Format::Xlsx))?;
            Ok::<_, crate::MediaError>(&text[span.start as usize..span.end as usize])
        };
        let unescaped =
            |raw: &str| quick_xml::escape::unescape(raw).map_or(raw.into(), String::from);
        match tag.local_name().as_ref() {
            "row" => {
                row = number("r").unwrap_or(row.saturating_add(1));
                column = 0;
                grid.hidden_rows.extend(row.checked_sub(1).filter(|_| is_hidden()));
            }
            "c" => {
                let stated = attribute(&tag, "r").and_then(|name| CellRef::parse(&name));
                column = stated.map_or(column, |stated| stated.col).saturating_add(1);
                cell.kind = attribute(&tag, "t").unwrap_or_default();
                cell.style = number("s").unwrap_or(0) as usize;
            }
            "v" => cell.value = Some(unescaped(content()?)),
            "f" => cell.formula = Some(unescaped(content()?)),
            "is" => cell.inline = Some(inline_string(&tag, content()?)?),
            "col" if is_hidden() => {
                let index = |name: &str| number(name).unwrap_or(0).saturating_sub(1);
                grid.hidden_columns.push(index("min")..=index("max"));
            }
            "mergeCell" => {
                let area = area(&tag).map(|(from, to)| (from.row..=to.row, from.col..=to.col));
                grid.merged.extend(area);
            }
            "hyperlink" => {
                let target = part.relationships.target(attribute(&tag, "id").as_deref());
                if let Some(((from, _), target)) = area(&tag).zip(target) {
                    grid.add_link(from.row, from.col, target);
                }
            }
            "oddHeader" | "oddFooter" => margins.push(unescaped(content()?)),
            "extLst" => drop(content()?),
            _ => {}
        }
    }
    Ok((grid, margins))
}

fn add_cell(
    cell: StoredCell,
    (row, column): (u32, u32),
    workbook: &mut Workbook,
    grid: &mut Grid,
    part: &mut Part<'_>,
) -> Result<()> {
    let (format, (style, symbols)) =
        workbook.cell_styles.get(cell.style).copied().unwrap_or_default();
    let value = cell.value.as_deref().unwrap_or_default();
    let mut text = match (cell.kind.as_str(), &cell.formula) {
        ("inlineStr", _) if cell.inline.is_some() => cell.inline.unwrap_or_default(),
        (kind, Some(formula)) if cell.value.is_none() || (value.is_empty() && kind != "str") => {
            let formula = if formula.is_empty() { "as in the cell before" } else { formula };
            grid.add_formula(row, column, formula, part.context);
            return Ok(());
        }
        ("s", _) => {
            let shared = value.trim().parse().ok().and_then(|at: usize| workbook.strings.get(at));
            shared.cloned().unwrap_or_default()
        }
        ("b", _) => Text::plain(if matches!(value, "1" | "true") { "TRUE" } else { "FALSE" }),
        ("" | "n", _) if let Ok(number) = value.trim().parse() => {
            grid.add(row, column, workbook.formats.by_id(number, format, style, part.context));
            return Ok(());
        }
        _ => Text::plain(value),
    };
    if let [Inline::Words(words, own)] = &mut text.0[..]
        && *own == Style::default()
    {
        *words = symbol::shown(words, symbols).into_owned();
        *own = style;
    }
    // Any number of cells may show one long string.
    let lengths =
        text.0.iter().map(|it| if let Inline::Words(words, _) = it { words.len() } else { 0 });
    part.context.count_unpacked(lengths.sum::<usize>() as u64)?;
    grid.add(row, column, text);
    Ok(())
}

fn inline_string(tag: &BytesStart<'_>, content: &str) -> Result<Text> {
    let prefix = tag.name().prefix().map(|prefix| format!(" xmlns:{}='x'", prefix.as_ref()));
    let alone = format!("<is{}>{content}</is>", prefix.unwrap_or_default());
    Ok(rich_text(xml::parse(Format::Xlsx, &alone)?.root_element()))
}

fn attribute(tag: &BytesStart<'_>, name: &str) -> Option<String> {
    let mut attributes = tag.attributes();
    let found =
        attributes.with_checks(false).flatten().find(|it| it.key.local_name().as_ref() == name);
    Some(found?.value.into_owned())
}

fn area(tag: &BytesStart<'_>) -> Option<(CellRef, CellRef)> {
    let area = attribute(tag, "ref")?;
    let (from, to) = area.split_once(':').unwrap_or((&area, &area));
    CellRef::parse(from).zip(CellRef::parse(to))
}
