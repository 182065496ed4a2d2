//! Collects the problems of a file's rows and the records that they reject, across all passes.

use std::collections::BTreeMap;

use roaring::RoaringTreemap;

use crate::error::Result;
use crate::load::Load;
use crate::problem::{Position, Problem, Problems, Violation, Warnings};
use crate::shape::members::Members;
use crate::shape::plan::{Mode, Plan, TableId};
use crate::shape::sink::RejectedRecord;
use crate::value::{Row, Spool, Value};

/// The location of a delivered row.
#[derive(Debug, Clone, Copy)]
pub struct RowLocation<'a> {
    pub load_id: i64,
    /// The key of the row's element, where it is known.
    pub element: Option<i64>,
    pub line: u64,
    pub path: &'a str,
    /// The ordinal of the row's record, if the row is in one.
    pub record: Option<u64>,
}

pub struct Faults {
    /// Includes the problems that were found while the file was read.
    pub problems: Problems,
    pub is_fatal: bool,
    /// The warnings of the current pass, by the id of their load.
    pub warnings: BTreeMap<i64, Warnings>,
    /// The load of the first row that had a problem.
    pub blamed_load: Option<i64>,
    members: Members,
    /// The load's path, which has the member's name already if its archive was split.
    file_path: String,
    had_rejects: bool,
    /// The ordinals of the rejected records, whether by staging or since.
    pub rejected: RoaringTreemap,
    /// For each record that a pass has rejected: its ordinal, and the line, path, message and member of its first problem.
    reasons: Spool,
    known_before_pass: u64,
    rejected_by_staging: RoaringTreemap,
    /// How many of the plan's tables have had all their values checked, in this pass or an earlier one.
    checked_tables: usize,
}

impl Faults {
    /// `staging_rejects` are the ordinals of the records that were rejected while the file was read.
    pub fn new(load: &Load, staging_rejects: &RoaringTreemap, members: &Members) -> Self {
        Self {
            problems: load.problems.clone(),
            is_fatal: false,
            warnings: BTreeMap::new(),
            blamed_load: None,
            members: members.clone(),
            file_path: load.file_path.clone(),
            had_rejects: load.rejected_records > 0,
            rejected: staging_rejects.clone(),
            reasons: Spool::new(5),
            known_before_pass: 0,
            rejected_by_staging: staging_rejects.clone(),
            checked_tables: 0,
        }
    }

    pub fn start_pass(&mut self) {
        self.known_before_pass = self.reasons.row_count();
        self.warnings.clear();
    }

    /// Whether the current pass has found something, and so must be rolled back.
    #[inline]
    pub fn requires_rollback(&self) -> bool {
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
    pub fn is_unchecked(&self, table: TableId, record: Option<u64>) -> bool {
        usize::from(table) >= self.checked_tables
            && record.is_some_and(|ordinal| !self.rejected_by_staging.contains(ordinal))
    }

    pub fn note_checked(&mut self, table: TableId) {
        self.checked_tables = self.checked_tables.max(usize::from(table) + 1);
    }

    /// Fails the load as a whole.
    pub fn refuse(&mut self, violation: Violation) {
        self.is_fatal = true;
        self.problems.push_last(violation.of_load());
    }

    #[cold]
    pub fn report(&mut self, violation: Violation, location: RowLocation<'_>) -> Result<()> {
        self.blamed_load.get_or_insert(location.load_id);
        let problem = self.locate(violation, location);
        match location.record {
            None => self.is_fatal = true,
            Some(ordinal) if self.rejected.insert(ordinal) => {
                self.reasons.push_row(&[
                    Value::count(ordinal),
                    Value::count(location.line),
                    location.path.into(),
                    problem.violation.message.as_str().into(),
                    problem.member.as_deref().into(),
                ])?;
            }
            Some(_) => {}
        }
        self.problems.push(problem);
        Ok(())
    }

    fn locate(&self, violation: Violation, location: RowLocation<'_>) -> Problem {
        let member = location.element.and_then(|key| self.members.name(location.load_id, key).as_text());
        let member = member.filter(|name| !self.file_path.ends_with(&format!("/{name}"))).map(str::to_owned);
        Problem { member, ..violation.at(Position { line: location.line, column: 0 }, location.path) }
    }

    #[cold]
    pub fn warn(&mut self, violation: Violation, location: RowLocation<'_>) {
        let warning = self.locate(violation, location);
        self.warnings.entry(location.load_id).or_default().push(warning);
    }

    /// Fails a load with rejected records if the plan replaces a table. Returns whether the load has failed.
    pub fn refuse_incomplete_load(&mut self, plan: &Plan) -> bool {
        let Some(table) = plan.tables.iter().find(|table| matches!(table.mode, Mode::Replace { .. })) else {
            return false;
        };
        let message = format!("{} is replaced by each load, so it cannot take one with records set aside", table.name);
        self.refuse(Violation::new("replace", message));
        true
    }

    /// The records that the passes have rejected, a batch at a time, each with its first problem.
    pub fn rejects(&self, load_id: i64) -> impl Iterator<Item = Result<Vec<RejectedRecord>>> {
        let rejected = move |row: Row<'_>| {
            let position = Position { line: row.count(1)?, column: 0 };
            let member = row.get(4).as_text().map(str::to_owned);
            let problem = Problem { member, ..Violation::new("", row.text(3)?).at(position, row.text(2)?) };
            Ok(RejectedRecord { load_id, ordinal: row.count(0)?, problems: vec![problem], xml: None, parent_id: None })
        };
        self.reasons.pages().map(move |page| page?.iter().map(rejected).collect())
    }
}
