//! Builds the rows of one file as they are delivered, with no stored rows to compare them with.

use typed_index_collections::TiSlice;

use super::builder::{RowBuilder, RowRules};
use super::conflicts::{Conflicts, KeyedRow, dimension_id};
use super::cursor::{RowCursor, earliest};
use super::faults::Faults;
use super::lookups::MissPolicy;
use super::mapped_file::MappedFile;
use super::outcomes::Outcomes;
use super::reader::Reader;
use super::slots::{InputRow, Provenance};
use crate::error::{Error, Result};
use crate::interrupt::Interrupt;
use crate::load::Load;
use crate::shape::map::row::last_key;
use crate::shape::plan::{Caster, ColumnId, Mode, PerTable, Plan, TableId, TablePlan};
use crate::value::{Checksum, OpenRow, Spool, Value};

pub struct BuiltRow<'a> {
    pub id: i64,
    pub load_id: i64,
    /// The id of the row's parent, and the row's place among that parent's children.
    pub parent: Option<(i64, i64)>,
    pub checksum: [u8; 32],
    pub values: &'a OpenRow,
}

/// Receives the rows table by table. A dimension row is written as often as it is delivered.
pub trait RowOutput {
    fn write(&mut self, table: TableId, row: &BuiltRow<'_>) -> Result<()>;
    /// Discards all rows of the current file.
    fn rollback(&mut self) -> Result<()>;
}

pub struct DeliveredRows<'a> {
    pub plan: &'a Plan,
    /// [`Plan::checksummed_columns`], which would take long to work out for each small file.
    pub checksummed: &'a TiSlice<TableId, Vec<ColumnId>>,
    pub rules: RowRules<'a>,
    /// The value of `meta = "loaded_at"`.
    pub now: i64,
    pub interrupt: &'a Interrupt,
    /// `None` if only the problems are wanted. The output gets no rows once there is a conflict.
    pub output: Option<&'a mut dyn RowOutput>,
    /// `None` to accept every row as delivered. The caller commits both the conflicts and the output.
    pub conflicts: Option<&'a mut Conflicts>,
    /// A merge is going to find the file's problems, so the first conflict ends the work.
    pub stops_at_conflict: bool,
}

impl DeliveredRows<'_> {
    /// As in a merge, a pass that finds a record to reject is rolled back, and the next goes without that record.
    pub fn build(&mut self, load: &Load, file: &mut MappedFile) -> Result<Faults> {
        let mut faults = Faults::new(load, &file.rejected_ordinals, &file.members);
        while !faults.is_fatal {
            if self.conflicts.is_some() && faults.has_rejects() && faults.refuse_incomplete_load(self.plan) {
                break;
            }
            faults.start_pass();
            self.run_pass(load, file, &mut faults)?;
            if !faults.requires_rollback() {
                break;
            }
            if let Some(output) = &mut self.output {
                output.rollback()?;
            }
            if let Some(conflicts) = &mut self.conflicts {
                conflicts.rollback();
            }
        }
        faults.rejects(load.id).try_for_each(|records| file.reject(&records?))?;
        Ok(faults)
    }

    fn run_pass(&mut self, load: &Load, file: &MappedFile, faults: &mut Faults) -> Result<()> {
        let plan = self.plan;
        let provenance = Provenance { loads: std::slice::from_ref(load), members: &file.members, now: self.now };
        let mut streams = file.streams.iter();
        let mut outcomes = PerTable::new();
        for (id, table) in plan.tables.iter_enumerated() {
            let mut cursors = open_cursors(table, &mut streams, &outcomes, provenance, self.rules)?;
            let mut pass = TablePass::new(self, id, load.id, faults);
            pass.add_deletes(&mut cursors.deletes)?;
            pass.add_rows(&mut cursors.rows)?;
            pass.add_scopes(&mut cursors.scopes)?;
            let built = pass.outcomes;
            drop(cursors);
            outcomes.push(built);
            faults.note_checked(id);
        }
        Ok(())
    }

    #[inline]
    fn has_conflict(&self) -> bool {
        self.conflicts.as_ref().is_some_and(|conflicts| conflicts.found().is_some())
    }
}

#[derive(Default)]
struct TableCursors<'a> {
    deletes: Vec<RowCursor<'a>>,
    rows: Vec<RowCursor<'a>>,
    scopes: Vec<RowCursor<'a>>,
}

