//! Writes the rows of files as they are delivered, and keeps a copy in case they need a merge.

use serde::{Deserialize, Serialize};

use super::held::HeldFiles;
use super::output::TableOutput;
use super::reports::REJECTS;
use super::tables::{ParquetTables, RowState};
use crate::changes::{Counts, TableCounts};
use crate::columnar::ParquetWriter;
use crate::error::Result;
use crate::ingest::{self, CompiledFeed, Destination, FeedTarget, FileReport, InputFile, Reading, Submit};
use crate::load::Status;
use crate::rows::{Conflict, Conflicts, DeliveredRows, MappedFile, RowOutput, RowRules};
use crate::shape::plan::{ColumnId, PerTable, Plan};
use crate::shape::sink::Batch;
use crate::value::{Capacity, Converter};

#[derive(Serialize, Deserialize)]
pub struct TaskOutcome {
    /// Each file's report and content hash.
    pub files: Vec<(FileReport, Option<String>)>,
    pub tables: TableCounts,
}

pub struct Converted {
    pub outcome: TaskOutcome,
    pub writer: ParquetWriter,
    /// `None` if no rows can need a merge.
    pub held: Option<HeldFiles>,
}

/// Converts the files that `files` submits. One thread reads them while another encodes their rows.
pub fn convert_files(
    reading: &Reading,
    tables: &ParquetTables,
    writer: ParquetWriter,
    files: impl FnOnce(Submit<'_, InputFile>) -> Result<()>,
) -> Result<Converted> {
    let mut conversion = Conversion::new(reading, tables, writer)?;
    let targets: Vec<FeedTarget<'_>> = tables.feeds.iter().map(CompiledFeed::target).collect();
    // Under a written plan, a value has to fit only the column that it is cast to.
    let capacity = if tables.plan().is_some() { Capacity::UNLIMITED } else { tables.converter.capacity };
    let converter = Converter { zone: reading.settings.zone.clone(), capacity };
    ingest::in_background(&mut conversion, |destination| {
        ingest::read_files(reading, &targets, &converter, destination, files)
    })?;
    let Conversion { output: TableOutput { writer, .. }, merge, reports, .. } = conversion;
    let held = merge.map(|PossibleMerge { conflicts, held }| held.with_conflicts(conflicts)).transpose()?;
    Ok(Converted { outcome: TaskOutcome { files: reports, tables: written_rows(&writer) }, writer, held })
}

/// The counts of the tables that have rows.
pub(super) fn written_rows(writer: &ParquetWriter) -> TableCounts {
    let filled = writer.counts().filter(|&(name, rows)| rows > 0 && name != REJECTS);
    filled.map(|(name, inserted)| (name.to_owned(), Counts { inserted, ..Counts::default() })).collect()
}

struct Conversion<'a> {
    reading: &'a Reading,
    tables: &'a ParquetTables,
    output: TableOutput,
    file: MappedFile,
    checksummed: PerTable<Vec<ColumnId>>,
    merge: Option<PossibleMerge>,
    reports: Vec<(FileReport, Option<String>)>,
}

struct PossibleMerge {
    conflicts: Conflicts,
    held: HeldFiles,
}

impl<'a> Conversion<'a> {
    fn new(reading: &'a Reading, tables: &'a ParquetTables, writer: ParquetWriter) -> Result<Self> {
        let mut merge = None;
        if let Some(plan) = tables.plan()
            && tables.state == RowState::Merged
            && Conflicts::are_possible(plan)
        {
            let mut conflicts = Conflicts::new();
            if Conflicts::are_certain(plan) {
                conflicts.raise(Conflict::Removal);
                conflicts.commit()?;
            }
            merge = Some(PossibleMerge { conflicts, held: HeldFiles::new(plan) });
        }
        let output = TableOutput::new(tables, writer);
        let checksummed = tables.plan().map(Plan::checksummed_columns).unwrap_or_default();
        Ok(Self {
            reading,
            tables,
            output,
            file: MappedFile::new(tables.plan()),
            checksummed,
            merge,
            reports: Vec::new(),
        })
    }

    fn write_rows(&mut self, plan: &Plan, file: &mut InputFile, rows: &mut MappedFile) -> Result<()> {
        let mut conflicts = self.merge.as_mut().map(|merge| &mut merge.conflicts);
        if file.load.repeat_of.is_some()
            && let Some(conflicts) = &mut conflicts
        {
            conflicts.raise(Conflict::Removal);
            conflicts.commit()?;
        }
        let mut delivered = DeliveredRows {
            plan,
            checksummed: &self.checksummed,
            rules: RowRules { settings: &self.reading.settings, converter: &self.tables.converter },
            now: self.tables.now,
            interrupt: &self.reading.options.selection.interrupt,
            output: Some(&mut self.output),
            conflicts,
            // The values of rejected records can be counted only now, so every reject must be found.
            stops_at_conflict: file.account.is_none(),
        };
        file.take_faults(delivered.build(&file.load, rows)?)
    }

    fn commit(&mut self, file: &InputFile, rows: MappedFile) -> Result<()> {
        let rejects = self.tables.rejects_index();
        rows.rejects.pages().try_for_each(|page| self.output.writer.write(rejects, &page?))?;
        self.output.commit()?;
        let Some(PossibleMerge { conflicts, held }) = &mut self.merge else { return Ok(()) };
        conflicts.commit()?;
        held.add(file, rows)
    }
}

impl Destination for Conversion<'_> {
    type File = InputFile;

    fn write(&mut self, feed: usize, batch: Batch) -> Result<()> {
        match batch {
            Batch::Elements(table, rows) if self.tables.plan().is_none() => {
                self.output.writer.write(self.tables.first_schemas[feed] + table, &rows)
            }
            other => self.file.add(other),
        }
    }

    fn end_file(&mut self, _: usize, mut file: InputFile) -> Result<()> {
        let plan = self.tables.plan();
        let mut rows = std::mem::replace(&mut self.file, MappedFile::new(plan));
        if file.is_live()
            && let Some(plan) = plan
        {
            self.write_rows(plan, &mut file, &mut rows)?;
        }
        if file.is_live() {
            self.commit(&file, rows)?;
            file.load.status = Status::Loaded;
        } else {
            self.output.rollback()?;
            file.load.content_hash = file.load.content_hash.take().or(file.expected_hash.take());
            file.find_hash(self.reading);
        }
        self.reports.push((file.report(), file.load.content_hash));
        Ok(())
    }
}
