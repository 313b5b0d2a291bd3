//! Excel 97-2003. The library gives the values. It keeps the number formats to itself, and skips
//! hidden rows' flags and text boxes, so those records are read here (MS-XLS, 2.4).

use std::collections::HashMap;
use std::io::Cursor;

use bytes::Bytes;
use office_oxide::cfb::CfbReader;
use office_oxide::xls::{CellValue, Sheet, XlsDocument, XlsError};

use super::Grid;
use crate::document::context::{Context, damaged};
use crate::document::model::{Block, Place, Section, Style, Text};
use crate::document::number_formats::NumberFormats;
use crate::error::Result;
use crate::{Format, MediaError, Note};

const DATE_MODE: u16 = 0x0022;
const FONT: u16 = 0x0031;
const CONTINUE: u16 = 0x003c;
const COLUMN_INFO: u16 = 0x007d;
const BOUND_SHEET: u16 = 0x0085;
const CELL_STYLE: u16 = 0x00e0;
const TEXT_OBJECT: u16 = 0x01b6;
const ROW: u16 = 0x0208;
const NUMBER_FORMAT: u16 = 0x041e;
const BEGINNING: u16 = 0x0809;
const END: u16 = 0x000a;
const EXCEL_97: u16 = 0x0600;

/// What the records before the first sheet say.
struct Globals {
    formats: NumberFormats,
    /// Each cell style's number format, and whether its font is struck.
    styles: Vec<(u32, bool)>,
    /// Where each sheet's records begin, by its name.
    sheets: HashMap<String, usize>,
}

pub(in crate::document) fn read(bytes: Bytes, context: &mut Context) -> Result<Vec<Section>> {
    let workbook = XlsDocument::from_reader(Cursor::new(&bytes)).map_err(|error| match error {
        XlsError::Encrypted => MediaError::Locked,
        other => damaged(Format::Xls)(other),
    })?;
    workbook.notices().iter().for_each(|notice| context.note(Note::damage(notice)));
    let stream =
        CfbReader::new(Cursor::new(&bytes)).and_then(|mut file| file.open_stream("Workbook"));
    let stream = stream.unwrap_or_default();
    let mut globals = Globals::read(&stream);
    if globals.is_none() {
        context.loss("it is older than Excel 97, so its numbers may lack their formats");
    }
    let mut sections = Vec::new();
    for sheet in &workbook.sheets {
        let mut grid = cells(sheet, globals.as_mut(), context);
        let start = globals.as_ref().and_then(|globals| globals.sheets.get(&sheet.name));
        let own = start.and_then(|&start| stream.get(start..)).unwrap_or_default();
        let mut boxes = add_hidden_and_find_text_boxes(own, &mut grid);
        boxes.retain(|words| {
            sheet.comments.iter().all(|comment| comment.text.trim() != words.trim())
        });
        let mut blocks = vec![grid.into_table(&sheet.name, context)?];
        blocks.extend(
            boxes.iter().map(|words| Block::note("text box", vec![Block::paragraph(words)])),
        );
        blocks.push(Block::note(
            "chart",
            sheet.chart_text.iter().map(|it| Block::paragraph(it)).collect(),
        ));
        let place = Place::Sheet(sheet.name.clone());
        sections.push(Section { is_hidden: sheet.hidden, ..Section::new(place, blocks) });
    }
    let mut pictures = Text::default();
    for picture in workbook.images() {
        context.picture(&mut pictures, Some(picture.data.clone().into()), "");
    }
    let charts = workbook.chart_text().iter().map(|words| Block::paragraph(words)).collect();
    sections.extend(Section::body(vec![Block::note("chart", charts), Block::Paragraph(pictures)]));
    Ok(sections)
}

