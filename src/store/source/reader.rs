//! Reads the rows of a SQL source, and sends them to a sink as the rows of a plan's streams.

use std::ops::Range;

use super::audit::Audit;
use super::connections::in_source;
use super::relation::Relation;
use crate::error::{Error, Result};
use crate::load::Load;
use crate::problem::{Position, Problem, Violation, Warnings};
use crate::shape::feed::{Settings, Staging};
use crate::shape::layout::SYSTEM_COLUMNS;
use crate::shape::map::row::{FIRST_FIELD, Record, RowHeader};
use crate::shape::sink::{Batch, RejectedRecord};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::sql::engine::ReadableColumn;
use crate::store::merge::{Extract, locate_by_key};
use crate::store::stage::StagingSink;
use crate::value::{ColumnType, Converter, OpenRow, Row, Rows, Value};

/// The merge has several pages of mapped rows on each worker at once, so this bounds its memory.
const MAPPED_PAGE_BYTES: usize = 512 << 10;

pub struct ReadColumn<'a> {
    pub readable: &'a ReadableColumn,
    /// The column's index among the stream's fields.
    pub field: usize,
    /// The type in staging.
    pub column_type: ColumnType,
}

/// Reads the source of one table.
pub struct SourceReader<'a> {
    pub relation: &'a Relation<'a>,
    /// An index into the plan's streams.
    pub stream: usize,
    /// An index into the layout's sources.
    pub source: usize,
    /// The stream has a field for each source column, whether or not the column is read.
    pub field_count: usize,
    pub columns: Vec<ReadColumn<'a>>,
    /// The indexes of the `columns` that identify a row in messages.
    pub naming: Vec<usize>,
    pub window: Option<Sql>,
    pub audit: Option<Audit>,
}

impl SourceReader<'_> {
    /// Streams the rows a page at a time. Call within a snapshot of the source.
    pub fn read(
        &self,
        source: &mut Db,
        converter: &Converter,
        on_page: &mut dyn FnMut(Rows) -> Result<()>,
    ) -> Result<Extract> {
        let from = &self.relation.from;
        let naming = self.naming.iter().map(|&index| self.name_of(index).to_owned()).collect();
        let mut extract =
            Extract { label: self.relation.label.to_owned(), identifying_columns: naming, ..Extract::default() };
        if self.window.is_some() || self.audit.is_some() {
            extract.is_empty = !source.exists(&sql!("SELECT 1 FROM {from}", from)).map_err(in_source)?;
        }
        let logged = self.audit.as_ref().map(|audit| audit.read(source, converter, &mut extract));
        let condition = logged.transpose().map_err(in_source)?.flatten().or(self.window.clone());
        let query = sql!(
            "SELECT {outputs}\nFROM {from}{filter}",
            outputs = Sql::list(self.columns.iter().map(|column| &column.readable.sql)),
            from,
            filter = condition.map(|condition| sql!("\nWHERE {condition}", condition)),
        );
        let types: Vec<ColumnType> = self.columns.iter().map(|column| column.readable.read_as).collect();
        source.query(&query, &types, on_page).map_err(in_source)?;
        Ok(extract)
    }

    fn name_of(&self, column: usize) -> &str {
        &self.columns[column].readable.column.name
    }
}

/// Converts the rows of a load to the types of the target, and sends them to the sink.
pub struct SourceStager<'a> {
    pub load: &'a mut Load,
    pub settings: &'a Settings,
    pub converter: &'a Converter,
    pub sink: &'a mut dyn StagingSink,
    pub warnings: Warnings,
    pub ids: Range<i64>,
    /// The number of the last row read.
    pub line: u64,
    /// The rows sent for each stream.
    pub counts: Vec<u64>,
}

