//! Validation with no database.

use std::path::PathBuf;

use super::draft::Draft;
use super::input_file::InputFile;
use super::{FileReport, Reading, Report};
use crate::error::Result;
use crate::read::model::{Model, Name};
use crate::shape::account::{ValueCounts, Values};
use crate::shape::layout::Layout;
use crate::shape::plan::{self, NoDatabase, Plan};
use crate::shape::shred::{Blueprint, Shredder};
use crate::shape::sink::NullSink;
use crate::shape::trial::Trial;
use crate::store::ledger::{Catalog, Status};
use crate::value::{Capacity, Converter};

/// Fails the inputs that would fail when staged, without staging anything.
pub(super) fn weed_out(reading: &Reading, inputs: &mut [InputFile]) -> Result<()> {
    let Some(model) = &reading.model else { return Ok(()) };
    with_validator(reading, model, |validator| {
        for input in inputs.iter_mut().filter(|input| input.is_live()) {
            let shredded = validator.shred(&input.source, 0, input.outstanding.clone())?;
            if shredded.hash.is_none() {
                input.take(shredded);
            }
        }
        Ok(())
    })
}

fn converter_of(reading: &Reading) -> Converter {
    Converter { zone: reading.settings.zone.clone(), capacity: Capacity::UNLIMITED }
}

fn with_validator(reading: &Reading, model: &Model, work: impl FnOnce(&mut Shredder<'_>) -> Result<()>) -> Result<()> {
    let (Reading { settings, options, .. }, converter) = (reading, &converter_of(reading));
    let blueprint = Blueprint { model, layout: &Layout::default(), plan: None, settings, options, converter };
    work(&mut Shredder::new(blueprint, &mut NullSink)?)
}

pub fn check(reading: &Reading, inputs: &[PathBuf], report: &mut Report) -> Result<()> {
    let files = reading.files(inputs)?;
    let has_tables = reading.settings.has_tables();
    let _task = super::reading_task("checking", &files, 1 + u64::from(reading.scans() && has_tables));
    let mut checker = Checker { reading, prepared: None, doubts: None };
    let unchecked = Model::unchecked();
    with_validator(reading, reading.model.as_ref().unwrap_or(&unchecked), |validator| {
        reading.each_source(&files, |source| {
            let mut input = InputFile::new(source);
            if has_tables || reading.scans() {
                checker.check_as_loaded(&mut input)?;
            }
            // A scan has read a file whole, but knows nothing of its envelope.
            if input.is_live() && !has_tables && (!reading.scans() || !reading.options.payload.is_empty()) {
                input.take(validator.shred(&input.source, 0, None)?);
            }
            input.correct_warnings(reading.extra_columns.as_ref());
            let status = if input.is_live() { Status::Valid } else { Status::Failed };
            report.files.push(FileReport { load_id: None, status, ..input.into_report() });
            Ok(())
        })
    })?;
    checker.doubts.into_iter().flatten().for_each(|doubt| tracing::warn!("{doubt}"));
    report.warn_of_unmapped(&reading.settings);
    Ok(())
}

/// Takes each file as the first of a new feed.
struct Checker<'a> {
    reading: &'a Reading,
    prepared: Option<Prepared>,
    /// The warnings about the feed that every file so far has given cause for.
    doubts: Option<Vec<String>>,
}

/// What a file with these roots is mapped by.
struct Prepared {
    roots: Vec<Name>,
    catalog: Catalog,
    plan: Plan,
}

impl Checker<'_> {
    fn check_as_loaded(&mut self, input: &mut InputFile) -> Result<()> {
        let reading = self.reading;
        if reading.settings.has_tables() {
            input.find_roots(reading);
        }
        input.scan(reading);
        let roots: Vec<Name> = input.roots.iter().map(|root| root.name.clone()).collect();
        let known = self.prepared.take().filter(|prepared| prepared.roots == roots && !reading.scans());
        let Some(prepared) = known.map_or_else(|| self.prepare(input, roots), |known| Ok(Some(known)))? else {
            return Ok(());
        };
        match &input.scan {
            Some(scan) if !reading.settings.has_tables() => {
                let counts = ValueCounts { read: scan.values, mapped: scan.values, ..ValueCounts::default() };
                input.values = Values { counts, ..Values::default() };
            }
            _ if input.is_live() => try_mapping(reading, &prepared, input)?,
            _ => {}
        }
        self.prepared = Some(prepared);
        Ok(())
    }

    /// `None` if the file has failed.
    fn prepare(&mut self, input: &mut InputFile, roots: Vec<Name>) -> Result<Option<Prepared>> {
        let (reading, mut draft) = (self.reading, Draft::default());
        draft.admit(input, reading);
        if !input.is_live() {
            return Ok(None);
        }
        let mut catalog = draft.catalog;
        let plan = plan::written_plan(&mut catalog.layout, &reading.settings, &mut NoDatabase, false)?;
        if reading.scans() {
            let mut own = plan.unmatched.clone();
            own.extend(reading.doubt_about_record(&reading.model_for(&catalog.shapes)));
            // The wording depends on what else a file has.
            let place = |doubt: &String| doubt.split(": ").next().map(str::to_owned);
            self.doubts.get_or_insert(own.clone()).retain(|doubt| own.iter().any(|own| place(own) == place(doubt)));
        }
        Ok(Some(Prepared { roots, catalog, plan }))
    }
}

/// Maps a file, and casts its rows as far as the feed says how.
fn try_mapping(reading: &Reading, Prepared { catalog, plan, .. }: &Prepared, input: &mut InputFile) -> Result<()> {
    let (Reading { settings, options, .. }, converter) = (reading, &converter_of(reading));
    let (model, mut trial) = (&*reading.model_for(&catalog.shapes), Trial::new(plan, converter, settings));
    let blueprint = Blueprint { model, layout: &catalog.layout, plan: Some(plan), settings, options, converter };
    let mut shredded = Shredder::new(blueprint, &mut trial)?.shred(&input.source, 0, None)?;
    if shredded.hash.is_some() {
        let can_load = trial.conclude(&mut shredded.problems, &mut shredded.set_aside)?;
        shredded.hash = shredded.hash.filter(|_| can_load);
        shredded.values = shredded.account.values(&shredded.set_aside)?;
    }
    input.take(shredded);
    Ok(())
}
