//! The ledger of a run without a database, which numbers the files, skips duplicates and tracks each file's outcome.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::draft::CatalogDraft;
use super::feed_check::mapped_roots;
use super::file::InputFile;
use super::outline::Outline;
use super::reading::Reading;
use super::repeats::{DuplicateStatus, FileIdentity, LoadHistory};
use super::report::FileReport;
use crate::error::{Error, Result};
use crate::load::{Load, Status};
use crate::read::input::Source;
use crate::shape::catalog::FeedCatalog;
use crate::shape::layout::Layout;
use crate::shape::plan;
use crate::value::time;

/// What a task needs to know of an admitted file.
#[derive(Clone, Serialize, Deserialize)]
pub struct TaskInput {
    pub load_id: i64,
    /// An index into the outline's feeds.
    pub feed: usize,
    /// The expected content hash, if known.
    hash: Option<String>,
    /// The first load that had this content.
    repeat_of: Option<i64>,
}

impl TaskInput {
    pub fn open(self, source: Source) -> InputFile {
        let mut file = InputFile::new(source);
        file.load.id = self.load_id;
        file.load.repeat_of = self.repeat_of;
        file.expected_hash = self.hash;
        file
    }
}

pub struct Manifest {
    /// The feeds by name.
    feeds: IndexMap<String, CatalogDraft>,
    files: Vec<ListedFile>,
    /// For each load in the order of the ids, which start at 1, its index in `files`.
    loads: Vec<usize>,
    /// `None` if repeats are read like any other file.
    history: Option<LoadHistory>,
}

struct ListedFile {
    name: String,
    size: u64,
    hash: Option<String>,
    report: FileReport,
    /// The id of the load that this file duplicates, if it is skipped.
    skipped_for: Option<i64>,
}

impl Manifest {
    pub fn new(skips_repeats: bool) -> Self {
        let history = skips_repeats.then(LoadHistory::default);
        Self { feeds: IndexMap::new(), files: Vec::new(), loads: Vec::new(), history }
    }

    /// Registers the next surveyed file. Returns `None` if the file has failed or is skipped.
    pub fn register(&mut self, file: &mut InputFile, reading: &Reading) -> Option<TaskInput> {
        let hash = file.load.content_hash.clone();
        let identity = FileIdentity { name: file.load.file_name.clone(), modified: file.load.file_modified };
        let status = match (&self.history, &hash) {
            (Some(history), Some(hash)) if file.is_live() => {
                history.status_of(hash, &identity, reading.settings.takes_snapshots())
            }
            _ => DuplicateStatus::New,
        };
        let (skipped_for, repeat_of) = match status {
            DuplicateStatus::Skipped { load_id, .. } => (Some(load_id), None),
            DuplicateStatus::Reloaded { first_load_id } => (None, Some(first_load_id)),
            DuplicateStatus::New => (None, None),
        };
        let mut input = None;
        if skipped_for.is_none() {
            self.loads.push(self.files.len());
            let load_id = self.loads.len() as i64;
            file.load.id = load_id;
            input = self.admit(file, reading).map(|feed| TaskInput { load_id, feed, hash: hash.clone(), repeat_of });
        }
        if let Some((history, hash)) = self.history.as_mut().zip(hash.as_ref()) {
            if let Some(load_id) = skipped_for {
                history.add_copy(hash, load_id, identity);
            } else if file.is_live() {
                history.add(hash, file.load.id, identity);
                history.latest_load_id = Some(file.load.id);
            }
        }
        let name = file.load.file_name.clone();
        self.files.push(ListedFile { name, size: file.load.file_size, hash, report: file.report(), skipped_for });
        input
    }

    /// Returns the index of the file's feed, unless the file fails.
    fn admit(&mut self, file: &mut InputFile, reading: &Reading) -> Option<usize> {
        if !file.is_live() {
            return None;
        }
        // Written tables belong to one feed, whatever root a file has.
        let name = if reading.settings.has_tables() { String::new() } else { file.feed_name(reading)? };
        let entry = self.feeds.entry(name);
        let index = entry.index();
        entry.or_insert_with(|| new_draft(reading)).admit(file, reading);
        file.is_live().then_some(index)
    }

