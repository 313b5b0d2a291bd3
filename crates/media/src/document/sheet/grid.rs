//! A sheet's cells, made into a table without its empty rows and columns.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use crate::document::context::Context;
use crate::document::model::{Block, Cell, Inline, Text};
use crate::error::Result;

/// About a gigabyte of memory.
const MAX_FILLED_CELLS: usize = 3_000_000;

/// Rows and columns count from 0.
#[derive(Default)]
pub(in crate::document) struct Grid {
    rows: BTreeMap<u32, Vec<(u32, Text)>>,
    filled: usize,
    pub(in crate::document) hidden_rows: BTreeSet<u32>,
    pub(in crate::document) hidden_columns: Vec<RangeInclusive<u32>>,
    /// The rows and the columns of each merged area.
    pub(in crate::document) merged: Vec<(RangeInclusive<u32>, RangeInclusive<u32>)>,
    /// Set when a formula is shown, whose references need the rows' numbers and columns' letters.
    needs_coordinates: bool,
    /// The first row that there was no room for.
    cut_at: Option<u32>,
}

impl Grid {
    /// Adds to what the cell already holds.
    pub(in crate::document) fn add(&mut self, row: u32, column: u32, text: Text) {
        if text.is_blank() {
            return;
        }
        if self.filled == MAX_FILLED_CELLS {
            self.cut_at.get_or_insert(row);
            return;
        }
        let cells = self.rows.entry(row).or_default();
        match cells.binary_search_by_key(&column, |(column, _)| *column) {
            Ok(at) => cells[at].1.append(text),
            Err(at) => {
                cells.insert(at, (column, text));
                self.filled += 1;
            }
        }
    }

    pub(in crate::document) fn is_full(&self) -> bool {
        self.cut_at.is_some()
    }

    /// A formula that the program which wrote the file did not work out.
    pub(in crate::document) fn add_formula(
        &mut self,
        row: u32,
        column: u32,
        formula: &str,
        context: &mut Context,
    ) {
        let mut text = Text::default();
        text.remark(format!("formula, not calculated: ={formula}"));
        self.add(row, column, text);
        self.needs_coordinates = true;
        context.loss("some formulas have no stored result, and are given as formulas");
    }

    pub(super) fn add_note(&mut self, row: u32, column: u32, author: Option<&str>, words: &str) {
        let words = words.split_whitespace().collect::<Vec<_>>().join(" ");
        let mut text = Text::plain(" ");
        text.remark(
            match author.filter(|author| !author.is_empty() && !words.starts_with(author)) {
                Some(author) => format!("note by {author}: {words}"),
                None => format!("note: {words}"),
            },
        );
        self.add(row, column, text);
    }

    pub(super) fn add_link(&mut self, row: u32, column: u32, target: &str) {
        let cells = self.rows.get_mut(&row).into_iter().flatten();
        cells.filter(|cell| cell.0 == column).for_each(|(_, text)| text.link_to(target));
    }

    pub(in crate::document) fn into_table(
        self,
        sheet: &str,
        context: &mut Context,
    ) -> Result<Block> {
        if let Some(row) = self.cut_at {
            context.loss(format!(
                "the sheet {sheet} was read up to row {row}, at {MAX_FILLED_CELLS} cells"
            ));
        }
        let columns: BTreeSet<u32> = self.rows.values().flatten().map(|cell| cell.0).collect();
        let columns: Vec<u32> = columns.into_iter().collect();
        let numbers: Vec<u32> = self.rows.keys().copied().collect();
        context.count_cells(columns.len() * numbers.len())?;
        let is_hidden = |column: &u32| self.hidden_columns.iter().any(|it| it.contains(column));
        let hidden_columns: Vec<bool> = columns.iter().map(is_hidden).collect();

        let mut table = Vec::new();
        for (number, cells) in self.rows {
            let mut row = vec![Cell::EMPTY; columns.len()];
            for (column, mut text) in cells {
                let at = columns.partition_point(|&other| other < column);
                if hidden_columns[at] || self.hidden_rows.contains(&number) {
                    hide(&mut text);
                }
                row[at] = Cell::of(text);
            }
            table.push(row);
        }
        for (rows, across) in &self.merged {
            let within = |all: &[u32], range: &RangeInclusive<u32>| {
                let start = all.partition_point(|it| it < range.start());
                start..all.partition_point(|it| it <= range.end()).max(start)
            };
            let rows = within(&numbers, rows);
            let across = within(&columns, across);
            context.count_cells(rows.len() * across.len())?;
            merge(&mut table[rows], across);
        }
        if self.needs_coordinates {
            add_coordinates(&mut table, &numbers, &columns);
        }
        Ok(Block::Table(table))
    }
}

fn hide(text: &mut Text) {
    for inline in &mut text.0 {
        if let Inline::Words(_, style) = inline {
            style.is_hidden = true;
        }
    }
}

fn merge(rows: &mut [Vec<Cell>], columns: std::ops::Range<usize>) {
    let first = rows.first().and_then(|row| row[columns.clone()].first());
    if first.is_none_or(|cell| *cell == Cell::EMPTY) {
        return;
    }
    for (down, row) in rows.iter_mut().enumerate() {
        for cell in row[columns.clone()].iter_mut().filter(|cell| **cell == Cell::EMPTY) {
            *cell = if down == 0 { Cell::MergedLeft } else { Cell::MergedUp };
        }
    }
}

fn add_coordinates(table: &mut Vec<Vec<Cell>>, rows: &[u32], columns: &[u32]) {
    let label = |words: String| Cell::of(Text(vec![Inline::Remark(words)]));
    for (row, number) in table.iter_mut().zip(rows) {
        row.insert(0, label(format!("row {}", u64::from(*number) + 1)));
    }
    let letters =
        columns.iter().map(|&column| label(office_oxide::xlsx::CellRef::col_name(column)));
    table.insert(0, [Cell::EMPTY].into_iter().chain(letters).collect());
}
