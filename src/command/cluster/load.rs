//! The driver's side of a load, which is an ordinary load whose files are staged by the executors.

use std::collections::HashMap;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Cluster;
use super::driver::Driver;
use super::messages::ClusterStep;
use crate::destination::database::{LoadOptions, Loader, StagedFile, Stagers};
use crate::error::{Error, Result};
use crate::ingest::{InputFile, Reading, Report};
use crate::problem::Problems;
use crate::read::input::Input;
use crate::sql::engine::DbUrl;

/// Loads files on a cluster. `database` must resolve to the same database on every executor.
pub fn load(
    reading: &Reading,
    files: &[Input],
    database: &str,
    options: LoadOptions,
    cluster: &mut dyn Cluster,
    report: &mut Report,
) -> Result<()> {
    if options.retry_rejects {
        return Err(Error::Usage("rejected records are retried by one process, not by a cluster".to_owned()));
    }
    let url = DbUrl::parse(database)?;
    let database = url.absolute_path()?.unwrap_or_else(|| database.to_owned());
    let mut executors =
        Executors { driver: Driver::new(reading, cluster)?, reading, database, staged_rejects: HashMap::new() };
    Loader::connect(&url, reading, options)?.run_with(&mut executors, files, report)?;
    // If the merge has rejected more records, the value counts are outdated, and only the executor could recount them.
    for file in &mut report.files {
        let staged = file.load_id.and_then(|id| executors.staged_rejects.get(&id));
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
    /// How many records of each load were rejected before the merge.
    staged_rejects: HashMap<i64, u64>,
}

impl Executors<'_> {
    /// Runs a step for the live inputs, and returns one answer for each.
    fn run_step<T: Serialize, A: DeserializeOwned>(
        &mut self,
        step: ClusterStep,
        inputs: &[InputFile],
        argument: impl Fn(&InputFile) -> T,
    ) -> Result<Vec<A>> {
        let located = |input: &InputFile| {
            let location = input.location.clone().ok_or_else(|| Error::internal("an input has not been surveyed"))?;
            Ok((location, argument(input)))
        };
        let arguments = inputs.iter().filter(|input| input.is_live()).map(located).collect::<Result<_>>()?;
        Ok(self.driver.assign::<T, Vec<A>>(step, arguments)?.into_iter().flatten().collect())
    }
}

impl Stagers for Executors<'_> {
    fn survey(&mut self, files: &mut &[Input]) -> Result<Vec<InputFile>> {
        let round = Driver::rounds(self.reading, files).next().unwrap_or_default();
        *files = &files[round.len()..];
        self.driver.survey(round)
    }

    fn validate(&mut self, inputs: &[InputFile]) -> Result<Vec<Option<Problems>>> {
        self.run_step(ClusterStep::Validate, inputs, |_| true)
    }

    fn stage(&mut self, feed: &str, inputs: &[InputFile]) -> Result<Vec<StagedFile>> {
        let step = ClusterStep::Stage { database: self.database.clone(), feed: feed.to_owned() };
        let staged_files: Vec<StagedFile> = self.run_step(step, inputs, |input| input.load.id)?;
        self.staged_rejects.extend(staged_files.iter().map(|file| (file.load_id, file.rejected_records)));
        Ok(staged_files)
    }
}
