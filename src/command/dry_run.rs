//! `load --dry-run`: a real load, on a connection whose writes are rolled back.

use crate::changes::Preview;
use crate::destination::database::{LoadOptions, Loader};
use crate::error::{Error, Result};
use crate::ingest::{Reading, Report};
use crate::load::Status;
use crate::read::input::Input;
use crate::sql::db::{Db, Lock};
use crate::sql::engine::DbUrl;
use crate::store::ledger;
use crate::store::ledger::loads;
use crate::table::TableName;

/// The migrations after this one only add tables, so a dry run can supply what a ledger lacks of them.
const LAST_ALTERING_MIGRATION: usize = 3;

/// Runs a load and rolls it back. The report lists at most `limit` of the changes.
pub fn dry_run(
    url: &DbUrl,
    reading: &Reading,
    files: &[Input],
    options: LoadOptions,
    limit: u32,
    report: &mut Report,
) -> Result<()> {
    let reading = &Reading { settings: reading.settings.for_dry_run(), ..reading.clone() };
    let mut loader = Loader::new(begin(url)?, reading, options);
    let loaded = loader.run(files, report);
    let mut db = loader.into_db();
    let previewed = loaded.and_then(|()| preview(&mut db, report, limit));
    let ended = db.end_dry_run();
    remove_rolled_back_loads(report);
    report.preview = Some(previewed?);
    ended
}

/// Begins a dry run. If `url` is a SQLite file that does not exist, a temporary database takes its place.
fn begin(url: &DbUrl) -> Result<Db> {
    let mut db = if url.is_absent() { Db::temporary()? } else { Db::connect(url)? };
    let current_version = db.engine.migrations().len();
    if ledger::version(&mut db)? < current_version {
        // Held until the connection closes, so that no other run meets a ledger that is about to vanish.
        db.lock(Lock::Ledger)?;
    }
    let version = ledger::version(&mut db)?;
    if version == current_version {
        db.begin_dry_run()?;
    } else if version < LAST_ALTERING_MIGRATION && (version > 0 || db.has_rows(&TableName::plain("xmlstage_loads"))?) {
        let message = "the ledger is of an earlier release, and a dry run changes nothing; \
                       run xmlstage merge first, which upgrades it";
        return Err(Error::Usage(message.to_owned()));
    } else if db.engine.capabilities().has_transactional_ddl {
        db.begin_dry_run_with(ledger::migrate)?;
    } else {
        db.begin_dry_run_with_missing_tables(version)?;
    }
    Ok(db)
}

fn preview(db: &mut Db, report: &Report, limit: u32) -> Result<Preview> {
    let loaded = report.files.iter().filter(|file| file.status == Status::Loaded).filter_map(|file| file.load_id);
    let ids: Vec<i64> = loaded.collect();
    let mut preview = Preview::default();
    for chunk in ids.chunks(5000) {
        for load in loads::with_ids(db, chunk)? {
            if preview.changes.len() >= limit as usize {
                break;
            }
            preview.add(db, &load, limit)?;
        }
    }
    preview.change_count = report.tables.values().map(|counts| counts.changed()).sum();
    Ok(preview)
}

/// Removes the ids of rolled-back loads from the report.
fn remove_rolled_back_loads(report: &mut Report) {
    let attempted = report.files.iter().filter(|file| file.status != Status::Skipped);
    let first_new_id = attempted.filter_map(|file| file.load_id).min();
    for file in report.files.iter_mut().filter(|file| first_new_id.is_some() && file.load_id >= first_new_id) {
        file.load_id = None;
        match file.status {
            Status::Loaded => file.status = Status::Valid,
            Status::Skipped => file.reason = Some("the same content as an earlier file of this run".to_owned()),
            _ => {}
        }
    }
    report.dry_run = true;
    report.could_infer = false;
    report.staged.clear();
}
