//! Reads the rows of a source, and turns them into staged rows.

use std::ops::Range;

use super::audit::Audit;
use super::in_source;
use super::relation::Relation;
use crate::error::{Error, Result};
use crate::problem::{Position, Problem, Violation, Warnings};
use crate::shape::layout::{self, SYSTEM_COLUMNS, TableTally};
use crate::shape::shred::{Batch, Rejected, Sink};
use crate::store::db::Db;
use crate::store::engine::Readable;
use crate::store::ledger::Load;
use crate::store::merge::{Extract, name_row};
use crate::value::{ColumnType, Converter, OpenRow, Row, Rows, Value};

/// How one table's source is read.
pub struct Reader<'a> {
    pub relation: &'a Relation<'a>,
    /// The index of the staging table, and of the column there for each column that is read.
    pub staged: usize,
    pub columns: Vec<(usize, &'a Readable)>,
    /// Indexes into `columns` of those that name a row.
    pub naming: Vec<usize>,
    pub window: Option<String>,
    pub audit: Option<Audit>,
}

impl Reader<'_> {
    /// Passes on the rows a page at a time. The source is in a snapshot.
    pub fn read(
        &self,
        source: &mut Db,
        converter: &Converter,
        each: &mut dyn FnMut(Rows) -> Result<()>,
    ) -> Result<Extract> {
        let from = &self.relation.from;
        let naming = self.naming.iter().map(|&index| self.columns[index].0).collect();
        let mut extract =
            Extract { label: self.relation.label.to_owned(), staged: self.staged, naming, ..Extract::default() };
        if self.window.is_some() || self.audit.is_some() {
            extract.is_empty = source.integer(&format!("SELECT 1 FROM {from} LIMIT 1")).map_err(in_source)?.is_none();
        }
        let logged = self.audit.as_ref().map(|audit| audit.read(source, converter, &mut extract));
        let condition = logged.transpose().map_err(in_source)?.flatten().or(self.window.clone());
        let (outputs, types): (Vec<&str>, Vec<ColumnType>) =
            self.columns.iter().map(|(_, own)| (own.sql.as_str(), own.read_as)).unzip();
        let condition = condition.map(|condition| format!("\nWHERE {condition}")).unwrap_or_default();
        let sql = format!("SELECT {}\nFROM {from}{condition}", outputs.join(", "));
        source.query(&sql, &types, each).map(|()| extract).map_err(in_source)
    }
}

/// Checks the rows of a load against what the target holds, and sends them to staging.
pub struct Stager<'a> {
    pub load: &'a mut Load,
    pub layout: &'a layout::Layout,
    pub converter: &'a Converter,
    pub sets_rows_aside: bool,
    pub warnings: &'a mut Warnings,
    pub sink: &'a mut dyn Sink,
    pub ids: Range<i64>,
    /// The number of the last row read.
    pub line: u64,
}

impl Stager<'_> {
    pub fn stage(&mut self, reader: &Reader<'_>, page: &Rows) -> Result<()> {
        let stopped = |_| Error::Database("staging was stopped".to_owned());
        let width = SYSTEM_COLUMNS.len() + self.layout.tables[reader.staged].columns.len();
        let (mut rows, mut rejects, mut values) = (Rows::new(width), Vec::new(), OpenRow::default());
        for row in page.iter() {
            self.line += 1;
            values.reset(width);
            let problems = self.convert(reader, row, &mut values);
            if !problems.is_empty() {
                problems.iter().for_each(|problem| self.load.problems.push(problem.clone()));
                let (load_id, ordinal) = (self.load.id, self.line);
                rejects.push(Rejected { load_id, ordinal, problems, xml: None, parent_id: None });
                continue;
            }
            if self.ids.is_empty() {
                self.ids = self.sink.draw_ids().map_err(stopped)?;
            }
            let id = self.ids.next().unwrap_or_default();
            self.load.ids = if self.load.ids.is_empty() { id } else { self.load.ids.start }..id + 1;
            let system = [id.into(), Value::Null, self.load.id.into(), Value::Null, Value::count(self.line)];
            system.into_iter().enumerate().for_each(|(column, value)| values.set(column, value));
            rows.push_open(&values);
        }
        if !self.sets_rows_aside && !self.load.problems.is_empty() {
            return Ok(());
        }
        if !rejects.is_empty() {
            self.load.rejected_records += rejects.len() as u64;
            self.sink.send(Batch::Rejects(rejects)).map_err(stopped)?;
        }
        if rows.is_empty() {
            return Ok(());
        }
        let filled = reader.columns.iter().map(|&(index, _)| index).collect();
        self.load.tally.add(reader.staged, &TableTally { rows: rows.len() as u64, parents: [None].into(), filled });
        self.sink.send(Batch::Rows(reader.staged, rows)).map_err(stopped)
    }

    #[inline]
    fn convert(&mut self, reader: &Reader<'_>, row: Row<'_>, values: &mut OpenRow) -> Vec<Problem> {
        let (columns, label) = (&self.layout.tables[reader.staged].columns, reader.relation.label);
        let locate = |violation: Violation, path: String| {
            let mut problem = violation.at(Position::default(), path);
            let key = reader.naming.iter().map(|&index| (reader.columns[index].1.column.name.as_str(), row.get(index)));
            name_row(&mut problem, key);
            problem
        };
        let (mut problems, mut scratch) = (Vec::new(), String::new());
        for (place, &(index, own)) in reader.columns.iter().enumerate() {
            let (read, path, mut remark) = (own.value(row.get(place)), || format!("{label}.{}", own.column.name), None);
            match self.converter.carry(read, columns[index].column_type, own.is_zoneless, &mut scratch, &mut remark) {
                Ok(value) => values.set(SYSTEM_COLUMNS.len() + index, value),
                Err(violation) if own.is_number_for_boolean() => {
                    let hint = "type = \"integer\", in the column's mapping, reads a tinyint(1) as a number";
                    problems.push(locate(violation.hint(hint), path()));
                }
                Err(violation) => problems.push(locate(violation, path())),
            }
            if let Some(remark) = remark {
                let shown = read.to_string();
                let is_local = own.is_zoneless && matches!(read, Value::Timestamp(_));
                self.warnings
                    .push(locate(remark.about(if is_local { shown.trim_end_matches('Z') } else { &shown }), path()));
            }
        }
        let too_long = self.converter.capacity.check_row(values.bytes()).err();
        problems.extend(too_long.map(|violation| locate(violation, label.to_owned())));
        problems
    }
}
