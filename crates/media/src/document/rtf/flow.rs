//! Gathers RTF's paragraphs, cells and rows, each of which is known only at its end.

use crate::document::model::{Block, Cell, Paragraph};

/// Cell edges within this many twips of each other are one edge.
const EDGE_TOLERANCE: i32 = 30;

#[derive(Default)]
pub(super) struct Flow {
    pub(super) paragraph: Paragraph,
    blocks: Vec<Block>,
    /// The open table, and one that is open within its cell.
    tables: [OpenTable; 2],
}

#[derive(Default)]
pub(super) struct OpenTable {
    cell: Vec<Block>,
    row: Vec<Vec<Block>>,
    /// Each cell's right edge and how it is merged, as last defined.
    pub(super) edges: Vec<(i32, Option<Cell>)>,
    /// How the cell whose edge comes next is merged.
    pub(super) merge: Option<Cell>,
    rows: Vec<Vec<(i32, Cell)>>,
}

impl Flow {
    /// `depth` is 0 outside any table. Tables deeper than two are read as part of the second.
    pub(super) fn end_paragraph(&mut self, depth: usize, outline_level: Option<u8>) {
        let Paragraph { text, notes } = std::mem::take(&mut self.paragraph);
        let block = (!text.is_blank()).then(|| match outline_level {
            Some(level @ 0..9) => Block::Heading(level + 1, text),
            _ => Block::Paragraph(text),
        });
        self.close_tables(depth);
        self.open_blocks(depth).extend(block.into_iter().chain(notes));
    }

    pub(super) fn end_cell(&mut self, depth: usize) {
        self.end_paragraph(depth, None);
        let table = self.table(depth);
        table.row.push(std::mem::take(&mut table.cell));
    }

    pub(super) fn table(&mut self, depth: usize) -> &mut OpenTable {
        &mut self.tables[depth.clamp(1, 2) - 1]
    }

    pub(super) fn finish(mut self) -> Vec<Block> {
        self.end_paragraph(0, None);
        self.blocks
    }

    fn open_blocks(&mut self, depth: usize) -> &mut Vec<Block> {
        if depth == 0 { &mut self.blocks } else { &mut self.table(depth).cell }
    }

    fn close_tables(&mut self, depth: usize) {
        for outer in (depth..2).rev() {
            let blocks = self.table(outer + 1).close();
            self.open_blocks(outer).extend(blocks);
        }
    }
}

impl OpenTable {
    pub(super) fn end_row(&mut self) {
        let mut last_edge = 0i32;
        let cells = self.row.drain(..).enumerate().map(|(index, blocks)| {
            let (edge, merge) =
                self.edges.get(index).cloned().unwrap_or((last_edge.saturating_add(1000), None));
            last_edge = edge;
            (edge, merge.filter(|_| blocks.is_empty()).unwrap_or(Cell::Content(blocks)))
        });
        let cells: Vec<_> = cells.collect();
        self.rows.extend((!cells.is_empty()).then_some(cells));
    }

    /// Word merges cells across by making one wider, so columns are found from the edges of the row
    /// that has the most.
    fn close(&mut self) -> Vec<Block> {
        self.end_row();
        let fullest = self.rows.iter().max_by_key(|row| row.len());
        let edges: Vec<i32> = fullest.into_iter().flatten().map(|(edge, _)| *edge).collect();
        let rows = self.rows.drain(..).map(|cells| {
            let is_full = cells.len() == edges.len();
            let mut row = Vec::new();
            for (edge, cell) in cells {
                row.push(cell);
                let spanned =
                    edges.partition_point(|&other| other <= edge.saturating_add(EDGE_TOLERANCE));
                row.resize(
                    if is_full { row.len() } else { spanned.clamp(row.len(), row.len() + 63) },
                    Cell::MergedLeft,
                );
            }
            row
        });
        let rows: Vec<_> = rows.collect();
        let table = (!rows.is_empty()).then_some(Block::Table(rows));
        table.into_iter().chain(self.cell.drain(..)).collect()
    }
}
