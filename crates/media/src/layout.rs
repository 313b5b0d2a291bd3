//! Sorts a page's lines into rows, and the rows into reading order.

use damda_core::{Bounds, TextLine};

/// A column of prose has at least `PROSE_LINES` lines that are `PROSE_ASPECT` times as wide as they
/// are high.
const PROSE_LINES: usize = 4;
const PROSE_ASPECT: f32 = 9.0;
/// Each round of cutting takes off one column.
const MAX_COLUMNS: u32 = 8;

/// A line of text with its place.
pub(crate) trait Placed {
    fn line(&self) -> &TextLine;

    /// When it was drawn among the other lines, if that is known.
    fn drawing_order(&self) -> Option<usize> {
        None
    }

    fn bounds(&self) -> Bounds {
        self.line().upright
    }
}

impl Placed for TextLine {
    fn line(&self) -> &TextLine {
        self
    }
}

/// A table is read row by row, so that a value stays beside its label. Prose in columns is read
/// column by column.
pub(crate) fn in_reading_order(lines: Vec<TextLine>) -> Vec<TextLine> {
    let rows = (0..).zip(rows_in_reading_order(lines));
    let numbered = rows.flat_map(|(number, mut row)| {
        row.iter_mut().for_each(|line| line.row = number);
        row
    });
    numbered.collect()
}

pub(crate) fn rows_in_reading_order<L: Placed>(lines: Vec<L>) -> Vec<Vec<L>> {
    ordered_rows(lines, MAX_COLUMNS)
}

fn ordered_rows<L: Placed>(lines: Vec<L>, cuts_left: u32) -> Vec<Vec<L>> {
    let mut rows = into_rows(lines);
    if cuts_left == 0 {
        return rows;
    }
    let mut ordered = Vec::new();
    while !rows.is_empty() {
        let Some((gutter, length)) = drawn_columns(&rows).or_else(|| prose_columns(&rows)) else {
            ordered.push(rows.remove(0));
            continue;
        };
        let (left, right) =
            rows.drain(..length).flatten().partition(|line| line.bounds().left < gutter);
        ordered.extend(ordered_rows(left, cuts_left - 1));
        ordered.extend(ordered_rows(right, cuts_left - 1));
    }
    ordered
}

fn into_rows<L: Placed>(mut lines: Vec<L>) -> Vec<Vec<L>> {
    lines.sort_by(|a, b| a.bounds().middle().total_cmp(&b.bounds().middle()));
    let mut rows: Vec<Vec<L>> = Vec::new();
    for line in lines {
        match rows.last_mut().filter(|row| belongs(&line, row)) {
            Some(row) => row.push(line),
            None => rows.push(vec![line]),
        }
    }
    for row in &mut rows {
        row.sort_by(|a, b| a.bounds().left.total_cmp(&b.bounds().left));
    }
    rows
}

fn belongs<L: Placed>(line: &L, row: &[L]) -> bool {
    let ours = line.bounds();
    let middle = row.iter().map(|other| other.bounds().middle()).sum::<f32>() / row.len() as f32;
    let height = row.iter().map(|other| other.bounds().height()).fold(ours.height(), f32::min);
    let is_below = |other: &L| {
        ours.overlap_across(&other.bounds()) > ours.width().min(other.bounds().width()) / 2.0
            && ours.middle() - other.bounds().middle() > height / 4.0
    };
    ours.middle() - middle < height / 2.0 && !row.iter().any(is_below)
}

/// If the first rows are columns of prose: the `x` of the first gutter, and how many rows it divides.
fn prose_columns<L: Placed>(rows: &[Vec<L>]) -> Option<(f32, usize)> {
    let is_prose = |line: &&L| {
        let line = line.line();
        let letters = line.text.chars().filter(|c| c.is_alphabetic()).count();
        line.upright.width() >= PROSE_ASPECT * line.upright.height()
            && letters * 3 >= line.text.chars().count() * 2
            && !line.text.contains(':')
    };
    // The columns need not begin at the same height, nor share their baselines.
    let opening = || rows.iter().take(3).flatten().filter(is_prose);
    let left = opening().min_by(|a, b| a.bounds().right.total_cmp(&b.bounds().right))?.bounds();
    let starts = opening().map(|line| line.bounds().left).filter(|&start| start > left.right);
    let gutter = starts.min_by(f32::total_cmp)? - left.height() / 2.0;
    let length = rows_divided_at(gutter, rows);
    let is_column = |is_left: bool| {
        let lines = rows[..length].iter().flatten();
        let side = || lines.clone().filter(|line| (line.bounds().left < gutter) == is_left);
        let prose = side().filter(is_prose).count();
        prose >= PROSE_LINES && prose * 3 >= side().count() * 2
    };
    (is_column(true) && is_column(false)).then_some((gutter, length))
}

/// The same for columns that were drawn one after the other, which need less to look like prose.
/// A table's columns may be drawn so too, but their lines are short.
fn drawn_columns<L: Placed>(rows: &[Vec<L>]) -> Option<(f32, usize)> {
    rows.first()?.first()?.drawing_order()?;
    let opening = rows.iter().take(3).flatten().map(L::bounds);
    let mut gutters: Vec<f32> = opening.map(|line| line.left - line.height() / 3.0).collect();
    gutters.sort_by(f32::total_cmp);
    let divided = gutters.into_iter().map(|gutter| (gutter, rows_divided_at(gutter, rows)));
    divided.into_iter().find(|&(gutter, length)| {
        let mut lines: Vec<&L> = rows[..length].iter().flatten().collect();
        let is_left = |line: &&L| line.bounds().left < gutter;
        let is_column = |side: bool| {
            let all =
                || lines.iter().filter(|line| is_left(line) == side).map(|line| line.bounds());
            let long = all().filter(|line| line.width() >= PROSE_ASPECT * line.height()).count();
            long >= 3 && long * 3 >= all().count()
        };
        if !is_column(true) || !is_column(false) {
            return false;
        }
        lines.sort_by_key(|line| line.drawing_order());
        let stretches = lines.chunk_by(|a, b| is_left(a) == is_left(b)).count();
        stretches <= 3 + length / 8
    })
}

/// How many of the first rows have no line across `gutter`.
fn rows_divided_at<L: Placed>(gutter: f32, rows: &[Vec<L>]) -> usize {
    let crosses = |line: &L| line.bounds().left < gutter && line.bounds().right > gutter;
    rows.iter().take_while(|row| !row.iter().any(crosses)).count()
}

#[cfg(test)]
mod tests {
    use damda_core::PageText;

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
