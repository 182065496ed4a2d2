//! One file on its way through a run.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{FileReport, Origin, Reading};
use crate::error::Result;
use crate::load::{Load, Status};
use crate::problem::{Problem, Problems, Violation, Warnings};
use crate::progress::{self, Task, Unit};
use crate::read::infer::{self, Root, Scan, ScanOptions};
use crate::read::input::{HashedNames, Source};
use crate::read::validate::KEPT_IN_EXTRA;
use crate::read::xml::Stop;
use crate::rows::Faults;
use crate::shape::account::{Account, Values};
use crate::shape::plan::ExtraColumns;
use crate::shape::shred::{Outstanding, Shredded};
use crate::value::time;

const EACH_MEMBER_HINT: &str =
    "--each-member loads the members of an archive one by one, so that a bad one fails alone";

pub struct InputFile {
    pub source: Source,
    pub load: Load,
    /// One for each document.
    pub roots: Vec<Root>,
    /// What it holds, for a feed with no XSD.
    pub scan: Option<Scan>,
    pub warnings: Warnings,
    /// How many rows it has for each stream of a written plan.
    pub mapped_rows: Vec<u64>,
    pub values: Values,
    /// For working out its values again once the merge has set records aside.
    pub account: Option<Account>,
    /// The records to load, if this is a retry.
    pub outstanding: Option<Outstanding>,
    /// It is skipped, but would not be known again once a later snapshot has been loaded.
    pub is_new_copy: bool,
    /// The hash of its content alone, if that in `load` covers names too.
    pub bare_hash: Option<String>,
    /// The hash that its content must still have when it is read, where its admission cannot be taken back.
    pub expected_hash: Option<String>,
    /// Where another process finds it, if this one does not read it.
    pub place: Option<Place>,
}

#[derive(Clone)]
pub struct Place {
    pub path: PathBuf,
    /// Its index among the file's sources.
    pub source: usize,
}

/// What a first look at a file has shown, as one process tells another.
#[derive(Serialize, Deserialize)]
pub struct Survey {
    label: String,
    file_name: String,
    size: u64,
    modified: Option<i64>,
    hash: Option<String>,
    roots: Vec<Root>,
    scan: Option<Scan>,
    /// Those that have failed it.
    problems: Problems,
}

impl From<InputFile> for Survey {
    fn from(InputFile { source, load, roots, scan, .. }: InputFile) -> Self {
        let (label, file_name, hash, problems) = (load.file_path, load.file_name, load.content_hash, load.problems);
        Self { label, file_name, size: source.size, modified: source.modified, hash, roots, scan, problems }
    }
}

impl From<Survey> for InputFile {
    fn from(Survey { label, file_name, size, modified, hash, roots, scan, problems }: Survey) -> Self {
        let mut input = Self { roots, scan, ..Self::new(Source::elsewhere(label, file_name, size, modified)) };
        input.load.content_hash = hash;
        if !problems.is_empty() {
            input.load.fail(problems);
        }
        input
    }
}

/// Shows the progress of reading all of `files` so many times.
pub fn reading_task(label: &'static str, files: &[PathBuf], passes: u64) -> Task {
    let bytes = || files.iter().filter_map(|path| path.metadata().ok()).map(|metadata| metadata.len()).sum::<u64>();
    progress::start(label, Unit::Bytes, || Some(passes * bytes()))
}

impl InputFile {
    pub fn new(source: Source) -> Self {
        let load = Load {
            file_name: source.file_name.clone(),
            file_path: source.label.clone(),
            file_size: source.size,
            file_modified: source.modified,
            started_at: time::now(),
            ..Load::default()
        };
        Self {
            source,
            load,
            roots: Vec::new(),
            scan: None,
            mapped_rows: Vec::new(),
            values: Values::default(),
            account: None,
            outstanding: None,
            is_new_copy: false,
            bare_hash: None,
            expected_hash: None,
            place: None,
            warnings: Warnings::default(),
        }
    }

    /// Learns all that is needed to admit the file. Its hash may wait until it is read, if no repeat is looked for.
    pub fn survey(&mut self, reading: &Reading, needs_hash: bool) {
        self.find_roots(reading);
        self.scan(reading);
        if needs_hash {
            self.find_hash(reading);
        }
    }

    /// Its feed's name, if its root is known or no matter.
    pub fn feed_name(&self, reading: &Reading) -> Option<String> {
        reading.settings.keys().name.clone().or_else(|| Some(self.roots.first()?.name.local.to_string()))
    }

    /// Whether it is still to be staged.
    pub fn is_live(&self) -> bool {
        self.load.status == Status::Staging
    }

    pub fn needs_ledger_row(&self) -> bool {
        self.load.status != Status::Skipped || self.is_new_copy
    }

    pub fn fail(&mut self, problem: Problem) {
        self.fail_with(problem.into());
    }

