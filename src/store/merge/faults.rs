//! The problems that a merge finds, and the records that they set aside.

use std::collections::HashMap;

use super::pass::Job;
use super::{extract, records};
use crate::error::Result;
use crate::problem::{Position, Problem, Problems, Violation};
use crate::store::db::Db;
use crate::store::ledger::Load;
use crate::store::ledger::rejects::NewRejects;
use crate::value::{Row, Rows, Spool, Value};

const REASON_WIDTH: usize = 4;

pub struct Faults {
    /// Those of phase 1 too.
    pub problems: Problems,
    pub is_fatal: bool,
    had_rejects: bool,
    /// The staged id of each record that is set aside, and later its ordinal.
    rejected: HashMap<i64, u64>,
    known_before_pass: usize,
    /// Each record's id, and the line, path and message of its first problem.
    reasons: Spool,
    latest_reasons: Rows,
}

impl Faults {
    pub fn new(load: &Load) -> Self {
        Self {
            problems: load.problems.clone(),
            is_fatal: false,
            had_rejects: load.rejected_records > 0,
            rejected: HashMap::new(),
            known_before_pass: 0,
            reasons: Spool::new(REASON_WIDTH),
            latest_reasons: Rows::new(REASON_WIDTH),
        }
    }

    pub fn start_pass(&mut self) {
        self.known_before_pass = self.rejected.len();
    }

    /// Whether the current pass has found something, and so must be rolled back.
    pub fn spoils_pass(&self) -> bool {
        self.is_fatal || self.rejected.len() > self.known_before_pass
    }

    pub fn has_rejects(&self) -> bool {
        self.had_rejects || !self.rejected.is_empty()
    }

    #[inline]
    pub fn is_rejected(&self, record: Option<i64>) -> bool {
        !self.rejected.is_empty() && record.is_some_and(|record| self.rejected.contains_key(&record))
    }

    pub fn refuse(&mut self, problem: Problem) {
        self.is_fatal = true;
        self.problems.push_last(problem);
    }

    /// A problem in the staged row on `line`, within the record with this staged id if it is in one.
    #[cold]
    pub fn report(&mut self, violation: Violation, line: u64, path: &str, record: Option<i64>) -> Result<()> {
        match record {
            None => self.is_fatal = true,
            Some(record) if self.rejected.insert(record, 0).is_none() => {
                self.latest_reasons.push_row(&[
                    record.into(),
                    Value::count(line),
                    path.into(),
                    violation.message.as_str().into(),
                ]);
            }
            Some(_) => {}
        }
        self.problems.push(violation.at(Position { line, column: 0 }, path));
        if self.latest_reasons.len() >= 5000 { self.reasons.push(self.latest_reasons.take()) } else { Ok(()) }
    }

    /// Enters the rejected records in the ledger, and returns how many they are.
    pub fn save_rejects(&mut self, db: &mut Db, job: &Job<'_>) -> Result<u64> {
        if self.rejected.is_empty() {
            return Ok(0);
        }
        if job.extracts.is_empty() {
            records::each(db, job, |record| {
                self.rejected.entry(record.id).and_modify(|unknown| *unknown = record.ordinal);
            })?;
        }
        let mut reasons = std::mem::replace(&mut self.reasons, Spool::new(REASON_WIDTH));
        reasons.push(self.latest_reasons.take())?;
        reasons.drain(|page| {
            let problem = |row: Row<'_>| {
                Violation::new("", row.text(3)).at(Position { line: row.count(1), column: 0 }, row.text(2))
            };
            let (mut rejects, mut problems): (_, Vec<Problem>) =
                (NewRejects::new(), page.iter().map(problem).collect());
            extract::name_rows(db, job, &mut problems)?;
            for (row, problem) in page.iter().zip(problems) {
                // A sync numbers its rows as their lines.
                let ordinal = self.rejected.get(&row.integer(0)).copied().filter(|&ordinal| ordinal > 0);
                rejects.push(job.load.id, ordinal.unwrap_or(row.count(1)), &[problem], None, None);
            }
            rejects.save(db)
        })?;
        Ok(self.rejected.len() as u64)
    }
}
