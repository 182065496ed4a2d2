//! One input's mapped rows as the rows of their tables: cast, linked and checksummed, with nothing stored to compare.

use roaring::RoaringTreemap;

use super::dimensions::Dimensions;
use super::reader::Reader;
use crate::columnar::Writer;
use crate::error::{Error, Result};
use crate::interrupt::Interrupt;
use crate::problem::{Position, Problems, Violation, Warnings};
use crate::shape::feed::{Meta, Settings};
use crate::shape::map::row::{self, Faults, Record};
use crate::shape::members::Members;
use crate::shape::plan::{Caster, Mode, Plan, Source, TablePlan};
use crate::store::ledger::Load;
use crate::store::ledger::rejects::{self, NewRejects};
use crate::value::{Checksum, Converter, OpenRow, Row, Rows, Spool, Value};

const BATCH_BYTES: usize = 1 << 20;

pub struct Delivery<'a> {
    pub plan: &'a Plan,
    pub settings: &'a Settings,
    pub converter: &'a Converter,
    pub load: &'a Load,
    pub now: i64,
    /// One for each of the plan's streams.
    pub streams: &'a [Spool],
    pub members: &'a Members,
    /// The ordinals of the records whose rows are left out.
    pub set_aside: &'a RoaringTreemap,
}

/// What a pass has found wrong. With any problem, the rows that it has written are of no use.
pub struct Findings {
    pub problems: Problems,
    pub is_fatal: bool,
    pub set_aside: RoaringTreemap,
    pub rejects: Spool,
    pub warnings: Warnings,
}

impl Findings {
    #[cold]
    fn report(&mut self, violation: Violation, row: Row<'_>, path: &str) -> Result<()> {
        let problem = violation.at(Position { line: row.count(row::LINE), column: 0 }, path);
        match Record::of(row).ordinal() {
            None => self.is_fatal = true,
            Some(ordinal) if self.set_aside.insert(ordinal) => {
                let mut reject = NewRejects::new();
                reject.push(row.integer(row::LOAD_ID), ordinal, std::slice::from_ref(&problem), None, None);
                self.rejects.append(reject.into_rows())?;
            }
            Some(_) => {}
        }
        self.problems.push(problem);
        Ok(())
    }
}

/// The plan's tables are the writer's first.
pub fn write(
    delivery: &Delivery<'_>,
    writer: &mut Writer,
    dimensions: &mut Dimensions,
    interrupt: &Interrupt,
) -> Result<Findings> {
    let mut findings = Findings {
        problems: Problems::default(),
        is_fatal: false,
        set_aside: RoaringTreemap::new(),
        rejects: Spool::new(rejects::COLUMNS.len()),
        warnings: Warnings::default(),
    };
    let (mut streams, mut ids) = (delivery.streams.iter(), Vec::new());
    for (index, table) in delivery.plan.tables.iter().enumerate() {
        let mut readers = Vec::new();
        for input in &table.inputs {
            let rows = streams.next().ok_or_else(|| Error::broken("a table has no mapped rows"))?;
            input.scopes.iter().for_each(|_| _ = streams.next());
            readers.extend((!input.deletes).then(|| Reader::new(input, rows, &ids)).transpose()?);
        }
        let mut rows = TableRows::new(delivery, index, &mut findings, dimensions);
        // In the order of the document, whichever input each is from.
        while let Some(reader) = readers.iter_mut().filter(|own| own.key().is_some()).min_by_key(|own| own.key()) {
            rows.add(reader)?;
            reader.advance()?;
            if rows.out.bytes() >= BATCH_BYTES {
                interrupt.check()?;
                writer.write(index, &rows.out.take())?;
            }
        }
        writer.write(index, &rows.out)?;
        let own_ids = rows.ids;
        drop(readers);
        ids.push(own_ids);
    }
    Ok(findings)
}

struct TableRows<'a> {
    delivery: &'a Delivery<'a>,
    index: usize,
    table: &'a TablePlan,
    findings: &'a mut Findings,
    dimensions: &'a mut Dimensions,
    caster: Caster<'a>,
    checksum: Checksum,
    checksummed: Vec<usize>,
    values: OpenRow,
    /// The key of the last element that has become a row.
    last_key: Option<i64>,
    /// The id for the next row whose element has one already, from another path of `from`.
    spare_id: i64,
    /// The ids of the parents that may get more children, each with how many it has. Later ones are within earlier ones.
    siblings: Vec<(i64, i64)>,
    out: Rows,
    /// Each row's key and id, if a later table points at them.
    ids: Spool,
}

impl<'a> TableRows<'a> {
    fn new(
        delivery: &'a Delivery<'a>,
        index: usize,
        findings: &'a mut Findings,
        dimensions: &'a mut Dimensions,
    ) -> Self {
        let table = &delivery.plan.tables[index];
        let system_columns = if table.parent().is_some() { 5 } else { 3 };
        Self {
            delivery,
            index,
            table,
            findings,
            dimensions,
            caster: Caster::new(delivery.converter, delivery.settings),
            checksum: Checksum::default(),
            checksummed: table.checksummed(),
            values: OpenRow::default(),
            last_key: None,
            spare_id: row::last_key(delivery.load.id),
            siblings: Vec::new(),
            out: Rows::new(system_columns + table.columns.len()),
            ids: Spool::new(2),
        }
    }

