//! Passes a table's staged rows through Rust, for casts, lookups and checksums, into its work table.

use std::collections::HashSet;

use rustc_hash::FxHashSet;

use super::lookups::Lookups;
use super::pass::Pass;
use super::read::{Caster, Query, Slot};
use super::scopes::Scopes;
use super::target::{State, Target, WORK, work_column};
use crate::db::Db;
use crate::error::Result;
use crate::plan::{Input, Level, Mode, Route, Source};
use crate::problem::{Position, Violation};
use crate::value::{Checksum, OpenRow, Row, Rows, Spool, Value};

/// Past this many keys, duplicates are left for the database to find.
const MOST_KEYS: usize = 900_000;
/// PostgreSQL cannot index much more.
const LONGEST_KEY: usize = 2000;

/// What is known of a work table once it is filled.
#[derive(Debug, Default)]
pub struct Filled {
    pub rows: u64,
    pub may_have_duplicates: bool,
    /// The columns in which a delivered scope has NULL.
    pub scopes_with_null: HashSet<usize>,
    /// The lowest watermark value of a live row.
    pub lowest: Option<Level>,
    /// The watermarks that have risen, as the ledger takes them.
    pub marks: Vec<[String; 3]>,
}

pub fn fill<'a>(db: &mut Db, pass: &mut Pass<'a>, target: &'a Target<'a>) -> Result<Filled> {
    let job = pass.job;
    let mut filler = Filler {
        target,
        caster: Caster::new(job),
        scopes: Scopes::new(db, job, target)?,
        checksum: Checksum::default(),
        checksummed: target.checksummed(),
        values: OpenRow::default(),
        out: Rows::new(WORK.len() + target.columns.len()),
        keys: Some(FxHashSet::default()),
        rows: 0,
        pass,
    };
    let all: Vec<usize> = (0..target.columns.len()).collect();
    for input in &target.plan.inputs {
        filler.read(db, input, &all, true)?;
    }
    if !target.scopes.parts.is_empty() {
        filler.add_empty_scopes(db)?;
    }
    let Filler { scopes, keys, rows, .. } = filler;
    Ok(Filled {
        rows,
        may_have_duplicates: keys.is_none(),
        marks: scopes.risen_marks(),
        lowest: scopes.lowest,
        scopes_with_null: scopes.with_null,
    })
}

struct Filler<'a, 'p> {
    pass: &'p mut Pass<'a>,
    target: &'a Target<'a>,
    caster: Caster<'a>,
    scopes: Scopes<'a>,
    checksum: Checksum,
    checksummed: Vec<usize>,
    /// The mapped values of the current row.
    values: OpenRow,
    out: Rows,
    /// The start of each key so far; `None` once one has come twice or there are too many.
    keys: Option<FxHashSet<u64>>,
    rows: u64,
}

