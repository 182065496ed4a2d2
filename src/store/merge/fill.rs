//! Passes a table's staged rows through the mapper to their outlet.

use std::collections::HashSet;
use std::sync::mpsc;
use std::thread;

use super::lookups::{Lookups, Misses};
use super::mapper::{Mapper, Reading};
use super::outcomes::{Elements, Outcomes};
use super::outlet::Outlet;
use super::pass::{Job, Pass, PassKind};
use super::prefetch::Prefetcher;
use super::read::Query;
use super::retries::Tracker;
use super::target::{State, Target};
use crate::error::{Error, Result};
use crate::shape::feed::Missing;
use crate::shape::plan::{Input, Level, Lookup, Route, Source, TablePlan};
use crate::store::db::Db;
use crate::value::{Rows, Spool};

/// What is known of a work table once it is filled.
#[derive(Default)]
pub struct Filled {
    pub rows: u64,
    pub may_have_duplicates: bool,
    /// The columns in which a delivered scope has NULL.
    pub scopes_with_null: HashSet<usize>,
    /// The lowest watermark value of a live row.
    pub lowest: Option<Level>,
    /// The watermarks that have risen, as the ledger takes them.
    pub marks: Vec<[String; 3]>,
    pub elements: Vec<Elements>,
}

pub fn fill<'a>(
    db: &mut Db,
    pass: &mut Pass<'a>,
    ahead: &Prefetcher,
    index: usize,
    outlet: &mut Outlet<'a>,
) -> Result<Filled> {
    let (job, target) = (pass.job, &pass.job.targets[index]);
    let has_distinct_parents =
        target.plan.parent().is_some_and(|parent| pass.tallies[parent].of(State::Superseded) == 0);
    let tracker = Tracker::open(db, job, index, &mut pass.retries, &pass.outcomes)?;
    let mapper = Mapper::new(db, job, index, pass.faults, &mut pass.merged.warnings, tracker, has_distinct_parents)?;
    let mut filler = Filler { job, target, outcomes: &pass.outcomes, mapper, outlet, looked_up: Vec::new() };
    let (all, mut elements): (Vec<usize>, _) = ((0..target.columns.len()).collect(), Vec::new());
    for (input, query) in target.plan.inputs.iter().filter_map(|input| Some((input, Query::new(job, input)?))) {
        let staged = ahead.next(db, &query)?;
        elements.extend(filler.read(db, (input, &query), &staged, &all, Some(Elements::new(input.leaf)))?);
    }
    if !target.scopes.parts.is_empty() {
        filler.add_empty_scopes(db)?;
    }
    let Filler { mapper, looked_up, .. } = filler;
    pass.retries.add(mapper.tracker.finish(&mapper.scopes.windows));
    let filled = Filled {
        rows: mapper.rows,
        may_have_duplicates: mapper.duplicates.may_remain(),
        marks: mapper.scopes.risen_marks(),
        lowest: mapper.scopes.lowest,
        scopes_with_null: mapper.scopes.with_null,
        elements,
    };
    looked_up.into_iter().for_each(|(table, inserted)| pass.counts(&table).inserted += inserted);
    Ok(filled)
}

struct Filler<'a, 'p> {
    job: &'a Job<'a>,
    target: &'a Target<'a>,
    outcomes: &'p [Outcomes],
    mapper: Mapper<'a, 'p>,
    outlet: &'p mut Outlet<'a>,
    /// The rows that lookups have inserted, by table.
    looked_up: Vec<(String, u64)>,
}

impl Filler<'_, '_> {
    /// Maps `columns` of an input's rows. With no `elements` to note them in, they only count as scopes.
    fn read(
        &mut self,
        db: &mut Db,
        (input, query): (&Input, &Query<'_>),
        staged: &Spool,
        columns: &[usize],
        elements: Option<Elements>,
    ) -> Result<Option<Elements>> {
        let lookups = input
            .sources
            .iter()
            .map(|source| source.lookup().map(|lookup| Lookups::new(lookup, self.misses(lookup))))
            .collect();
        let mut reading = Reading { input, query, columns, lookups, elements, last_id: None };
        let mut resolvers: Vec<_> =
            query.pointers.iter().map(|pointer| self.outcomes[pointer.table].resolver(pointer)).collect();
        let mut pages = staged.pages().map(|page| {
            let mut page = page?;
            resolvers.iter_mut().try_for_each(|resolver| resolver.resolve(&mut page)).map(|()| page)
        });
        let (outlet, mapper) = (&mut self.outlet, &mut self.mapper);
        if reading.lookups.iter().any(Option::is_some) || !staged.is_large() {
            for page in pages {
                let page = page?;
                mapper.look_up(db, &mut reading, &page)?;
                outlet.write(db, mapper.page(&mut reading, &page)?)?;
            }
        } else {
            // With no need of the connection, one page is read and another mapped while a third is written.
            thread::scope(|scope| {
                let ((to_map, read), (to_write, mapped)) = (mpsc::sync_channel(1), mpsc::sync_channel(1));
                let reading = &mut reading;
                let map = move || {
                    let mut mapped = read.into_iter().map(|page: Result<Rows>| mapper.page(reading, &page?));
                    mapped.all(|rows| to_write.send(rows).is_ok())
                };
                let read = move || pages.all(|page| to_map.send(page).is_ok());
                thread::Builder::new().spawn_scoped(scope, read).map_err(Error::thread)?;
                thread::Builder::new().spawn_scoped(scope, map).map_err(Error::thread)?;
                mapped.into_iter().try_for_each(|rows| outlet.write(db, rows?))
            })?;
        }
        for (source, lookups) in input.sources.iter().zip(reading.lookups) {
            if let (Some(lookup), Some(Lookups { inserted: inserted @ 1.., .. })) = (source.lookup(), lookups) {
                self.looked_up.push((lookup.table.to_string(), inserted));
            }
        }
        Ok(reading.elements)
    }

    /// A rehearsal writes nothing, so it cannot tell what a table that the load writes will hold.
    fn misses(&self, lookup: &Lookup) -> Misses {
        let own = self.target.plan;
        let is_written = |table: &TablePlan| table.name == lookup.table && table.name != own.name;
        let will_change = lookup.missing == Missing::Insert || self.job.plan.tables.iter().any(is_written);
        if self.job.kind == PassKind::Rehearsal && will_change { Misses::Deferred } else { Misses::Handled }
    }

    /// A scope whose values all stand above the rows is delivered even if it has no rows.
    fn add_empty_scopes(&mut self, db: &mut Db) -> Result<()> {
        let plan = self.target.plan;
        if plan.scope().is_empty() {
            return self.outlet.write(db, [Rows::new(1), self.mapper.note_whole_table()]);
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
                let Some(query) = Query::new(self.job, &above) else { continue };
                let staged = db.spool(&query.sql, &query.types)?;
                self.read(db, (&above, &query), &staged, plan.scope(), None)?;
            }
        }
        Ok(())
    }
}
