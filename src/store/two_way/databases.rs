//! The two databases of a two-way sync, and the problems found in their rows.

use super::pair::SOURCE;
use crate::error::Result;
use crate::problem::{Problem, Problems, Violation};
use crate::rows::rejects::reject_rows;
use crate::shape::sink::RejectedRecord;
use crate::sql::db::Db;
use crate::store::ledger::rejects;
use crate::store::source::in_source;

/// Two tables in one SQLite file share a connection, since the file takes one writer at a time.
pub struct Databases<'a> {
    pub target: &'a mut Db,
    pub source: Option<&'a mut Db>,
}

impl Databases<'_> {
    pub fn on<T>(&mut self, side: usize, work: impl FnOnce(&mut Db) -> Result<T>) -> Result<T> {
        match &mut self.source {
            Some(source) if side == SOURCE => work(source).map_err(in_source),
            _ => work(self.target),
        }
    }

    /// Runs `work` on one snapshot of the source.
    pub fn snapshot<T>(&mut self, work: impl FnOnce(&mut Databases<'_>) -> Result<T>) -> Result<T> {
        let target = &mut *self.target;
        match &mut self.source {
            Some(source) => source.snapshot(|source| work(&mut Databases { target, source: Some(source) })),
            None => work(&mut Databases { target, source: None }),
        }
    }

    /// Commits the target and then the source, if `work` returns `true`.
    pub fn transaction(&mut self, work: impl FnOnce(&mut Databases<'_>) -> Result<bool>) -> Result<bool> {
        let in_target = |source: Option<&mut Db>| {
            self.target.transaction_if(|target| work(&mut Databases { target, source }), |&keep| keep)
        };
        match &mut self.source {
            Some(source) => source.transaction_if(|source| in_target(Some(source)), |&keep| keep),
            None => in_target(None),
        }
    }
}

#[derive(Default)]
pub struct RowProblems {
    pub load_id: i64,
    pub rejects_rows: bool,
    pub is_fatal: bool,
    pub listed: Problems,
    pub rejected: u64,
    pub unsaved: Vec<RejectedRecord>,
}

impl RowProblems {
    pub fn save_rejects(&mut self, db: &mut Db) -> Result<()> {
        rejects::save(db, &reject_rows(&std::mem::take(&mut self.unsaved)))
    }

    /// Reports a row that cannot be copied. Depending on `on_error`, the row is rejected or the load fails.
    pub fn add(&mut self, problem: Problem) {
        self.is_fatal |= !self.rejects_rows;
        if self.is_fatal { self.listed.push(problem) } else { self.reject(problem) }
    }

    pub fn fail(&mut self, violation: Violation) {
        self.is_fatal = true;
        self.listed.push_last(violation.of_load());
    }

    pub fn reject(&mut self, problem: Problem) {
        self.rejected += 1;
        let problems = vec![problem.clone()];
        self.unsaved.push(RejectedRecord {
            load_id: self.load_id,
            ordinal: self.rejected,
            problems,
            xml: None,
            parent_id: None,
        });
        self.listed.push(problem);
    }
}
