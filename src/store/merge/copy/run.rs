//! Merges any number of loads under the default plan, in one transaction.

use super::table::{TableCopy, first_row_id};
use crate::error::{Error, Result};
use crate::load::{Load, Status};
use crate::progress::{self, Unit};
use crate::shape::plan::CopyPlan;
use crate::sql::db::Db;
use crate::store::evolve::{self, CompanionBackfill};
use crate::store::journal::entry::{EntryPlan, JournalEntry};
use crate::store::ledger::{Feed, loads};
use crate::store::merge::counts::MergeResult;
use crate::store::merge::finish::mark_loaded;
use crate::store::merge::journal::NOT_KEPT;
use crate::store::merge::pinned::pinned_columns;
use crate::store::merge::refusals;
use crate::store::stage::StagedElements;
use crate::table::StoredTable;
use crate::value::Converter;

/// With more batches than this waiting, staging is indexed. Otherwise each batch would read the rows of all the others.
const BATCHES_WITHOUT_INDEXES: usize = 16;
const USUAL_BATCH: usize = 100;

pub struct CopyMerge<'a> {
    pub feed: &'a Feed,
    pub converter: &'a Converter,
    pub keeps_journal: bool,
    pub now: i64,
}

impl CopyMerge<'_> {
    /// Marks the loads `loaded`. If some loads have lost staged rows, those are set to `failed` for the caller to save,
    /// and the rest stay staged.
    pub fn run(&self, db: &mut Db, mut plan: CopyPlan, loads: &mut [Load]) -> Result<MergeResult> {
        let mut staged = StagedElements::open(db, self.feed, loads)?;
        if loads::count_in_staging(db, self.feed.id)? > BATCHES_WITHOUT_INDEXES * loads.len().max(USUAL_BATCH) {
            staged.index(db)?;
        }
        staged.analyze(db)?;
        let shortfalls = staged.shortfalls(db, loads)?;
        if !shortfalls.is_empty() {
            shortfalls.into_iter().for_each(|shortfall| shortfall.fail(loads));
            return Ok(MergeResult::default());
        }
        let rows = || plan.tables.iter().map(|plan| TableCopy { staged: &staged, plan }.staged_rows()).sum();
        let _task = progress::start("merging", Unit::Rows, || Some(rows()));
        let tables = match self.prepare(db, &plan) {
            Err(Error::SetUp(_)) if self.keep_pinned_types(db, &mut plan, &staged)? => self.prepare(db, &plan)?,
            other => other?,
        };
        let companions = self.companion_backfill(db, &plan, loads)?;
        let mut copy = |db: &mut Db, is_traced: bool| {
            let copied = db.transaction(|db| {
                let merged = self.copy(db, &plan, &staged, &tables, is_traced, loads)?;
                companions.run(db).map(|()| merged)
            });
            // The commit itself may have been refused.
            copied.inspect_err(|_| loads.iter_mut().for_each(|load| load.status = Status::Staged))
        };
        match copy(db, false) {
            Err(Error::Data(reason)) => copy(db, true).map_err(|error| refusals::prefer_located_error(error, reason)),
            other => other,
        }
    }

    fn prepare(&self, db: &mut Db, plan: &CopyPlan) -> Result<Vec<StoredTable>> {
        let mut tables = Vec::new();
        for table_plan in &plan.tables {
            let table = evolve::ensure_table(db, self.feed, &table_plan.spec)?;
            if !db.engine.capabilities().has_transactional_ddl {
                evolve::ensure_indexes(db, &table, &table_plan.spec)?;
            }
            tables.push(table);
        }
        Ok(tables)
    }

    fn companion_backfill(&self, db: &mut Db, plan: &CopyPlan, loads: &[Load]) -> Result<CompanionBackfill> {
        let layout = &self.feed.catalog.layout;
        let is_behind =
            |load: &Load| plan.tables.iter().any(|table| CompanionBackfill::is_needed(layout, table, &load.tally));
        if loads.iter().any(is_behind) {
            CompanionBackfill::prepare(db, self.feed, &mut self.feed.catalog.clone())
        } else {
            Ok(CompanionBackfill::default())
        }
    }

    fn copy(
        &self,
        db: &mut Db,
        plan: &CopyPlan,
        staged: &StagedElements<'_>,
        tables: &[StoredTable],
        is_traced: bool,
        loads: &mut [Load],
    ) -> Result<MergeResult> {
        let mut merged = MergeResult::default();
        db.expect_indexes(staged.is_indexed)?;
        for (table_plan, table) in plan.tables.iter().zip(tables) {
            let copy = TableCopy { staged, plan: table_plan };
            copy.run(db, table, is_traced, &mut merged)?;
            merged.report_ignored(loads[0].id, &table_plan.spec.name, "");
            if loads.len() > 1 {
                copy.count_by_load(db, loads, &mut merged)?;
            }
            if loads[0].retry_of.is_some() {
                evolve::fill_parent_tables(db, table, &table_plan.parents)?;
            }
            // An index is much cheaper to build once the rows are in.
            if db.engine.capabilities().has_transactional_ddl {
                evolve::ensure_indexes(db, table, &table_plan.spec)?;
            }
        }
        if self.keeps_journal {
            let first_id = first_row_id(loads)?;
            let ids = loads.iter().map(|load| load.id).collect();
            JournalEntry::new(ids, self.now, EntryPlan::Default { first_id }).save(db, self.feed.id)?;
        }
        mark_loaded(db, loads, &merged, (!self.keeps_journal).then_some(NOT_KEPT), self.now).map(|()| merged)
    }

    /// Keeps the stored types of pinned columns. Returns `false` if the plan would widen none.
    fn keep_pinned_types(&self, db: &mut Db, plan: &mut CopyPlan, staged: &StagedElements<'_>) -> Result<bool> {
        let mut has_narrowed = false;
        for table_plan in &mut plan.tables {
            for pinned in pinned_columns(db, &table_plan.spec)? {
                TableCopy { staged, plan: table_plan }.check_pinned(db, &pinned, self.converter)?;
                pinned.narrow(&mut table_plan.spec);
                has_narrowed = true;
            }
        }
        Ok(has_narrowed)
    }
}
