//! The problems of a file's rows, and the records that they set aside. They outlast the pass that found them.

use std::collections::BTreeMap;

use roaring::RoaringTreemap;

use crate::error::Result;
use crate::load::Load;
use crate::problem::{Position, Problem, Problems, Violation, Warnings};
use crate::shape::plan::{Mode, Plan};
use crate::shape::sink::Rejected;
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
    /// The warnings of the current pass, by the id of their load.
    pub warnings: BTreeMap<i64, Warnings>,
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
    /// `set_aside` are the ordinals of the records that were rejected while the file was read.
    pub fn new(load: &Load, set_aside: &RoaringTreemap) -> Self {
        Self {
            problems: load.problems.clone(),
            is_fatal: false,
            warnings: BTreeMap::new(),
            blamed_load: None,
            had_rejects: load.rejected_records > 0,
            rejected: set_aside.clone(),
            reasons: Spool::new(4),
            known_before_pass: 0,
            rejected_by_staging: set_aside.clone(),
            checked_tables: 0,
        }
    }

    pub fn start_pass(&mut self) {
        self.known_before_pass = self.reasons.row_count();
        self.warnings.clear();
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

    #[cold]
    pub fn warn(&mut self, violation: Violation, spot: Spot<'_>) {
        let warning = violation.at(Position { line: spot.line, column: 0 }, spot.path);
        self.warnings.entry(spot.load_id).or_default().push(warning);
    }

    /// Fails a load that lacks some of its records, if the plan cannot take one. Returns whether it has.
    pub fn refuse_incomplete_load(&mut self, plan: &Plan) -> bool {
        let Some(table) = plan.tables.iter().find(|table| matches!(table.mode, Mode::Replace { .. })) else {
            return false;
        };
        let message = format!("{} is replaced by each load, so it cannot take one with records set aside", table.name);
        self.refuse(Violation::new("replace", message));
        true
    }

    /// The records that the passes have set aside, a batch at a time, each with its first problem.
    pub fn rejects(&self, load_id: i64) -> impl Iterator<Item = Result<Vec<Rejected>>> {
        let rejected = move |row: Row<'_>| {
            let position = Position { line: row.count(1), column: 0 };
            let problem: Problem = Violation::new("", row.text(3)).at(position, row.text(2));
            Rejected { load_id, ordinal: row.count(0), problems: vec![problem], xml: None, parent_id: None }
        };
        self.reasons.pages().map(move |page| Ok(page?.iter().map(rejected).collect()))
    }
}
