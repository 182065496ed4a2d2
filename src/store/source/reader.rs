//! A SQL source: reads its rows, and sends them to a sink as the rows of a plan's streams.

use std::ops::Range;

use super::audit::Audit;
use super::connections::in_source;
use super::relation::Relation;
use crate::error::{Error, Result};
use crate::load::Load;
use crate::problem::{Position, Problem, Violation, Warnings};
use crate::shape::feed::{Settings, Staging};
use crate::shape::layout::SYSTEM_COLUMNS;
use crate::shape::map::row::{FIRST_FIELD, Head, Record};
use crate::shape::sink::{Batch, Rejected};
use crate::sql::db::Db;
use crate::sql::engine::Readable;
use crate::store::merge::{Extract, name_row};
use crate::store::stage::StagingSink;
use crate::value::{ColumnType, Converter, OpenRow, Row, Rows, Value};

pub struct ReadColumn<'a> {
    pub readable: &'a Readable,
    /// Its index among the stream's fields, and the type that it is staged as.
    pub field: usize,
    pub column_type: ColumnType,
}

/// How one table's source is read.
pub struct Reader<'a> {
    pub relation: &'a Relation<'a>,
    /// Its index among the plan's streams, and among the layout's sources.
    pub stream: usize,
    pub source: usize,
    /// The stream has one for each column of the source, read or not.
    pub fields: usize,
    pub columns: Vec<ReadColumn<'a>>,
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
        let naming = self.naming.iter().map(|&index| self.name_of(index).to_owned()).collect();
        let mut extract = Extract { label: self.relation.label.to_owned(), naming, ..Extract::default() };
        if self.window.is_some() || self.audit.is_some() {
            extract.is_empty = source.integer(&format!("SELECT 1 FROM {from} LIMIT 1")).map_err(in_source)?.is_none();
        }
        let logged = self.audit.as_ref().map(|audit| audit.read(source, converter, &mut extract));
        let condition = logged.transpose().map_err(in_source)?.flatten().or(self.window.clone());
        let (outputs, types): (Vec<&str>, Vec<ColumnType>) =
            self.columns.iter().map(|own| (own.readable.sql.as_str(), own.readable.read_as)).unzip();
        let condition = condition.map(|condition| format!("\nWHERE {condition}")).unwrap_or_default();
        let sql = format!("SELECT {}\nFROM {from}{condition}", outputs.join(", "));
        source.query(&sql, &types, each).map(|()| extract).map_err(in_source)
    }

    fn name_of(&self, column: usize) -> &str {
        &self.columns[column].readable.column.name
    }
}

/// Checks the rows of a load against what the target holds, and sends them on.
pub struct Stager<'a> {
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

impl Stager<'_> {
    pub fn stage(&mut self, reader: &Reader<'_>, page: &Rows) -> Result<()> {
        let (mut mapped, mut staged) =
            (Rows::new(FIRST_FIELD + reader.fields), Rows::new(SYSTEM_COLUMNS.len() + reader.fields));
        let (mut rejects, mut values, load_id) = (Vec::new(), OpenRow::default(), self.load.id);
        let sets_rows_aside = self.settings.rejected_unit.is_some();
        for row in page.iter() {
            self.line += 1;
            let line = self.line;
            values.reset(reader.fields);
            let problems = self.convert(reader, row, &mut values);
            if !problems.is_empty() {
                problems.iter().for_each(|problem| self.load.problems.push(problem.clone()));
                rejects.push(Rejected { load_id, ordinal: line, problems, xml: None, parent_id: None });
                continue;
            }
            let record = if sets_rows_aside { Record::Within(line) } else { Record::Before(1) };
            Head { key: line.cast_signed(), load_id, line, record, position: 1 }.push_to(&mut mapped);
            mapped.push_open(&values);
            let id = self.next_id()?;
            if self.settings.staging == Staging::All {
                staged.push_row(&[id.into(), Value::Null, load_id.into(), Value::Null, Value::count(line)]);
                staged.push_open(&values);
            }
        }
        if !sets_rows_aside && !self.load.problems.is_empty() {
            return Ok(());
        }
        self.load.rejected_records += rejects.len() as u64;
        self.counts[reader.stream] += mapped.len() as u64;
        if !rejects.is_empty() {
            self.sink.write(Batch::Rejects(rejects))?;
        }
        if !staged.is_empty() {
            self.sink.write_source_rows(reader.source, staged)?;
        }
        if mapped.is_empty() { Ok(()) } else { self.sink.write(Batch::Mapped(reader.stream, mapped)) }
    }

    fn next_id(&mut self) -> Result<i64> {
        if self.ids.is_empty() {
            self.ids = self.sink.draw_ids()?;
        }
        let id = self.ids.next().ok_or_else(|| Error::internal("no ids were drawn"))?;
        self.load.ids = if self.load.ids.is_empty() { id } else { self.load.ids.start }..id + 1;
        Ok(id)
    }

    #[inline]
    fn convert(&mut self, reader: &Reader<'_>, row: Row<'_>, values: &mut OpenRow) -> Vec<Problem> {
        let label = reader.relation.label;
        let locate = |violation: Violation, path: String| {
            let mut problem = violation.at(Position::default(), path);
            name_row(&mut problem, reader.naming.iter().map(|&index| (reader.name_of(index), row.get(index))));
            problem
        };
        let (mut problems, mut scratch) = (Vec::new(), String::new());
        for (place, &ReadColumn { readable: own, field, column_type }) in reader.columns.iter().enumerate() {
            let (read, path, mut remark) = (own.value(row.get(place)), || format!("{label}.{}", own.column.name), None);
            match self.converter.carry(read, column_type, own.is_zoneless, &mut scratch, &mut remark) {
                Ok(value) => values.set(field, value),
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
