//! What a run did. Its JSON form is part of the public contract.

use indexmap::IndexMap;
use serde::Serialize;

use crate::problem::{Problems, Warning};
use crate::store::ledger::{Load, Status};
use crate::store::merge::{Counts, Merged};

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub files: Vec<FileReport>,
    pub tables: IndexMap<String, Counts>,
    /// What a two-way sync did to the source's tables.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub source_tables: IndexMap<String, Counts>,
    /// The rows that this run put into each staging table.
    pub staged: IndexMap<String, u64>,
}

#[derive(Debug, Default, Serialize)]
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
    /// Why it was skipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// It was given to this run, and is not a load that an earlier one left to be merged.
    #[serde(skip)]
    pub is_input: bool,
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
            reason: load.reason.clone().filter(|_| is_skipped),
            is_input: false,
        }
    }

    pub fn has_rule(&self, rule: &str) -> bool {
        self.problems.listed.iter().any(|problem| problem.violation.rule == rule)
    }
}

impl Report {
    fn file(&mut self, load_id: i64) -> Option<&mut FileReport> {
        self.files.iter_mut().rev().find(|file| file.load_id == Some(load_id) && file.status != Status::Skipped)
    }

    /// Takes in what a merge made of loads, which this run may or may not have staged.
    pub fn note_merged<'a>(&mut self, loads: impl Iterator<Item = &'a Load>) {
        let mut loads: IndexMap<i64, (&Load, bool)> = loads.map(|load| (load.id, (load, false))).collect();
        let mut left = loads.len();
        // A file that was skipped as a repeat of a load shares its failure, if the load's own file is not there to.
        for takes_repeats in [false, true] {
            for file in self.files.iter_mut().rev().filter(|file| (file.status == Status::Skipped) == takes_repeats) {
                if left == 0 {
                    return;
                }
                if let Some((load, is_noted @ false)) = file.load_id.and_then(|id| loads.get_mut(&id))
                    && (!takes_repeats || load.status == Status::Failed)
                {
                    let (path, warnings) = (std::mem::take(&mut file.path), std::mem::take(&mut file.warnings));
                    *file = FileReport { path, warnings, is_input: file.is_input, ..FileReport::of(load) };
                    (*is_noted, left) = (true, left - 1);
                }
            }
        }
        self.files.extend(loads.values().filter(|(_, is_noted)| !is_noted).map(|(load, _)| FileReport::of(load)));
    }

    /// Takes in a merge's counts and warnings.
    pub(super) fn add(&mut self, merged: Merged) {
        for (table, counts) in merged.tables {
            *self.tables.entry(table).or_default() += counts;
        }
        for (load_id, warnings) in merged.warnings {
            if let Some(file) = self.file(load_id) {
                file.warnings.extend(warnings.into_list());
            }
        }
    }
}
