//! The state of one input file during a run.

use serde::{Deserialize, Serialize};

use super::{FileReport, Reading, ReportOrigin};
use crate::error::Result;
use crate::load::{Load, Status};
use crate::problem::{Problem, Problems, Warnings};
use crate::progress::{self, Task, Unit};
use crate::read::infer::{self, FileScan, Root};
use crate::read::input::{HashedNames, Input, Source, changed_while_read};
use crate::read::xml::Stop;
use crate::read::xsd::InlineXsd;
use crate::rows::Faults;
use crate::shape::account::{ValueCounter, ValueReport};
use crate::shape::plan::ExtraColumns;
use crate::shape::shred::{RetryRecords, ShredResult};
use crate::value::time;

const EACH_MEMBER_HINT: &str =
    "--each-member loads the members of an archive one by one, so that a bad one fails alone";

pub struct InputFile {
    pub source: Source,
    pub load: Load,
    /// The root of each document in the file.
    pub roots: Vec<Root>,
    pub inline_xsd: Option<InlineXsd>,
    /// The shapes in the file, for a feed without an XSD.
    pub scan: Option<FileScan>,
    /// An earlier pass has scanned the file, so the run's catalog covers it.
    pub is_covered: bool,
    pub warnings: Warnings,
    /// The file's row count for each stream of a written plan.
    pub mapped_rows: Vec<u64>,
    pub values: ValueReport,
    /// Kept to recount the values if the merge rejects more records.
    pub account: Option<ValueCounter>,
    /// The records to load, if this is a retry.
    pub outstanding: Option<RetryRecords>,
    /// The file is skipped, but needs a ledger row so that it is still recognized after a later snapshot.
    pub is_new_copy: bool,
    /// The hash of the content alone, if the hash in `load` covers names too.
    pub content_only_hash: Option<String>,
    /// The hash that the content must still have when it is read, if the admission cannot be undone.
    pub expected_hash: Option<String>,
    /// Where a remote process finds the file, if this process does not read it.
    pub location: Option<SourceLocation>,
}

#[derive(Clone)]
pub struct SourceLocation {
    pub file: Input,
    /// The index among the file's sources.
    pub source: usize,
}

/// The result of surveying a file, in a form that can be sent between processes.
#[derive(Serialize, Deserialize)]
pub struct Survey {
    label: String,
    file_name: String,
    size: u64,
    modified: Option<i64>,
    hash: Option<String>,
    roots: Vec<Root>,
    inline_xsd: Option<InlineXsd>,
    scan: Option<FileScan>,
    /// The problems that have failed the file.
    problems: Problems,
}

impl From<InputFile> for Survey {
    fn from(InputFile { source, load, roots, inline_xsd, scan, .. }: InputFile) -> Self {
        let Load { file_path: label, file_name, content_hash: hash, problems, .. } = load;
        Self { label, file_name, size: source.size, modified: source.modified, hash, roots, inline_xsd, scan, problems }
    }
}

impl From<Survey> for InputFile {
    fn from(Survey { label, file_name, size, modified, hash, roots, inline_xsd, scan, problems }: Survey) -> Self {
        let mut input =
            Self { roots, inline_xsd, scan, ..Self::new(Source::placeholder(label, file_name, size, modified)) };
        input.load.content_hash = hash;
        if !problems.is_empty() {
            input.load.fail(problems);
        }
        input
    }
}

