//! The first pass over files, which finds their roots, their hashes and, without an XSD, their shapes.

use std::sync::LazyLock;

use super::file::InputFile;
use super::manifest::TaskInput;
use super::parallel::{Processor, SubmitSized, parallel_map_ordered};
use super::reading::Reading;
use super::task::Submit;
use crate::error::{Error, Result};
use crate::read::input::{Input, Source};

/// Scans each input that needs a scan.
pub fn scan_all<'a>(mut inputs: impl Iterator<Item = &'a mut InputFile>, reading: &Reading) -> Result<()> {
    if !reading.scans() {
        return Ok(());
    }
    let on_one_thread = &LazyLock::new(|| reading.on_one_thread());
    let new_processor = || -> Processor<'_, &mut InputFile, ()> {
        Box::new(|input| {
            input.scan(on_one_thread);
            Some(((), 0))
        })
    };
    parallel_map_ordered(
        reading.options.threads,
        &new_processor,
        |submit| {
            inputs.try_for_each(|input| {
                let bytes = input.source.size;
                submit(input, bytes)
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
    file: &'a Input,
    /// An entry for each of the file's sources, or `None` for a source that is not to be read.
    inputs: Vec<Option<TaskInput>>,
    /// The file's sources, if it is a pipe and so cannot be opened again.
    held: Option<Vec<Source>>,
}

impl<'a> SurveyedFiles<'a> {
    /// Surveys the files. `admit` receives each source in turn, and returns how to read it, or `None` to leave it out.
    pub fn new(
        reading: &Reading,
        inputs: &'a [Input],
        needs_hashes: bool,
        mut admit: impl FnMut(&mut InputFile) -> Option<TaskInput>,
    ) -> Result<Self> {
        let unread = |file: &'a Input| SurveyedFile { file, inputs: Vec::new(), held: file.is_pipe().then(Vec::new) };
        let mut files: Vec<SurveyedFile<'a>> = inputs.iter().map(unread).collect();
        let on_one_thread = &LazyLock::new(|| reading.on_one_thread());
        let new_processor = || -> Processor<'_, (usize, InputFile), ()> {
            Box::new(|(_, input)| {
                input.survey(on_one_thread, needs_hashes);
                Some(((), 0))
            })
        };
        let submit_all = |submit: SubmitSized<'_, (usize, InputFile)>| {
            inputs.chunks(1).enumerate().try_for_each(|(index, file)| {
                reading.each_source(file, |source| {
                    let bytes = source.size;
                    submit((index, InputFile::new(source)), bytes)
                })
            })
        };
        parallel_map_ordered(reading.options.threads, &new_processor, submit_all, |(index, mut input), surveyed| {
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
        let on_source = &mut |source, input: TaskInput| submit(input.feed, input.open(source));
        for file in self.0 {
            match file.held {
                Some(held) => {
                    let mut admitted = held.into_iter().zip(file.inputs);
                    admitted.try_for_each(|(source, input)| input.map_or(Ok(()), |input| on_source(source, input)))?;
                }
                None => each_assigned(reading, file.file, file.inputs, on_source)?,
            }
        }
        Ok(())
    }
}

/// Opens a file for the last time, and calls `on_source` for each source that has an assignment. `assignments` is
/// indexed by source.
pub fn each_assigned<T>(
    reading: &Reading,
    file: &Input,
    assignments: Vec<Option<T>>,
    on_source: &mut dyn FnMut(Source, T) -> Result<()>,
) -> Result<()> {
    if assignments.iter().all(Option::is_none) {
        file.release();
        return Ok(());
    }
    let mut assignments = assignments.into_iter();
    reading.each_source(std::slice::from_ref(file), |source| {
        assignments.next().flatten().map_or(Ok(()), |assignment| on_source(source, assignment))
    })?;
    file.release();
    match assignments.flatten().next() {
        Some(_) => Err(Error::Disk(format!("{} has changed while it was being read", file.label()))),
        None => Ok(()),
    }
}
