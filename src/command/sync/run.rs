//! Runs a sync once, or at an interval.

use std::time::{Duration, Instant};

use super::job::SyncJob;
use super::{one_way, two_way};
use crate::command::service::{EventCallback, FIRST_PAUSE, MAX_PAUSE, ServiceEvent, Shutdown};
use crate::error::{Error, Result};
use crate::ingest::Report;
use crate::sql::db::{Db, Lock};
use crate::store::journal;
use crate::store::ledger::{self, Feed};
use crate::store::source::Connections;
use crate::store::source::relation::{self, Relation};
use crate::table::TableName;

impl SyncJob<'_> {
    /// Runs once, on new connections. Syncs of the same feed wait for each other.
    pub fn run(&self, report: &mut Report) -> Result<()> {
        let file = &self.settings.file;
        let first = match file.tables().keys().next() {
            Some(first) if file.is_for_sync() => first,
            _ => return Err(Error::Usage(format!("{} has no table with source_table or source_query", file.path))),
        };
        let mut feed = Feed::named(self.settings.keys().name.as_ref().unwrap_or(first.get_ref()));
        let mut source = Db::connect_source(self.source, self.is_two_way)?;
        let relations = relation::describe_all(&mut source, file)?;
        let reads_its_target = |relation: &&Relation<'_>| {
            relation.section.source_table.is_some()
                && TableName::parse(relation.label) == TableName::parse(relation.title)
        };
        if let Some(relation) = relations.iter().find(reads_its_target)
            && self.source.is_same_database(self.target)
        {
            let reason = format!("{} would be its own source, since --source and --db are the same", relation.title);
            return Err(relation.error(file, reason));
        }
        let mut db = Db::connect(self.target)?;
        ledger::migrate(&mut db)?;
        journal::purge_all_feeds(&mut db);
        // The lock ends with the connection.
        db.lock(Lock::Sync(&feed.name))?;
        let run = if self.is_two_way { two_way::run } else { one_way::run };
        run(self, &mut Connections { target: db, source }, &mut feed, &relations, report)
    }

    /// Starts a run every `interval`, and sooner after an outage. Only a permanent error in the first run is fatal.
    pub fn repeat(&self, interval: Duration, shutdown: &Shutdown, observer: EventCallback<'_>) -> Result<()> {
        let mut pause = FIRST_PAUSE;
        let mut has_run = false;
        loop {
            let busy = shutdown.busy();
            let started = Instant::now();
            let mut report = Report::default();
            if shutdown.is_requested() {
                return Ok(());
            }
            let error = match self.run(&mut report) {
                Err(error @ (Error::Usage(_) | Error::SetUp(_) | Error::Internal { .. })) if !has_run => {
                    return Err(error);
                }
                outcome => outcome.err(),
            };
            report.files.iter().for_each(|file| observer(ServiceEvent::File(file)));
            observer(ServiceEvent::Run(&report, error.as_ref(), started.elapsed()));
            drop(busy);
            if error.is_some_and(|error| error.is_transient()) {
                tracing::warn!("trying again in {:?}", pause.min(interval));
                std::thread::sleep(pause.min(interval));
                pause = MAX_PAUSE.min(pause * 2);
            } else {
                pause = FIRST_PAUSE;
                has_run = true;
                std::thread::sleep(interval.saturating_sub(started.elapsed()));
            }
        }
    }
}
