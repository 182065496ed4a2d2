//! `stage` and `load`. Consecutive files of one feed go through the steps together, as a group,
//! so that many small files cost little more than one large one.

mod repeats;

use std::collections::HashSet;
use std::path::PathBuf;

use super::draft::Draft;
use super::input_file::InputFile;
use super::merge::Merger;
use super::waiting::Wait;
use super::{Reading, Report};
use crate::error::{Error, Result};
use crate::shape::plan::ExtraColumns;
use crate::shape::shred::Shredder;
use crate::store::db::{Db, Lock};
use crate::store::engine::DbUrl;
use crate::store::evolve::{self, Backfill};
use crate::store::ledger::{self, Catalog, Feed, Status, loads};
use crate::store::stage;
use crate::value::{Converter, time};
use repeats::{find_retries, skip_repeats};

pub(super) const MAX_FILES: usize = 5000;
/// With no XSD, each file's scan is held too.
const MAX_SCANS: usize = 1000;
const MAX_BYTES: u64 = 32 << 20;

#[derive(Debug, Clone, Copy, Default)]
pub struct LoadOptions {
    /// Merge as well as stage.
    pub merge: bool,
    /// Load a file even if it has been loaded before.
    pub force: bool,
    /// Load only the records that an earlier load of each file set aside.
    pub retry_rejects: bool,
    /// Give each load a made-up time, so that the tables come out the same in every run.
    pub has_steady_clock: bool,
}

#[derive(Default)]
struct Group {
    /// Unknown while no file has shown its root.
    feed: Option<String>,
    inputs: Vec<InputFile>,
    hashes: HashSet<String>,
    bytes: u64,
}

/// Why a catalog cannot be changed yet.
enum Obstacle {
    /// Other processes write by the old layout, which may be added to but not changed under them.
    /// With the id of the first of their loads.
    OthersStage(i64),
    /// A file that is going to be refused must not leave its mark on tables that hold data.
    Unvalidated,
}

pub struct Loader<'a> {
    db: Db,
    reading: &'a Reading,
    options: LoadOptions,
    /// The feed of the last group, so that its catalog is not read again.
    feed: Feed,
    /// The loads of this run, which stay in staging.
    this_run: HashSet<i64>,
    merger: Merger,
    /// Where undeclared content lasts under a written plan.
    extra_columns: Option<ExtraColumns>,
    has_doubted_record: bool,
}

impl<'a> Loader<'a> {
    pub fn connect(url: &DbUrl, reading: &'a Reading, options: LoadOptions) -> Result<Self> {
        let mut db = Db::connect(url)?;
        ledger::migrate(&mut db)?;
        let merger = Merger::new(options.has_steady_clock);
        Ok(Self {
            db,
            reading,
            options,
            feed: Feed::default(),
            this_run: HashSet::new(),
            merger,
            extra_columns: None,
            has_doubted_record: false,
        })
    }

    /// One run. After an error, `report` still tells what was done before it.
    pub fn run(&mut self, files: &[PathBuf], report: &mut Report) -> Result<()> {
        self.run_while(files, report, &mut |_| true)
    }

    /// `goes_on` hears of each group but the last once it is done with, and may end the run there.
    pub fn run_while(
        &mut self,
        files: &[PathBuf],
        report: &mut Report,
        goes_on: &mut dyn FnMut(&mut Report) -> bool,
    ) -> Result<()> {
        self.this_run.clear();
        let _task = super::reading_task("staging", files, if self.reading.model.is_some() { 1 } else { 2 });
        let mut group = Group::default();
        for path in files {
            let mut input = InputFile::open(path)?;
            input.identify(self.reading);
            let feed =
                self.reading.settings.keys().name.clone().or_else(|| Some(input.roots.first()?.name.local.to_string()));
            let is_other_feed = feed.is_some() && group.feed.is_some() && feed != group.feed;
            // What becomes of a repeat depends on what became of the file that it repeats.
            let is_repeat = input.load.content_hash.as_ref().is_some_and(|hash| group.hashes.contains(hash));
            if is_other_feed || is_repeat || group.bytes + input.source.size > MAX_BYTES {
                self.load_group(std::mem::take(&mut group), report)?;
                if !goes_on(report) {
                    return Ok(());
                }
            }
            group.feed = group.feed.or(feed);
            group.hashes.extend(input.load.content_hash.clone());
            group.bytes += input.source.size;
            group.inputs.push(input);
            let most = if self.reading.model.is_some() { MAX_FILES } else { MAX_SCANS };
            if group.inputs.len() >= most || self.reading.settings.has_tables() {
                self.load_group(std::mem::take(&mut group), report)?;
                if !goes_on(report) {
                    return Ok(());
                }
            }
        }
        self.load_group(group, report)
    }

