//! Collects the valid samples for `init`, as regular files that can be read several times.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use crate::command;
use crate::error::{Error, Result};
use crate::ingest::{Reading, Report};
use crate::load::Status;

/// Returns the valid samples, and adds every sample to `report`. Pipes and archive members are copied to `scratch`.
pub fn gather(reading: &Reading, inputs: &[PathBuf], scratch: &Path, report: &mut Report) -> Result<Vec<PathBuf>> {
    let files = copy_pipes(reading.files(inputs)?, scratch)?;
    if files.is_empty() {
        return Err(Error::Usage("there is no sample to read".to_owned()));
    }
    command::check(reading, &files, report)?;
    let samples =
        if reading.options.selection.splits_archives { copy_members(reading, &files, scratch)? } else { files };
    let valid = samples.into_iter().zip(&report.files).filter(|(_, file)| file.status == Status::Valid);
    Ok(valid.map(|(path, _)| path).collect())
}

fn copy_pipes(mut samples: Vec<PathBuf>, scratch: &Path) -> Result<Vec<PathBuf>> {
    for (index, path) in samples.iter_mut().enumerate().filter(|(_, path)| *path == Path::new("-") || !path.is_file()) {
        let copy = scratch.join(format!("piped-{index}"));
        let mut file = File::create(&copy).map_err(Error::temporary_file)?;
        let copied = match path == Path::new("-") {
            true => io::copy(&mut io::stdin().lock(), &mut file),
            false => File::open(&path).and_then(|mut pipe| io::copy(&mut pipe, &mut file)),
        };
        copied.map_err(|cause| Error::Usage(format!("cannot read {}: {cause}", path.display())))?;
        *path = copy;
    }
    Ok(samples)
}

fn copy_members(reading: &Reading, files: &[PathBuf], scratch: &Path) -> Result<Vec<PathBuf>> {
    let mut copies = Vec::new();
    reading.each_source(files, |source| {
        let copy = scratch.join(format!("member-{}", copies.len()));
        source.copy_to(&copy).map_err(Error::temporary_file)?;
        copies.push(copy);
        Ok(())
    })?;
    Ok(copies)
}
