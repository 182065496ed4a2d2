//! Classifies a file's violations as problems, rejected records or warnings, according to the feed's settings.

use super::ValidationRules;
use crate::problem::{Problem, Problems, Warnings};

/// The maximum number of problems listed as the reason for rejecting a record.
const MAX_REASONS: usize = 10;
/// Bounds the memory of the problems that wait for a row's key.
const MAX_UNKEYED: usize = 10_000;
pub const FIT_HINT: &str = "--validate fit loads whatever fits its column, with a warning";

pub struct Findings {
    rules: ValidationRules,
    pub member: Option<String>,
    pub problems: Problems,
    pub warnings: Warnings,
    /// A problem occurred outside every record, so the file fails.
    pub is_fatal: bool,
    /// The problems of the open record.
    pub record: Option<Vec<Problem>>,
    /// Only violations of identity constraints count, since another pass reports the rest.
    pub is_for_keys_only: bool,
    /// Problems that wait for the keys of the open rows that they are in.
    unkeyed: Vec<Problem>,
    /// For each such row, outermost first, the index of its first problem in `unkeyed`.
    open_rows: Vec<usize>,
}

impl Findings {
    pub fn new(rules: &ValidationRules) -> Self {
        Self {
            rules: rules.clone(),
            member: None,
            problems: Problems::default(),
            warnings: Warnings::default(),
            is_fatal: false,
            record: None,
            is_for_keys_only: false,
            unkeyed: Vec::new(),
            open_rows: Vec::new(),
        }
    }

    pub fn is_strict(&self) -> bool {
        self.rules.is_strict
    }

    /// Reports content that the XSD forbids but the tables can hold.
    pub fn invalid(&mut self, mut problem: Problem) {
        if self.is_strict() {
            problem.violation.hint.get_or_insert_with(|| FIT_HINT.to_owned());
            self.problem(problem);
        } else {
            self.warn(problem);
        }
    }

    /// Reports content that the XSD does not declare.
    pub fn unknown(&mut self, mut problem: Problem) {
        if self.rules.keeps_unknown {
            problem.violation.is_undeclared = true;
            return self.warn(problem);
        }
        let hint = match self.rules.has_written_plan {
            true => "--on-unknown keep loads the file; only a table with no list of columns stores it, in _extra",
            false => "--on-unknown keep stores it in the _extra column",
        };
        problem.violation.hint.get_or_insert_with(|| hint.to_owned());
        self.problem(problem);
    }

    /// Reports content that cannot be loaded.
    #[cold]
    pub fn problem(&mut self, mut problem: Problem) {
        if self.ignores(&problem) {
            return;
        }
        problem.member = self.member.clone();
        match &mut self.record {
            Some(reasons) if reasons.len() < MAX_REASONS => reasons.push(problem.clone()),
            Some(_) => {}
            None => self.is_fatal = true,
        }
        self.unkeyed.push(problem);
        if self.open_rows.is_empty() || self.unkeyed.len() >= MAX_UNKEYED {
            self.list_unkeyed();
        }
    }

    /// Holds back the problems from here on, until [`Self::close_row`] can give them the row's key.
    pub fn open_row(&mut self) {
        self.open_rows.push(self.unkeyed.len());
    }

    /// Whether there is no problem so far. Warnings do not count.
    pub fn is_empty(&self) -> bool {
        self.problems.is_empty() && self.unkeyed.is_empty()
    }

    pub fn has_problem_in_row(&self) -> bool {
        self.open_rows.last().is_some_and(|&first| first < self.unkeyed.len())
    }

    pub fn close_row(&mut self, key: Option<String>) {
        if let Some((first, key)) = self.open_rows.pop().zip(key) {
            self.unkeyed[first..].iter_mut().for_each(|problem| problem.violation.add_key(&key));
        }
        if self.open_rows.is_empty() {
            self.list_unkeyed();
        }
    }

    /// Lists the problems that are held back, with the keys that they have so far.
    pub fn list_unkeyed(&mut self) {
        self.unkeyed.drain(..).for_each(|problem| self.problems.push(problem));
        self.open_rows.fill(0);
    }

    #[cold]
    pub fn warn(&mut self, mut problem: Problem) {
        if self.ignores(&problem) {
            return;
        }
        problem.member = self.member.clone();
        problem.violation.hint = None;
        self.warnings.push(problem);
    }

    /// Adds the findings of a later piece, or of another pass.
    pub fn absorb(&mut self, other: Self) {
        self.is_fatal |= other.is_fatal;
        self.problems.extend(other.problems);
        self.warnings.extend(other.warnings);
    }

    fn ignores(&self, problem: &Problem) -> bool {
        self.is_for_keys_only && problem.violation.constraint.is_none()
    }
}
