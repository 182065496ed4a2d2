//! `sync`: SQL tables as the source of a load, and two tables that follow each other.

mod audit;
mod one_way;
mod reader;
mod relation;
mod signature;
mod two_way;
mod window;

use std::time::{Duration, Instant};

use crate::command::service::{Event, FIRST_PAUSE, MAX_PAUSE, Observer, Shutdown};
use crate::command::{FileReport, Report};
use crate::error::{Error, Result};
use crate::shape::feed::Settings;
use crate::shape::table::TableName;
use crate::store::db::{Db, Lock};
use crate::store::engine::DbUrl;
use crate::store::ledger::{self, Feed, Load, Status, loads, rejects};
use crate::store::stage;
use crate::value::time;
use relation::Relation;

#[derive(Clone, Copy)]
pub struct SyncJob<'a> {
    pub source: &'a DbUrl,
    pub target: &'a DbUrl,
    pub settings: &'a Settings,
    pub is_two_way: bool,
}

impl SyncJob<'_> {
    /// One run, on connections of its own. Syncs of one feed take turns.
    pub fn run(&self, report: &mut Report) -> Result<()> {
        let file = &self.settings.file;
        let Some(first) = file.tables().keys().next().filter(|_| file.is_for_sync()) else {
            return Err(Error::Usage(format!("{} has no table with source_table or source_query", file.path)));
        };
        let mut feed = Feed::named(self.settings.keys().name.as_ref().unwrap_or(first.get_ref()));
        let mut source = Db::connect_source(self.source, self.is_two_way)?;
        let relations = relation::describe_all(&mut source, file)?;
        let is_own_source = |relation: &&Relation<'_>| {
            relation.section.source_table.is_some()
                && TableName::parse(relation.label) == TableName::parse(relation.title)
        };
        if let Some(relation) =
            relations.iter().find(is_own_source).filter(|_| self.source.is_same_database(self.target))
        {
            return Err(relation.error(
                file,
                format!("{} would be its own source, since --source and --db are the same", relation.title),
            ));
        }
        let mut db = Db::connect(self.target)?;
        ledger::migrate(&mut db)?;
        // The lock ends with the connection.
        db.lock(Lock::Sync(&feed.name))?;
        let run = if self.is_two_way { two_way::run } else { one_way::run };
        run(self, (&mut db, &mut source), &mut feed, &relations, report)
    }

    /// Starts a run every `interval`, and sooner after an outage. Only a first run's wrong usage ends it.
    pub fn repeat(&self, interval: Duration, shutdown: &Shutdown, observer: Observer<'_>) -> Result<()> {
        let (mut pause, mut has_run) = (FIRST_PAUSE, false);
        loop {
            let (busy, started, mut report) = (shutdown.busy(), Instant::now(), Report::default());
            if shutdown.is_requested() {
                return Ok(());
            }
            let error = match self.run(&mut report) {
                Err(error @ (Error::Usage(_) | Error::SetUp(_))) if !has_run => return Err(error),
                outcome => outcome.err(),
            };
            report.files.iter().for_each(|file| observer(Event::File(file)));
            observer(Event::Run(&report, error.as_ref(), started.elapsed()));
            drop(busy);
            if error.is_some_and(|error| error.is_transient()) {
                tracing::warn!("trying again in {:?}", pause.min(interval));
                std::thread::sleep(pause.min(interval));
                pause = MAX_PAUSE.min(pause * 2);
            } else {
                (pause, has_run) = (FIRST_PAUSE, true);
                std::thread::sleep(interval.saturating_sub(started.elapsed()));
            }
        }
    }

    /// Enters the run in the ledger, and takes the lock that shows it to be alive. The caller holds the feed's lock.
    fn register(&self, db: &mut Db, feed: &Feed, report: &mut Report) -> Result<Load> {
        let (id, label) = (loads::draw_ids(db, 1)?, self.source.to_string());
        let load = Load {
            id,
            feed_id: Some(feed.id),
            file_name: label.clone(),
            file_path: label,
            started_at: time::now(),
            settings_hash: Some(feed.store_settings(db, self.settings)?),
            stager: Some(id),
            in_staging: !self.is_two_way,
            ..Load::default()
        };
        db.lock(Lock::Stager(id))?;
        loads::save(db, [&load].into_iter())?;
        report.files.push(FileReport { is_input: true, ..FileReport::of(&load) });
        Ok(load)
    }
}

/// Records how a run has ended. If the target itself has failed, the next run does that.
fn conclude(db: &mut Db, feed: &Feed, mut load: Load, outcome: Result<()>, report: &mut Report) -> Result<()> {
    if let Err(error) = &outcome
        && load.status == Status::Staging
    {
        load.fail(error.to_problem().into());
    }
    let recorded = match load.status {
        // It has read again what earlier runs set aside.
        Status::Loaded => rejects::close_earlier(db, &load),
        Status::Failed => db.locked(Lock::Feed(&feed.name), |db| {
            load.in_staging = false;
            stage::clear_failed(db, feed, &[load.id]).and_then(|()| loads::save(db, [&load].into_iter()))
        }),
        _ => Ok(()),
    };
    if outcome.is_err() {
        load.problems = Default::default();
    }
    report.note_merged([&load].into_iter());
    outcome.and(recorded)
}

/// Says which of the two databases an error comes from. A source that fails holds up no load, so any run may try again.
fn in_source(error: Error) -> Error {
    match error {
        Error::Database(cause) | Error::Data(cause) | Error::SetUp(cause) => {
            Error::Database(format!("the source failed: {cause}"))
        }
        other => other,
    }
}
