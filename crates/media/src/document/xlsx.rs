//! A workbook as text: a heading for each sheet, and a line of tab-separated values for each row.

use std::io::Cursor;

use calamine::{Data, Reader, SheetType, Xlsx, XlsxError};

use super::Excerpt;
use crate::error::Result;
use crate::{Format, MediaError};

/// Empty cells keep a row's columns in line, but a stray far-off cell should not cost thousands.
const MAX_GAP: u32 = 64;

pub(super) fn read(bytes: &[u8], excerpt: &mut Excerpt) -> Result<()> {
    read_sheets(bytes, excerpt).map_err(|error| MediaError::damaged(Format::Xlsx, error))
}

/// Cells are streamed, since a sparse sheet held as a grid can take gigabytes.
fn read_sheets(bytes: &[u8], excerpt: &mut Excerpt) -> Result<(), XlsxError> {
    let mut workbook = Xlsx::new(Cursor::new(bytes))?;
    let sheets = workbook.sheets_metadata().to_vec();
    for sheet in sheets.iter().filter(|sheet| sheet.typ == SheetType::WorkSheet) {
        let mut cells = workbook.worksheet_cells_reader(&sheet.name)?;
        let mut line = format!("\n## {}", sheet.name);
        let mut last = None;
        while let Some(cell) = cells.next_cell()?.filter(|_| !excerpt.cut) {
            let (row, column) = cell.get_position();
            let value = format_cell(cell.get_value().clone().into());
            if value.is_empty() {
                continue;
            }
            let from_column = match last.replace((row, column)) {
                Some((last_row, last_column)) if last_row == row => last_column,
                _ => {
                    excerpt.push(&(std::mem::take(&mut line) + "\n"));
                    0
                }
            };
            line.extend((from_column..column).take(MAX_GAP as usize).map(|_| '\t'));
            line.push_str(&value.replace(['\t', '\n', '\r'], " "));
        }
        excerpt.push(&(line + "\n"));
    }
    Ok(())
}

fn format_cell(value: Data) -> String {
    match value {
        Data::DateTime(time) if time.is_datetime() => match time.as_datetime() {
            Some(clock) if time.as_f64() < 1.0 => clock.time().to_string(),
            Some(day) if time.as_f64().fract() == 0.0 => day.date().to_string(),
            Some(moment) => moment.to_string(),
            None => time.to_string(),
        },
        // Spreadsheets show 15 digits, which hides binary noise such as 0.30000000000000004.
        Data::Float(number) => format!("{number:.14e}").parse().unwrap_or(number).to_string(),
        other => other.to_string(),
    }
}