    fn load_group(&mut self, Group { feed, mut inputs, .. }: Group, report: &mut Report) -> Result<()> {
        let Some(name) = feed else {
            self.register(&mut inputs, None)?;
            report.files.extend(inputs.into_iter().map(InputFile::into_report));
            return Ok(());
        };
        if self.feed.name != name {
            self.feed = Feed::named(&name);
        }
        match self.stage_group(&mut inputs) {
            Err(Error::Data(reason)) => return self.isolate(&name, inputs, reason, report),
            other => other?,
        }
        // A skipped file's earlier load may be one that a crash left unmerged.
        let awaited = inputs
            .iter()
            .filter_map(
                |input| if input.load.status == Status::Staged { Some(input.load.id) } else { input.load.repeat_of },
            )
            .max();
        let own: Vec<i64> =
            inputs.iter().filter(|input| input.load.status == Status::Staged).map(|input| input.load.id).collect();
        for input in inputs {
            for (&table, counted) in
                input.load.tally.0.iter().filter(|(_, own)| own.rows > 0 && input.load.status == Status::Staged)
            {
                *report.staged.entry(self.feed.catalog.layout.tables[table].staging_name.clone()).or_default() +=
                    counted.rows;
            }
            report.files.push(input.into_report());
        }
        if self.options.merge && self.feed.id != 0 {
            self.merger.merge_feed(&mut self.db, &mut self.feed, awaited, &own, report)?;
        }
        Ok(())
    }

    fn stage_group(&mut self, inputs: &mut [InputFile]) -> Result<()> {
        self.feed.find(&mut self.db)?;
        self.check_settings()?;
        self.skip_repeats(inputs)?;
        inputs.iter_mut().for_each(|input| input.scan(self.reading));
        let Some(stager) = self.admit(inputs)? else { return Ok(()) };
        let staged = self.shred_apart(inputs).and_then(|()| self.with_lock(|loader| loader.mark_staged(inputs)));
        staged.and(self.db.unlock(Lock::Stager(stager)))
    }

    /// The database has refused something before any row was staged, such as a name that its encoding lacks.
    fn isolate(&mut self, feed: &str, mut inputs: Vec<InputFile>, reason: String, report: &mut Report) -> Result<()> {
        if inputs.iter().any(|input| input.load.id != 0) {
            return Err(Error::Usage(reason));
        }
        if let [input] = inputs.as_mut_slice() {
            input.fail(Error::Data(reason).to_problem());
            return self.load_group(Group { inputs, ..Group::default() }, report);
        }
        let second = inputs.split_off(inputs.len() / 2);
        for inputs in [inputs, second] {
            self.load_group(Group { feed: Some(feed.to_owned()), inputs, ..Group::default() }, report)?;
        }
        Ok(())
    }

    /// Where the database refuses a staged row, each half of the files is staged by itself, until one file fails alone.
    fn shred_apart(&mut self, inputs: &mut [InputFile]) -> Result<()> {
        let reason = match self.shred(inputs) {
            Err(Error::Data(reason)) => reason,
            other => return other,
        };
        let live: Vec<i64> = inputs.iter().filter(|input| input.is_live()).map(|input| input.load.id).collect();
        self.with_lock(|loader| stage::clear_failed(&mut loader.db, &loader.feed, &live))?;
        if inputs.len() == 1 {
            inputs
                .iter_mut()
                .filter(|input| input.is_live())
                .for_each(|input| input.fail(Error::Data(reason.clone()).to_problem()));
            return Ok(());
        }
        let (first, second) = inputs.split_at_mut(inputs.len() / 2);
        self.shred_apart(first)?;
        self.shred_apart(second)
    }

