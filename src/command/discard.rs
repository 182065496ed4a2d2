//! The `discard` command, which ends a staged load as `failed`.

use super::status::{feed_name, find_load, open_load};
use crate::error::{Error, Result};
use crate::ingest::{FileReport, Report};
use crate::load::{Load, Status};
use crate::problem::Violation;
use crate::sql::db::Lock;
use crate::sql::engine::DbUrl;
use crate::store::ledger::{Feed, loads};
use crate::store::merge::record_failure;
use crate::store::stage;

pub fn discard(url: &DbUrl, load_id: i64, report: &mut Report) -> Result<()> {
    let (mut db, found) = open_load(url, load_id)?;
    let name = feed_name(&mut db, &found)?.ok_or_else(|| not_staged(&found))?;
    db.locked(Lock::Feed(&name), |db| {
        let mut feed = Feed::named(&name);
        feed.refresh(db)?;
        let was_staging = find_load(db, load_id)?.status == Status::Staging;
        stage::recover(db, &feed)?;
        let mut load = find_load(db, load_id)?;
        match load.status {
            Status::Staged => {
                load.fail(Violation::new("discarded", "the load was discarded").of_load().into());
                record_failure(db, &feed, &mut load)?;
                stage::clear_failed(db, &feed, &[load.id])?;
                loads::mark_cleared(db, &[load.id])?;
            }
            // The staging process had died, and `recover` has just failed the load.
            Status::Failed if was_staging => {}
            _ => return Err(not_staged(&load)),
        }
        report.files.push(FileReport::of(&load));
        Ok(())
    })
}

fn not_staged(load: &Load) -> Error {
    Error::Usage(match load.status {
        Status::Staging => format!("{} is still being staged; stop the process that stages it", load.title()),
        status => format!("{} is {}, and only a staged load can be discarded", load.title(), status.name()),
    })
}