/// Takes the table's streams off the front of `streams`.
fn open_cursors<'a, 's: 'a>(
    table: &'a TablePlan,
    streams: &mut impl Iterator<Item = &'s Spool>,
    outcomes: &'a TiSlice<TableId, Outcomes>,
    provenance: Provenance<'a>,
    rules: RowRules<'a>,
) -> Result<TableCursors<'a>> {
    // A small file has no rows for most inputs.
    let mut next_stream = || match streams.next() {
        Some(rows) => Ok(Some(rows).filter(|rows| rows.row_count() > 0)),
        None => Err(Error::internal("a table has no mapped rows")),
    };
    let open = |reader, rows| RowCursor::new(reader, rows, provenance, Caster::new(rules.converter, rules.settings));
    let mut cursors = TableCursors::default();
    for (index, input) in table.inputs.iter().enumerate() {
        if let Some(rows) = next_stream()? {
            let cursor = open(Reader::of_rows(input, index, outcomes, MissPolicy::Unknown)?, rows)?;
            if input.is_delete { &mut cursors.deletes } else { &mut cursors.rows }.push(cursor);
        }
        if let Some(stream) = &input.scopes
            && let Some(rows) = next_stream()?
        {
            let columns = &input.scope_stream_columns;
            cursors
                .scopes
                .push(open(Reader::of_columns(input, stream, columns, outcomes, MissPolicy::Unknown)?, rows)?);
        }
    }
    Ok(cursors)
}

/// One pass over one table.
struct TablePass<'a, 'p> {
    run: &'p mut DeliveredRows<'a>,
    faults: &'p mut Faults,
    table_id: TableId,
    table: &'a TablePlan,
    load_id: i64,
    builder: RowBuilder<'a>,
    values: OpenRow,
    checksum: Checksum,
    checksummed: &'a [ColumnId],
    shares_rows: bool,
    /// The key of the last element that has become a row.
    last_element: Option<i64>,
    /// Ids count down from here for the rows whose element has one already, from another path of `from`.
    spare_id: i64,
    /// The ids of the parents that may get more children, each with how many it has. Later ones are within earlier ones.
    open_parents: Vec<(i64, i64)>,
    outcomes: Outcomes,
}

impl<'a, 'p> TablePass<'a, 'p> {
    fn new(run: &'p mut DeliveredRows<'a>, table_id: TableId, load_id: i64, faults: &'p mut Faults) -> Self {
        let table = &run.plan.tables[table_id];
        Self {
            builder: RowBuilder::new(table, run.rules),
            shares_rows: run.conflicts.is_some() && Conflicts::shares_rows(run.plan, table_id),
            checksummed: &run.checksummed[table_id],
            run,
            faults,
            table_id,
            table,
            load_id,
            values: OpenRow::default(),
            checksum: Checksum::default(),
            last_element: None,
            spare_id: last_key(load_id),
            open_parents: Vec::new(),
            outcomes: Outcomes::new(table.inputs.len()),
        }
    }

