//! `init`: generates a feed file, and an XSD if there is none, from sample files.

mod evidence;
mod feed;
mod grammar;
mod proposals;
mod samples;
mod tree;
mod trial;
mod values;
mod xsd;
mod xsd_keys;

use std::fs;
use std::path::{Path, PathBuf};

use evidence::Evidence;
use grammar::Grammar;
use tree::PathTree;

use crate::error::{Error, Result};
use crate::ingest::{Reading, Report};
use crate::limits::Limits;
use crate::load::Status;
use crate::location::require_local;
use crate::read::input::Input;
use crate::read::model::Model;
use crate::read::xml::{Handler, Stop};
use crate::read::xsd::InlineModels;
use crate::shape::feed::{Keys, Settings, StoredSettings};
use crate::{command, ingest};

const FEED: &str = "feed.toml";

pub struct InitOptions<'a> {
    pub out: &'a Path,
    pub overwrites: bool,
    /// Whether the proposed tables are written as active settings instead of comments.
    pub enables_proposals: bool,
    pub limits: Limits,
}

/// Returns the files written. The list is empty if the samples are invalid, and `report` then says why.
pub fn init(
    mut keys: Keys,
    inputs: &[PathBuf],
    options: &InitOptions<'_>,
    report: &mut Report,
) -> Result<Vec<PathBuf>> {
    let &InitOptions { out, overwrites, limits, .. } = options;
    // `on_error` is ignored: the record element may not be known yet, and a sample must be entirely valid anyway.
    let prepare = |keys: Keys| {
        let keys = Keys { on_error: None, ..keys };
        Reading::new(Settings::new(None, StoredSettings { keys, ..StoredSettings::default() })?, limits)
    };
    let given = &prepare(keys.clone())?;
    require_local(out)?;
    if out.is_file() {
        return Err(Error::Usage(format!("{} is a file, but --out takes a folder", out.display())));
    }
    refuse_existing(out, [FEED], overwrites)?;
    if let Some(preset) = keys.preset {
        write(out, &[(FEED.to_owned(), feed::of_preset(preset, keys, out)?)])?;
        return Ok(vec![out.join(FEED)]);
    }
    let scratch = tempfile::tempdir().map_err(Error::temporary_file)?;
    let samples = samples::gather(given, inputs, scratch.path(), report)?;
    if samples.is_empty() {
        return Ok(Vec::new());
    }
    let evidence = scan(given, &samples, Evidence::new(&given.settings.null_values))?;
    if evidence.roots.len() > 1 && keys.name.is_none() {
        keys.name = evidence.roots.keys().next().map(|root| root.local.to_string());
    }
    let mut files = Vec::new();
    let mut to_check = keys.clone();
    if !given.settings.has_xsd() && !given.settings.infers() {
        let first = scan(given, &samples, Grammar::new(&given.settings.null_values))?;
        let grammar = first.with_shared_shapes().map_or(Ok(first), |second| scan(given, &samples, second))?;
        let schemas = xsd::generate(&grammar);
        write(scratch.path(), &schemas.files)?;
        to_check.xsd = schemas.root_files.iter().map(|name| scratch.path().join(name)).collect();
        keys.xsd = schemas.root_files.iter().map(|name| out.join(name)).collect();
        files = schemas.files;
    }
    refuse_existing(out, files.iter().map(|(name, _)| name.as_str()), overwrites)?;
    let is_amended = !files.is_empty() || keys.name != given.settings.keys().name;
    let amended = is_amended.then(|| prepare(to_check)).transpose()?;
    let reading = amended.as_ref().unwrap_or(given);
    if !files.is_empty() && !validate_samples(reading, &samples, report)? {
        return Ok(Vec::new());
    }
    let for_proposals = Reading { inference: reading.inference.clone().for_written_tables(), ..reading.clone() };
    let layout = ingest::layout_of(&for_proposals, &samples)?;
    let inline_models = given.inline_models.as_deref().map(InlineModels::compiled).unwrap_or_default();
    let models: Vec<&Model> = given.model.iter().chain(inline_models).collect();
    let tree = PathTree::new(&evidence, &layout, &models, &given.settings);
    let proposals = trial::safe_proposals(&tree, reading, &samples, scratch.path())?;
    write(out, &files)?;
    let feed = (FEED.to_owned(), feed::write(keys, &tree, &proposals, options)?);
    write(out, std::slice::from_ref(&feed))?;
    Ok(files.into_iter().chain([feed]).map(|(name, _)| out.join(name)).collect())
}

fn refuse_existing<'a>(out: &Path, names: impl IntoIterator<Item = &'a str>, overwrites: bool) -> Result<()> {
    match names.into_iter().map(|name| out.join(name)).find(|path| !overwrites && path.symlink_metadata().is_ok()) {
        Some(path) => Err(Error::Usage(format!("{} exists; --force overwrites it", path.display()))),
        None => Ok(()),
    }
}

fn validate_samples(reading: &Reading, samples: &[Input], report: &mut Report) -> Result<bool> {
    let mut checked = Report::default();
    command::check(reading, samples, &mut checked)?;
    let are_valid = checked.files.iter().all(|file| file.status == Status::Valid);
    if !are_valid {
        *report = checked;
    }
    Ok(are_valid)
}

fn scan<H: Handler>(reading: &Reading, samples: &[Input], mut handler: H) -> Result<H> {
    let _task = ingest::reading_task("surveying", samples, 1);
    reading.each_source(samples, |source| match source.read(&reading.options, &mut handler) {
        Err(Stop::Problem(problem)) => Err(Error::Usage(problem.describe(&source.label))),
        Err(Stop::Failed(error)) => Err(*error),
        Ok(_) | Err(Stop::SkipRest) => Ok(()),
    })?;
    Ok(handler)
}

fn write(folder: &Path, files: &[(String, String)]) -> Result<()> {
    let written = fs::create_dir_all(folder)
        .and_then(|()| files.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text)));
    written.map_err(|cause| Error::Disk(format!("cannot write to {}: {cause}", folder.display())))
}