    fn with_lock<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let name = self.feed.name.clone();
        self.db.lock(Lock::Feed(&name))?;
        let outcome = work(self);
        let released = self.db.unlock(Lock::Feed(&name));
        outcome.and_then(|value| released.map(|()| value))
    }

    /// A forgotten flag must not turn a typed or mapped feed into a plain one.
    fn check_settings(&mut self) -> Result<()> {
        let Some(hash) = loads::latest(&mut self.db, self.feed.id)?.and_then(|load| load.settings_hash) else {
            return Ok(());
        };
        let (last, now) = (self.feed.settings(&mut self.db, &hash)?, &self.reading.settings);
        let missing = match last.keys().xsd.first() {
            _ if last.has_tables() && !now.has_tables() => {
                format!("the [tables] of {}; give it with --feed", last.file.path)
            }
            Some(xsd) if now.keys().xsd.is_empty() => {
                format!("the XSD {}; give it with --xsd, or in the file that --feed names", xsd.display())
            }
            _ => return Ok(()),
        };
        Err(Error::Usage(format!("the feed {} was last loaded with {missing}", self.feed.name)))
    }

    fn skip_repeats(&mut self, inputs: &mut [InputFile]) -> Result<()> {
        if self.options.retry_rejects {
            find_retries(&mut self.db, &self.feed, inputs, &self.reading.settings)
        } else if self.options.force {
            Ok(())
        } else {
            skip_repeats(&mut self.db, self.feed.id, inputs, self.reading.settings.takes_snapshots())
        }
    }

    /// Grows the catalog and enters the files in the ledger. Returns the stager's lock, if any is to be staged.
    fn admit(&mut self, inputs: &mut [InputFile]) -> Result<Option<i64>> {
        // A scan has read the whole of a file that has no XSD.
        let (mut are_valid, mut wait) = (self.reading.model.is_none(), Wait::default());
        loop {
            let admitted = self.with_lock(|loader| {
                if inputs.iter().any(InputFile::is_live)
                    && let Some(obstacle) = loader.grow_catalog(inputs, are_valid)?
                {
                    return Ok(Err(obstacle));
                }
                let feed_id = Some(loader.feed.id).filter(|&id| id != 0);
                loader.register(inputs, feed_id).map(Ok)
            })?;
            match admitted {
                Ok(stager) => return Ok(stager),
                Err(Obstacle::OthersStage(load_id)) => wait.pause(&mut self.db, load_id)?,
                Err(Obstacle::Unvalidated) => {
                    super::check::weed_out(self.reading, inputs);
                    are_valid = true;
                }
            }
        }
    }

    fn grow_catalog(&mut self, inputs: &mut [InputFile], are_valid: bool) -> Result<Option<Obstacle>> {
        let (db, feed, settings) = (&mut self.db, &mut self.feed, &self.reading.settings);
        feed.refresh(db)?;
        let being_staged = stage::recover(db, feed)?;
        // What only failed files have shaped binds nobody.
        let is_unused = being_staged.is_none() && loads::latest(db, feed.id)?.is_none();
        if is_unused {
            stage::clear_older(db, feed, &HashSet::new())?;
        }
        let mut draft = Draft::new(if is_unused { Catalog::default() } else { feed.catalog.clone() });
        let known_tables = draft.catalog.layout.tables.len();
        if let Some(prefix) = settings.keys().prefix.as_ref().filter(|&prefix| *prefix != draft.catalog.layout.prefix) {
            if known_tables > 0 {
                tracing::warn!(
                    "the tables that the feed {} has keep their names; --name starts another feed",
                    feed.name
                );
            }
            draft.catalog.layout.prefix = prefix.clone();
        }
        inputs.iter_mut().for_each(|input| draft.admit(input, self.reading));
        let Draft { mut catalog, growth, .. } = draft;
        if !inputs.iter().any(InputFile::is_live) {
            return Ok(None);
        }
        if !are_valid && !is_unused && catalog.layout.tables != feed.catalog.layout.tables {
            return Ok(Some(Obstacle::Unvalidated));
        }
        if let Some(load_id) = being_staged.filter(|_| growth.retyped || !growth.promotions.is_empty()) {
            return Ok(Some(Obstacle::OthersStage(load_id)));
        }
        evolve::check_names(db, feed, &catalog.layout, known_tables, !settings.has_tables())?;
        self.extra_columns = super::planning::check_plan(db, feed, &catalog.layout, settings)?;
        feed.create(db)?;
        stage::clear_older(db, feed, &self.this_run)?;
        let backfill = Backfill::prepare(db, feed, &mut catalog.layout, &growth.promotions, !settings.has_tables())?;
        feed.save(db, catalog, |db| backfill.run(db))?;
        for promotion in &growth.promotions {
            let table = &feed.catalog.layout.tables[promotion.child];
            let name = if settings.has_tables() { &table.staging_name } else { &table.main_name };
            tracing::warn!(
                "{} now repeats or has children, so it has the table {name}, with its earlier values too; a column named after it keeps the first occurrence",
                promotion.path
            );
        }
        Ok(None)
    }

    /// Gives a row in the ledger to every file that needs one.
    fn register(&mut self, inputs: &mut [InputFile], feed_id: Option<i64>) -> Result<Option<i64>> {
        let count = inputs.iter().filter(|input| input.needs_ledger_row()).count();
        if count == 0 {
            return Ok(None);
        }
        let first = loads::draw_ids(&mut self.db, count)?;
        let stager = inputs.iter().any(InputFile::is_live).then_some(first);
        let settings_hash =
            stager.map(|_| self.feed.store_settings(&mut self.db, &self.reading.settings)).transpose()?;
        for (input, id) in inputs.iter_mut().filter(|input| input.needs_ledger_row()).zip(first..) {
            input.load.in_staging = input.is_live();
            (input.load.id, input.load.feed_id, input.load.stager, input.load.settings_hash) =
                (id, feed_id, stager, settings_hash.clone());
            self.this_run.insert(id);
        }
        stager.map(|stager| self.db.lock(Lock::Stager(stager))).transpose()?;
        loads::save(&mut self.db, inputs.iter().map(|input| &input.load).filter(|load| load.id != 0))?;
        Ok(stager)
    }

    fn shred(&mut self, inputs: &mut [InputFile]) -> Result<()> {
        let (reading, catalog) = (self.reading, &self.feed.catalog);
        let inferred = reading.model.is_none().then(|| catalog.shapes.model());
        let Some(model) = reading.model.as_ref().or(inferred.as_ref()) else { return Ok(()) };
        if let Some(doubt) = reading.doubt_about_record(model).filter(|_| !self.has_doubted_record) {
            tracing::warn!("{doubt}");
            self.has_doubted_record = true;
        }
        let converter = Converter { zone: reading.settings.zone.clone(), capacity: self.db.capacity() };
        stage::run(&mut self.db, &self.feed, |sink| {
            let mut shredder =
                Shredder::new(model, &catalog.layout, &reading.settings, &reading.options, &converter, sink);
            for input in inputs.iter_mut().filter(|input| input.is_live()) {
                input.take(shredder.shred(&input.source, input.load.id, input.outstanding.clone())?);
                input.correct_warnings(self.extra_columns.as_ref());
            }
            Ok(((), shredder.finish()?))
        })
    }

    /// Another process may have staged the same content meanwhile, so the test for a repeat is made again.
    fn mark_staged(&mut self, inputs: &mut [InputFile]) -> Result<()> {
        self.skip_repeats(inputs)?;
        let mut discarded = Vec::new();
        for input in inputs.iter_mut().filter(|input| input.load.in_staging) {
            if input.is_live() {
                (input.load.status, input.load.staged_at) = (Status::Staged, Some(time::now()));
            } else {
                input.load.in_staging = false;
                discarded.push(input.load.id);
            }
        }
        stage::clear_failed(&mut self.db, &self.feed, &discarded)?;
        loads::save(&mut self.db, inputs.iter().map(|input| &input.load).filter(|load| load.id != 0))
    }
}
