//! Validation with no database.

use std::path::PathBuf;

use super::draft::Draft;
use super::input_file::InputFile;
use super::{FileReport, Reading, Report};
use crate::error::{Error, Result};
use crate::read::xml;
use crate::shape::layout::Layout;
use crate::shape::shred::{Blueprint, Shredder};
use crate::shape::sink::Nowhere;
use crate::store::ledger::Status;
use crate::value::{Capacity, Converter};

/// Fails the inputs that would fail when staged, without staging anything.
pub(super) fn weed_out(reading: &Reading, inputs: &mut [InputFile]) -> Result<()> {
    with_validator(reading, |validator| {
        let Some(validator) = validator else { return Ok(()) };
        for input in inputs.iter_mut().filter(|input| input.is_live()) {
            let shredded = validator.shred(&input.source, 0, input.outstanding.clone())?;
            if shredded.hash.is_none() {
                input.take(shredded);
            }
        }
        Ok(())
    })
}

/// There is no validator without an XSD.
fn with_validator(reading: &Reading, work: impl FnOnce(&mut Option<Shredder<'_>>) -> Result<()>) -> Result<()> {
    let Reading { settings, options, model: Some(model), .. } = reading else { return work(&mut None) };
    let converter = &Converter { zone: settings.zone.clone(), capacity: Capacity::UNLIMITED };
    let blueprint = Blueprint { model, layout: &Layout::default(), plan: None, settings, options, converter };
    work(&mut Some(Shredder::new(blueprint, &mut Nowhere)?))
}

pub fn check(reading: &Reading, inputs: &[PathBuf], report: &mut Report) -> Result<()> {
    let files = xml::expand_inputs(inputs)?;
    let _task = super::reading_task("checking", &files, 1);
    with_validator(reading, |validator| {
        // It stands until some file has the record.
        let (mut doubt, mut has_record) = (None, reading.settings.keys().record.is_none());
        for path in files {
            let mut input = InputFile::open(&path)?;
            if reading.settings.has_tables() {
                input.find_roots(reading);
            }
            match validator {
                _ if !input.is_live() => {}
                Some(validator) => input.take(validator.shred(&input.source, 0, None)?),
                // With no XSD, a file is valid if it is well-formed and within the limits.
                None => {
                    input.scan(reading);
                    let mut draft = Draft::default();
                    draft.admit(&mut input, reading);
                    if input.is_live() && !has_record {
                        let own = reading.doubt_about_record(&draft.catalog.shapes.model());
                        has_record = own.is_none();
                        doubt = doubt.or(own);
                    }
                }
            }
            input.correct_warnings(reading.extra_columns.as_ref());
            let status = if input.is_live() { Status::Valid } else { Status::Failed };
            report.files.push(FileReport { load_id: None, status, ..input.into_report() });
        }
        if let Some(doubt) = doubt.filter(|_| !has_record) {
            tracing::warn!("{doubt}");
        }
        Ok(())
    })
}

/// The layout that a new feed would have once it had loaded these files.
pub fn layout_of(reading: &Reading, files: &[PathBuf]) -> Result<Layout> {
    let mut draft = Draft::default();
    draft.catalog.layout.prefix = reading.settings.keys().prefix.clone().unwrap_or_default();
    for path in files {
        let mut input = InputFile::open(path)?;
        input.find_roots(reading);
        input.scan(reading);
        draft.admit(&mut input, reading);
        if !input.is_live() {
            return Err(Error::Usage(input.load.problems.lines(&input.source.label).join(";")));
        }
    }
    Ok(draft.catalog.layout)
}