    fn fail_with(&mut self, mut problems: Problems) {
        let of_member = |problem: &&mut Problem| problem.member.is_some() && problem.violation.rule != "root";
        if let Some(last) = problems.listed.last_mut().filter(of_member).filter(|_| self.source.may_be_split()) {
            let hints = last.violation.hint.take().into_iter().chain([EACH_MEMBER_HINT.to_owned()]);
            last.violation.hint = Some(hints.collect::<Vec<String>>().join("; "));
        }
        self.load.fail(problems);
    }

    fn attempt<T>(&mut self, outcome: Result<T, Stop>) -> Option<T> {
        match outcome {
            Err(Stop::Problem(problem)) => {
                self.fail(*problem);
                None
            }
            other => other.ok(),
        }
    }

    pub fn find_roots(&mut self, reading: &Reading) {
        self.roots = self.attempt(infer::roots(&self.source, &reading.options)).unwrap_or_default();
        if let Some(problem) = super::feed_check::foreign_root(&reading.settings, &reading.mapped_roots, &self.roots) {
            self.fail(problem);
        }
    }

    /// Learns its roots and its hash, which say what feed it belongs to and whether it is a repeat.
    pub fn identify(&mut self, reading: &Reading) {
        self.find_roots(reading);
        self.find_hash(reading);
        if reading.options.selection.hashed_names != HashedNames::default() {
            let mut selection = reading.options.selection.clone();
            selection.hashed_names = HashedNames::default();
            self.bare_hash = self.source.hash(&selection).ok().map(|hash| hash.to_hex().to_string());
        }
    }

    /// Reads it for its hash, unless that is known.
    pub fn find_hash(&mut self, reading: &Reading) {
        // An archive that cannot be unpacked fails with a position when it is read.
        if self.load.content_hash.is_none()
            && let Ok(hash) = self.source.hash(&reading.options.selection)
        {
            self.load.content_hash = Some(hash.to_hex().to_string());
        }
    }

    pub fn scan(&mut self, reading: &Reading) {
        if self.is_live() && reading.scans() && self.scan.is_none() {
            let settings = &reading.settings;
            let options = ScanOptions { ignore_namespaces: settings.ignore_namespaces, is_typed: settings.infers() };
            if let Some((scan, hash)) = self.attempt(infer::scan(&self.source, &reading.options, options)) {
                self.scan = Some(scan);
                self.load.content_hash.get_or_insert_with(|| hash.to_hex().to_string());
            }
        }
    }

    /// Takes in what the shredder made of it.
    pub fn take(&mut self, shredded: Shredded) {
        (self.warnings, self.values) = (shredded.warnings, shredded.values);
        let Some(hash) = shredded.hash else { return self.fail_with(shredded.problems) };
        let hash = hash.to_hex().to_string();
        if self.expected_hash.as_ref().is_some_and(|expected| *expected != hash) {
            return self.fail(Violation::new("io", "the file has changed while it was being read").of_load());
        }
        let load = &mut self.load;
        // The file may have changed since it was first looked at.
        load.content_hash = Some(hash);
        (load.staged_rows, load.rejected_records) = (shredded.tally.rows(), shredded.set_aside.len());
        (load.problems, load.tally, load.ids) = (shredded.problems, shredded.tally, shredded.ids);
        (self.mapped_rows, self.account) = (shredded.mapped_rows, Some(shredded.account).filter(Account::has_records));
    }

    /// Undeclared content is staged in `_extra`, but under a written plan only `extra_columns` take it further.
    pub fn correct_warnings(&mut self, extra_columns: Option<&ExtraColumns>) {
        let Some(extra_columns) = extra_columns else { return };
        for warning in self.warnings.iter_mut().filter(|warning| !extra_columns.keep(&warning.path)) {
            if let Some(finding) = warning.violation.message.strip_suffix(KEPT_IN_EXTRA) {
                warning.violation.message = format!("{finding}; no table takes it, so it is not loaded");
            }
        }
    }

    /// Takes in what building its rows has found.
    pub fn take_faults(&mut self, mut faults: Faults) -> Result<()> {
        if faults.is_fatal {
            self.load.fail(faults.problems);
            return Ok(());
        }
        self.load.problems = faults.problems;
        self.load.rejected_records = faults.rejected.len();
        self.warnings.extend(faults.warnings.remove(&self.load.id).unwrap_or_default());
        if let Some(mut account) = self.account.take() {
            self.values = account.values(&faults.rejected)?;
        }
        Ok(())
    }

    pub fn report(&self) -> FileReport {
        let mut warnings = self.warnings.clone().into_list();
        if self.load.status != Status::Skipped {
            warnings.extend(self.source.warnings());
        }
        let origin = if self.source.is_last_of_file { Origin::File } else { Origin::Member };
        let mut report = FileReport { warnings, origin, ..FileReport::of(&self.load) };
        report.set_values(self.values.clone());
        report
    }
}
