//! Finds the headings, paragraphs and tables among a page's lines.

use std::ops::Range;

use damda_core::TextLine;

use super::line_text::reads_leftwards;
use super::lines::Line;
use crate::document::model::{Block, Cell, Style, Text};
use crate::layout::{self, Placed};

/// A heading is this much larger than most of the page's text.
const HEADING_SCALE: f64 = 1.18;
const MAX_HEADING_CHARACTERS: usize = 120;
/// In heights of a line: the gap that ends a paragraph, and the gap that ends a table.
const PARAGRAPH_GAP: f64 = 0.7;
const TABLE_GAP: f64 = 3.0;

type Row = Vec<Line>;

impl Placed for Line {
    fn line(&self) -> &TextLine {
        &self.placed
    }

    fn drawing_order(&self) -> Option<usize> {
        Some(self.order)
    }
}

pub(super) fn in_reading_order(mut lines: Vec<Line>) -> Vec<Row> {
    // Columns and cells go from the right on a page of Hebrew or Arabic.
    if reads_leftwards(lines.iter().flat_map(|line| line.placed.text.chars())) {
        for bounds in lines.iter_mut().map(|line| &mut line.placed.upright) {
            (bounds.left, bounds.right) = (-bounds.right, -bounds.left);
        }
    }
    layout::rows_in_reading_order(lines)
}

pub(super) fn of_rows(mut rows: Vec<Row>) -> Vec<Block> {
    rows.iter_mut().for_each(join_list_marker);
    let body_size = usual_size(&rows);
    let mut blocks = Vec::new();
    let mut start = 0;
    while start < rows.len() {
        let length = table_length(&rows[start..]);
        if length > 0 {
            blocks.push(table(&rows[start..start + length]));
            start += length;
            continue;
        }
        let row = &rows[start];
        let mut text = Text::default();
        for (index, line) in row.iter().enumerate() {
            text.push(if index > 0 { "  " } else { "" }, Style::default());
            text.append(line.text.clone());
        }
        let scale = row.iter().map(|line| line.size).fold(f64::MAX, f64::min) / body_size;
        let words = &row[0].placed.text;
        let is_heading = scale >= HEADING_SCALE
            && words.len() <= MAX_HEADING_CHARACTERS
            && words.contains(char::is_alphabetic);
        let follows = start > 0 && (-0.5..PARAGRAPH_GAP).contains(&gap(&rows[start - 1], row));
        match blocks.last_mut() {
            _ if is_heading => blocks.push(Block::Heading(if scale >= 1.5 { 1 } else { 2 }, text)),
            Some(Block::Paragraph(open)) if follows => {
                open.push("\n", Style::default());
                open.append(text);
            }
            _ => blocks.push(Block::Paragraph(text)),
        }
        start += 1;
    }
    blocks
}

/// A bullet or a number such as `(a)` is no column of a table.
fn join_list_marker(row: &mut Row) {
    let [marker, item] = &mut row[..] else { return };
    let words = &marker.placed.text;
    let is_bullet = words.chars().count() == 1 && !words.contains(char::is_alphanumeric);
    let is_number = words.chars().count() <= 5 && words.ends_with(['.', ')']);
    if (is_bullet || is_number)
        && item.placed.upright.left - marker.placed.upright.right < 4.0 * item.size as f32
    {
        marker.text.push(" ", Style::default());
        marker.text.append(std::mem::take(&mut item.text));
        marker.placed.upright = marker.placed.upright.union(item.placed.upright);
        marker.size = item.size;
        row.truncate(1);
    }
}

/// The size that most characters have.
fn usual_size(rows: &[Row]) -> f64 {
    let mut sizes: Vec<_> =
        rows.iter().flatten().map(|line| (line.size, line.placed.text.len())).collect();
    sizes.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = sizes.iter().map(|(_, count)| count).sum::<usize>() / 2;
    let middle = sizes
        .into_iter()
        .find(|(_, count)| left.checked_sub(*count).map(|rest| left = rest).is_none());
    middle.map_or(f64::MAX, |(size, _)| size)
}

/// The space between two rows, in heights of a line. It is far below zero where a column begins.
fn gap(above: &Row, below: &Row) -> f64 {
    (below[0].area.y0 - above[0].area.y1) / below[0].area.height().min(above[0].area.height())
}

