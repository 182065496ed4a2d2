//! The driver's side of a conversion. Each attempt at a task writes to its own folder, and only the parts that a task's
//! answer names are published.

use std::path::PathBuf;

use super::Cluster;
use super::driver::Driver;
use super::messages::{ClusterStep, ConvertedTask};
use crate::columnar::{OutputFolder, ParquetPart, ParquetWriter, unify_scales};
use crate::command::convert::{ConvertOptions, finish_report, publish};
use crate::destination::parquet::{self, HeldFiles, ParquetTables};
use crate::error::Result;
use crate::ingest::{Manifest, Reading, Report};

pub fn convert(
    reading: &Reading,
    files: &[PathBuf],
    options: &ConvertOptions<'_>,
    cluster: &mut dyn Cluster,
    report: &mut Report,
) -> Result<()> {
    let reading = &reading.without_database();
    let state = options.state;
    ParquetTables::check_feed(&reading.settings, state)?;
    let output = OutputFolder::claim(options.out, options.force)?;
    let mut driver = Driver::new(reading, cluster)?;
    let mut manifest = Manifest::new(true);
    let mut inputs = Vec::new();
    for round in Driver::rounds(reading, files) {
        for mut file in driver.survey(round)? {
            inputs.extend(file.location.take().zip(manifest.register(&mut file, reading)));
        }
    }
    let outline = manifest.outline(reading)?;
    let tables = ParquetTables::new(reading, outline.clone(), state)?;
    tables.feeds.iter().for_each(|feed| feed.warn_of_unmatched_paths(reading));

    let mut parts = Vec::new();
    let mut saved = Vec::new();
    for task in driver
        .assign::<_, ConvertedTask>(ClusterStep::Convert { outline, state, temporary: output.temporary() }, inputs)?
    {
        task.outcome.files.into_iter().try_for_each(|(file, hash)| manifest.note_read(file, hash))?;
        report.add(task.outcome.tables, Default::default());
        parts.extend(task.parts);
        saved.extend(task.held);
    }
    match tables.plan().map(|plan| HeldFiles::restore(plan, saved)).transpose()?.flatten() {
        Some(held) => {
            let folder = OutputFolder::create_task_folder(&output.temporary())?;
            let mut writer = ParquetWriter::new(&tables.schemas, Some(folder), reading.options.threads);
            report.tables = parquet::write_merged(reading, &tables, held, &mut manifest, &mut writer)?;
            parts = writer.into_parts()?;
        }
        None => remove_repeated_dimension_rows(driver.cluster, &tables, &output, &mut parts, report)?,
    }
    publish(output, &manifest, &tables, parts)?;
    finish_report(reading, &manifest, report)
}

/// Deduplicates the dimensions, since several tasks may have written the same row.
fn remove_repeated_dimension_rows(
    cluster: &mut dyn Cluster,
    tables: &ParquetTables,
    output: &OutputFolder,
    parts: &mut Vec<ParquetPart>,
    report: &mut Report,
) -> Result<()> {
    for table in tables.dimensions() {
        let files: Vec<PathBuf> =
            parts.iter().filter(|part| part.table == table).map(|part| part.path.clone()).collect();
        if files.len() > 1 {
            unify_scales(&parts.iter().filter(|part| part.table == table).cloned().collect::<Vec<_>>())?;
            let distinct = cluster.distinct(&files, &OutputFolder::create_task_folder(&output.temporary())?)?;
            report.tables.entry(table.clone()).or_default().inserted = distinct.iter().map(|(_, rows)| rows).sum();
            parts.retain(|part| part.table != table);
            parts.extend(distinct.into_iter().map(|(path, _)| ParquetPart { table: table.clone(), path }));
        }
    }
    Ok(())
}
