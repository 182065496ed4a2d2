//! The driver's side of a load: an ordinary one, whose files are staged by the executors.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Cluster;
use super::driver::Driver;
use super::messages::Step;
use crate::destination::database::{LoadOptions, Loader, StagedFile, Stagers};
use crate::error::{Error, Result};
use crate::ingest::{InputFile, Reading, Report};
use crate::problem::Problems;
use crate::sql::engine::DbUrl;

/// `database` must lead each executor to the same one.
pub fn load(
    reading: &Reading,
    files: &[PathBuf],
    database: &str,
    options: LoadOptions,
    cluster: &mut dyn Cluster,
    report: &mut Report,
) -> Result<()> {
    if options.retry_rejects {
        return Err(Error::Usage("rejected records are retried by one process, not by a cluster".to_owned()));
    }
    let url = DbUrl::parse(database)?;
    let database = match &url {
        DbUrl::Sqlite(path) => {
            let absolute = std::path::absolute(path).map_err(|cause| Error::Usage(format!("{url}: {cause}")))?;
            absolute.to_string_lossy().into_owned()
        }
        _ => database.to_owned(),
    };
    let mut executors =
        Executors { driver: Driver::new(reading, cluster)?, reading, database, set_aside: HashMap::new() };
    Loader::connect(&url, reading, options)?.run_with(&mut executors, files, report)?;
    // Only the process that has read a file could count its values again.
    for file in &mut report.files {
        let staged = file.load_id.and_then(|id| executors.set_aside.get(&id));
        if staged.is_some_and(|&records| records < file.rejected_records) {
            file.values = None;
        }
    }
    Ok(())
}

struct Executors<'a> {
    driver: Driver<'a>,
    reading: &'a Reading,
    database: String,
    /// How many records of each load were set aside before its merge.
    set_aside: HashMap<i64, u64>,
}

impl Executors<'_> {
    /// Returns one answer for each of the live inputs.
    fn each<T: Serialize, A: DeserializeOwned>(
        &mut self,
        step: Step,
        inputs: &[InputFile],
        ticket: impl Fn(&InputFile) -> T,
    ) -> Result<Vec<A>> {
        let placed = |input: &InputFile| {
            let place = input.place.clone().ok_or_else(|| Error::internal("an input has not been surveyed"))?;
            Ok((place, ticket(input)))
        };
        let tickets = inputs.iter().filter(|input| input.is_live()).map(placed).collect::<Result<_>>()?;
        Ok(self.driver.assign::<T, Vec<A>>(step, tickets)?.into_iter().flatten().collect())
    }
}

impl Stagers for Executors<'_> {
    fn survey(&mut self, files: &mut &[PathBuf]) -> Result<Vec<InputFile>> {
        let some = Driver::rounds(self.reading, files).next().unwrap_or_default();
        *files = &files[some.len()..];
        self.driver.survey(some)
    }

    fn validate(&mut self, inputs: &[InputFile]) -> Result<Vec<Option<Problems>>> {
        self.each(Step::Validate, inputs, |_| true)
    }

    fn stage(&mut self, feed: &str, inputs: &[InputFile]) -> Result<Vec<StagedFile>> {
        let step = Step::Stage { database: self.database.clone(), feed: feed.to_owned() };
        let staged_files: Vec<StagedFile> = self.each(step, inputs, |input| input.load.id)?;
        self.set_aside.extend(staged_files.iter().map(|own| (own.load_id, own.rejected_records)));
        Ok(staged_files)
    }
}
