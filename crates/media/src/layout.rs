//! Sorts a page's lines into rows, and the rows into reading order.

use damda_core::TextLine;

/// A column of prose has at least `PROSE_LINES` lines that are `PROSE_ASPECT` times as wide as they
/// are high.
const PROSE_LINES: usize = 4;
const PROSE_ASPECT: f32 = 9.0;
/// Each round of cutting takes off one column.
const MAX_COLUMNS: u32 = 8;

type Row = Vec<TextLine>;

/// A table is read row by row, so that a value stays beside its label. Prose in columns is read
/// column by column.
pub(crate) fn in_reading_order(lines: Vec<TextLine>) -> Vec<TextLine> {
    let rows = (0..).zip(ordered_rows(lines, MAX_COLUMNS));
    let numbered = rows.flat_map(|(number, mut row)| {
        row.iter_mut().for_each(|line| line.row = number);
        row
    });
    numbered.collect()
}

fn ordered_rows(lines: Vec<TextLine>, cuts_left: u32) -> Vec<Row> {
    let mut rows = into_rows(lines);
    if cuts_left == 0 {
        return rows;
    }
    let mut ordered = Vec::new();
    while !rows.is_empty() {
        let Some((gutter, length)) = leading_columns(&rows) else {
            ordered.push(rows.remove(0));
            continue;
        };
        let (left, right) =
            rows.drain(..length).flatten().partition(|line| line.upright.left < gutter);
        ordered.extend(ordered_rows(left, cuts_left - 1));
        ordered.extend(ordered_rows(right, cuts_left - 1));
    }
    ordered
}

fn into_rows(mut lines: Vec<TextLine>) -> Vec<Row> {
    lines.sort_by(|a, b| a.upright.middle().total_cmp(&b.upright.middle()));
    let mut rows: Vec<Row> = Vec::new();
    for line in lines {
        match rows.last_mut().filter(|row| belongs(&line, row)) {
            Some(row) => row.push(line),
            None => rows.push(vec![line]),
        }
    }
    for row in &mut rows {
        row.sort_by(|a, b| a.upright.left.total_cmp(&b.upright.left));
    }
    rows
}

fn belongs(line: &TextLine, row: &[TextLine]) -> bool {
    let ours = line.upright;
    let middle = row.iter().map(|other| other.upright.middle()).sum::<f32>() / row.len() as f32;
    let height = row.iter().map(|other| other.upright.height()).fold(ours.height(), f32::min);
    let is_below = |other: &TextLine| {
        ours.overlap_across(&other.upright) > ours.width().min(other.upright.width()) / 2.0
            && ours.middle() - other.upright.middle() > height / 4.0
    };
    ours.middle() - middle < height / 2.0 && !row.iter().any(is_below)
}

/// If the first rows are columns of prose: the `x` of the first gutter, and how many rows it divides.
fn leading_columns(rows: &[Row]) -> Option<(f32, usize)> {
    let is_prose = |line: &&TextLine| {
        let letters = line.text.chars().filter(|c| c.is_alphabetic()).count();
        line.upright.width() >= PROSE_ASPECT * line.upright.height()
            && letters * 3 >= line.text.chars().count() * 2
            && !line.text.contains(':')
    };
    // The columns need not begin at the same height, nor share their baselines.
    let opening = || rows.iter().take(3).flatten().filter(is_prose);
    let left = opening().min_by(|a, b| a.upright.right.total_cmp(&b.upright.right))?.upright;
    let starts = opening().map(|line| line.upright.left).filter(|&start| start > left.right);
    let gutter = starts.min_by(f32::total_cmp)? - left.height() / 2.0;
    let crosses = |line: &TextLine| line.upright.left < gutter && line.upright.right > gutter;
    let length = rows.iter().take_while(|row| !row.iter().any(crosses)).count();
    let is_column = |is_left: bool| {
        let lines = rows[..length].iter().flatten();
        let side = || lines.clone().filter(|line| (line.upright.left < gutter) == is_left);
        let prose = side().filter(is_prose).count();
        prose >= PROSE_LINES && prose * 3 >= side().count() * 2
    };
    (is_column(true) && is_column(false)).then_some((gutter, length))
}

#[cfg(test)]
mod tests {
    use damda_core::{Bounds, PageText};

    use super::*;

    fn text_of(placed: &[(&str, f32, f32)]) -> String {
        let lines = placed.iter().map(|&(text, left, top)| {
            let right = left + 5.0 * text.len() as f32;
            TextLine::new(text, Bounds { left, top, right, bottom: top + 10.0 })
        });
        PageText::new(in_reading_order(lines.collect())).text()
    }

    #[test]
    fn a_value_stays_beside_its_label() {
        let placed = [("9.00", 200.0, 18.0), ("Cash", 0.0, 32.0), ("Total", 0.0, 20.0)];
        assert_eq!(text_of(&placed), "Total  9.00\nCash");
    }

    #[test]
    fn columns_of_prose_are_read_one_after_the_other() {
        let mut placed = vec![("A headline that runs across both of the columns", 0.0, 0.0)];
        for row in 1..=4 {
            placed.push(("words of the left column", 0.0, row as f32 * 12.0));
            placed.push(("words of the right column", 140.0, row as f32 * 12.0 + 3.0));
        }
        let text = text_of(&placed);
        let sides: Vec<bool> = text.lines().skip(1).map(|line| line.contains("left")).collect();
        assert_eq!(sides, [true, true, true, true, false, false, false, false], "{text}");
    }
}
