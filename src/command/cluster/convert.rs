//! The driver's side of a conversion. Each attempt at a task writes to its own folder, and only the parts that a task's
//! answer names are published.

use super::Cluster;
use super::driver::Driver;
use super::messages::{ClusterStep, ConvertedTask};
use crate::columnar::{OutputFolder, ParquetWriter, SharedPart, Workspace, unify_scales};
use crate::command::convert::{ConvertOptions, finish_report, publish};
use crate::destination::parquet::{self, HeldFiles, ParquetTables};
use crate::error::Result;
use crate::ingest::{Manifest, Reading, Report};
use crate::location::Location;
use crate::read::input::Input;

pub fn convert(
    reading: &Reading,
    files: &[Input],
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
    let workspace = &output.workspace;
    let step = ClusterStep::Convert { outline, state, workspace: workspace.location.clone() };
    for task in driver.assign::<_, ConvertedTask>(step, inputs)? {
        task.outcome.files.into_iter().try_for_each(|(file, hash)| manifest.note_read(file, hash))?;
        report.add(task.outcome.tables, Default::default());
        parts.extend(task.parts);
        saved.extend(task.held);
    }
    match tables.plan().map(|plan| HeldFiles::restore(plan, saved, workspace)).transpose()?.flatten() {
        Some(held) => {
            let folder = workspace.new_folder()?;
            let mut writer = ParquetWriter::new(&tables.schemas, Some(folder), reading.options.threads);
            report.tables = parquet::write_merged(reading, &tables, held, &mut manifest, &mut writer)?;
            parts = workspace.share_parts(writer.into_parts()?)?;
        }
        None => remove_repeated_dimension_rows(driver.cluster, &tables, workspace, &mut parts, report)?,
    }
    publish(output, &manifest, &tables, parts)?;
    finish_report(reading, &manifest, report)
}

/// Deduplicates the dimensions, since several tasks may have written the same row.
fn remove_repeated_dimension_rows(
    cluster: &mut dyn Cluster,
    tables: &ParquetTables,
    workspace: &Workspace,
    parts: &mut Vec<SharedPart>,
    report: &mut Report,
) -> Result<()> {
    for table in tables.dimensions() {
        let mut of_table: Vec<SharedPart> = parts.extract_if(.., |part| part.table == table).collect();
        unify_scales(&mut of_table, workspace)?;
        if let [first, _, ..] = of_table.as_slice() {
            let files: Vec<Location> = of_table.iter().map(|part| part.location.clone()).collect();
            let distinct = cluster.distinct(&files, &workspace.new_shared_folder()?)?;
            report.tables.entry(table.clone()).or_default().inserted = distinct.iter().map(|(_, rows)| rows).sum();
            of_table = distinct.into_iter().map(|(location, _)| SharedPart { location, ..first.clone() }).collect();
        }
        parts.extend(of_table);
    }
    Ok(())
}