/// Starts a progress bar for reading all of `files` `passes` times.
pub fn reading_task(label: &'static str, files: &[Input], passes: u64) -> Task {
    progress::start(label, Unit::Bytes, || Some(passes * files.iter().map(Input::size).sum::<u64>()))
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
            inline_xsd: None,
            scan: None,
            is_covered: false,
            mapped_rows: Vec::new(),
            values: ValueReport::default(),
            account: None,
            outstanding: None,
            is_new_copy: false,
            content_only_hash: None,
            expected_hash: None,
            location: None,
            warnings: Warnings::default(),
        }
    }

    /// Collects what is needed to admit the file. Without `needs_hash`, hashing may wait until the file is read.
    pub fn survey(&mut self, reading: &Reading, needs_hash: bool) {
        self.find_roots(reading);
        self.scan(reading);
        if needs_hash {
            self.find_hash(reading);
        }
    }

    /// The name of the file's feed: the `name` setting, or else the local name of the first root.
    pub fn feed_name(&self, reading: &Reading) -> Option<String> {
        reading.settings.keys().name.clone().or_else(|| Some(self.roots.first()?.name.local.to_string()))
    }

    /// Whether the file is still to be staged, and has neither failed nor been skipped.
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
        if let Some(last) = problems.listed.last_mut()
            && last.member.is_some()
            && last.violation.rule != "root"
            && self.source.may_be_split()
        {
            last.violation = last.violation.clone().further_hint(EACH_MEMBER_HINT);
        }
        self.load.fail(problems);
    }

    fn ok_or_fail<T>(&mut self, outcome: Result<T, Stop>) -> Option<T> {
        match outcome {
            Err(Stop::Problem(problem)) => {
                self.fail(*problem);
                None
            }
            other => other.ok(),
        }
    }

    /// Finds the roots and, if the feed asks for it, the inline XSD.
    pub fn find_roots(&mut self, reading: &Reading) {
        self.roots = self.ok_or_fail(infer::roots(&self.source, &reading.options)).unwrap_or_default();
        if let Some(problem) = super::feed_check::foreign_root(&reading.settings, &reading.mapped_roots, &self.roots) {
            self.fail(problem);
        }
        if reading.inline_models.is_some() && self.is_live() {
            self.inline_xsd = self.ok_or_fail(InlineXsd::find(&self.source, &reading.options));
        }
    }

    /// Finds the file's roots and hash, which determine its feed and whether it is a duplicate.
    pub fn identify(&mut self, reading: &Reading) {
        self.find_roots(reading);
        self.find_hash(reading);
        if reading.options.selection.hashed_names != HashedNames::default() {
            let mut selection = reading.options.selection.clone();
            selection.hashed_names = HashedNames::default();
            self.content_only_hash = self.source.hash(&selection).ok().map(|hash| hash.to_hex().to_string());
        }
    }

    /// Hashes the file, unless the hash is known.
    pub fn find_hash(&mut self, reading: &Reading) {
        // An archive that cannot be unpacked fails with a position when it is read.
        if self.load.content_hash.is_none()
            && let Ok(hash) = self.source.hash(&reading.options.selection)
        {
            self.load.content_hash = Some(hash.to_hex().to_string());
        }
    }

    pub fn scan(&mut self, reading: &Reading) {
        if self.is_live()
            && reading.scans()
            && self.scan.is_none()
            && !self.is_covered
            && let Some((scan, hash)) = self.ok_or_fail(infer::scan(&self.source, &reading.options, &reading.inference))
        {
            self.scan = Some(scan);
            self.load.content_hash.get_or_insert_with(|| hash.to_hex().to_string());
        }
    }

    /// Records the result of shredding the file.
    pub fn apply_shredded(&mut self, shredded: ShredResult) {
        self.warnings = shredded.warnings;
        self.values = shredded.values;
        let Some(hash) = shredded.hash else { return self.fail_with(shredded.problems) };
        let hash = hash.to_hex().to_string();
        if self.expected_hash.as_ref().is_some_and(|expected| *expected != hash) {
            return self.fail(changed_while_read());
        }
        let load = &mut self.load;
        // The file may have changed since it was surveyed.
        load.content_hash = Some(hash);
        load.staged_rows = shredded.tally.rows();
        load.rejected_records = shredded.rejected.len();
        load.problems = shredded.problems;
        load.tally = shredded.tally;
        load.ids = shredded.ids;
        self.mapped_rows = shredded.mapped_rows;
        self.account = Some(shredded.account).filter(ValueCounter::has_records);
    }

    /// Adds to each warning about undeclared content what becomes of that content. Under a written plan, which has
    /// `extra_columns`, the content is loaded only if they map it.
    pub fn explain_undeclared(&mut self, extra_columns: Option<&ExtraColumns>) {
        for warning in self.warnings.iter_mut().filter(|warning| warning.violation.is_undeclared) {
            let is_kept = extra_columns.is_none_or(|columns| columns.keeps(&warning.path));
            let outcome = if is_kept { "; it is kept in _extra" } else { "; no table takes it, so it is not loaded" };
            warning.violation.message.push_str(outcome);
        }
    }

    /// Records the problems and warnings from building the file's rows.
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
        let origin = if self.source.is_last_of_file { ReportOrigin::File } else { ReportOrigin::Member };
        let mut report =
            FileReport { warnings, origin, member: self.source.member.clone(), ..FileReport::of(&self.load) };
        report.set_values(self.values.clone());
        report
    }
}
