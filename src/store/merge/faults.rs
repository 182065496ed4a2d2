//! The problems that a merge finds, and the records that they set aside. They outlast the pass that found them.

use roaring::RoaringTreemap;

use super::delivery::Delivery;
use crate::error::Result;
use crate::problem::{Position, Problem, Problems, Violation};
use crate::shape::plan::Plan;
use crate::store::db::Db;
use crate::store::ledger::rejects::NewRejects;
use crate::value::{Row, Spool, Value};

/// Where a delivered row stands.
#[derive(Debug, Clone, Copy)]
pub struct Spot<'a> {
    pub load_id: i64,
    pub line: u64,
    pub path: &'a str,
    /// The ordinal of its record, if it is in one.
    pub record: Option<u64>,
}

pub struct Faults {
    /// Those of phase 1 too.
    pub problems: Problems,
    pub is_fatal: bool,
    /// The load of the first row that had a problem.
    pub blamed_load: Option<i64>,
    had_rejects: bool,
    /// The ordinals of the records that are set aside, by staging or since.
    pub rejected: RoaringTreemap,
    /// For each record that the merge has set aside: its ordinal, and the line, path and message of its first problem.
    reasons: Spool,
    known_before_pass: u64,
    rejected_by_staging: RoaringTreemap,
    /// How many of the plan's tables have had all their values checked, in this pass or an earlier one.
    checked_tables: usize,
}

impl Faults {
    pub fn new(delivery: &Delivery<'_>) -> Self {
        Self {
            problems: delivery.loads[0].problems.clone(),
            is_fatal: false,
            blamed_load: None,
            had_rejects: delivery.loads[0].rejected_records > 0,
            rejected: delivery.set_aside.clone(),
            reasons: Spool::new(4),
            known_before_pass: 0,
            rejected_by_staging: delivery.set_aside.clone(),
            checked_tables: 0,
        }
    }

    pub fn start_pass(&mut self) {
        self.known_before_pass = self.reasons.row_count();
    }

    /// Whether the current pass has found something, and so must be rolled back.
    #[inline]
    pub fn spoils_pass(&self) -> bool {
        self.is_fatal || self.reasons.row_count() > self.known_before_pass
    }

    pub fn has_rejects(&self) -> bool {
        self.had_rejects || self.reasons.row_count() > 0
    }

    #[inline]
    pub fn is_rejected(&self, record: Option<u64>) -> bool {
        record.is_some_and(|ordinal| self.rejected.contains(ordinal))
    }

    /// Whether a row of a rejected record may have bad values that are yet to be reported. Each row is checked once,
    /// by the first pass that reaches its table.
    pub fn is_unchecked(&self, table: usize, record: Option<u64>) -> bool {
        table >= self.checked_tables && record.is_some_and(|ordinal| !self.rejected_by_staging.contains(ordinal))
    }

    pub fn note_checked(&mut self, table: usize) {
        self.checked_tables = self.checked_tables.max(table + 1);
    }

    /// Fails the load as a whole.
    pub fn refuse(&mut self, violation: Violation) {
        self.is_fatal = true;
        self.problems.push_last(violation.of_load());
    }

    #[cold]
    pub fn report(&mut self, violation: Violation, spot: Spot<'_>) -> Result<()> {
        self.blamed_load.get_or_insert(spot.load_id);
        match spot.record {
            None => self.is_fatal = true,
            Some(ordinal) if self.rejected.insert(ordinal) => {
                let message = violation.message.as_str();
                self.reasons.push_row(&[
                    Value::count(ordinal),
                    Value::count(spot.line),
                    spot.path.into(),
                    message.into(),
                ])?;
            }
            Some(_) => {}
        }
        self.problems.push(violation.at(Position { line: spot.line, column: 0 }, spot.path));
        Ok(())
    }

    /// Enters the records that the merge has set aside in the ledger, and returns how many they are.
    pub fn save_rejects(&self, db: &mut Db, plan: &Plan, delivery: &Delivery<'_>) -> Result<u64> {
        let problem =
            |row: Row<'_>| Violation::new("", row.text(3)).at(Position { line: row.count(1), column: 0 }, row.text(2));
        for page in self.reasons.pages() {
            let (page, mut rejects) = (page?, NewRejects::new());
            let mut problems: Vec<Problem> = page.iter().map(problem).collect();
            delivery.name_rows(plan, &mut problems)?;
            for (row, problem) in page.iter().zip(problems) {
                rejects.push(delivery.loads[0].id, row.count(0), &[problem], None, None);
            }
            rejects.save(db)?;
        }
        Ok(self.reasons.row_count())
    }
}
