//! Where work rows go: to the work table, unless a shortcut spares them that.
//!
//! Both shortcuts take it that no two rows share a key, which is known only at the end. If two do, the pass is made
//! again the long way.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::unchanged::{StoredRows, Unchanged, Unlisted};
use super::work_rows::WorkBatch;
use crate::changes::Counts;
use crate::error::Result;
use crate::rows::{STATE_WIDTH, State, StateCounts};
use crate::sql::db::Db;
use crate::store::merge::apply::DirectWriter;
use crate::store::merge::job::Job;
use crate::store::merge::strategy::Direct;
use crate::store::merge::target::Target;
use crate::store::merge::workspace::{WORK, work_column};

enum Shortcut<'a> {
    Direct(Box<DirectWriter<'a>>),
    Unchanged(Box<Unchanged<'a>>),
}

/// Where the rows have gone.
pub enum Written<'a> {
    /// Straight to the main table.
    Direct(Box<DirectWriter<'a>>),
    WorkTable(Option<Unlisted>),
}

pub struct Destination<'a> {
    target: &'a Target<'a>,
    shortcut: Option<Shortcut<'a>>,
    /// In a group: the rows that have taken the shortcut, by their loads.
    pub by_load: Option<BTreeMap<i64, Counts>>,
}

impl<'a> Destination<'a> {
    pub fn work_table(target: &'a Target<'a>) -> Self {
        Self { target, shortcut: None, by_load: None }
    }

    /// Takes a shortcut where the strategy and the stored rows allow one. `states` are those of the earlier tables.
    pub fn choose(db: &mut Db, job: &Job<'_>, target: &'a Target<'a>, states: &[StateCounts]) -> Result<Self> {
        let are_new = |table: usize| states[table].of(State::Insert) == states[table].total();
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

    /// Those that a delivered row need not be written for if it equals one.
    pub(super) fn stored_rows(&self) -> Option<Arc<StoredRows>> {
        if let Some(Shortcut::Unchanged(unchanged)) = &self.shortcut { Some(unchanged.stored.clone()) } else { None }
    }

    pub(super) fn write(&mut self, db: &mut Db, batch: WorkBatch) -> Result<()> {
        let mut settled = |load_id: i64, state: State| {
            if let Some(by_load) = &mut self.by_load {
                *by_load.entry(load_id).or_default() += state.counts(1);
            }
        };
        match &mut self.shortcut {
            Some(Shortcut::Direct(direct)) => return direct.write(db, batch.work, &mut settled),
            Some(Shortcut::Unchanged(unchanged)) => {
                batch.unchanged.iter().for_each(|state| settled(state.integer(STATE_WIDTH - 1), State::Unchanged));
                unchanged.note(db, batch.unchanged)?;
            }
            None => {}
        }
        let (plan, scratch) = (self.target.plan, &self.target.scratch);
        db.insert(&scratch.scopes, &names(&["_id", "_floor"], plan.scope().iter().copied()), &batch.scopes)?;
        db.insert(&scratch.work, &names(&WORK, 0..plan.columns.len()), &batch.work)
    }

    /// For rows among which duplicates could not be ruled out: whether what was written stands.
    pub fn holds(&self, db: &mut Db) -> Result<bool> {
        match &self.shortcut {
            Some(Shortcut::Direct(direct)) => direct.are_distinct(db),
            Some(Shortcut::Unchanged(_)) => Ok(false),
            None => Ok(true),
        }
    }

    /// Comes once all rows are written.
    pub fn into_written(self) -> Written<'a> {
        match self.shortcut {
            Some(Shortcut::Direct(direct)) => Written::Direct(direct),
            Some(Shortcut::Unchanged(unchanged)) => Written::WorkTable(unchanged.into_unlisted()),
            None => Written::WorkTable(None),
        }
    }
}

fn names(own: &[&str], mapped: impl Iterator<Item = usize>) -> Vec<String> {
    own.iter().map(|&name| name.to_owned()).chain(mapped.map(work_column)).collect()
}
