//! `convert`: files to Parquet, or to Arrow data in memory, with no database.
//!
//! A first pass gives the `roster`, which numbers the inputs and grows the `outline` of their feeds. From that alone
//! follow the `tables`, so any process can then do a `task` of some inputs.

mod assembly;
mod dimensions;
mod mapped;
mod outline;
mod reader;
mod reports;
mod roster;
mod tables;
mod task;

use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;

pub use self::outline::Outline;
pub use self::reports::{REJECTS, file_row, files_schema, rejects_schema};
pub use self::roster::{Roster, Ticket};
pub use self::tables::Tables;
pub use self::task::{TaskOutcome, run_task};
use super::input_file::InputFile;
use super::{Reading, Report, reading_task};
use crate::columnar::{Output, Part, TableSchema, Writer};
use crate::error::{Error, Result};
use crate::read::input::Source;
use crate::shape::feed::{Settings, Staging};
use crate::workers::Threads;

/// Refuses a feed that needs a database, and gives the reading that a conversion goes by.
pub fn prepare(reading: &Reading) -> Result<Reading> {
    let mut settings = reading.settings.clone();
    let mut columns = reading.settings.file.tables().values().flat_map(|table| table.listed_columns());
    if let Some((name, _)) = columns.find(|(_, column)| column.get_ref().0.lookup.is_some()) {
        let reason = format!(
            "{}: a lookup needs a database; map the value that it matches, or load and then export",
            name.get_ref()
        );
        return Err(settings.file.error(name.span(), reason));
    }
    if settings.has_tables() {
        (settings.staging, settings.stored.keys.staging) = (Staging::Mapped, Some(Staging::Mapped));
        // Its tables are the same whatever root a file has.
        settings.stored.keys.name.get_or_insert_with(|| "conversion".to_owned());
    }
    Ok(Reading { settings, ..reading.clone() })
}

pub fn warn_of_stored_rows(settings: &Settings) {
    let keys = settings.keys_for_stored_rows();
    if !keys.is_empty() {
        tracing::warn!(
            "rows are written as they are delivered; with no stored rows, these do not apply: {}",
            keys.join(", ")
        );
    }
}

pub fn convert(reading: &Reading, files: &[PathBuf], out: &Path, force: bool, report: &mut Report) -> Result<()> {
    let reading = &prepare(reading)?;
    let output = Output::claim(out, force)?;
    let Converted { roster, tables, writer } = run(reading, files, Some(Output::workplace(&output.temporary())?))?;
    publish(output, roster, &tables, writer.into_parts()?, report)?;
    report.warn_of_unmapped(&reading.settings);
    Ok(())
}

/// The same in memory, with no `_files`.
pub fn read(reading: &Reading, files: &[PathBuf], report: &mut Report) -> Result<Vec<(TableSchema, Vec<RecordBatch>)>> {
    let reading = &prepare(reading)?;
    let Converted { roster, tables, writer } = run(reading, files, None)?;
    roster.report(report);
    report.warn_of_unmapped(&reading.settings);
    let all = tables.schemas.into_iter().zip(writer.into_batches()?);
    Ok(all.filter(|(schema, batches)| schema.name != REJECTS || !batches.is_empty()).collect())
}

/// Adds `_files` to the parts of all tasks, and moves them into place.
pub fn publish(
    output: Output,
    roster: Roster,
    tables: &Tables,
    mut parts: Vec<Part>,
    report: &mut Report,
) -> Result<()> {
    if !roster.has_loaded_any() && output.has_earlier_output() {
        tracing::warn!("no file was converted, so the tables of the earlier run stay, without _SUCCESS");
        roster.report(report);
        return Ok(());
    }
    // An empty `_files` would make the next run refuse the folder.
    if roster.is_empty() {
        roster.report(report);
        return Ok(());
    }
    let files = files_schema();
    let mut writer =
        Writer::new(std::slice::from_ref(&files), Some(Output::workplace(&output.temporary())?), Threads::default());
    roster.write_files(&mut writer)?;
    parts.extend(writer.into_parts()?);
    let schemas: Vec<TableSchema> =
        tables.schemas.iter().filter(|own| own.name != REJECTS).cloned().chain([files]).collect();
    output.publish(parts, &schemas, roster.has_loaded_any())?;
    roster.report(report);
    Ok(())
}

struct Converted {
    roster: Roster,
    tables: Tables,
    writer: Writer,
}

fn run(reading: &Reading, files: &[PathBuf], folder: Option<PathBuf>) -> Result<Converted> {
    warn_of_stored_rows(&reading.settings);
    let _task = reading_task("reading", files, 1 + u64::from(reading.scans()));
    let (mut roster, mut entered) = (Roster::default(), Vec::new());
    for path in files {
        entered.push(Entered::survey(reading, path, files.len() == 1, &mut roster)?);
    }
    let tables = Tables::new(reading, roster.outline(reading))?;
    tables.warn(reading);
    let mut writer = Writer::new(&tables.schemas, folder, reading.options.threads);
    let inputs = |take: &mut dyn FnMut(Source, Ticket) -> Result<()>| {
        entered.into_iter().try_for_each(|file| file.each(reading, take))
    };
    roster.take(run_task(reading, &tables, &mut writer, inputs)?);
    Ok(Converted { roster, tables, writer })
}

/// A file that has been surveyed.
struct Entered<'a> {
    path: &'a Path,
    /// One for each of its sources. Those with none are not converted.
    tickets: Vec<Option<Ticket>>,
    /// Its sources, if it is a pipe and so cannot be opened again.
    held: Option<Vec<Source>>,
}

impl<'a> Entered<'a> {
    fn survey(reading: &Reading, path: &'a PathBuf, is_only_file: bool, roster: &mut Roster) -> Result<Self> {
        let is_pipe = path == Path::new("-") || !path.is_file();
        let mut entered = Self { path, tickets: Vec::new(), held: is_pipe.then(Vec::new) };
        reading.each_source(std::slice::from_ref(path), |source| {
            let is_alone = is_only_file && !reading.options.selection.splits_archives;
            let mut input = if is_alone {
                InputFile::surveyed_alone(source, reading)
            } else {
                InputFile::surveyed(source, reading)
            };
            entered.tickets.push(roster.enter(&mut input, reading));
            if let Some(held) = &mut entered.held {
                held.push(input.source);
            }
            Ok(())
        })?;
        Ok(entered)
    }

    fn each(self, reading: &Reading, take: &mut dyn FnMut(Source, Ticket) -> Result<()>) -> Result<()> {
        match self.held {
            Some(held) => held
                .into_iter()
                .zip(self.tickets)
                .try_for_each(|(source, ticket)| ticket.map_or(Ok(()), |ticket| take(source, ticket))),
            None => each_with_ticket(reading, self.path, self.tickets, take),
        }
    }
}

/// Passes on those of a file's sources that have a ticket, given one or none for each in turn.
pub fn each_with_ticket<T>(
    reading: &Reading,
    path: &Path,
    tickets: Vec<Option<T>>,
    take: &mut dyn FnMut(Source, T) -> Result<()>,
) -> Result<()> {
    if tickets.iter().all(Option::is_none) {
        return Ok(());
    }
    let mut tickets = tickets.into_iter();
    reading.each_source(&[path.to_owned()], |source| {
        tickets.next().flatten().map_or(Ok(()), |ticket| take(source, ticket))
    })?;
    match tickets.flatten().next() {
        Some(_) => Err(Error::Disk(format!("{} has changed while it was being read", path.display()))),
        None => Ok(()),
    }
}
