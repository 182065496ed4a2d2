//! The destination of `check`, which builds each file's rows to find their problems and then discards them.

use super::scratch::{HeldLoad, ScratchMerge};
use crate::error::{Error, Result};
use crate::ingest::{CompiledFeed, Destination, InputFile, Manifest, Reading};
use crate::problem::Warnings;
use crate::rows::{Conflict, Conflicts, DeliveredRows, MappedFile, RowRules};
use crate::shape::plan::{ColumnId, ColumnSource, NoDatabase, PerTable, Plan, TablePlan};
use crate::shape::sink::Batch;
use crate::store::merge::MergePurpose;
use crate::value::Converter;

pub struct Nowhere<'a> {
    reading: &'a Reading,
    feeds: &'a [CompiledFeed],
    converter: &'a Converter,
    now: i64,
    manifest: &'a mut Manifest,
    file: MappedFile,
    checksummed: PerTable<Vec<ColumnId>>,
}

impl<'a> Nowhere<'a> {
    pub fn new(
        reading: &'a Reading,
        feeds: &'a [CompiledFeed],
        converter: &'a Converter,
        now: i64,
        manifest: &'a mut Manifest,
    ) -> Self {
        let plan = feeds.first().and_then(CompiledFeed::plan);
        let checksummed = plan.map(Plan::checksummed_columns).unwrap_or_default();
        Self { reading, feeds, converter, now, manifest, file: MappedFile::new(plan), checksummed }
    }

    /// Checks the file as if it were the first of a new feed.
    fn check_rows(&self, feed: &CompiledFeed, plan: &Plan, file: &mut InputFile, mut rows: MappedFile) -> Result<()> {
        let mut conflicts = Conflicts::new();
        let mut delivered = DeliveredRows {
            plan,
            checksummed: &self.checksummed,
            rules: RowRules { settings: &self.reading.settings, converter: self.converter },
            now: self.now,
            interrupt: &self.reading.options.selection.interrupt,
            output: None,
            conflicts: Some(&mut conflicts),
            stops_at_conflict: false,
        };
        file.take_faults(delivered.build(&file.load, &mut rows)?)?;
        conflicts.commit()?;
        let has_repeated_key = conflicts.finish()?.0 == Some(Conflict::RepeatedKey);
        if file.is_live() && has_repeated_key && plan.tables.iter().all(can_merge_without_database) {
            let warnings = self.duplicate_key_warnings(feed, file, rows)?;
            file.warnings.extend(warnings);
        }
        Ok(())
    }

    /// Only the merge knows which of two rows with one key wins.
    fn duplicate_key_warnings(&self, feed: &CompiledFeed, file: &InputFile, rows: MappedFile) -> Result<Warnings> {
        let merge = ScratchMerge {
            reading: self.reading,
            catalog: &feed.catalog,
            known_tables: &mut NoDatabase,
            converter: self.converter,
            now: self.now,
            purpose: MergePurpose::Check,
        };
        let mut duplicates = Warnings::default();
        let mut merged = match merge.run(vec![HeldLoad::of(file)], rows) {
            // The feed may be meant for user tables with names that SQLite cannot create.
            Err(Error::SetUp(_)) => return Ok(duplicates),
            other => other?,
        };
        let all = merged.warnings.remove(&file.load.id).unwrap_or_default().into_list().into_iter();
        all.filter(|warning| warning.first.violation.rule == "duplicateKey")
            .for_each(|warning| duplicates.add(warning));
        Ok(duplicates)
    }
}

/// Whether no lookup affects which of the table's rows wins.
fn can_merge_without_database(table: &TablePlan) -> bool {
    let watermark = table.watermark().into_iter().flat_map(|watermark| &watermark.columns);
    let mut deciding = table.key().iter().chain(table.version()).chain(table.scope()).chain(watermark);
    deciding.all(|&column| table.inputs.iter().all(|input| !matches!(input.sources[column], ColumnSource::Lookup(_))))
}

impl Destination for Nowhere<'_> {
    type File = InputFile;

    fn write(&mut self, _: usize, batch: Batch) -> Result<()> {
        self.file.add(batch)
    }

    fn end_file(&mut self, feed: usize, mut file: InputFile) -> Result<()> {
        let feed = &self.feeds[feed];
        let rows = std::mem::replace(&mut self.file, MappedFile::new(feed.plan()));
        if file.is_live()
            && let Some(plan) = feed.plan()
        {
            self.check_rows(feed, plan, &mut file, rows)?;
        }
        self.manifest.note_read(file.report(), None)
    }
}
