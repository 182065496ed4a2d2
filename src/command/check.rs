//! Validation with no database.

use std::path::PathBuf;
use std::sync::LazyLock;

use super::draft::Draft;
use super::input_file::InputFile;
use super::side_by_side::{Giver, Helper, side_by_side};
use super::{FileReport, Reading, Report};
use crate::error::Result;
use crate::read::model::{Model, Name};
use crate::shape::account::{ValueCounts, Values};
use crate::shape::layout::Layout;
use crate::shape::plan::{self, NoDatabase, Plan};
use crate::shape::shred::{Blueprint, Shredder};
use crate::shape::sink::{NullSink, lasting};
use crate::shape::trial::Trial;
use crate::store::ledger::{Catalog, Status};
use crate::value::{Capacity, Converter};

/// Fails the inputs that would fail when staged, without staging anything.
pub(super) fn weed_out(reading: &Reading, inputs: &mut [InputFile]) -> Result<()> {
    let (no_tables, converter) = (&Layout::default(), &converter_of(reading));
    let Some(model) = &reading.model else { return Ok(()) };
    let mut validator = validator(reading, model, no_tables, converter)?;
    for input in inputs.iter_mut().filter(|input| input.is_live()) {
        let shredded = validator.shred(&input.source, 0, input.outstanding.clone())?;
        if shredded.hash.is_none() {
            input.take(shredded);
        }
    }
    Ok(())
}

fn converter_of(reading: &Reading) -> Converter {
    Converter { zone: reading.settings.zone.clone(), capacity: Capacity::UNLIMITED }
}

fn validator<'a>(
    reading: &'a Reading,
    model: &'a Model,
    no_tables: &'a Layout,
    converter: &'a Converter,
) -> Result<Shredder<'a>> {
    let Reading { settings, options, .. } = reading;
    Shredder::new(
        Blueprint { model, layout: no_tables, plan: None, fold: None, settings, options, converter },
        lasting(NullSink),
    )
}

pub fn check(reading: &Reading, inputs: &[PathBuf], report: &mut Report) -> Result<()> {
    let files = reading.files(inputs)?;
    let _task =
        super::reading_task("checking", &files, 1 + u64::from(reading.scans() && reading.settings.has_tables()));
    let (unchecked, no_tables, converter) = (&Model::unchecked(), &Layout::default(), &converter_of(reading));
    let model = reading.model.as_ref().unwrap_or(unchecked);
    let new_checker = |reading| -> Result<Checker<'_>> {
        Ok(Checker {
            reading,
            validator: validator(reading, model, no_tables, converter)?,
            prepared: None,
            doubts: None,
        })
    };
    let alone = &LazyLock::new(|| reading.on_one_thread());
    let new_helper = || -> Helper<'_, InputFile, Result<Doubts>> {
        let mut checker = new_checker(&**alone).ok();
        Box::new(move |input| Some((checker.as_mut()?.check(input), 0)))
    };
    let give_all = |give: Giver<'_, InputFile>| {
        reading.each_source(&files, |source| {
            let bytes = source.size;
            give(InputFile::new(source), bytes)
        })
    };
    let (mut checker, mut shared_doubts) = (new_checker(reading)?, None);
    side_by_side(reading.options.threads, &new_helper, give_all, |mut input, checked| {
        if let Some(doubts) = checked.unwrap_or_else(|| checker.check(&mut input))? {
            keep_shared(shared_doubts.get_or_insert_with(|| doubts.clone()), &doubts);
        }
        let status = if input.is_live() { Status::Valid } else { Status::Failed };
        report.files.push(FileReport { load_id: None, status, ..input.into_report() });
        Ok(())
    })?;
    shared_doubts.into_iter().flatten().for_each(|doubt| tracing::warn!("{doubt}"));
    report.warn_of_unmapped(&reading.settings);
    Ok(())
}

/// The warnings about the feed that a file gives cause for, if it has been scanned.
type Doubts = Option<Vec<String>>;

/// Only what every file gives cause for is said. The wording depends on what else a file has.
fn keep_shared(shared: &mut Vec<String>, doubts: &[String]) {
    let place = |doubt: &String| doubt.split(": ").next().map(str::to_owned);
    shared.retain(|doubt| doubts.iter().any(|own| place(own) == place(doubt)));
}

/// Takes each file as the first of a new feed.
struct Checker<'a> {
    reading: &'a Reading,
    validator: Shredder<'a>,
    prepared: Option<Prepared>,
    doubts: Doubts,
}

/// What a file with these roots is mapped by.
struct Prepared {
    roots: Vec<Name>,
    catalog: Catalog,
    plan: Plan,
}

impl Checker<'_> {
    fn check(&mut self, input: &mut InputFile) -> Result<Doubts> {
        let (reading, has_tables) = (self.reading, self.reading.settings.has_tables());
        if has_tables || reading.scans() {
            self.check_as_loaded(input)?;
        }
        // A scan has read a file whole, but knows nothing of its envelope.
        if input.is_live() && !has_tables && (!reading.scans() || !reading.options.payload.is_empty()) {
            input.take(self.validator.shred(&input.source, 0, None)?);
        }
        input.correct_warnings(reading.extra_columns.as_ref());
        Ok(self.doubts.take())
    }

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
            self.doubts = Some(own);
        }
        Ok(Some(Prepared { roots, catalog, plan }))
    }
}

/// Maps a file, and casts its rows as far as the feed says how.
fn try_mapping(reading: &Reading, Prepared { catalog, plan, .. }: &Prepared, input: &mut InputFile) -> Result<()> {
    let (Reading { settings, options, .. }, converter) = (reading, &converter_of(reading));
    let (model, mut trial) = (&*reading.model_for(&catalog.shapes), Trial::new(plan, converter, settings));
    let blueprint =
        Blueprint { model, layout: &catalog.layout, plan: Some(plan), fold: None, settings, options, converter };
    let mut shredded = Shredder::new(blueprint, &mut trial)?.shred(&input.source, 0, None)?;
    if shredded.hash.is_some() {
        let can_load = trial.conclude(&mut shredded.problems, &mut shredded.set_aside)?;
        shredded.hash = shredded.hash.filter(|_| can_load);
        shredded.values = shredded.account.values(&shredded.set_aside)?;
    }
    input.take(shredded);
    Ok(())
}
