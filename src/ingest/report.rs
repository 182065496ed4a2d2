//! The report of a run. The JSON form is part of the public contract.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::changes::{Counts, Preview, TableCounts};
use crate::load::{Load, Status};
use crate::problem::{Problems, Violation, Warning, Warnings, abbreviated_list};
use crate::shape::account::{UnmappedPath, ValueCounts, ValueReport};
use crate::shape::described::TreeEntry;
use crate::shape::feed::{Settings, Unmapped};
use crate::shape::xpath::PathPattern;

/// How many unmapped paths the warning names.
const NAMED_PATHS: usize = 5;

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub files: Vec<FileReport>,
    pub tables: IndexMap<String, Counts>,
    /// What a two-way sync did to the source's tables.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub source_tables: IndexMap<String, Counts>,
    /// The rows that this run put into each staging table.
    pub staged: IndexMap<String, u64>,
    /// The reported changes have been rolled back.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    /// What a dry run would change.
    #[serde(flatten)]
    pub preview: Option<Preview>,
    /// The default tables of the run's feeds, by feed, including those that got no rows.
    #[serde(skip)]
    pub table_trees: IndexMap<String, Vec<TreeEntry>>,
    /// The run has started a feed that has no XSD, no tables and no `infer`.
    #[serde(skip)]
    pub could_infer: bool,
}

#[derive(Debug, Default, Serialize, Clone, Deserialize)]
pub struct FileReport {
    pub path: String,
    /// For a skipped file, the earlier load with its content.
    pub load_id: Option<i64>,
    pub status: Status,
    pub staged_rows: u64,
    pub rejected_records: u64,
    #[serde(flatten)]
    pub problems: Problems,
    pub warnings: Vec<Warning>,
    /// The value counts, if this run has read the file.
    #[serde(flatten)]
    pub values: Option<ValueReport>,
    /// Why the file was skipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip)]
    pub origin: ReportOrigin,
    /// The end of `path`, if this run has split the file off an archive.
    #[serde(skip)]
    pub member: Option<String>,
}

/// How a load came to be in a run's report.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ReportOrigin {
    /// Another run staged the load and left it to be merged.
    #[default]
    EarlierRun,
    /// The load is a member of an input, and more members follow.
    Member,
    /// The load is a whole input, or the last member of one.
    File,
}

impl FileReport {
    pub fn of(load: &Load) -> Self {
        let is_skipped = load.status == Status::Skipped;
        Self {
            path: load.file_path.clone(),
            load_id: if is_skipped { load.repeat_of } else { Some(load.id) },
            status: load.status,
            staged_rows: load.staged_rows,
            rejected_records: load.rejected_records,
            problems: load.problems.clone(),
            warnings: Vec::new(),
            values: None,
            reason: if is_skipped { load.reason.clone() } else { None },
            origin: ReportOrigin::EarlierRun,
            member: None,
        }
    }

    /// Sets the value counts from reading the file. No value counts as loaded if the file has since failed or been
    /// skipped.
    pub fn set_values(&mut self, values: ValueReport) {
        self.values = Some(match self.status {
            Status::Failed if !self.has_rule("unmapped") => ValueReport::refused(values.counts.read),
            Status::Failed => ValueReport { counts: values.counts.refused(), ..values },
            Status::Skipped => ValueReport::default(),
            _ => values,
        });
    }

    /// Updates the report with the outcome of the merge.
    pub fn note_merged(&mut self, load: &Load) {
        let Self { path, warnings, values, origin, member, problems, .. } = std::mem::take(self);
        *self = Self { path, warnings, origin, member, ..Self::of(load) };
        self.problems.restore_unlisted(problems);
        if let Some(values) = values {
            self.set_values(values);
        }
    }

    fn warn_of_unmapped(&mut self) {
        let paths = self.values.as_ref().map_or(&[][..], |values| &values.unmapped_paths);
        if let Some((first, message)) = paths.first().zip(unmapped_message(paths.iter())) {
            let count = paths.iter().map(|path| path.count).sum();
            self.warnings.push(Warning { first: first.problem(Violation::new("unmapped", message)), count });
        }
    }

    /// The file's warnings except the one for unmapped values, which the run logs once for all files.
    pub fn unlogged_warnings(&self) -> impl Iterator<Item = &Warning> {
        self.warnings.iter().filter(|warning| warning.first.violation.rule != "unmapped")
    }

    pub fn has_rule(&self, rule: &str) -> bool {
        self.problems.listed.iter().any(|problem| problem.violation.rule == rule)
    }
}