impl SourceStager<'_> {
    pub fn stage(&mut self, reader: &SourceReader<'_>, page: &Rows) -> Result<()> {
        let mut mapped = Rows::new(FIRST_FIELD + reader.field_count);
        let mut staged = Rows::new(SYSTEM_COLUMNS.len() + reader.field_count);
        let mut rejects = Vec::new();
        let mut values = OpenRow::default();
        let load_id = self.load.id;
        let rejects_rows = self.settings.rejects_records();
        for row in page.iter() {
            self.line += 1;
            let line = self.line;
            values.reset(reader.field_count);
            let problems = self.convert(reader, row, &mut values);
            if !problems.is_empty() {
                problems.iter().for_each(|problem| self.load.problems.push(problem.clone()));
                rejects.push(RejectedRecord { load_id, ordinal: line, problems, xml: None, parent_id: None });
                continue;
            }
            let record = if rejects_rows { Record::Within(line) } else { Record::Before(1) };
            RowHeader { key: line.cast_signed(), load_id, line, record, position: 1 }.push_to(&mut mapped);
            mapped.push_open(&values);
            let id = self.next_id()?;
            if self.settings.staging == Staging::All {
                staged.push_row(&[id.into(), Value::Null, load_id.into(), Value::Null, Value::count(line)]);
                staged.push_open(&values);
            }
            if mapped.bytes() >= MAPPED_PAGE_BYTES {
                self.send_mapped(reader, mapped.take_and_reserve())?;
            }
        }
        if !rejects_rows && !self.load.problems.is_empty() {
            return Ok(());
        }
        self.load.rejected_records += rejects.len() as u64;
        if !rejects.is_empty() {
            self.sink.write(Batch::Rejects(rejects))?;
        }
        if !staged.is_empty() {
            self.sink.write_source_rows(reader.source, staged)?;
        }
        self.send_mapped(reader, mapped)
    }

    fn send_mapped(&mut self, reader: &SourceReader<'_>, mapped: Rows) -> Result<()> {
        self.counts[reader.stream] += mapped.len() as u64;
        if mapped.is_empty() { Ok(()) } else { self.sink.write(Batch::Mapped(reader.stream, mapped)) }
    }

    fn next_id(&mut self) -> Result<i64> {
        if self.ids.is_empty() {
            self.ids = self.sink.allocate_ids()?;
        }
        let id = self.ids.next().ok_or_else(|| Error::internal("no ids were drawn"))?;
        self.load.ids = if self.load.ids.is_empty() { id } else { self.load.ids.start }..id + 1;
        Ok(id)
    }

    #[inline]
    fn convert(&mut self, reader: &SourceReader<'_>, row: Row<'_>, values: &mut OpenRow) -> Vec<Problem> {
        let label = reader.relation.label;
        let locate = |violation: Violation, path: String| {
            let mut problem = violation.at(Position::default(), path);
            locate_by_key(&mut problem, reader.naming.iter().map(|&index| (reader.name_of(index), row.get(index))));
            problem
        };
        let mut problems = Vec::new();
        let mut scratch = String::new();
        for (index, &ReadColumn { readable, field, column_type }) in reader.columns.iter().enumerate() {
            let read = readable.value(row.get(index));
            let path = || format!("{label}.{}", readable.column.name);
            let mut warning = None;
            match self.converter.cast_from_database(read, column_type, readable.is_zoneless, &mut scratch, &mut warning)
            {
                Ok(value) => values.set(field, value),
                Err(violation) if readable.is_number_for_boolean() => {
                    let hint = "type = \"integer\", in the column's mapping, reads a tinyint(1) as a number";
                    problems.push(locate(violation.hint(hint), path()));
                }
                Err(violation) => problems.push(locate(violation, path())),
            }
            if let Some(warning) = warning {
                let shown = read.to_string();
                let is_local = readable.is_zoneless && matches!(read, Value::Timestamp(_));
                self.warnings.push(locate(
                    warning.to_violation(if is_local { shown.trim_end_matches('Z') } else { &shown }),
                    path(),
                ));
            }
        }
        let too_long = self.converter.capacity.check_row(values.bytes()).err();
        problems.extend(too_long.map(|violation| locate(violation, label.to_owned())));
        problems
    }
}
