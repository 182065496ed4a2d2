//! Carries out one task.

use std::path::Path;

use serde::Serialize;

use super::messages::{self, Answer, Assignment, Converted, Job, Step, Surveys};
use crate::columnar::{Output, Writer};
use crate::command::convert::{self, Outline, Tables, Ticket, each_with_ticket};
use crate::command::input_file::InputFile;
use crate::command::load::{MAX_BYTES, MAX_FILES, StagedFile};
use crate::command::{LoadOptions, Loader, Reading, check};
use crate::error::{Error, Result};
use crate::problem::Problems;
use crate::store::engine::DbUrl;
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
        Step::Convert { outline, temporary } => answer(convert(reading, outline, &temporary, messages::decode(task)?)?),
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
            surveys.push(InputFile::surveyed(source, reading).into());
            Ok(())
        })?;
        Ok(surveys)
    };
    files.into_iter().map(of_file).collect()
}

fn convert(reading: &Reading, outline: Outline, temporary: &Path, files: Vec<Assignment<Ticket>>) -> Result<Converted> {
    let tables = Tables::new(reading, outline)?;
    let mut writer = Writer::new(&tables.schemas, Some(Output::workplace(temporary)?), Threads::default());
    let outcome = convert::run_task(reading, &tables, &mut writer, |take| {
        files.into_iter().try_for_each(|file| each_with_ticket(reading, file.path.as_ref(), file.tickets, take))
    })?;
    Ok(Converted { outcome, parts: writer.into_parts()? })
}

fn validate(reading: &Reading, files: Vec<Assignment<bool>>) -> Result<Vec<Option<Problems>>> {
    in_groups(
        reading,
        files,
        |_, _| {},
        |inputs| {
            check::weed_out(reading, inputs)?;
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
        each_with_ticket(reading, file.path.as_ref(), file.tickets, &mut |source, ticket| {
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
