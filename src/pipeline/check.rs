//! Validation with no database.

use std::ops::Range;
use std::path::PathBuf;

use super::admit::Draft;
use super::input::Input;
use super::{FileReport, Reading, Report};
use crate::error::Result;
use crate::layout::Layout;
use crate::ledger::Status;
use crate::shred::{Batch, Shredder, Sink};
use crate::value::{Capacity, Converter};
use crate::xml::{self, Stop};

struct Nowhere;

impl Sink for Nowhere {
    fn draw_ids(&mut self) -> Result<Range<i64>, Stop> {
        Ok(1..i64::MAX)
    }

    fn send(&mut self, _: Batch) -> Result<(), Stop> {
        Ok(())
    }
}

pub fn check(reading: &Reading, inputs: &[PathBuf], report: &mut Report) -> Result<()> {
    let (no_tables, converter) =
        (Layout::default(), Converter { zone: reading.settings.zone.clone(), capacity: Capacity::UNLIMITED });
    let mut sink = Nowhere;
    let mut validator = reading
        .model
        .as_ref()
        .map(|model| Shredder::new(model, &no_tables, &reading.settings, &reading.options, &converter, &mut sink));
    for path in xml::expand_inputs(inputs)? {
        let mut input = Input::open(&path)?;
        match &mut validator {
            Some(validator) => input.take(validator.shred(&input.source, 0, None).unwrap_or_default()),
            // With no XSD, a file is valid if it is well-formed and within the limits.
            None => {
                input.scan(reading);
                Draft::default().admit(&mut input, reading);
            }
        }
        let status = if input.load.problems.is_empty() { Status::Valid } else { Status::Failed };
        report.files.push(FileReport { load_id: None, status, ..input.into_report() });
    }
    Ok(())
}
