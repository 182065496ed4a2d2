//! The driver's side of a conversion. Each attempt at a task writes to a folder of its own, and only the parts that
//! an answer names are published.

use std::path::{Path, PathBuf};

use super::Cluster;
use super::driver::Driver;
use super::messages::{Converted, Step};
use crate::columnar::{Output, Part};
use crate::command::convert::{self, Roster, Tables};
use crate::command::{Reading, Report};
use crate::error::Result;

pub fn convert(
    reading: &Reading,
    files: &[PathBuf],
    out: &Path,
    force: bool,
    cluster: &mut dyn Cluster,
    report: &mut Report,
) -> Result<()> {
    let reading = &convert::prepare(reading)?;
    convert::warn_of_stored_rows(&reading.settings);
    let output = Output::claim(out, force)?;
    let mut driver = Driver::new(reading, cluster)?;
    let (mut roster, mut tickets) = (Roster::default(), Vec::new());
    for some in Driver::rounds(reading, files) {
        for mut input in driver.survey(some)? {
            tickets.extend(input.place.take().zip(roster.enter(&mut input, reading)));
        }
    }
    let outline = roster.outline(reading);
    let tables = Tables::new(reading, outline.clone())?;
    tables.warn(reading);

    let mut parts = Vec::new();
    for answer in driver.assign(Step::Convert { outline, temporary: output.temporary() }, tickets)? {
        let Converted { outcome, parts: own } = answer;
        roster.take(outcome);
        parts.extend(own);
    }
    for table in tables.dimensions() {
        let files: Vec<PathBuf> = parts.iter().filter(|part| part.table == table).map(|own| own.path.clone()).collect();
        if files.len() > 1 {
            let distinct = driver.cluster.distinct(&files, &Output::workplace(&output.temporary())?)?;
            roster.set_rows(&table, distinct.iter().map(|(_, rows)| rows).sum());
            parts.retain(|part| part.table != table);
            parts.extend(distinct.into_iter().map(|(path, _)| Part { table: table.clone(), path }));
        }
    }
    convert::publish(output, roster, &tables, parts, report)?;
    report.warn_of_unmapped(&reading.settings);
    Ok(())
}