fn cells(sheet: &Sheet, mut globals: Option<&mut Globals>, context: &mut Context) -> Grid {
    let mut grid = Grid::default();
    for (row, values) in sheet.rows.iter().enumerate() {
        for (column, value) in values.iter().enumerate() {
            let index = sheet.xf.get(row).and_then(|styles| styles.get(column));
            let found =
                globals.as_ref().zip(index).and_then(|(all, &at)| all.styles.get(usize::from(at)));
            let (format, is_struck) = found.copied().unwrap_or_default();
            let style = Style { is_struck, ..Style::default() };
            let text = match (value, &mut globals) {
                (CellValue::Number(number), Some(globals)) => {
                    globals.formats.by_id(*number, format, style, context)
                }
                _ => Text::styled(&sheet.display_text(row, column).unwrap_or_default(), style),
            };
            grid.add(row as u32, column as u32, text);
        }
    }
    for link in &sheet.hyperlinks {
        grid.add_link(link.row_first.into(), link.col_first.into(), &link.target);
    }
    for note in &sheet.comments {
        grid.add_note(note.row.into(), note.col.into(), note.author.as_deref(), &note.text);
    }
    let areas = sheet.merged_cells.iter();
    grid.merged = areas
        .map(|&(top, bottom, left, right)| (top.into()..=bottom.into(), left.into()..=right.into()))
        .collect();
    grid
}

impl Globals {
    fn read(stream: &[u8]) -> Option<Self> {
        records(stream).next().filter(|(_, data)| word(data, 0) == EXCEL_97)?;
        let of_kind = |wanted: u16| {
            records(stream).filter(move |(kind, _)| *kind == wanted).map(|(_, data)| data)
        };
        let mut formats = NumberFormats::new(of_kind(DATE_MODE).any(|data| word(data, 0) == 1));
        let code =
            |data: &[u8]| (word(data, 0).into(), characters(data.get(4..).unwrap_or_default()));
        formats.codes = of_kind(NUMBER_FORMAT).map(code).collect();
        let mut struck: Vec<bool> = of_kind(FONT).map(|data| word(data, 2) & 8 != 0).collect();
        // There is no font number 4.
        struck.insert(struck.len().min(4), false);
        let style = |data: &[u8]| {
            (word(data, 2).into(), struck.get(usize::from(word(data, 0))) == Some(&true))
        };
        let sheet = |data: &[u8]| {
            let start = usize::from(word(data, 0)) | usize::from(word(data, 2)) << 16;
            (characters(data.get(7..).unwrap_or_default()), start)
        };
        Some(Self {
            formats,
            styles: of_kind(CELL_STYLE).map(style).collect(),
            sheets: of_kind(BOUND_SHEET).map(sheet).collect(),
        })
    }
}

fn add_hidden_and_find_text_boxes(stream: &[u8], grid: &mut Grid) -> Vec<String> {
    let mut boxes: Vec<String> = Vec::new();
    let mut characters_left = 0;
    for (kind, data) in records(stream) {
        match kind {
            ROW if word(data, 12) & 0x20 != 0 => {
                grid.hidden_rows.insert(word(data, 0).into());
            }
            COLUMN_INFO if word(data, 8) & 1 != 0 => {
                grid.hidden_columns.push(word(data, 0).into()..=word(data, 2).into());
            }
            TEXT_OBJECT => {
                characters_left = usize::from(word(data, 10));
                boxes.push(String::new());
            }
            CONTINUE if characters_left > 0 => {
                let words = characters(data);
                characters_left = characters_left.saturating_sub(words.encode_utf16().count());
                boxes.last_mut().into_iter().for_each(|last| last.push_str(&words));
            }
            _ => characters_left = 0,
        }
    }
    boxes
}

/// The kind and the data of each record, to the end of the sheet or globals that `stream` begins.
fn records(mut stream: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    let mut depth = 0u32;
    std::iter::from_fn(move || {
        let kind = word(stream, 0);
        let (data, rest) = stream.get(4..)?.split_at_checked(word(stream, 2).into())?;
        // A chart's records are nested in its sheet's.
        depth = (depth + u32::from(kind == BEGINNING)).saturating_sub(u32::from(kind == END));
        stream = if depth == 0 { &[] } else { rest };
        Some((kind, data))
    })
}

fn word(data: &[u8], at: usize) -> u16 {
    data.get(at..).and_then(|rest| rest.first_chunk()).map_or(0, |bytes| u16::from_le_bytes(*bytes))
}

/// A flag for their width, and then characters to the end.
fn characters(data: &[u8]) -> String {
    match data.split_first() {
        Some((flags, wide)) if flags & 1 == 1 => encoding_rs::UTF_16LE.decode(wide).0.into_owned(),
        Some((_, narrow)) => encoding_rs::mem::decode_latin1(narrow).into_owned(),
        None => String::new(),
    }
}
