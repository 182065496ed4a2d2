//! Writes work rows to the work table, unless a shortcut applies.
//!
//! Both shortcuts assume that no two rows share a key, which is known only at the end. If two rows do, the pass is
//! repeated without shortcuts.

use std::collections::BTreeMap;
use std::sync::Arc;

use typed_index_collections::TiSlice;

use super::stored_rows::StoredRows;
use super::unchanged::{OmittedRows, Unchanged};
use crate::changes::Counts;
use crate::error::Result;
use crate::rows::{STATE_WIDTH, State, StateCounts};
use crate::shape::plan::{ColumnId, TableId};
use crate::sql::db::Db;
use crate::store::merge::apply::DirectWriter;
use crate::store::merge::job::Job;
use crate::store::merge::strategy::Direct;
use crate::store::merge::target::Target;
use crate::store::merge::workspace::{WORK_COLUMNS, work_column};
use crate::value::Rows;

/// New rows for the work table and the scopes table.
pub struct WorkBatch {
    pub work: Rows,
    pub scopes: Rows,
    /// For each row that equals its stored row: its number, its id, its state, and in a group its load id.
    pub unchanged: Rows,
}

enum Shortcut<'a> {
    Direct(Box<DirectWriter<'a>>),
    Unchanged(Box<Unchanged<'a>>),
}

/// Where the rows were written.
pub enum WrittenRows<'a> {
    /// Straight to the main table.
    Direct(Box<DirectWriter<'a>>),
    WorkTable(Option<OmittedRows>),
}

pub struct WorkRowSink<'a> {
    target: &'a Target<'a>,
    shortcut: Option<Shortcut<'a>>,
    /// In a group, the counts of the rows that took the shortcut, by load id.
    pub by_load: Option<BTreeMap<i64, Counts>>,
}

impl<'a> WorkRowSink<'a> {
    pub fn work_table(target: &'a Target<'a>) -> Self {
        Self { target, shortcut: None, by_load: None }
    }

    /// Takes a shortcut where the strategy and the stored rows allow one. `states` are those of the earlier tables.
    pub fn choose(
        db: &mut Db,
        job: &Job<'_>,
        target: &'a Target<'a>,
        states: &TiSlice<TableId, StateCounts>,
    ) -> Result<Self> {
        let are_new = |table: TableId| states[table].of(State::Insert) == states[table].total();
        let is_direct = match target.strategy.shortcuts.direct {
            Direct::Never => false,
            Direct::Always => true,
            Direct::IfEmptyOrParentsNew(parent) if are_new(parent) => true,
            Direct::IfEmpty | Direct::IfEmptyOrParentsNew(_) => db.count_up_to(&target.plan.name, 1)? == 0,
        };
        let shortcut = if is_direct {
            Some(Shortcut::Direct(Box::new(DirectWriter::new(target))))
        } else {
            Unchanged::read(db, job, target)?.map(|unchanged| Shortcut::Unchanged(Box::new(unchanged)))
        };
        Ok(Self { target, shortcut, by_load: job.delivery.is_group().then(BTreeMap::new) })
    }

    pub(super) fn is_direct(&self) -> bool {
        matches!(self.shortcut, Some(Shortcut::Direct(_)))
    }

    /// Stored checksums, used to skip unchanged rows.
    pub(super) fn stored_rows(&self) -> Option<Arc<StoredRows>> {
        if let Some(Shortcut::Unchanged(unchanged)) = &self.shortcut { Some(unchanged.stored.clone()) } else { None }
    }

    pub(super) fn write(&mut self, db: &mut Db, batch: WorkBatch) -> Result<()> {
        let mut count_for_load = |load_id: i64, state: State| {
            if let Some(by_load) = &mut self.by_load {
                *by_load.entry(load_id).or_default() += state.counts(1);
            }
        };
        match &mut self.shortcut {
            Some(Shortcut::Direct(direct)) => return direct.write(db, batch.work, &mut count_for_load),
            Some(Shortcut::Unchanged(unchanged)) => {
                // The load id is NULL outside a group.
                for load_id in batch.unchanged.iter().filter_map(|state| state.get(STATE_WIDTH - 1).as_integer()) {
                    count_for_load(load_id, State::Unchanged);
                }
                unchanged.note(db, batch.unchanged)?;
            }
            None => {}
        }
        let Target { plan, workspace: scratch, .. } = self.target;
        db.insert_present(
            &scratch.scopes,
            &names(&["_id", "_floor", "_version"], plan.scope().iter().copied()),
            &batch.scopes,
        )?;
        db.insert_present(&scratch.work, &names(&WORK_COLUMNS, plan.columns.keys()), &batch.work)
    }

    /// Whether the written rows are valid, given that duplicates among them could not be ruled out.
    pub fn is_valid_despite_duplicates(&self, db: &mut Db) -> Result<bool> {
        match &self.shortcut {
            Some(Shortcut::Direct(direct)) => direct.are_distinct(db),
            Some(Shortcut::Unchanged(_)) => Ok(false),
            None => Ok(true),
        }
    }

    /// Call after all rows are written.
    pub fn into_written(self) -> WrittenRows<'a> {
        match self.shortcut {
            Some(Shortcut::Direct(direct)) => WrittenRows::Direct(direct),
            Some(Shortcut::Unchanged(unchanged)) => WrittenRows::WorkTable(unchanged.into_unlisted()),
            None => WrittenRows::WorkTable(None),
        }
    }
}

fn names(system: &[&str], mapped: impl Iterator<Item = ColumnId>) -> Vec<String> {
    system.iter().map(|&name| name.to_owned()).chain(mapped.map(work_column)).collect()
}