    /// Calls `visit` with the cursors' rows in document order.
    #[inline]
    fn for_each(
        &mut self,
        cursors: &mut [RowCursor<'_>],
        mut visit: impl FnMut(&mut Self, &Reader<'_>, &InputRow<'_>) -> Result<()>,
    ) -> Result<()> {
        while let Some(next) = earliest(cursors)?
            && !self.is_left_to_merge()
        {
            let cursor = &mut cursors[next];
            if let Some(row) = cursor.current()? {
                if row.index == 0 {
                    self.run.interrupt.check()?;
                }
                visit(self, &cursor.reader, &row)?;
            }
            cursor.advance()?;
        }
        Ok(())
    }

    /// Whether a merge will find the remaining problems. A file that has failed never reaches the merge.
    #[inline]
    fn is_left_to_merge(&self) -> bool {
        self.run.stops_at_conflict && self.run.has_conflict() && !self.faults.requires_rollback()
    }

    fn add_deletes(&mut self, cursors: &mut [RowCursor<'_>]) -> Result<()> {
        self.for_each(cursors, |pass, reader, row| {
            if pass.cast_columns(reader, row)? {
                pass.note(None, |conflicts, row| conflicts.note_delete(row))
            } else {
                Ok(())
            }
        })
    }

    fn add_scopes(&mut self, cursors: &mut [RowCursor<'_>]) -> Result<()> {
        if self.table.deletes_in_scope() && self.table.scope().is_empty() {
            self.values.reset(self.table.columns.len());
            self.note(None, |conflicts, row| conflicts.note_scope(row, false))?;
        }
        self.for_each(cursors, |pass, reader, row| {
            if !pass.cast_columns(reader, row)? {
                return Ok(());
            }
            let has_version = pass.table.version().iter().all(|column| reader.columns.contains(column));
            pass.note(None, |conflicts, row| conflicts.note_scope(row, has_version))
        })
    }

    fn cast_columns(&mut self, reader: &Reader<'_>, row: &InputRow<'_>) -> Result<bool> {
        Ok(!self.faults.is_rejected(row.record().ordinal())
            && self.builder.cast_columns(reader, row, false, &mut self.values, self.faults)?)
    }

    fn add_rows(&mut self, cursors: &mut [RowCursor<'_>]) -> Result<()> {
        self.for_each(cursors, |pass, reader, row| {
            let record = row.record().ordinal();
            if !pass.faults.is_rejected(record) {
                pass.add_row(reader, row)
            } else if pass.faults.is_unchecked(pass.table_id, record) {
                pass.builder.report_bad_values(reader, row, pass.faults)
            } else {
                Ok(())
            }
        })
    }

    #[inline]
    fn add_row(&mut self, reader: &Reader<'_>, row: &InputRow<'_>) -> Result<()> {
        let parent = match reader.parent.map(|parent| parent.follow(row)).transpose()? {
            // Skip the children of a parent that has not become a row.
            Some(None) => return Ok(()),
            found => found.flatten().and_then(|parent| parent.id.as_integer()),
        };
        if !self.builder.build(reader, row, false, &mut self.values, self.faults)? {
            return Ok(());
        }
        let is_dimension = matches!(self.table.mode, Mode::Dimension);
        let is_written = self.run.output.is_some() && !self.run.has_conflict();
        let checksum = (is_written || self.shares_rows || (is_dimension && self.run.output.is_some()))
            .then(|| self.row_checksum());
        let is_first_of_element = self.last_element.replace(row.key()) != Some(row.key());
        let id = match &checksum {
            Some(checksum) if is_dimension => dimension_id(checksum),
            None if is_dimension => self.unwritten_dimension_id(),
            _ if is_first_of_element => row.key(),
            _ => {
                self.spare_id -= 1;
                self.spare_id
            }
        };
        let shared = if self.shares_rows { checksum.as_ref() } else { None };
        let equal_row = self.note(parent, |conflicts, row| conflicts.note_row(row, id, shared))?;
        if self.table.is_referred_to && is_first_of_element {
            self.outcomes.push(reader.input_index, row.key(), equal_row.unwrap_or(id))?;
        }
        if !is_written || equal_row.is_some() {
            return Ok(());
        }
        let Some(checksum) = checksum else { return Ok(()) };
        let parent = parent.map(|parent| (parent, self.position(parent, row.position())));
        let built = BuiltRow { id, load_id: self.load_id, parent, checksum, values: &self.values };
        self.run.output.as_mut().map_or(Ok(()), |output| output.write(self.table_id, &built))
    }

    #[inline]
    fn row_checksum(&mut self) -> [u8; 32] {
        let values = self.values.view();
        self.checksum.of(self.checksummed.iter().map(|&column| (self.table.columns[column].name(), values.get(column))))
    }

    /// In a run with no output, an id has only to tell a row from the dimension's other rows.
    #[inline]
    fn unwritten_dimension_id(&mut self) -> i64 {
        let values = self.values.view();
        (self.checksum.quick_hash((), self.checksummed.iter().map(|&column| values.get(column))) >> 1).cast_signed()
    }

    /// Passes the current values to `note`, if conflicts are being tracked.
    #[inline]
    fn note<T: Default>(
        &mut self,
        parent: Option<i64>,
        note: impl FnOnce(&mut Conflicts, &KeyedRow<'_>) -> Result<T>,
    ) -> Result<T> {
        let Some(conflicts) = &mut self.run.conflicts else { return Ok(T::default()) };
        let values = self.values.view();
        note(conflicts, &KeyedRow { table_id: self.table_id, table: self.table, load_id: self.load_id, parent, values })
    }

    /// A child's position among the children of its parent. `given` is the position from the mapper.
    #[inline]
    fn position(&mut self, parent: i64, given: Value<'_>) -> i64 {
        let inputs = &self.table.inputs;
        if let Some(given) = given.as_integer()
            && inputs.iter().all(|input| input.has_given_positions)
        {
            return given;
        }
        let are_grouped = inputs.iter().all(|input| input.has_grouped_rows);
        while self.open_parents.pop_if(|(open, _)| *open > parent || (are_grouped && *open < parent)).is_some() {}
        let earlier = self.open_parents.pop_if(|(open, _)| *open == parent).map_or(0, |(_, count)| count);
        self.open_parents.push((parent, earlier + 1));
        earlier + 1
    }
}
