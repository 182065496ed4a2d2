//! Carries out one task.

use std::path::Path;

use serde::Serialize;

use super::messages::{self, Answer, Assignment, ConvertedTask, Job, Step, Surveys};
use crate::columnar::{Output, Writer};
use crate::destination::database::{LoadOptions, Loader, MAX_BYTES, MAX_FILES, StagedFile, prevalidate};
use crate::destination::parquet::{self, Converted, Tables};
use crate::error::{Error, Result};
use crate::ingest::{InputFile, Reading, TaskInput, each_assigned};
use crate::problem::Problems;
use crate::sql::engine::DbUrl;
use crate::workers::Threads;

/// It fails only where another attempt may succeed. Any other error is its answer, for the driver to report.
pub fn run_task(job: &str, task: &str) -> Result<String> {
    match attempt(job, task) {
        Err(error) if !error.is_transient() => messages::encode(&Answer::<()>::Err(error.to_string())),
        other => other,
    }
}

/// The database that a job's tasks connect to, if they need one.
pub fn database_of(job: &str) -> Result<Option<String>> {
    let Job { step, .. } = messages::decode(job)?;
    Ok(if let Step::Stage { database, .. } = step { Some(database) } else { None })
}

fn attempt(job: &str, task: &str) -> Result<String> {
    let Job { feed, step } = messages::decode(job)?;
    let reading = &feed.unpack()?;
    match step {
        Step::Survey => answer(survey(reading, messages::decode(task)?)?),
        Step::Convert { outline, state, temporary } => {
            answer(convert(reading, &Tables::new(reading, outline, state)?, &temporary, messages::decode(task)?)?)
        }
        Step::Validate => answer(validate(reading, messages::decode(task)?)?),
        Step::Stage { database, feed } => answer(stage(reading, &database, &feed, messages::decode(task)?)?),
    }
}

fn answer(result: impl Serialize) -> Result<String> {
    messages::encode(&Answer::Ok(result))
}

fn survey(reading: &Reading, files: Vec<Assignment<()>>) -> Result<Vec<Surveys>> {
    let of_file = |file: Assignment<()>| {
        let mut surveys = Vec::new();
        reading.each_source(&[file.path.into()], |source| {
            let mut file = InputFile::new(source);
            file.survey(reading, true);
            surveys.push(file.into());
            Ok(())
        })?;
        Ok(surveys)
    };
    files.into_iter().map(of_file).collect()
}

fn convert(
    reading: &Reading,
    tables: &Tables,
    temporary: &Path,
    files: Vec<Assignment<TaskInput>>,
) -> Result<ConvertedTask> {
    let writer = Writer::new(&tables.schemas, Some(Output::workplace(temporary)?), Threads::default());
    let Converted { outcome, writer, held } = parquet::convert_files(reading, tables, writer, |submit| {
        let take = &mut |source, input: TaskInput| submit(input.feed, input.open(source));
        files.into_iter().try_for_each(|file| each_assigned(reading, file.path.as_ref(), file.tickets, take))
    })?;
    let held = held.map(|held| held.save(&Output::workplace(temporary)?)).transpose()?;
    Ok(ConvertedTask { outcome, parts: writer.into_parts()?, held })
}

fn validate(reading: &Reading, files: Vec<Assignment<bool>>) -> Result<Vec<Option<Problems>>> {
    in_groups(
        reading,
        files,
        |_, _| {},
        |inputs| {
            prevalidate(reading, inputs)?;
            Ok(inputs.iter().map(|input| (!input.is_live()).then(|| input.load.problems.clone())).collect())
        },
    )
}

/// Each ticket is the id of a load that the driver has entered in the ledger.
fn stage(reading: &Reading, database: &str, feed: &str, files: Vec<Assignment<i64>>) -> Result<Vec<StagedFile>> {
    let url = DbUrl::parse(database)?;
    if url.is_absent() {
        return Err(Error::Usage(format!("an executor cannot reach {url}, which must be on storage that all share")));
    }
    let mut loader = Loader::connect(&url, reading, LoadOptions::default())?;
    in_groups(reading, files, |input, id| input.load.id = id, |inputs| loader.stage_for_driver(feed, inputs))
}

/// Passes on the sources that have tickets, as many at a time as a load would hold.
fn in_groups<T, A>(
    reading: &Reading,
    files: Vec<Assignment<T>>,
    take_ticket: impl Fn(&mut InputFile, T),
    mut work: impl FnMut(&mut [InputFile]) -> Result<Vec<A>>,
) -> Result<Vec<A>> {
    let (mut group, mut bytes, mut answers) = (Vec::new(), 0, Vec::new());
    for file in files {
        each_assigned(reading, file.path.as_ref(), file.tickets, &mut |source, ticket| {
            bytes += source.size;
            let mut input = InputFile::new(source);
            take_ticket(&mut input, ticket);
            group.push(input);
            if group.len() >= MAX_FILES || bytes >= MAX_BYTES {
                answers.extend(work(&mut std::mem::take(&mut group))?);
                bytes = 0;
            }
            Ok(())
        })?;
    }
    if !group.is_empty() {
        answers.extend(work(&mut group)?);
    }
    Ok(answers)
}
