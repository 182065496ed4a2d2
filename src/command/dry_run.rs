//! `load --dry-run`: a real load, on a connection whose writes are rolled back.

use std::path::PathBuf;

use super::diff::Preview;
use super::{LoadOptions, Loader, Reading, Report};
use crate::error::{Error, Result};
use crate::shape::table::TableName;
use crate::store::db::{Db, Lock};
use crate::store::engine::DbUrl;
use crate::store::ledger::{self, Status, loads};

/// The report gets at most `limit` of the changes.
pub fn dry_run(
    url: &DbUrl,
    reading: &Reading,
    files: &[PathBuf],
    options: LoadOptions,
    limit: u32,
    report: &mut Report,
) -> Result<()> {
    let reading = &Reading { settings: reading.settings.for_dry_run(), ..reading.clone() };
    let folder = tempfile::tempdir().map_err(Error::temporary_file)?;
    let db = begin(url, reading, &DbUrl::Sqlite(folder.path().join("dry-run.db")))?;
    let mut loader = Loader::new(db, reading, options);
    let loaded = loader.run(files, report);
    let mut db = loader.into_db();
    let previewed = loaded.and_then(|()| preview(&mut db, report, limit));
    let ended = db.end_dry_run();
    retract(report);
    report.preview = Some(previewed?);
    ended
}

/// A dry run on the database, or on a throwaway one at `spare` where that must take its place.
fn begin(url: &DbUrl, reading: &Reading, spare: &DbUrl) -> Result<Db> {
    let mut db = Db::connect(if url.is_absent() { spare } else { url })?;
    if ledger::version(&mut db)? < db.engine.migrations().len() {
        // Held until the connection closes, so that no other run meets a ledger that is about to vanish.
        db.lock(Lock::Ledger)?;
    }
    let version = ledger::version(&mut db)?;
    let is_current = version == db.engine.migrations().len();
    if db.engine.abilities().has_transactional_ddl {
        if is_current { db.begin_dry_run() } else { db.begin_dry_run_with(ledger::migrate) }?;
        return Ok(db);
    }
    let has_ledger = version > 0 || db.has_rows(&TableName::plain("xmlstage_loads"))?;
    if has_ledger && !is_current {
        ledger::migrate(&mut db)?;
        db.unlock(Lock::Ledger)?;
        tracing::warn!("the ledger has been upgraded to this release, which MySQL cannot roll back");
    }
    if !reading.settings.has_tables() {
        // The default plan makes and alters tables all along, but no stored row has a say in what it adds.
        tracing::warn!(
            "default tables are tried in a temporary SQLite database, so what only MySQL would refuse is not found"
        );
        let mut copy = Db::connect(spare)?;
        ledger::migrate(&mut copy)?;
        if has_ledger {
            ledger::copy_feeds(&mut db, &mut copy)?;
        }
        return copy.begin_dry_run().map(|()| copy);
    }
    if has_ledger { db.begin_dry_run() } else { db.begin_dry_run_on_own_ledger() }?;
    Ok(db)
}

fn preview(db: &mut Db, report: &Report, limit: u32) -> Result<Preview> {
    let loaded = report.files.iter().filter(|file| file.status == Status::Loaded).filter_map(|file| file.load_id);
    let (ids, mut preview) = (loaded.collect::<Vec<i64>>(), Preview::default());
    for some in ids.chunks(5000) {
        for load in loads::with_ids(db, some)? {
            if preview.changes.len() >= limit as usize {
                break;
            }
            preview.add(db, &load, limit)?;
        }
    }
    preview.change_count = report.tables.values().map(|own| own.changed()).sum();
    Ok(preview)
}

/// Takes the loads that no longer exist out of the report.
fn retract(report: &mut Report) {
    let own = report.files.iter().filter(|file| file.status != Status::Skipped);
    let first_own = own.filter_map(|file| file.load_id).min();
    for file in report.files.iter_mut().filter(|file| first_own.is_some() && file.load_id >= first_own) {
        file.load_id = None;
        match file.status {
            Status::Loaded => file.status = Status::Valid,
            Status::Skipped => file.reason = Some("the same content as an earlier file of this run".to_owned()),
            _ => {}
        }
    }
    (report.dry_run, report.could_infer) = (true, false);
    report.staged.clear();
}
