//! Lays cells that span rows and columns into a grid, so that each value stays in its column.

use super::context::Context;
use super::model::{Block, Cell};
use crate::error::Result;

/// No office program has wider tables.
pub(super) const MAX_COLUMNS: u32 = 16_384;

/// A cell of a format that leaves out the cells that it covers, as HTML does.
pub(super) struct Spanning {
    pub(super) blocks: Vec<Block>,
    pub(super) columns: u32,
    pub(super) rows: u32,
}

pub(super) fn table(rows: Vec<Vec<Spanning>>, context: &mut Context) -> Result<Block> {
    // For each column, how many more rows are covered by a cell above.
    let mut covered: Vec<u32> = Vec::new();
    let mut grid = Vec::new();
    for cells in rows {
        let mut row = Vec::new();
        for cell in cells {
            while covered.get(row.len()).is_some_and(|&rows| rows > 0) {
                row.push(Cell::MergedUp);
            }
            let start = row.len();
            let columns = cell.columns.clamp(1, MAX_COLUMNS) as usize;
            context.count_cells(columns)?;
            row.push(Cell::Content(cell.blocks));
            row.resize(start + columns, Cell::MergedLeft);
            covered.resize(covered.len().max(row.len()), 0);
            covered[start..row.len()].fill(cell.rows.max(1));
        }
        context.count_cells(covered.len())?;
        let rest = covered[row.len()..].iter();
        row.extend(rest.map(|&rows| if rows > 0 { Cell::MergedUp } else { Cell::EMPTY }));
        covered.iter_mut().for_each(|rows| *rows = rows.saturating_sub(1));
        grid.push(row);
    }
    Ok(Block::Table(grid))
}
