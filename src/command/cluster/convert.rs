//! The driver's side of a conversion. Each attempt at a task writes to a folder of its own, and only the parts that
//! an answer names are published.

use std::path::PathBuf;

use super::Cluster;
use super::driver::Driver;
use super::messages::{ConvertedTask, Step};
use crate::columnar::{Output, Part, Writer};
use crate::command::convert::{ConvertOptions, finish_report, publish};
use crate::destination::parquet::{self, HeldFiles, Tables};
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
    Tables::check_feed(&reading.settings, state)?;
    let output = Output::claim(options.out, options.force)?;
    let mut driver = Driver::new(reading, cluster)?;
    let mut manifest = Manifest::new(true);
    let mut inputs = Vec::new();
    for round in Driver::rounds(reading, files) {
        for mut file in driver.survey(round)? {
            inputs.extend(file.place.take().zip(manifest.enter(&mut file, reading)));
        }
    }
    let outline = manifest.outline(reading);
    let tables = Tables::new(reading, outline.clone(), state)?;
    tables.feeds.iter().for_each(|feed| feed.warn_of_unmatched_paths(reading));

    let mut parts = Vec::new();
    let mut saved = Vec::new();
    for task in
        driver.assign::<_, ConvertedTask>(Step::Convert { outline, state, temporary: output.temporary() }, inputs)?
    {
        task.outcome.files.into_iter().try_for_each(|(file, hash)| manifest.note_read(file, hash))?;
        report.add(task.outcome.tables, Default::default());
        parts.extend(task.parts);
        saved.extend(task.held);
    }
    match tables.plan().map(|plan| HeldFiles::restore(plan, saved)).transpose()?.flatten() {
        Some(held) => {
            let folder = Output::workplace(&output.temporary())?;
            let mut writer = Writer::new(&tables.schemas, Some(folder), reading.options.threads);
            report.tables = parquet::write_merged(reading, &tables, held, &mut manifest, &mut writer)?;
            parts = writer.into_parts()?;
        }
        None => remove_repeated_dimension_rows(driver.cluster, &tables, &output, &mut parts, report)?,
    }
    publish(output, &manifest, &tables, parts)?;
    finish_report(reading, &manifest, report)
}

/// Several tasks may have written the same row of a dimension.
fn remove_repeated_dimension_rows(
    cluster: &mut dyn Cluster,
    tables: &Tables,
    output: &Output,
    parts: &mut Vec<Part>,
    report: &mut Report,
) -> Result<()> {
    for table in tables.dimensions() {
        let files: Vec<PathBuf> =
            parts.iter().filter(|part| part.table == table).map(|part| part.path.clone()).collect();
        if files.len() > 1 {
            let distinct = cluster.distinct(&files, &Output::workplace(&output.temporary())?)?;
            report.tables.entry(table.clone()).or_default().inserted = distinct.iter().map(|(_, rows)| rows).sum();
            parts.retain(|part| part.table != table);
            parts.extend(distinct.into_iter().map(|(path, _)| Part { table: table.clone(), path }));
        }
    }
    Ok(())
}
