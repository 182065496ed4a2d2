//! Collects the valid samples for `init`, as files that can be read several times.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use crate::command;
use crate::error::{Error, Result};
use crate::ingest::{Reading, Report};
use crate::load::Status;
use crate::read::input::Input;

/// Returns the valid samples, and adds every sample to `report`. Pipes and archive members are copied to `scratch`.
pub fn gather(reading: &Reading, inputs: &[PathBuf], scratch: &Path, report: &mut Report) -> Result<Vec<Input>> {
    let mut files = copy_pipes(reading.files(inputs)?, scratch)?;
    files.iter_mut().for_each(|file| file.keeps_copy = true);
    if files.is_empty() {
        return Err(Error::Usage("there is no sample to read".to_owned()));
    }
    command::check(reading, &files, report)?;
    let samples =
        if reading.options.selection.splits_archives { copy_members(reading, &files, scratch)? } else { files };
    let valid = samples.into_iter().zip(&report.files).filter(|(_, file)| file.status == Status::Valid);
    Ok(valid.map(|(sample, _)| sample).collect())
}

fn copy_pipes(mut samples: Vec<Input>, scratch: &Path) -> Result<Vec<Input>> {
    for (index, sample) in samples.iter_mut().enumerate().filter(|(_, sample)| sample.is_pipe()) {
        let copy = scratch.join(format!("piped-{index}"));
        let mut file = File::create(&copy).map_err(Error::temporary_file)?;
        let copied = match sample.location.is_stdin() {
            true => io::copy(&mut io::stdin().lock(), &mut file),
            false => File::open(sample.location.to_path_buf()).and_then(|mut pipe| io::copy(&mut pipe, &mut file)),
        };
        copied.map_err(|cause| Error::Usage(format!("cannot read {}: {cause}", sample.location)))?;
        *sample = Input::local(copy);
    }
    Ok(samples)
}

fn copy_members(reading: &Reading, files: &[Input], scratch: &Path) -> Result<Vec<Input>> {
    let mut copies = Vec::new();
    reading.each_source(files, |source| {
        let copy = scratch.join(format!("member-{}", copies.len()));
        source.copy_to(&copy).map_err(Error::temporary_file)?;
        copies.push(Input::local(copy));
        Ok(())
    })?;
    Ok(copies)
}