impl Report {
    /// The total value counts of the files that this run has read.
    pub fn values(&self) -> ValueCounts {
        let mut total = ValueCounts::default();
        self.files.iter().flat_map(|file| &file.values).for_each(|values| total += values.counts);
        total
    }

    /// Warns of the values that no table takes, if the feed asks for it: once in the log for all files, and in the
    /// report of each.
    pub fn warn_of_unmapped(&mut self, settings: &Settings) {
        if settings.unmapped != Unmapped::Warn {
            return;
        }
        if settings.has_rows() {
            self.forget_unmapped_outside(&settings.row_patterns());
        }
        self.files.iter_mut().for_each(FileReport::warn_of_unmapped);
        let paths = self.files.iter().flat_map(|file| &file.values).flat_map(|values| &values.unmapped_paths);
        if let Some(message) = unmapped_message(paths) {
            tracing::warn!("{message}");
        }
        let is_foreign = |file: &&FileReport| {
            file.values.as_ref().is_some_and(|values| values.counts.mapped == 0 && !values.unmapped_paths.is_empty())
        };
        let foreign: Vec<&str> = self.files.iter().filter(is_foreign).map(|file| file.path.as_str()).collect();
        if !foreign.is_empty() {
            tracing::warn!(
                "no table takes any value of {}, which may be another kind of file",
                abbreviated_list(foreign)
            );
        }
    }

    /// The user of `rows` has asked for nothing but the values within these elements.
    fn forget_unmapped_outside(&mut self, rows: &[PathPattern]) {
        for values in self.files.iter_mut().filter_map(|file| file.values.as_mut()) {
            values.unmapped_paths.retain(|unmapped| {
                let path = PathPattern::of_path(&unmapped.path);
                rows.iter().any(|row| row.may_enclose(&path))
            });
        }
    }

    pub fn file(&mut self, load_id: i64) -> Option<&mut FileReport> {
        self.files.iter_mut().rev().find(|file| file.load_id == Some(load_id) && file.status != Status::Skipped)
    }

    /// Records the merge outcomes of loads, which this run may or may not have staged.
    pub fn note_merged<'a>(&mut self, loads: impl Iterator<Item = &'a Load>) {
        let mut loads: IndexMap<i64, (&Load, bool)> = loads.map(|load| (load.id, (load, false))).collect();
        let mut remaining = loads.len();
        // If a failed load's own file is not in the report, a skipped duplicate of it reports the failure.
        for takes_repeats in [false, true] {
            for file in self.files.iter_mut().rev().filter(|file| (file.status == Status::Skipped) == takes_repeats) {
                if remaining == 0 {
                    return;
                }
                if let Some((load, is_noted @ false)) = file.load_id.and_then(|id| loads.get_mut(&id))
                    && (!takes_repeats || load.status == Status::Failed)
                {
                    file.note_merged(load);
                    *is_noted = true;
                    remaining -= 1;
                }
            }
        }
        self.files.extend(loads.values().filter(|(_, is_noted)| !is_noted).map(|(load, _)| FileReport::of(load)));
    }

    /// Adds the report of a later run.
    pub fn absorb(&mut self, later: Self) {
        self.files.extend(later.files);
        self.add(later.tables, BTreeMap::new());
        for (table, rows) in later.staged {
            *self.staged.entry(table).or_default() += rows;
        }
        self.table_trees.extend(later.table_trees);
    }

    /// Adds a merge's counts and warnings.
    pub fn add(&mut self, tables: TableCounts, warnings: BTreeMap<i64, Warnings>) {
        for (table, counts) in tables {
            *self.tables.entry(table).or_default() += counts;
        }
        for (load_id, warnings) in warnings {
            if let Some(file) = self.file(load_id) {
                file.warnings.extend(warnings.into_list());
            }
        }
    }
}

/// `None` if there are no paths.
fn unmapped_message<'a>(paths: impl Iterator<Item = &'a UnmappedPath>) -> Option<String> {
    let mut counts: IndexMap<&str, u64> = IndexMap::new();
    for unmapped in paths {
        *counts.entry(&unmapped.path).or_default() += unmapped.count;
    }
    let first: Vec<&str> = counts.keys().copied().take(NAMED_PATHS).collect();
    let more = match counts.len() - first.len() {
        0 => String::new(),
        1 => " and 1 more path, which --json lists".to_owned(),
        more => format!(" and {more} more paths, which --json lists"),
    };
    let values = match counts.values().sum::<u64>() {
        0 => return None,
        1 => "1 value is".to_owned(),
        count => format!("{count} values are"),
    };
    Some(format!("{values} unmapped, and so not loaded: {}{more}", first.join(", ")))
}
