//! Numbers a conversion's inputs as a load into a new database would, and knows what has become of each.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::outline::{FeedOutline, Outline};
use super::reports::file_row;
use super::task::TaskOutcome;
use crate::columnar::Writer;
use crate::command::draft::Draft;
use crate::command::input_file::InputFile;
use crate::command::{FileReport, Reading, Report, planning};
use crate::error::Result;
use crate::read::infer::Scan;
use crate::shape::layout::Growth;
use crate::store::ledger::counts::TableCounts;
use crate::store::ledger::{Catalog, Load, Status};
use crate::value::time;

/// What a task needs to know of an input.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ticket {
    /// Its rows' `_load_id`.
    pub id: i64,
    /// An index into the outline's feeds.
    pub feed: usize,
    /// What its content must still be, if that is known.
    pub hash: Option<String>,
}

#[derive(Default)]
pub struct Roster {
    /// By their names.
    feeds: IndexMap<String, FeedDraft>,
    entries: Vec<Entry>,
    /// The index of the entry with each id, less 1.
    numbered: Vec<usize>,
    /// By their hashes, the indexes of the entries whose repeats are skipped.
    originals: HashMap<String, usize>,
    tables: TableCounts,
}

struct FeedDraft {
    draft: Draft,
    has_spare_columns: bool,
}

impl FeedDraft {
    fn new(reading: &Reading) -> Self {
        Self { draft: new_draft(reading), has_spare_columns: reading.model.is_some() }
    }
}

struct Entry {
    file_name: String,
    size: u64,
    hash: Option<String>,
    /// Until [`Roster::outcome`], that of a repeat says only which entry it repeats.
    report: FileReport,
    repeats: Option<usize>,
}

impl Roster {
    /// Takes in the next input, once it has been surveyed. It gets no ticket if it has failed, or is a repeat.
    pub fn enter(&mut self, input: &mut InputFile, reading: &Reading) -> Option<Ticket> {
        let (repeats, hash) = (self.original_of(input), input.load.content_hash.clone());
        let mut ticket = None;
        if repeats.is_none() {
            let index = self.entries.len();
            self.numbered.push(index);
            input.load.id = self.numbered.len() as i64;
            ticket = self.admit(input, reading).map(|feed| Ticket { id: input.load.id, feed, hash: hash.clone() });
            if let Some(hash) = &hash
                && input.is_live()
            {
                // A snapshot may rightly return to an earlier state, so only a repeat of the latest is skipped.
                if reading.settings.takes_snapshots() {
                    self.originals.clear();
                }
                self.originals.insert(hash.clone(), index);
            }
        }
        let Load { file_name, file_size, .. } = &input.load;
        let report = FileReport::of(&input.load);
        self.entries.push(Entry { file_name: file_name.clone(), size: *file_size, hash, report, repeats });
        ticket
    }

    /// The index of the entry that it repeats.
    fn original_of(&self, input: &InputFile) -> Option<usize> {
        let hash = input.load.content_hash.as_ref().filter(|_| input.is_live())?;
        self.originals.get(hash).copied()
    }

    /// Returns the index of its feed, unless it fails.
    fn admit(&mut self, input: &mut InputFile, reading: &Reading) -> Option<usize> {
        if !input.is_live() {
            return None;
        }
        let entry = self.feeds.entry(input.feed_name(reading)?);
        let index = entry.index();
        let feed = entry.or_insert_with(|| FeedDraft::new(reading));
        feed.draft.admit(input, reading);
        if !input.is_live() {
            return None;
        }
        if reading.settings.has_tables() {
            // A load takes a file that changes the layout by itself, so that its columns stay.
            feed.draft.settle(reading);
        }
        feed.has_spare_columns |= input.scan.as_ref().is_some_and(Scan::may_fill_spare_columns);
        Some(index)
    }

    /// Comes once all inputs are entered.
    pub fn outline(&mut self, reading: &Reading) -> Outline {
        if self.feeds.is_empty() && reading.settings.has_tables() {
            self.feeds.insert(String::new(), FeedDraft::new(reading));
        }
        let (mut feeds, mut owners) = (Vec::new(), HashMap::new());
        for (name, FeedDraft { mut draft, has_spare_columns }) in std::mem::take(&mut self.feeds) {
            draft.settle(reading);
            let mut catalog = draft.catalog;
            catalog.layout.yield_names(&name, &owners, true);
            owners.extend(catalog.layout.tables.iter().map(|table| (table.main_name.clone(), name.clone())));
            feeds.push(FeedOutline { catalog, has_spare_columns });
        }
        Outline { feeds, now: time::now() }
    }

    pub fn take(&mut self, outcome: TaskOutcome) {
        for (report, hash) in outcome.files {
            let place = report.load_id.and_then(|id| self.numbered.get(usize::try_from(id - 1).ok()?));
            if let Some(&index) = place {
                let entry = &mut self.entries[index];
                (entry.report, entry.hash) = (report, entry.hash.take().or(hash));
            }
        }
        for (table, counts) in outcome.tables {
            *self.tables.entry(table).or_default() += counts;
        }
    }

    /// For a dimension from which the repeats among several tasks have been removed.
    pub fn set_rows(&mut self, table: &str, rows: u64) {
        self.tables.entry(table.to_owned()).or_default().inserted = rows;
    }

    /// A repeat is skipped, or shares the failure of the file that it repeats.
    fn outcome(&self, entry: &Entry) -> FileReport {
        let Some(original) = entry.repeats.map(|index| &self.entries[index]) else { return entry.report.clone() };
        let (path, load_id) = (entry.report.path.clone(), original.report.load_id);
        match original.report.status {
            Status::Failed => FileReport { path, ..original.report.clone() },
            _ => {
                let reason = Some(format!("the same content as {}", original.report.path));
                FileReport { path, load_id, status: Status::Skipped, reason, ..FileReport::default() }
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn has_loaded_any(&self) -> bool {
        self.entries.iter().any(|entry| entry.report.status == Status::Loaded)
    }

    /// To a writer whose one table is `_files`.
    pub fn write_files(&self, writer: &mut Writer) -> Result<()> {
        for entry in &self.entries {
            let report = self.outcome(entry);
            let load = Load {
                id: report.load_id.unwrap_or(0),
                file_name: entry.file_name.clone(),
                file_size: entry.size,
                content_hash: entry.hash.clone(),
                status: report.status,
                reason: report.problems.listed.first().map(|first| first.describe(&entry.file_name)).or(report.reason),
                rejected_records: report.rejected_records,
                file_path: report.path,
                ..Load::default()
            };
            writer.write(0, &file_row(&load, entry.repeats.is_none()))?;
            writer.commit()?;
        }
        Ok(())
    }

    pub fn report(self, report: &mut Report) {
        report.files = self.entries.iter().map(|entry| self.outcome(entry)).collect();
        report.tables = self.tables;
    }
}

/// A written plan's columns must not depend on which of the XSD's roots the files happen to have.
fn new_draft(reading: &Reading) -> Draft {
    let mut catalog = Catalog::default();
    catalog.layout.prefix = reading.settings.keys().prefix.clone().unwrap_or_default();
    if let Some(model) = reading.model.as_ref().filter(|_| reading.settings.needs_layout()) {
        let mut layout = catalog.layout.clone();
        let mut roots = planning::mapped_roots(&reading.mapped_roots, model).into_iter();
        // Each file is told of a limit by itself.
        if roots.all(|root| layout.extend(model, root, &reading.options.limits, &mut Growth::default()).is_ok()) {
            catalog.layout = layout;
        }
    }
    Draft::new(catalog)
}
