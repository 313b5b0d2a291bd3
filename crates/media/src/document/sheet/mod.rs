//! Spreadsheets: each cell as it is shown.

mod grid;
pub(super) mod xls;
pub(super) mod xlsx;
mod xlsx_cells;
mod xlsx_text;

pub(super) use grid::Grid;