fn span(line: &Line) -> Range<f32> {
    line.placed.upright.left..line.placed.upright.right
}

fn overlaps(a: &Range<f32>, b: &Range<f32>) -> bool {
    a.start < b.end && b.start < a.end
}

/// How many of the first rows are a table. A row of one cell may be a wrapped line or a subheading.
fn table_length(rows: &[Row]) -> usize {
    if rows[0].len() < 2 {
        return 0;
    }
    let mut last_full = 0;
    for at in 1..rows.len() {
        let row = &rows[at];
        let crossed =
            rows[last_full].iter().filter(|cell| overlaps(&span(cell), &span(&row[0]))).count();
        if !(-1.0..TABLE_GAP).contains(&gap(&rows[at - 1], row))
            || (row.len() == 1 && (crossed > 1 || at - last_full > 4))
        {
            break;
        }
        if row.len() > 1 {
            last_full = at;
        }
    }
    if last_full == 0 { 0 } else { last_full + 1 }
}

fn table(rows: &[Row]) -> Block {
    let columns = columns(rows);
    let cells = rows.iter().map(|row| {
        let mut texts: Vec<Option<Text>> = vec![Some(Text::default()); columns.len()];
        for line in row {
            let own = span(line);
            let mut met = (0..columns.len()).filter(|&at| overlaps(&columns[at], &own));
            let text = texts[met.next().unwrap_or(0)].get_or_insert_default();
            text.push(if text.0.is_empty() { "" } else { "  " }, Style::default());
            text.append(line.text.clone());
            met.for_each(|at| texts[at] = None);
        }
        texts.into_iter().map(|text| text.map_or(Cell::MergedLeft, Cell::of)).collect()
    });
    let cells: Vec<Vec<Cell>> = cells.collect();
    // Where many rows run across the columns, as in a typed listing, a grid would misplace values.
    if cells[1..].iter().filter(|row| row.contains(&Cell::MergedLeft)).count() * 2 < cells.len() {
        return Block::Table(cells);
    }
    let mut text = Text::default();
    for row in rows {
        for (at, line) in row.iter().enumerate() {
            text.push(if at == 0 { "\n" } else { "  " }, Style::default());
            text.append(line.text.clone());
        }
    }
    Block::Paragraph(text)
}

/// Narrow cells mark out the columns, so that a heading across several does not join them.
fn columns(rows: &[Row]) -> Vec<Range<f32>> {
    let mut spans: Vec<Range<f32>> = rows.iter().flatten().map(span).collect();
    spans.sort_by(|a, b| (a.end - a.start).total_cmp(&(b.end - b.start)));
    let mut columns: Vec<Range<f32>> = Vec::new();
    for own in spans {
        let met: Vec<usize> =
            (0..columns.len()).filter(|&at| overlaps(&columns[at], &own)).collect();
        // Short values of one column need not overlap, but no row then has two of them.
        let is_one_column = |first: usize, last: usize| {
            let within =
                |line: &&Line| overlaps(&span(line), &(columns[first].start..columns[last].end));
            first == last
                || (!rows[0].iter().any(|head| span(head) == own)
                    && rows.iter().all(|row| row.iter().filter(within).count() <= 1))
        };
        match met[..] {
            [] => columns.insert(columns.partition_point(|column| column.start < own.start), own),
            [first, ..] if is_one_column(first, met[met.len() - 1]) => {
                let last = met[met.len() - 1];
                let joined = columns[first].start.min(own.start)..columns[last].end.max(own.end);
                columns.splice(first..=last, [joined]);
            }
            _ => {}
        }
    }
    // A heading may be set to the left and its numbers to the right.
    let is_in = |rows: &[Row], column: &Range<f32>| {
        rows.iter().flatten().any(|it| overlaps(&span(it), column))
    };
    let (head, body) = rows.split_at(1);
    columns.dedup_by(|right, left| {
        let is_pair = |heading, values| !is_in(body, heading) && !is_in(head, values);
        let is_one = is_pair(left, right) || is_pair(right, left);
        if is_one {
            left.end = right.end;
        }
        is_one
    });
    columns
}
