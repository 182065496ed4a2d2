//! `convert` and `read`: files to Parquet, or to Arrow data in memory.

use std::path::PathBuf;

use arrow_array::RecordBatch;

use crate::columnar::{OutputFolder, ParquetWriter, SharedPart, TableSchema};
use crate::destination::parquet::{self, Converted, ParquetTables, REJECTS, RowState};
use crate::error::Result;
use crate::ingest::{self, Manifest, Reading, Report, SurveyedFiles};
use crate::location::Location;
use crate::read::input::Input;
use crate::workers::Threads;

pub struct ConvertOptions<'a> {
    pub out: &'a Location,
    /// Replace what an earlier run wrote there.
    pub force: bool,
    pub state: RowState,
}

pub fn convert(reading: &Reading, files: &[Input], options: &ConvertOptions<'_>, report: &mut Report) -> Result<()> {
    ParquetTables::check_feed(&reading.settings, options.state)?;
    let output = OutputFolder::claim(options.out, options.force)?;
    let new_folder = || output.workspace.new_folder().map(Some);
    let ConvertedRun { manifest, tables, writer } = run(reading, files, options.state, &new_folder, report)?;
    let parts = output.workspace.share_parts(writer.into_parts()?)?;
    publish(output, &manifest, &tables, parts)?;
    finish_report(reading, &manifest, report)
}

/// Returns the tables in memory, without `_files`.
pub fn read(
    reading: &Reading,
    files: &[Input],
    state: RowState,
    report: &mut Report,
) -> Result<Vec<(TableSchema, Vec<RecordBatch>)>> {
    ParquetTables::check_feed(&reading.settings, state)?;
    let ConvertedRun { manifest, writer, .. } = run(reading, files, state, &|| Ok(None), report)?;
    finish_report(reading, &manifest, report)?;
    let all = writer.into_batches()?.into_iter();
    Ok(all.filter(|(schema, batches)| schema.name != REJECTS || !batches.is_empty()).collect())
}

struct ConvertedRun {
    manifest: Manifest,
    tables: ParquetTables,
    writer: ParquetWriter,
}

/// Converts the files. `new_folder` returns the folder for a writer's parts, or `None` to keep the rows in memory.
fn run(
    reading: &Reading,
    inputs: &[Input],
    state: RowState,
    new_folder: &dyn Fn() -> Result<Option<PathBuf>>,
    report: &mut Report,
) -> Result<ConvertedRun> {
    let reading = &reading.without_database();
    let _task = ingest::reading_task("reading", inputs, 1 + u64::from(reading.scans()));
    let may_repeat = inputs.len() > 1 || reading.options.selection.splits_archives;
    let mut manifest = Manifest::new(true);
    let files = SurveyedFiles::new(reading, inputs, may_repeat, |file| {
        if !file.is_live() {
            file.find_hash(reading);
        }
        manifest.register(file, reading)
    })?;
    report.files = manifest.failures()?;
    let tables = ParquetTables::new(reading, manifest.outline(reading)?, state)?;
    tables.feeds.iter().for_each(|feed| feed.warn_of_unmatched_paths(reading));

    report.table_trees.insert(String::new(), tables.tree());

    let new_writer = |threads| new_folder().map(|folder| ParquetWriter::new(&tables.schemas, folder, threads));
    let Converted { outcome, mut writer, held } =
        parquet::convert_files(reading, &tables, new_writer(reading.options.threads)?, |submit| {
            files.submit(reading, submit)
        })?;
    outcome.files.into_iter().try_for_each(|(file, hash)| manifest.note_read(file, hash))?;
    report.tables = outcome.tables;
    if let Some(held) = held.filter(|held| held.needs_merge) {
        // glibc keeps freed memory by thread. So one new thread both merges and encodes, in the memory that it inherits
        // from the finished thread that wrote the rows.
        writer = new_writer(Threads::default())?;
        let merge = || parquet::write_merged(reading, &tables, held, &mut manifest, &mut writer);
        report.tables = super::on_dedicated_thread(merge)??;
    }
    Ok(ConvertedRun { manifest, tables, writer })
}

/// Adds `_files` to the parts, and moves them into place.
pub(super) fn publish(
    output: OutputFolder,
    manifest: &Manifest,
    tables: &ParquetTables,
    mut parts: Vec<SharedPart>,
) -> Result<()> {
    if !manifest.has_loaded_any() && output.has_earlier_output() {
        tracing::warn!("no file was converted, so the tables of the earlier run stay, without _SUCCESS");
        return Ok(());
    }
    // An empty `_files` would make the next run refuse the folder.
    if manifest.is_empty() {
        return Ok(());
    }
    let files = parquet::files_schema();
    let folder = output.workspace.new_folder()?;
    let mut writer = ParquetWriter::new(std::slice::from_ref(&files), Some(folder), Threads::default());
    for load in manifest.loads() {
        let (load, has_id) = load?;
        writer.write(0, &parquet::file_row(&load, has_id))?;
        writer.commit()?;
    }
    parts.extend(output.workspace.share_parts(writer.into_parts()?)?);
    let schemas: Vec<TableSchema> =
        tables.schemas.iter().filter(|schema| schema.name != REJECTS).cloned().chain([files]).collect();
    output.publish(parts, &schemas, manifest.has_loaded_any())
}

pub(super) fn finish_report(reading: &Reading, manifest: &Manifest, report: &mut Report) -> Result<()> {
    report.files = manifest.reports()?;
    report.warn_of_unmapped(&reading.settings);
    Ok(())
}
