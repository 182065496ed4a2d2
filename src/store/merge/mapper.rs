//! Turns staged rows into rows of a work table: casts, checks, checksums and chunks.

use super::duplicates::Duplicates;
use super::faults::Faults;
use super::lookups::Lookups;
use super::outcomes::Elements;
use super::pass::{Job, PassKind};
use super::read::{Caster, Query, Slot};
use super::retries::Tracker;
use super::scopes::Scopes;
use super::scratch::WORK;
use super::target::{State, Target};
use crate::error::Result;
use crate::problem::{Position, Violation, Warnings};
use crate::progress::{self, Unit};
use crate::shape::plan::{Chunking, Input, Mode};
use crate::store::db::Db;
use crate::value::{Checksum, OpenRow, Row, Rows, Value};

/// PostgreSQL cannot index much more.
const MAX_KEY_BYTES: usize = 2000;

/// One query's way through the mapper.
pub struct Reading<'a> {
    pub input: &'a Input,
    pub query: &'a Query<'a>,
    pub columns: &'a [usize],
    pub lookups: Vec<Option<Lookups<'a>>>,
    /// `None` if the rows only count as scopes.
    pub elements: Option<Elements>,
    pub last_id: Option<i64>,
}

pub struct Mapper<'a, 'p> {
    job: &'a Job<'a>,
    target: &'a Target<'a>,
    faults: &'p mut Faults,
    warnings: &'p mut Warnings,
    caster: Caster<'a>,
    pub scopes: Scopes<'a>,
    pub tracker: Tracker<'a>,
    checksum: Checksum,
    /// The columns of `_hash`, if the work table has it.
    checksummed: Option<Vec<usize>>,
    /// The mapped values of the current row.
    values: OpenRow,
    pub duplicates: Duplicates,
    /// A row that equals the latest of its identity changes nothing, and so is left out.
    drops_duplicates: bool,
    /// The last row's parent, where children of different parents can never share a key.
    parent: Option<i64>,
    pub rows: u64,
    /// How many live rows each part has, if the table is written in chunks.
    part_sizes: Vec<u64>,
    out: Rows,
}

impl<'a, 'p> Mapper<'a, 'p> {
    pub fn new(
        db: &mut Db,
        job: &'a Job<'a>,
        index: usize,
        faults: &'p mut Faults,
        warnings: &'p mut Warnings,
        tracker: Tracker<'a>,
        has_distinct_parents: bool,
    ) -> Result<Self> {
        let (target, plan) = (&job.targets[index], &job.plan.tables[index]);
        let is_plain_upsert = matches!(plan.mode, Mode::Upsert { .. })
            && job.load.retry_of.is_none()
            && plan.inputs.len() == 1
            && plan.columns.iter().all(|column| column.is_checksummed)
            && job.plan.tables.iter().all(|other| other.parent() != Some(index));
        let drops_duplicates = is_plain_upsert || matches!(plan.mode, Mode::Dimension);
        Ok(Self {
            job,
            target,
            faults,
            warnings,
            caster: Caster::new(job.staged.converter, job.settings),
            scopes: Scopes::new(db, job, target, tracker.watched_scopes())?,
            tracker,
            checksum: Checksum::default(),
            checksummed: target.work.column("_hash").map(|_| target.checksummed()),
            values: OpenRow::default(),
            duplicates: Duplicates::new(job.staged.rows_for(plan), drops_duplicates),
            drops_duplicates,
            parent: (has_distinct_parents && plan.inputs.len() == 1).then_some(0),
            rows: 0,
            part_sizes: vec![0; plan.chunking.map_or(0, |chunking| chunking.parts as usize)],
            out: Rows::new(WORK.len() + target.columns.len()),
        })
    }

    pub fn look_up(&mut self, db: &mut Db, reading: &mut Reading<'_>, page: &Rows) -> Result<()> {
        let counts = |row: Row<'_>| !self.faults.is_rejected(reading.query.record.map(|index| row.integer(index)));
        for (lookup, slot) in reading.lookups.iter_mut().zip(&reading.query.slots) {
            if let (Some(lookup), Slot::Lookup(keys)) = (lookup, slot) {
                lookup.prepare(db, page, keys, &mut self.caster, counts)?;
            }
        }
        Ok(())
    }