    fn add(&mut self, reader: &mut Reader<'_>) -> Result<()> {
        let (table, row) = (self.table, reader.page.row(reader.place));
        if Record::of(row).ordinal().is_some_and(|ordinal| self.delivery.set_aside.contains(ordinal)) {
            return Ok(());
        }
        if let Some(faults) = Faults::of(row).filter(|faults| !faults.row.is_empty()) {
            return faults
                .row
                .into_iter()
                .try_for_each(|own| self.findings.report(table.for_row(own), row, &reader.input.path));
        }
        // Children go along with a parent that has not become a row.
        let parent = reader.parent.as_mut().map(|parent| parent.follow(row)).transpose()?;
        if parent == Some(None) || !self.read_values(reader)? {
            return Ok(());
        }
        let (row, values) = (reader.page.row(reader.place), self.values.view());
        let is_dimension = matches!(table.mode, Mode::Dimension);
        if is_dimension && (0..table.columns.len()).all(|index| values.get(index).is_null() || table.is_lineage(index))
        {
            return Ok(());
        }
        let hash =
            self.checksum.of(self.checksummed.iter().map(|&index| (table.columns[index].name(), values.get(index))));
        let key = row.integer(row::KEY);
        let is_first_of_element = self.last_key.replace(key) != Some(key);
        let id = if is_dimension {
            Dimensions::id_of(&hash)
        } else if is_first_of_element {
            key
        } else {
            self.spare_id -= 1;
            self.spare_id
        };
        if table.is_referred_to && is_first_of_element {
            self.ids.push_row(&[key.into(), id.into()])?;
        }
        if is_dimension && !self.dimensions.is_new(self.index, &hash)? {
            return Ok(());
        }
        self.push(id, parent.flatten(), row, &hash);
        Ok(())
    }

    fn push(&mut self, id: i64, parent: Option<i64>, row: Row<'_>, hash: &[u8; 32]) {
        let load_id = self.delivery.load.id.into();
        match parent {
            Some(parent) => {
                let are_given = self.table.inputs.iter().all(|input| input.has_given_positions);
                let position = if are_given { row.get(row::POSITION) } else { self.next_position(parent).into() };
                self.out.push_row(&[id.into(), parent.into(), load_id, position, Value::Bytes(hash)]);
            }
            None => self.out.push_row(&[id.into(), load_id, Value::Bytes(hash)]),
        }
        self.out.push_open(&self.values);
    }

    fn next_position(&mut self, parent: i64) -> i64 {
        let are_grouped = self.table.inputs.iter().all(|input| input.has_grouped_rows);
        while self.siblings.pop_if(|(own, _)| *own > parent || (are_grouped && *own < parent)).is_some() {}
        let earlier = self.siblings.pop_if(|(own, _)| *own == parent).map_or(0, |(_, count)| count);
        self.siblings.push((parent, earlier + 1));
        earlier + 1
    }

    /// `false` if a value has a problem.
    fn read_values(&mut self, reader: &mut Reader<'_>) -> Result<bool> {
        let (table, input, row, mut is_whole) = (self.table, reader.input, reader.page.row(reader.place), true);
        self.values.reset(table.columns.len());
        for (index, source) in input.sources.iter().enumerate() {
            let sent = match (source, &mut reader.references[index]) {
                (Source::Field(field, _), _) => row::field(row, reader.columns[index], &field.name),
                (Source::Reference(link, _), Some(pointer)) => {
                    let id = pointer.follow(row)?;
                    // What it points at may have been left out for a problem of its own.
                    if id.is_none() && !row.get(pointer.column).is_null() && !self.findings.problems.is_empty() {
                        return Ok(false);
                    }
                    row::field(row, pointer.column, &link.element.name).map(|_| id.into())
                }
                (Source::Constant(text), _) => Ok(Value::Text(text)),
                (Source::Meta(meta), _) => Ok(self.delivery.fact(*meta, row)),
                (Source::Null, _) => Ok(Value::Null),
                (Source::Reference(..) | Source::Lookup(_), _) => {
                    return Err(Error::broken("a column cannot be converted"));
                }
            };
            let (notation, mut remark) = (input.notations[index].as_ref(), None);
            let cast = sent
                .clone()
                .and_then(|sent| self.caster.cast_written(sent, &table.columns[index], notation, &mut remark));
            let path = || source.path().unwrap_or(&input.path);
            match cast
                .and_then(|value| if value.is_null() { table.check_null(index).map(|()| value) } else { Ok(value) })
            {
                Ok(value) => self.values.set(index, value),
                Err(violation) => {
                    self.findings.report(table.for_column(violation, index), row, path())?;
                    is_whole = false;
                }
            }
            if let (Some(remark), Ok(sent)) = (remark, sent) {
                let position = Position { line: row.count(row::LINE), column: 0 };
                self.findings.warnings.push(remark.about(&sent.to_string()).at(position, path()));
            }
        }
        Ok(is_whole)
    }
}

impl<'a> Delivery<'a> {
    fn fact(&self, meta: Meta, row: Row<'_>) -> Value<'a> {
        match meta {
            Meta::FileName => Value::Text(&self.load.file_name),
            Meta::LoadId => self.load.id.into(),
            Meta::LoadedAt => Value::Timestamp(self.now),
            Meta::Line => Value::count(row.count(row::LINE)),
            Meta::Member => self.members.name(self.load.id, row.integer(row::KEY)),
        }
    }
}
