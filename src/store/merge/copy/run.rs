//! Merges any number of loads under the default plan, in one transaction.

use super::table::TableCopy;
use crate::error::{Error, Result};
use crate::load::{Load, Status};
use crate::progress::{self, Unit};
use crate::shape::plan::CopyPlan;
use crate::shape::table::Table;
use crate::sql::db::Db;
use crate::store::evolve;
use crate::store::journal::entry::{Entry, Planned};
use crate::store::ledger::{Feed, loads};
use crate::store::merge::counts::Merged;
use crate::store::merge::finish::mark_loaded;
use crate::store::merge::journal::NOT_KEPT;
use crate::store::merge::pinned::pinned_columns;
use crate::store::merge::refusals;
use crate::store::stage::StagedElements;
use crate::value::Converter;

/// With more batches than this ahead, each would otherwise read the staged rows of all the others.
const BATCHES_WITHOUT_INDEXES: usize = 16;
const USUAL_BATCH: usize = 100;

pub struct CopyMerge<'a> {
    pub feed: &'a Feed,
    pub converter: &'a Converter,
    pub keeps_journal: bool,
    pub now: i64,
}

impl CopyMerge<'_> {
    /// Marks the loads `loaded`. If some have lost rows, it sets those to `failed` for the caller to save, and leaves
    /// the others staged.
    pub fn run(&self, db: &mut Db, mut plan: CopyPlan, loads: &mut [Load]) -> Result<Merged> {
        let mut staged = StagedElements::open(db, self.feed, loads)?;
        if loads::count_in_staging(db, self.feed.id)? > BATCHES_WITHOUT_INDEXES * loads.len().max(USUAL_BATCH) {
            staged.index(db)?;
        }
        staged.analyze(db)?;
        let shortfalls = staged.shortfalls(db, loads)?;
        if !shortfalls.is_empty() {
            shortfalls.into_iter().for_each(|shortfall| shortfall.fail(loads));
            return Ok(Merged::default());
        }
        let rows = || plan.tables.iter().map(|plan| TableCopy { staged: &staged, plan }.staged_rows()).sum();
        let _task = progress::start("merging", Unit::Rows, || Some(rows()));
        let tables = match self.prepare(db, &plan) {
            Err(Error::SetUp(_)) if self.keep_pinned_types(db, &mut plan, &staged)? => self.prepare(db, &plan)?,
            other => other?,
        };
        let mut copy = |db: &mut Db, is_traced: bool| {
            let copied = db.transaction(|db| self.copy(db, &plan, &staged, &tables, is_traced, loads));
            // The commit itself may have been refused.
            copied.inspect_err(|_| loads.iter_mut().for_each(|load| load.status = Status::Staged))
        };
        match copy(db, false) {
            Err(Error::Data(reason)) => copy(db, true).map_err(|error| refusals::more_telling(error, reason)),
            other => other,
        }
    }

    fn prepare(&self, db: &mut Db, plan: &CopyPlan) -> Result<Vec<Table>> {
        let mut tables = Vec::new();
        for own in &plan.tables {
            let table = evolve::ensure_table(db, self.feed, &own.spec)?;
            if !db.engine.abilities().has_transactional_ddl {
                evolve::ensure_indexes(db, &table, &own.spec)?;
            }
            tables.push(table);
        }
        Ok(tables)
    }

    fn copy(
        &self,
        db: &mut Db,
        plan: &CopyPlan,
        staged: &StagedElements<'_>,
        tables: &[Table],
        is_traced: bool,
        loads: &mut [Load],
    ) -> Result<Merged> {
        let mut merged = Merged::default();
        db.expect_indexes(staged.is_indexed)?;
        for (own, table) in plan.tables.iter().zip(tables) {
            let copy = TableCopy { staged, plan: own };
            copy.run(db, table, is_traced, &mut merged)?;
            merged.report_ignored(loads[0].id, &own.spec.name, "");
            if loads.len() > 1 {
                copy.count_by_load(db, loads, &mut merged)?;
            }
            if loads[0].retry_of.is_some() {
                evolve::fill_parent_tables(db, table, &own.parents)?;
            }
            // An index is much cheaper to build once the rows are in.
            if db.engine.abilities().has_transactional_ddl {
                evolve::ensure_indexes(db, table, &own.spec)?;
            }
        }
        if self.keeps_journal {
            let first_id = loads.iter().map(|load| load.ids.start).min().unwrap_or(0);
            let ids = loads.iter().map(|load| load.id).collect();
            Entry::new(ids, self.now, Planned::Default { first_id }).save(db, self.feed.id)?;
        }
        mark_loaded(db, loads, &merged, (!self.keeps_journal).then_some(NOT_KEPT), self.now).map(|()| merged)
    }

    /// `false` if the plan would widen no pinned column.
    fn keep_pinned_types(&self, db: &mut Db, plan: &mut CopyPlan, staged: &StagedElements<'_>) -> Result<bool> {
        let mut has_narrowed = false;
        for own in &mut plan.tables {
            for pinned in pinned_columns(db, &own.spec)? {
                TableCopy { staged, plan: own }.check_pinned(db, &pinned, self.converter)?;
                pinned.narrow(&mut own.spec);
                has_narrowed = true;
            }
        }
        Ok(has_narrowed)
    }
}
