//! `init`: a feed file, and an XSD if there is none, from sample files.

mod evidence;
mod feed;
mod grammar;
mod proposals;
mod tree;
mod values;
mod xsd;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::command::{self, Reading, Report};
use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::read::xml::{self, Handler, Source, Stop};
use crate::shape::feed::{Keys, Settings, StoredSettings};
use crate::store::ledger::Status;
use evidence::Evidence;
use grammar::Grammar;

const FEED: &str = "feed.toml";

/// Returns the files that it has written: none if `report` shows that a sample is at fault.
pub fn init(
    mut keys: Keys,
    limits: Limits,
    inputs: &[PathBuf],
    out: &Path,
    overwrites: bool,
    report: &mut Report,
) -> Result<Vec<PathBuf>> {
    // The record may not be known yet, and a sample must be whole anyway.
    let prepare = |keys: Keys| {
        let keys = Keys { on_error: None, ..keys };
        Reading::new(Settings::new(None, StoredSettings { keys, ..StoredSettings::default() })?, limits)
    };
    let given = &prepare(keys.clone())?;
    if out.is_file() {
        return Err(Error::Usage(format!("{} is a file, but --out takes a folder", out.display())));
    }
    refuse_existing(out, [FEED], overwrites)?;
    if let Some(preset) = keys.preset {
        write(out, &[(FEED.to_owned(), feed::of_preset(preset, keys, out)?)])?;
        return Ok(vec![out.join(FEED)]);
    }
    let scratch = tempfile::tempdir().map_err(Error::temporary_file)?;
    let samples = rereadable(xml::expand_inputs(inputs)?, scratch.path())?;
    if samples.is_empty() {
        return Err(Error::Usage("there is no sample to read".to_owned()));
    }
    if !are_valid(given, &samples, report)? {
        return Ok(Vec::new());
    }
    let evidence = read(given, &samples, Evidence::default())?;
    if evidence.roots.len() > 1 && keys.name.is_none() {
        keys.name = evidence.roots.keys().next().map(|root| root.local.to_string());
    }
    let (mut files, mut to_check) = (Vec::new(), keys.clone());
    if given.model.is_none() {
        let first = read(given, &samples, Grammar::default())?;
        let grammar = first.with_shared_shapes().map_or(Ok(first), |second| read(given, &samples, second))?;
        let with_roots;
        (files, with_roots) = xsd::write(&grammar);
        write(scratch.path(), &files)?;
        to_check.xsd = files[..with_roots].iter().map(|(name, _)| scratch.path().join(name)).collect();
        keys.xsd = files[..with_roots].iter().map(|(name, _)| out.join(name)).collect();
    }
    let amended =
        (given.model.is_none() || keys.name != given.settings.keys().name).then(|| prepare(to_check)).transpose()?;
    let reading = amended.as_ref().unwrap_or(given);
    if given.model.is_none() && !are_valid(reading, &samples, report)? {
        return Ok(Vec::new());
    }
    let layout = command::layout_of(reading, &samples)?;
    refuse_existing(out, files.iter().map(|(name, _)| name.as_str()), overwrites)?;
    write(out, &files)?;
    let feed = (FEED.to_owned(), feed::write(keys, &tree::Tree::new(&evidence, &layout, given.model.is_some()), out)?);
    write(out, std::slice::from_ref(&feed))?;
    Ok(files.into_iter().chain([feed]).map(|(name, _)| out.join(name)).collect())
}

fn refuse_existing<'a>(out: &Path, names: impl IntoIterator<Item = &'a str>, overwrites: bool) -> Result<()> {
    match names.into_iter().map(|name| out.join(name)).find(|path| !overwrites && path.symlink_metadata().is_ok()) {
        Some(path) => Err(Error::Usage(format!("{} exists; --force overwrites it", path.display()))),
        None => Ok(()),
    }
}

/// The samples are read several times, so one that is piped is copied to `scratch`.
fn rereadable(mut samples: Vec<PathBuf>, scratch: &Path) -> Result<Vec<PathBuf>> {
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

fn are_valid(reading: &Reading, samples: &[PathBuf], report: &mut Report) -> Result<bool> {
    *report = Report::default();
    command::check(reading, samples, report)?;
    Ok(report.files.iter().all(|file| file.status == Status::Valid))
}

fn read<H: Handler>(reading: &Reading, samples: &[PathBuf], mut handler: H) -> Result<H> {
    let _task = command::reading_task("surveying", samples, 1);
    for path in samples {
        if let Err(Stop::Problem(problem)) = Source::open(path)?.read(&reading.options, &mut handler) {
            return Err(Error::Usage(problem.describe(&path.to_string_lossy())));
        }
    }
    Ok(handler)
}

fn write(folder: &Path, files: &[(String, String)]) -> Result<()> {
    let written = fs::create_dir_all(folder)
        .and_then(|()| files.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text)));
    written.map_err(|cause| Error::Disk(format!("cannot write to {}: {cause}", folder.display())))
}
