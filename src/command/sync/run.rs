//! Runs a sync once, or again and again.

use std::time::{Duration, Instant};

use super::job::SyncJob;
use super::{one_way, two_way};
use crate::command::service::{Event, FIRST_PAUSE, MAX_PAUSE, Observer, Shutdown};
use crate::error::{Error, Result};
use crate::ingest::Report;
use crate::shape::table::TableName;
use crate::sql::db::{Db, Lock};
use crate::store::journal;
use crate::store::ledger::{self, Feed};
use crate::store::source::Connections;
use crate::store::source::relation::{self, Relation};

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
        journal::purge_all_feeds(&mut db);
        // The lock ends with the connection.
        db.lock(Lock::Sync(&feed.name))?;
        let run = if self.is_two_way { two_way::run } else { one_way::run };
        run(self, &mut Connections { target: db, source }, &mut feed, &relations, report)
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
                Err(error @ (Error::Usage(_) | Error::SetUp(_) | Error::Internal { .. })) if !has_run => {
                    return Err(error);
                }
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
}
