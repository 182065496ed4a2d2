//! Reads a few columns of a table's mapped rows, ahead of the full pass over them.

use typed_index_collections::TiSlice;

use crate::error::Result;
use crate::rows::{Faults, InputRow, MissPolicy, Outcomes, Reader};
use crate::shape::plan::{ColumnId, Stream, TableId};
use crate::sql::db::Db;
use crate::store::merge::counts::MergeResult;
use crate::store::merge::job::Job;
use crate::store::merge::target::Target;
use crate::value::{OpenRow, Row, Rows};

pub struct ColumnScan<'a, 'p> {
    pub job: &'p Job<'a>,
    pub target: &'p Target<'a>,
    pub outcomes: &'p TiSlice<TableId, Outcomes>,
    pub faults: &'p Faults,
    pub merged: &'p mut MergeResult,
}

/// Some columns of one stream of an input.
#[derive(Clone, Copy)]
pub struct ScannedColumns<'a> {
    pub input: usize,
    pub stream: &'a Stream,
    pub columns: &'a [ColumnId],
}

pub struct ScannedRow<'a> {
    /// The row's index in its stream.
    pub serial: u64,
    pub line: u64,
    /// The key of the row's element, and of its parent's if it is a child.
    pub element: i64,
    pub parent: Option<i64>,
    /// One value for each column of the table. Columns that are not scanned are NULL.
    pub values: Row<'a>,
}

impl ColumnScan<'_, '_> {
    /// Calls `visit` with each page of cast rows. Rows with a problem are left out, for the full pass to report.
    pub fn run(
        &mut self,
        db: &mut Db,
        scanned: ScannedColumns<'_>,
        mut visit: impl FnMut(&mut Db, &[ScannedRow<'_>]) -> Result<()>,
    ) -> Result<()> {
        let job = self.job;
        let table = self.target.plan;
        let ScannedColumns { input, stream, columns } = scanned;
        let input = &table.inputs[input];
        let mut reader = Reader::of_columns(input, stream, columns, self.outcomes, MissPolicy::Handled)?;
        let is_delivered = |row: &InputRow<'_>| job.delivers(self.target, self.faults, row.record());
        let parent_field = input.parent_field()?;
        let mut builder = job.row_builder(table);
        let mut values = OpenRow::default();
        for mapped in job.delivery.rows.of(stream)?.rows.pages() {
            let page = reader.page(mapped?)?;
            job.look_up(db, &mut reader, &page, is_delivered)?;
            let mut cast = Rows::new(table.columns.len());
            let mut sources = Vec::new();
            for index in 0..page.len() {
                let row = page.row(job.provenance(), index)?;
                values.reset(table.columns.len());
                let mut cast_column = |&column: &ColumnId| {
                    values.set(column, builder.settled_value(&reader, &row, column)?);
                    Some(())
                };
                if is_delivered(&row)
                    && row.violations().is_empty()
                    && columns.iter().try_for_each(&mut cast_column).is_some()
                {
                    cast.push_open(&values);
                    sources.push(row);
                }
            }
            let rows = sources.iter().zip(cast.iter());
            let rows = rows.map(|(row, values)| ScannedRow {
                serial: row.serial(),
                line: row.line(),
                element: row.key(),
                parent: parent_field.and_then(|field| row.field(field).as_integer()),
                values,
            });
            visit(db, &rows.collect::<Vec<_>>())?;
        }
        self.merged.count_lookup_rows(&reader);
        Ok(())
    }
}