impl<'a> Filler<'a, '_> {
    /// Maps `columns` of an input's rows. They go to the work table if `is_delivery`, and else only count as scopes.
    fn read(&mut self, db: &mut Db, input: &Input, columns: &[usize], is_delivery: bool) -> Result<()> {
        let Some(query) = Query::new(self.pass.job, input) else { return Ok(()) };
        // One connection cannot write while it reads.
        let mut spool = Spool::new(query.types.len());
        db.query(&query.sql, &query.types, &mut |page| spool.push(page))?;
        let lookups = input
            .sources
            .iter()
            .map(|source| if let Source::Lookup(lookup) = source { Some(Lookups::new(lookup)) } else { None });
        let mut lookups: Vec<Option<Lookups<'_>>> = lookups.collect();
        let names: Vec<String> =
            WORK.map(str::to_owned).into_iter().chain((0..self.target.columns.len()).map(work_column)).collect();
        let record = |row: Row<'_>| query.record.map(|index| row.integer(index));
        let mut last = None;
        spool.drain(|page| {
            for (lookup, slot) in lookups.iter_mut().zip(&query.slots) {
                if let (Some(lookup), Slot::Lookup(keys)) = (lookup, slot) {
                    lookup
                        .prepare(db, &page, keys, &mut self.caster, |row| !self.pass.faults.is_rejected(record(row)))?;
                }
            }
            for (index, row) in page.iter().enumerate() {
                // An element that two paths of `from` both select is joined twice.
                let is_new = last.replace(row.integer(Query::ID)) != Some(row.integer(Query::ID));
                let is_orphan = query.parent.as_ref().is_some_and(|(parent, _)| parent.dangles(row));
                if !is_new
                    || is_orphan
                    || self.pass.faults.is_rejected(record(row))
                    || !self.map(input, &query, columns, &lookups, (index, row))?
                {
                    continue;
                }
                if !is_delivery {
                    self.scopes.note(self.values.view());
                } else if let Err(violation) = self.deliver(input, &query, row) {
                    self.pass.faults.report(violation, row.count(Query::LINE), &input.path, record(row))?;
                }
            }
            self.scopes.flush(db)?;
            db.insert(&self.target.work, &names, &self.out.take())
        })?;
        for (source, lookups) in input.sources.iter().zip(lookups) {
            if let (Source::Lookup(lookup), Some(Lookups { inserted: inserted @ 1.., .. })) = (source, lookups) {
                self.pass.counts(&lookup.table).inserted += inserted;
            }
        }
        Ok(())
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
        for &index in columns {
            let (column, slot, mut remark) = (&plan.columns[index], &query.slots[index], None);
            if slot.dangles(row) && self.pass.faults.spoils_pass() {
                return Ok(false);
            }
            let staged = match (slot, &lookups[index]) {
                (Slot::Lookup(keys), Some(lookup)) => lookup.answer(place, row, keys),
                _ => slot.get(row),
            };
            let outcome =
                staged.clone().and_then(|staged| self.caster.cast(staged, column, &mut remark)).and_then(|value| {
                    match value {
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
                    self.pass.faults.report(violation, line, path(), query.record.map(|record| row.integer(record)))?;
                    is_whole = false;
                }
            }
            if let (Some(remark), Ok(staged)) = (remark, staged) {
                self.pass
                    .merged
                    .warnings
                    .push(remark.about(&staged.to_string()).at(Position { line, column: 0 }, path()));
            }
        }
        Ok(is_whole)
    }

    /// Adds the mapped row to the work table.
    #[inline]
    fn deliver(&mut self, input: &Input, query: &Query<'_>, row: Row<'_>) -> Result<(), Violation> {
        let (target, plan, values) = (self.target, self.target.plan, self.values.view());
        if matches!(plan.mode, Mode::Dimension) {
            if (0..plan.columns.len()).all(|index| values.get(index).is_null()) {
                return Ok(());
            }
            if let Some((_, column)) = plan
                .columns
                .iter()
                .enumerate()
                .find(|&(index, column)| column.stored.is_required && values.get(index).is_null())
            {
                return Err(Violation {
                    message: format!("{} (for {}.{})", required().message, plan.name, column.name()),
                    ..required()
                });
            }
        }
        self.pass.job.staged.converter.capacity.check_row(self.values.text_bytes())?;
        let (mut skip, mut family) = (target.standing(input, self.pass.job.load), [Value::Null; 3]);
        if let Some((Slot::Reference { value, element, state, .. }, position)) = query.parent {
            family = [row.get(position), row.get(value), row.get(element)];
            skip = skip.or(inherited(row.integer(state), row.get(value)));
        }
        // Without a key, a child of a superseded parent is no occurrence of any stored row.
        if skip == Some(State::Superseded) && plan.key().is_empty() {
            return Ok(());
        }
        if !plan.scope().is_empty() || plan.watermark().is_some() {
            let scope = self.scopes.note(values);
            skip = skip.or(self.scopes.is_stale(scope, values)?.then_some(State::Stale));
        }
        let key_bytes: usize =
            plan.key().iter().chain(plan.scope()).filter_map(|&index| values.get(index).as_text()).map(str::len).sum();
        if key_bytes > LONGEST_KEY && !target.is_users() {
            return Err(Violation::new(
                "limit",
                format!(
                    "the key and scope of a row of {} have {key_bytes} bytes; the limit is {LONGEST_KEY}",
                    plan.name
                ),
            ));
        }
        let named = |&index: &usize| (plan.columns[index].name(), values.get(index));
        let parent = if family[1].is_null() { ("element", family[2]) } else { ("", family[1]) };
        let key = (!plan.key().is_empty())
            .then(|| self.checksum.of(std::iter::once(parent).chain(plan.key().iter().map(named))));
        let hash = target.work.parts[0].column("_hash").map(|_| self.checksum.of(self.checksummed.iter().map(named)));
        if let Some(identity) =
            key.or(hash.filter(|_| plan.parent().is_none())).and_then(|identity| identity.first_chunk().copied())
        {
            self.keys.take_if(|keys| keys.len() >= MOST_KEYS || !keys.insert(u64::from_le_bytes(identity)));
        }
        self.rows += 1;
        let (id, line, record) = (row.get(Query::ID), row.get(Query::LINE), query.record.map(|index| row.get(index)));
        self.out.push_row(&[
            Value::count(self.rows),
            id,
            Value::count(input.leaf as u64),
            line,
            record.into(),
            skip.map_or(0, |state| state as i64).into(),
        ]);
        self.out.push_row(&family);
        [&key, &hash]
            .into_iter()
            .for_each(|hash| self.out.push(hash.as_ref().map_or(Value::Null, |hash| Value::Bytes(hash))));
        self.out.push(plan.version().iter().map(|&index| values.get(index)).find(|value| !value.is_null()).into());
        (0..plan.columns.len()).for_each(|index| self.out.push(values.get(index)));
        Ok(())
    }

    /// A scope whose values all stand above the rows is delivered even if it has no rows.
    fn add_empty_scopes(&mut self, db: &mut Db) -> Result<()> {
        let plan = self.target.plan;
        if plan.scope().is_empty() {
            self.values.reset(plan.columns.len());
            self.scopes.note(self.values.view());
            return self.scopes.flush(db);
        }
        for input in &plan.inputs {
            let selectors = plan.scope().iter().flat_map(|&index| input.sources[index].selectors());
            let depth = selectors.map(|selector| selector.from).max().unwrap_or(0);
            let is_unread = plan.scope().iter().any(|&index| matches!(input.sources[index], Source::Null));
            if (depth < input.route.depth() || input.leaf > 0) && !is_unread {
                let mut route = Route { steps: input.route.steps[..=depth].to_vec(), ..input.route };
                route.steps[depth].tests.retain(|_| depth < input.route.depth());
                let sources =
                    input.sources.iter().enumerate().map(|(index, source)| {
                        if plan.scope().contains(&index) { source.clone() } else { Source::Null }
                    });
                let above = Input {
                    route,
                    sources: sources.collect(),
                    record: input.record.filter(|&step| step <= depth),
                    ..input.clone()
                };
                self.read(db, &above, plan.scope(), false)?;
            }
        }
        Ok(())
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
