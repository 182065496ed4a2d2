//! Refuses a replay, before anything is undone, if its files could not be loaded again with the settings that they had.

use tracing::subscriber::NoSubscriber;

use super::batches::Batch;
use crate::command::check;
use crate::destination::database::planning::trial_plan;
use crate::error::{Error, Result};
use crate::ingest::Report;
use crate::load::Status;
use crate::sql::db::Db;
use crate::store::ledger::Feed;

pub fn check_batches(db: &mut Db, feed: &Feed, batches: &[Batch]) -> Result<()> {
    let refusal = |cause: String| {
        format!(
            "the later files no longer load with the settings that they had, so nothing is undone: {cause}; \
             or use --and-later, and load them with today's settings"
        )
    };
    // The replay itself gives any warnings.
    let check_all = || batches.iter().try_for_each(|batch| check_batch(db, feed, batch));
    let outcome = tracing::subscriber::with_default(NoSubscriber::default(), check_all);
    outcome.map_err(|error| if error.is_transient() { error } else { error.reworded(refusal) })
}

fn check_batch(db: &mut Db, feed: &Feed, Batch { reading, files, .. }: &Batch) -> Result<()> {
    let settings = &reading.settings;
    // An edit of the feed may have changed the tables for good.
    if settings.has_tables() {
        trial_plan(db, feed, &feed.catalog.layout, settings)?;
    }
    // The ledger has the feed file's text, but only the paths of the XSDs and the DTD, which may have been edited.
    if settings.keys().xsd.is_empty() && settings.keys().dtd.is_none() {
        return Ok(());
    }
    let mut report = Report::default();
    check(reading, files, &mut report)?;
    for file in report.files.iter().filter(|file| file.status == Status::Failed) {
        // A problem without a column is one of a mapped row, and the database's tables may take that row.
        if let Some(problem) = file.problems.listed.iter().find(|problem| problem.position.column > 0) {
            return Err(Error::Usage(format!("{}; put the earlier XSD back", problem.describe(&file.path))));
        }
    }
    Ok(())
}