    /// Returns the new rows of the work table and of the table of scopes.
    pub fn page(&mut self, reading: &mut Reading<'_>, page: &Rows) -> Result<[Rows; 2]> {
        let (input, query) = (reading.input, reading.query);
        progress::advance(Unit::Rows, page.len());
        for (index, row) in page.iter().enumerate() {
            let (id, record) = (row.integer(Query::ID), query.record.map(|index| row.integer(index)));
            // An element that two paths of `from` both select is joined twice.
            let is_new = reading.last_id.replace(id) != Some(id);
            let is_orphan = query.parent.as_ref().is_some_and(|(parent, _)| parent.dangles(row));
            if !is_new
                || is_orphan
                || self.faults.is_rejected(record)
                || !self.map(input, query, reading.columns, &reading.lookups, (index, row))?
            {
                continue;
            }
            let Some(elements) = &mut reading.elements else {
                self.scopes.note(self.values.view());
                continue;
            };
            let before = self.rows;
            match self.deliver(input, query, row) {
                Ok(Some(number)) if self.target.plan.is_referred_to => elements.push(id, number, number <= before),
                Ok(_) => {}
                Err(violation) => self.faults.report(violation, row.count(Query::LINE), &input.path, record)?,
            }
        }
        reading.elements.iter_mut().try_for_each(Elements::flush)?;
        Ok([self.out.take(), self.scopes.take_new()])
    }

    /// Notes the one scope of a table that names none.
    pub fn note_whole_table(&mut self) -> Rows {
        self.values.reset(self.target.plan.columns.len());
        self.scopes.note(self.values.view());
        self.scopes.take_new()
    }

