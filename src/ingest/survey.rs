//! The first pass over files, which learns their roots, their hashes and with no XSD their shapes.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::file::InputFile;
use super::manifest::TaskInput;
use super::parallel::{Giver, Helper, side_by_side};
use super::reading::Reading;
use super::task::Submit;
use crate::error::{Error, Result};
use crate::read::input::Source;

/// Gives a scan to each input that needs one.
pub fn scan_all(inputs: &mut [InputFile], reading: &Reading) -> Result<()> {
    if !reading.scans() {
        return Ok(());
    }
    let alone = &LazyLock::new(|| reading.on_one_thread());
    let new_helper = || -> Helper<'_, &mut InputFile, ()> {
        Box::new(|input| {
            input.scan(alone);
            Some(((), 0))
        })
    };
    side_by_side(
        reading.options.threads,
        &new_helper,
        |give| {
            inputs.iter_mut().try_for_each(|input| {
                let bytes = input.source.size;
                give(input, bytes)
            })
        },
        |input, _| {
            input.scan(reading);
            Ok(())
        },
    )
}

/// The files of a run with no ledger, between their survey and their reading.
pub struct SurveyedFiles<'a>(Vec<SurveyedFile<'a>>);

struct SurveyedFile<'a> {
    path: &'a Path,
    /// One for each of its sources. Those with none are not read.
    inputs: Vec<Option<TaskInput>>,
    /// Its sources, if it is a pipe and so cannot be opened again.
    held: Option<Vec<Source>>,
}

impl<'a> SurveyedFiles<'a> {
    /// `admit` gets each source in turn, and says how it is to be read.
    pub fn new(
        reading: &Reading,
        paths: &'a [PathBuf],
        needs_hashes: bool,
        mut admit: impl FnMut(&mut InputFile) -> Option<TaskInput>,
    ) -> Result<Self> {
        let unread = |path: &'a PathBuf| {
            let is_pipe = path == Path::new("-") || !path.is_file();
            SurveyedFile { path, inputs: Vec::new(), held: is_pipe.then(Vec::new) }
        };
        let mut files: Vec<SurveyedFile<'a>> = paths.iter().map(unread).collect();
        let on_one_thread = &LazyLock::new(|| reading.on_one_thread());
        let new_helper = || -> Helper<'_, (usize, InputFile), ()> {
            Box::new(|(_, input)| {
                input.survey(on_one_thread, needs_hashes);
                Some(((), 0))
            })
        };
        let submit_all = |submit: Giver<'_, (usize, InputFile)>| {
            paths.chunks(1).enumerate().try_for_each(|(index, path)| {
                reading.each_source(path, |source| {
                    let bytes = source.size;
                    submit((index, InputFile::new(source)), bytes)
                })
            })
        };
        side_by_side(reading.options.threads, &new_helper, submit_all, |(index, mut input), surveyed| {
            if surveyed.is_none() {
                input.survey(reading, needs_hashes);
            }
            let file = &mut files[index];
            file.inputs.push(admit(&mut input));
            if let Some(held) = &mut file.held {
                held.push(input.source);
            }
            Ok(())
        })?;
        Ok(Self(files))
    }

    /// Submits the admitted files for reading.
    pub fn submit(self, reading: &Reading, submit: Submit<'_, InputFile>) -> Result<()> {
        let take = &mut |source, input: TaskInput| submit(input.feed, input.open(source));
        for file in self.0 {
            match file.held {
                Some(held) => {
                    let mut admitted = held.into_iter().zip(file.inputs);
                    admitted.try_for_each(|(source, input)| input.map_or(Ok(()), |input| take(source, input)))?;
                }
                None => each_assigned(reading, file.path, file.inputs, take)?,
            }
        }
        Ok(())
    }
}

/// Opens a file again. `assignments` has one or none for each of its sources, and those with one are passed on.
pub fn each_assigned<T>(
    reading: &Reading,
    path: &Path,
    assignments: Vec<Option<T>>,
    take: &mut dyn FnMut(Source, T) -> Result<()>,
) -> Result<()> {
    if assignments.iter().all(Option::is_none) {
        return Ok(());
    }
    let mut assignments = assignments.into_iter();
    reading.each_source(&[path.to_owned()], |source| {
        assignments.next().flatten().map_or(Ok(()), |assignment| take(source, assignment))
    })?;
    match assignments.flatten().next() {
        Some(_) => Err(Error::Disk(format!("{} has changed while it was being read", path.display()))),
        None => Ok(()),
    }
}
