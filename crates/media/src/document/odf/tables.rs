//! OpenDocument's tables and sheets. A cell holds its text as it was shown.

use super::Reader;
use crate::document::grid::MAX_COLUMNS;
use crate::document::model::{Block, Cell, Paragraph, Place, Section, Style};
use crate::document::sheet::Grid;
use crate::document::xml::{Element, Node};
use crate::error::Result;

impl<'a> Reader<'a> {
    pub(super) fn table(&mut self, table: Node<'a, 'a>) -> Result<Block> {
        let mut rows = Vec::new();
        for row in grouped(table, "table-row") {
            let mut cells = Vec::new();
            let mut spanned_until = 0;
            for cell in row.elements() {
                let repeats = repeats(cell, "number-columns-repeated").min(MAX_COLUMNS) as usize;
                let content = self.blocks(cell)?;
                self.count_repeats(cell, repeats)?;
                if cell.name() == "table-cell" {
                    spanned_until =
                        cells.len() + cell.number("number-columns-spanned").unwrap_or(1) as usize;
                }
                for _ in 0..repeats {
                    cells.push(match cell.name() {
                        "table-cell" => Cell::Content(content.clone()),
                        _ if cells.len() < spanned_until => Cell::MergedLeft,
                        _ => Cell::MergedUp,
                    });
                }
            }
            rows.push(cells);
        }
        Ok(Block::Table(rows))
    }

    pub(super) fn sheet(&mut self, table: Node<'a, 'a>) -> Result<Section> {
        let name = table.get("name").unwrap_or_default();
        let mut grid = Grid::default();
        let mut drawn = Vec::new();
        for (columns, node) in positions(grouped(table, "table-column"), "number-columns-repeated")
        {
            grid.hidden_columns.extend(is_hidden(node).then_some(columns));
        }
        for (rows, row) in positions(grouped(table, "table-row"), "number-rows-repeated") {
            for (columns, cell) in positions(row.elements().collect(), "number-columns-repeated") {
                let top = *rows.start();
                let left = *columns.start();
                let span = |name: &str| cell.number(name).unwrap_or(1).saturating_sub(1);
                let down = top..=top.saturating_add(span("number-rows-spanned"));
                let across = left..=left.saturating_add(span("number-columns-spanned"));
                if down.end() > &top || across.end() > &left {
                    grid.merged.push((down, across));
                }
                let shown = self.shown_cell(cell)?;
                drawn.extend(shown.notes);
                if !shown.text.is_blank() {
                    self.count_repeats(
                        cell,
                        rows.size_hint().0.saturating_mul(columns.size_hint().0),
                    )?;
                    for at in rows.clone() {
                        grid.hidden_rows.extend(is_hidden(row).then_some(at));
                        columns.clone().for_each(|column| grid.add(at, column, shown.text.clone()));
                    }
                } else if let Some(formula) =
                    cell.get("formula").filter(|_| cell.child("p").is_none())
                {
                    let formula = formula.split_once('=').map_or(formula, |(_, formula)| formula);
                    grid.add_formula(top, left, formula, self.context);
                }
            }
        }
        let mut blocks = vec![grid.into_table(name, self.context)?];
        blocks.append(&mut drawn);
        for shapes in table.all("shapes") {
            blocks.extend(self.blocks(shapes)?);
        }
        let is_hidden = self.styles.property(table, "display") == Some("false");
        Ok(Section { is_hidden, ..Section::new(Place::Sheet(name.to_owned()), blocks) })
    }

    fn shown_cell(&mut self, cell: Node<'a, 'a>) -> Result<Paragraph> {
        let mut shown = Paragraph::default();
        self.style = self.styles.text_style(cell, Style::default());
        for (index, line) in cell.all("p").enumerate() {
            shown.text.push(if index > 0 { "\n" } else { "" }, self.style);
            self.inlines(line, &mut shown)?;
        }
        if cell.child("p").is_none() {
            let stored = ["value", "date-value", "time-value", "boolean-value", "string-value"];
            shown
                .text
                .push(stored.iter().find_map(|it| cell.get(it)).unwrap_or_default(), self.style);
        }
        self.style = Style::default();
        for node in cell.elements() {
            match node.name() {
                "p" => {}
                "annotation" => {
                    let lines: Vec<_> = node.all("p").map(Element::all_text).collect();
                    shown.text.push(" ", self.style);
                    shown.text.remark(format!("note: {}", lines.join(" ")));
                }
                "frame" => shown.notes.extend(self.frame(node)?),
                "control" => self.control(node, &mut shown.text),
                _ => shown.notes.push(Block::note("text box", self.blocks(node)?)),
            }
        }
        Ok(shown)
    }

    fn count_repeats(&mut self, cell: Node<'a, 'a>, repeats: usize) -> Result<()> {
        self.context.count_cells(repeats)?;
        self.context.count_unpacked(cell.range().len() as u64 * (repeats as u64 - 1))
    }
}

fn is_hidden(row_or_column: Node<'_, '_>) -> bool {
    row_or_column.get("visibility").is_some_and(|visibility| visibility != "visible")
}

fn repeats(node: Node<'_, '_>, attribute: &str) -> u32 {
    node.number(attribute).unwrap_or(1).max(1)
}

/// Each row, column or cell with the positions that it stands for.
fn positions<'a>(
    nodes: Vec<Node<'a, 'a>>,
    attribute: &str,
) -> impl Iterator<Item = (std::ops::RangeInclusive<u32>, Node<'a, 'a>)> {
    nodes.into_iter().scan(0u32, move |next, node| {
        let first = *next;
        *next = first.checked_add(repeats(node, attribute))?;
        Some((first..=*next - 1, node))
    })
}

/// The rows or the columns of a table, which may stand in groups.
fn grouped<'a>(parent: Node<'a, 'a>, name: &str) -> Vec<Node<'a, 'a>> {
    let found = parent.elements().flat_map(|node| match node.name() {
        own if own == name => vec![node],
        own if own.ends_with("-group") || own.ends_with("rows") || own.ends_with("columns") => {
            grouped(node, name)
        }
        _ => Vec::new(),
    });
    found.collect()
}
