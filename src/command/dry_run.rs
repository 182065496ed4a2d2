//! `load --dry-run`: a real load, on a connection whose writes are rolled back.

use std::path::PathBuf;

use super::diff::Preview;
use super::{LoadOptions, Loader, Reading, Report};
use crate::error::{Error, Result};
use crate::store::db::Db;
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
    let reading = &Reading::new(reading.settings.for_dry_run(), reading.options.limits)?;
    let folder = tempfile::tempdir().map_err(Error::temporary_file)?;
    let mut db = connect(url, reading, &DbUrl::Sqlite(folder.path().join("dry-run.db")))?;
    db.begin_dry_run()?;
    let mut loader = Loader::new(db, reading, options);
    let loaded = loader.run(files, report);
    let mut db = loader.into_db();
    let previewed = loaded.and_then(|()| preview(&mut db, report, limit));
    let ended = db.end_dry_run();
    retract(report);
    report.preview = Some(previewed?);
    ended
}

/// The database, or a throwaway one at `spare` where that must take its place.
fn connect(url: &DbUrl, reading: &Reading, spare: &DbUrl) -> Result<Db> {
    let open = |url: &DbUrl| {
        let mut db = Db::connect(url)?;
        ledger::migrate(&mut db).map(|()| db)
    };
    if url.is_absent() {
        return open(spare);
    }
    let mut db = open(url)?;
    if reading.settings.has_tables() || db.engine.abilities().has_transactional_ddl {
        return Ok(db);
    }
    // The default plan makes and alters tables all along, but no stored row has a say in what it adds.
    let mut copy = open(spare)?;
    ledger::copy_feeds(&mut db, &mut copy).map(|()| copy)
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