    /// Finishes the layouts. Call this after all files are registered.
    pub fn outline(&mut self, reading: &Reading) -> Result<Outline> {
        if self.feeds.is_empty() && reading.settings.has_tables() {
            self.feeds.insert(String::new(), new_draft(reading));
        }
        let mut feeds = Vec::new();
        let mut owners = HashMap::new();
        for (name, mut draft) in std::mem::take(&mut self.feeds) {
            draft.settle(reading)?;
            let mut catalog = draft.catalog;
            catalog.layout.avoid_name_clashes(&name, &owners, true);
            owners.extend(catalog.layout.tables.iter().map(|table| (table.main_name.clone(), name.clone())));
            feeds.push(catalog);
        }
        let layouts: Vec<&Layout> = feeds.iter().map(|catalog| &catalog.layout).collect();
        plan::check_type_paths(&layouts, reading.model.as_ref(), &reading.settings)?;
        Ok(Outline { feeds, now: time::now() })
    }

    fn index_of(&self, load_id: Option<i64>) -> Result<usize> {
        let index = load_id.and_then(|id| self.loads.get(usize::try_from(id - 1).ok()?));
        index.copied().ok_or_else(|| Error::internal("a report names no load of this run"))
    }

    /// Records the report and content hash of a file that has been read.
    pub fn note_read(&mut self, report: FileReport, hash: Option<String>) -> Result<()> {
        let index = self.index_of(report.load_id)?;
        let file = &mut self.files[index];
        file.report = report;
        file.hash = file.hash.take().or(hash);
        Ok(())
    }

    pub fn report_of(&mut self, load_id: i64) -> Result<&mut FileReport> {
        let index = self.index_of(Some(load_id))?;
        Ok(&mut self.files[index].report)
    }

    /// A repeat is skipped, or shares the failure of the file that it repeats.
    fn final_report(&self, file: &ListedFile) -> Result<FileReport> {
        let Some(load_id) = file.skipped_for else { return Ok(file.report.clone()) };
        let original = &self.files[self.index_of(Some(load_id))?].report;
        let path = file.report.path.clone();
        if original.status == Status::Failed {
            return Ok(FileReport { path, ..original.clone() });
        }
        let mut report = FileReport {
            path,
            load_id: Some(load_id),
            status: Status::Skipped,
            reason: Some(format!("the same content as {}", original.path)),
            ..FileReport::default()
        };
        report.set_values(Default::default());
        Ok(report)
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub fn has_loaded_any(&self) -> bool {
        self.files.iter().any(|file| file.report.status == Status::Loaded)
    }

    /// Each file as a ledger would record it, and whether it has a load id, which a skipped duplicate does not.
    pub fn loads(&self) -> impl Iterator<Item = Result<(Load, bool)>> {
        self.files.iter().map(|file| {
            let report = self.final_report(file)?;
            let load = Load {
                id: report.load_id.ok_or_else(|| Error::internal("a file has no load"))?,
                file_name: file.name.clone(),
                file_size: file.size,
                content_hash: file.hash.clone(),
                status: report.status,
                reason: report.problems.listed.first().map(|first| first.describe(&file.name)).or(report.reason),
                rejected_records: report.rejected_records,
                file_path: report.path,
                ..Load::default()
            };
            Ok((load, file.skipped_for.is_none()))
        })
    }

    /// The files that have failed so far. If the plan is then refused, they may be why it lacks a path.
    pub fn failures(&self) -> Result<Vec<FileReport>> {
        let failed = self.files.iter().filter(|file| file.report.status == Status::Failed);
        failed.map(|file| Ok(FileReport { load_id: None, ..self.final_report(file)? })).collect()
    }

    pub fn reports(&self) -> Result<Vec<FileReport>> {
        self.files.iter().map(|file| self.final_report(file)).collect()
    }
}

/// A written plan's columns must not depend on which of the XSD's roots the files happen to have.
fn new_draft(reading: &Reading) -> CatalogDraft {
    let mut draft = CatalogDraft::new(FeedCatalog::default(), reading);
    if reading.settings.needs_layout()
        && let Some(model) = &reading.model
    {
        // An exceeded limit is reported later, for each file.
        let _ = draft.add_xsd_roots(model, &mapped_roots(&reading.mapped_roots, model), reading);
    }
    draft
}
