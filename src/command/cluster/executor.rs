//! Runs one task on an executor.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::messages::{self, Answer, ClusterJob, ClusterStep, ConvertedTask, Surveys, TaskFile};
use crate::columnar::{ParquetWriter, Workspace};
use crate::destination::database::{LoadOptions, Loader, MAX_BYTES, MAX_FILES, StagedFile, prevalidate};
use crate::destination::parquet::{self, Converted, ParquetTables};
use crate::error::{Error, Result};
use crate::ingest::{InputFile, Reading, TaskInput, each_assigned};
use crate::problem::Problems;
use crate::read::input::Input;
use crate::sql::engine::DbUrl;
use crate::workers::Threads;

/// Runs a task. Only transient errors are returned as errors; any other is encoded in the answer, for the driver to
/// report.
pub fn run_task(job: &str, task: &str) -> Result<String> {
    match attempt(job, task) {
        Err(error) if !error.is_transient() => messages::encode(&Answer::<()>::Err(error.to_string())),
        other => other,
    }
}

/// The database that a job's tasks connect to, if they need one.
pub fn database_of(job: &str) -> Result<Option<String>> {
    let ClusterJob { step, .. } = messages::decode(job)?;
    Ok(if let ClusterStep::Stage { database, .. } = step { Some(database) } else { None })
}

fn attempt(job: &str, task: &str) -> Result<String> {
    let ClusterJob { feed, step } = messages::decode(job)?;
    let reading = &feed.unpack()?;
    match step {
        ClusterStep::Survey => answer(survey(reading, files_of(task)?)?),
        ClusterStep::Convert { outline, state, workspace } => answer(convert(
            reading,
            &ParquetTables::new(reading, outline, state)?,
            &Workspace::open(workspace)?,
            files_of(task)?,
        )?),
        ClusterStep::Validate => answer(validate(reading, files_of(task)?)?),
        ClusterStep::Stage { database, feed } => answer(stage(reading, &database, &feed, files_of(task)?)?),
    }
}

fn files_of<T: DeserializeOwned>(task: &str) -> Result<Vec<TaskFile<T>>> {
    let mut files: Vec<TaskFile<T>> = messages::decode(task)?;
    Input::queue_downloads(files.iter_mut().map(|file| &mut file.input));
    Ok(files)
}

fn answer(result: impl Serialize) -> Result<String> {
    messages::encode(&Answer::Ok(result))
}

fn survey(reading: &Reading, files: Vec<TaskFile<()>>) -> Result<Vec<Surveys>> {
    let of_file = |file: TaskFile<()>| {
        let mut surveys = Vec::new();
        reading.each_source(std::slice::from_ref(&file.input), |source| {
            let mut file = InputFile::new(source);
            file.survey(reading, true);
            surveys.push(file.into());
            Ok(())
        })?;
        file.input.release();
        Ok(surveys)
    };
    files.into_iter().map(of_file).collect()
}

fn convert(
    reading: &Reading,
    tables: &ParquetTables,
    workspace: &Workspace,
    files: Vec<TaskFile<TaskInput>>,
) -> Result<ConvertedTask> {
    let writer = ParquetWriter::new(&tables.schemas, Some(workspace.new_folder()?), Threads::default());
    let Converted { outcome, writer, held } = parquet::convert_files(reading, tables, writer, |submit| {
        let on_source = &mut |source, input: TaskInput| submit(input.feed, input.open(source));
        files.into_iter().try_for_each(|file| each_assigned(reading, &file.input, file.arguments, on_source))
    })?;
    let held = held.map(|held| held.save(workspace)).transpose()?;
    Ok(ConvertedTask { outcome, parts: workspace.share_parts(writer.into_parts()?)?, held })
}

fn validate(reading: &Reading, files: Vec<TaskFile<bool>>) -> Result<Vec<Option<Problems>>> {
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

/// Stages the files. Each argument is the id of a load that the driver has registered.
fn stage(reading: &Reading, database: &str, feed: &str, files: Vec<TaskFile<i64>>) -> Result<Vec<StagedFile>> {
    let url = DbUrl::parse(database)?;
    if url.is_absent() {
        return Err(Error::Usage(format!("an executor cannot reach {url}, which must be on storage that all share")));
    }
    let mut loader = Loader::connect(&url, reading, LoadOptions::default())?;
    in_groups(reading, files, |input, id| input.load.id = id, |inputs| loader.stage_for_driver(feed, inputs))
}

/// Calls `work` with the sources that have arguments, in groups as large as a local load would form.
fn in_groups<T, A>(
    reading: &Reading,
    files: Vec<TaskFile<T>>,
    apply_argument: impl Fn(&mut InputFile, T),
    mut work: impl FnMut(&mut [InputFile]) -> Result<Vec<A>>,
) -> Result<Vec<A>> {
    let mut group = Vec::new();
    let mut bytes = 0;
    let mut answers = Vec::new();
    for file in files {
        each_assigned(reading, &file.input, file.arguments, &mut |source, argument| {
            bytes += source.size;
            let mut input = InputFile::new(source);
            apply_argument(&mut input, argument);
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