    /// Works out the values of a row, and reports each that has a problem. `false` if there was one.
    #[inline]
    fn map(
        &mut self,
        input: &Input,
        query: &Query<'_>,
        columns: &[usize],
        lookups: &[Option<Lookups<'_>>],
        (place, row): (usize, Row<'_>),
    ) -> Result<bool> {
        let (plan, mut is_whole) = (self.target.plan, true);
        self.values.reset(plan.columns.len());
        let is_left_out = || match query.parent {
            Some((Slot::Reference { value, state, .. }, _)) => inherited(row.integer(state), row.get(value)).is_some(),
            _ => false,
        };
        for &index in columns {
            let (column, slot, mut remark) = (&plan.columns[index], &query.slots[index], None);
            if slot.dangles(row) && self.faults.spoils_pass() {
                return Ok(false);
            }
            let staged = match (slot, &lookups[index]) {
                (Slot::Lookup(keys), Some(lookup)) => lookup.answer(place, row, keys),
                _ => slot.get(row),
            };
            let outcome =
                staged.clone().and_then(|staged| self.caster.cast(staged, column, &mut remark)).and_then(|value| {
                    match value {
                        // A new parent gets its id when its chunk is written.
                        Value::Null if plan.chunking.is_some() && plan.link() == Some(index) => Ok(Value::Null),
                        Value::Null if lookups[index].as_ref().is_some_and(|own| own.is_deferred(place)) => {
                            Ok(Value::Null)
                        }
                        // What a row is left out with may never have been stored.
                        Value::Null if matches!(slot, Slot::Reference { .. }) && is_left_out() => Ok(Value::Null),
                        Value::Null if plan.key().contains(&index) => {
                            Err(Violation::new("key", "the key has no value"))
                        }
                        // A dimension has no row where all its values are NULL.
                        Value::Null if column.stored.is_required && !matches!(plan.mode, Mode::Dimension) => {
                            Err(required())
                        }
                        value => Ok(value),
                    }
                });
            let (line, path) = (row.count(Query::LINE), || input.sources[index].path().unwrap_or(&input.path));
            match outcome {
                Ok(value) => self.values.set(index, value),
                Err(violation) => {
                    let violation = Violation {
                        message: format!("{} (for {}.{})", violation.message, plan.name, column.name()),
                        ..violation
                    };
                    self.faults.report(violation, line, path(), query.record.map(|record| row.integer(record)))?;
                    is_whole = false;
                }
            }
            if let (Some(remark), Ok(staged)) = (remark, staged) {
                self.warnings.push(remark.about(&staged.to_string()).at(Position { line, column: 0 }, path()));
            }
        }
        Ok(is_whole)
    }

    /// Adds the mapped row to the work table, and returns the number of the row there that stands for it.
    #[inline]
    fn deliver(&mut self, input: &Input, query: &Query<'_>, row: Row<'_>) -> Result<Option<u64>, Violation> {
        let (target, plan, values) = (self.target, self.target.plan, self.values.view());
        if matches!(plan.mode, Mode::Dimension) {
            if (0..plan.columns.len()).all(|index| values.get(index).is_null()) {
                return Ok(None);
            }
            let may_be_deferred =
                |index: usize| self.job.kind == PassKind::Rehearsal && input.sources[index].lookup().is_some();
            let is_missing = |index: usize| values.get(index).is_null() && !may_be_deferred(index);
            let mut columns = plan.columns.iter().enumerate();
            if let Some((_, column)) = columns.find(|&(index, column)| column.stored.is_required && is_missing(index)) {
                return Err(Violation {
                    message: format!("{} (for {}.{})", required().message, plan.name, column.name()),
                    ..required()
                });
            }
        }
        self.job.staged.converter.capacity.check_row(self.values.bytes())?;
        let (mut skip, mut family) = (target.standing(input, self.job.load), [Value::Null; 3]);
        let mut chunk = None;
        if let Some((Slot::Reference { value, element, state, chunk: parents_chunk, .. }, position)) = query.parent {
            chunk = parents_chunk.map(|index| row.count(index));
            family = [row.get(position), row.get(value), row.get(element)];
            skip = skip.or(inherited(row.integer(state), row.get(value)));
        }
        // Without a key, a child of a superseded parent is no occurrence of any stored row.
        if skip == Some(State::Superseded) && plan.key().is_empty() {
            return Ok(None);
        }
        if !plan.scope().is_empty() || plan.watermark().is_some() {
            let scope = self.scopes.note(values);
            skip = skip.or(self.scopes.is_stale(scope, values)?.then_some(State::Stale));
        }
        let verdict = self.tracker.verdict(row.integer(Query::ID), input.leaf);
        if skip.is_none() {
            self.tracker.note(row.integer(Query::ID), family[2], values, !verdict.is_superseded);
        }
        if verdict.is_superseded && matches!(skip, None | Some(State::Context)) {
            skip = Some(State::Stale);
        }
        let key_bytes: usize =
            plan.key().iter().chain(plan.scope()).filter_map(|&index| values.get(index).as_text()).map(str::len).sum();
        if key_bytes > MAX_KEY_BYTES && !target.is_users() {
            return Err(Violation::new(
                "limit",
                format!(
                    "the key and scope of a row of {} have {key_bytes} bytes; the limit is {MAX_KEY_BYTES}",
                    plan.name
                ),
            ));
        }
        let named = |&index: &usize| (plan.columns[index].name(), values.get(index));
        let parent = if family[1].is_null() { ("element", family[2]) } else { ("", family[1]) };
        let key = (!plan.key().is_empty())
            .then(|| self.checksum.of(std::iter::once(parent).chain(plan.key().iter().map(named))));
        let hash = self.checksummed.as_ref().map(|columns| self.checksum.of(columns.iter().map(named)));
        let identity = key.or(hash.filter(|_| plan.parent().is_none()));
        let identity = identity.and_then(|identity| identity.first_chunk().copied()).map(u64::from_le_bytes);
        if self.parent.is_some() && self.parent != family[2].as_integer() {
            self.parent = family[2].as_integer();
            self.duplicates.forget();
        }
        let comparable = hash.filter(|_| self.drops_duplicates);
        if let Some(earlier) = identity.and_then(|identity| self.duplicates.note(identity, self.rows + 1, comparable)) {
            return Ok(Some(earlier));
        }
        self.rows += 1;
        if let Some(Chunking { parts, rows }) = plan.chunking.filter(|_| plan.parent().is_none()) {
            let part = identity.unwrap_or(self.rows) % parts;
            let size = &mut self.part_sizes[part as usize];
            chunk = Some(*size / rows * parts + part);
            *size += u64::from(skip.is_none());
        }
        let (id, line, record) = (row.get(Query::ID), row.get(Query::LINE), query.record.map(|index| row.get(index)));
        self.out.push_row(&[
            Value::count(self.rows),
            id,
            Value::count(input.leaf as u64),
            line,
            record.into(),
            skip.map_or(0, |state| state as i64).into(),
            chunk.map(Value::count).into(),
        ]);
        self.out.push_row(&family);
        [&key, &hash]
            .into_iter()
            .for_each(|hash| self.out.push(hash.as_ref().map_or(Value::Null, |hash| Value::Bytes(hash))));
        self.out.push(plan.version().iter().map(|&index| values.get(index)).find(|value| !value.is_null()).into());
        self.out.push(Value::count(verdict.twins));
        self.out.push(i64::from(self.tracker.is_tracked(record.and_then(Value::as_integer))).into());
        (0..plan.columns.len()).for_each(|index| self.out.push(values.get(index)));
        Ok(Some(self.rows))
    }
}

fn required() -> Violation {
    Violation::new("required", "there is no value, but the column is NOT NULL")
}

/// What a parent's state means for its children.
fn inherited(state: i64, parent: Value<'_>) -> Option<State> {
    match [State::Context, State::Repeated, State::Older, State::Stale, State::Superseded]
        .into_iter()
        .find(|&known| known as i64 == state)?
    {
        State::Context if !parent.is_null() => None,
        State::Context | State::Older => Some(State::Stale),
        other => Some(other),
    }
}
