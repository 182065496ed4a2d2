//! Extends a feed's catalog for a group of files, and checks its settings, before any row is staged.

use std::collections::HashSet;

use super::foresight::Foresight;
use super::planning;
use super::waiting::still_staging;
use crate::error::{Error, Result};
use crate::ingest::{CatalogDraft, InputFile, Reading};
use crate::load::Status;
use crate::shape::catalog::FeedCatalog;
use crate::shape::feed::{Settings, Staging};
use crate::shape::layout::{Layout, LayoutChanges};
use crate::shape::plan::{self, Plan};
use crate::sql::db::Db;
use crate::store::evolve::{self, Backfill, CompanionBackfill, Unfolding};
use crate::store::ledger::{Feed, loads};
use crate::store::{ledger, stage};
use crate::table::TableName;

pub enum Admission {
    /// Staging may begin. Carries the written plan, if the feed has one and any file is still live.
    Granted(Option<Plan>),
    /// Other processes are staging by the old layout, which may be extended but not changed meanwhile. Carries the id
    /// of their first load.
    OthersAreStaging(i64),
    /// The files must be validated first, so that an invalid file cannot alter tables that hold data.
    Unvalidated,
    /// Another feed has just taken a name that was chosen for a table, so the names must be chosen again.
    NameTaken,
}

/// A forgotten flag must not turn a typed or mapped feed into a plain one.
pub fn check_settings(db: &mut Db, feed: &Feed, current: &Settings) -> Result<()> {
    let Some(hash) = loads::latest(db, feed.id)?.and_then(|load| load.settings_hash) else { return Ok(()) };
    let last = feed.settings(db, &hash)?;
    let missing = match last.keys().xsd.first() {
        _ if last.has_rows() && !current.has_tables() => "--rows; give it again".to_owned(),
        _ if last.has_tables() && !current.has_tables() => {
            format!("the [tables] of {}; give it with --feed", last.file.path)
        }
        Some(xsd) if !current.has_xsd() && current.needs_layout() => {
            format!("the XSD {}; give it with --xsd, or in the file that --feed names", xsd.display())
        }
        _ if last.has_inline_xsd() && !current.has_xsd() && current.needs_layout() => {
            "--inline-xsd; give it again".to_owned()
        }
        _ if last.infers() && current.keys().infer.is_none() && !current.has_xsd() && current.needs_layout() => {
            "--infer; give it again, or --infer=false to make every column text".to_owned()
        }
        _ => return Ok(()),
    };
    Err(Error::Usage(format!("the feed {} was last loaded with {missing}", feed.name)))
}

/// Refuses a dry run if the feed has a pending load, which it would have to merge or wait for. The caller holds the
/// feed's lock.
pub fn check_no_pending_loads(db: &mut Db, feed: &mut Feed) -> Result<()> {
    feed.refresh(db)?;
    let reason = match (stage::recover(db, feed)?, loads::with_status(db, feed.id, Status::Staged, 1)?.first()) {
        (Some(load_id), _) => still_staging(db, load_id)?,
        (None, Some(load)) => {
            format!("{} waits to be merged; run xmlstage merge, or xmlstage discard {}", load.title(), load.id)
        }
        (None, None) => return Ok(()),
    };
    Err(Error::Usage(format!("there can be no dry run of the feed {} now, since {reason}", feed.name)))
}

/// Advice about `infer` for the user who loads a feed.
pub enum InferAdvice {
    /// The feed is new, and would get better tables with `infer`.
    WouldHelp,
    /// The feed has tables that were created without `infer`.
    TooLate,
}

pub fn infer_advice(db: &mut Db, feed: &Feed, reading: &Reading) -> Result<Option<InferAdvice>> {
    let current = &reading.settings;
    if !reading.scans() || current.has_tables() {
        return Ok(None);
    }
    Ok(match loads::latest(db, feed.id)?.and_then(|load| load.settings_hash) {
        None => current.keys().infer.is_none().then_some(InferAdvice::WouldHelp),
        Some(hash) => (current.infers() && !feed.settings(db, &hash)?.infers()).then_some(InferAdvice::TooLate),
    })
}

/// Extends the catalog for `inputs`, and for the run's other files. The caller holds the feed's lock.
/// `this_run` lists the loads to keep in staging.
pub fn grow_catalog(
    db: &mut Db,
    feed: &mut Feed,
    reading: &Reading,
    inputs: &mut [InputFile],
    foresight: &Foresight,
    are_valid: bool,
    this_run: &HashSet<i64>,
) -> Result<Admission> {
    let settings = &reading.settings;
    feed.refresh(db)?;
    let being_staged = stage::recover(db, feed)?;
    // Discard a layout that only failed loads created.
    let is_unused = being_staged.is_none() && loads::is_feed_unused(db, feed.id)?;
    if is_unused {
        stage::clear_older(db, feed, &HashSet::new())?;
    }
    let mut stored = if is_unused { FeedCatalog::default() } else { feed.catalog.clone() };
    let is_new = is_unused || feed.catalog == FeedCatalog::default();
    stored.layout.schema = schema_for(db, feed, settings, is_new)?;
    let known_tables = stored.layout.tables.len();
    warn_of_new_prefix(&stored.layout, settings, &feed.name);
    let mut draft = CatalogDraft::new(stored, reading);
    // The scans fitted the limits, unless another run has extended the catalog since.
    draft.foresee(foresight.scans(&feed.name), reading).map_err(|violation| Error::Data(violation.message))?;
    for input in inputs.iter_mut() {
        draft.admit(input, reading);
    }
    if !inputs.iter().any(InputFile::is_live) {
        return Ok(Admission::Granted(None));
    }
    draft.settle(reading)?;
    let CatalogDraft { mut catalog, growth, .. } = draft;
    let layouts: Vec<&Layout> = std::iter::once(&catalog.layout).chain(foresight.layouts()).collect();
    plan::check_type_paths(&layouts, reading.model.as_ref(), settings)?;
    let owners = ledger::owners(db)?;
    catalog.layout.avoid_name_clashes(&feed.name, &owners, !settings.has_tables());
    if !are_valid && !is_unused && catalog.layout.tables != feed.catalog.layout.tables {
        return Ok(Admission::Unvalidated);
    }
    if let Some(load_id) = being_staged
        && (growth.retyped || !growth.promotions.is_empty())
    {
        return Ok(Admission::OthersAreStaging(load_id));
    }
    let names = new_names(&catalog.layout, known_tables, settings);
    if let Err(clash) = evolve::check_names(db, feed, &names) {
        return if ledger::owners(db)? == owners { Err(clash) } else { Ok(Admission::NameTaken) };
    }
    let plan = settings.has_tables().then(|| planning::trial_plan(db, feed, &catalog.layout, settings)).transpose()?;
    feed.create(db)?;
    if settings.has_tables() && !claim_all(db, feed, &names)? {
        return Ok(Admission::NameTaken);
    }
    stage::clear_older(db, feed, this_run)?;
    // A dry run buffers its mapped rows in this process.
    if plan.is_some() && !db.refuses_ddl() {
        stage::ensure_log(db, feed)?;
    }
    if is_unused {
        feed.save(db, catalog, |_| Ok(()))?;
    } else {
        save_with_stored_rows(db, feed, catalog, &growth, settings)?;
    }
    warn_of_promotions(&feed.catalog.layout, &growth, settings);
    Ok(Admission::Granted(plan))
}

/// Stores the catalog, and in the same transaction brings the stored rows in line with it.
fn save_with_stored_rows(
    db: &mut Db,
    feed: &mut Feed,
    mut catalog: FeedCatalog,
    growth: &LayoutChanges,
    settings: &Settings,
) -> Result<()> {
    let zone_warnings = evolve::zone_warnings(&feed.catalog.layout, &catalog.layout);
    let respellings = evolve::respell_local_times(db, feed, &catalog.layout)?;
    let mut unfolding = Unfolding::prepare(db, feed, &mut catalog.layout)?;
    let backfill = Backfill::prepare(db, feed, &mut catalog.layout, &growth.promotions, !settings.has_tables())?;
    let has_moved_rows = !growth.promotions.is_empty() || !unfolding.is_empty();
    let companions = match !settings.has_tables() && (growth.has_new_companions || has_moved_rows) {
        true => CompanionBackfill::prepare(db, feed, &mut catalog)?,
        false => CompanionBackfill::default(),
    };
    unfolding.refresh_tables(db)?;
    feed.save(db, catalog, |db| {
        db.execute_all(&respellings)?;
        unfolding.run(db)?;
        backfill.run(db)?;
        companions.run(db)
    })?;
    unfolding.warnings().chain(zone_warnings).for_each(|warning| tracing::warn!("{warning}"));
    Ok(())
}

/// Claims all of the names, or none and returns `false` if another feed has one. Feeds that share a user table have the
/// same elements, and may start at the same moment.
fn claim_all(db: &mut Db, feed: &Feed, names: &[&str]) -> Result<bool> {
    if names.is_empty() {
        return Ok(true);
    }
    let claim = |db: &mut Db| {
        for name in names {
            if !feed.claim(db, &TableName::parse(name))? {
                return Ok(false);
            }
        }
        Ok(true)
    };
    db.transaction_if(claim, |&has_all| has_all)
}

/// The schema of the feed's main tables, which is chosen with its first load and never changes.
fn schema_for(db: &mut Db, feed: &Feed, settings: &Settings, is_new: bool) -> Result<Option<String>> {
    let stored = feed.catalog.layout.schema.clone().filter(|_| !is_new);
    let Some(wanted) = &settings.keys().db_schema else { return Ok(stored) };
    let Some(current) = db.engine.current_schema(db)? else {
        if is_new {
            tracing::warn!("db_schema has no effect here, since only PostgreSQL has schemas within a database");
        }
        return Ok(None);
    };
    match stored.as_ref().unwrap_or(&current) {
        present if present == wanted => Ok(stored),
        _ if is_new => Ok(Some(wanted.clone())),
        present => {
            let remedy = "db_schema is for a new feed, and --name starts one";
            Err(settings.error("db_schema", format!("the feed {} has its tables in {present}; {remedy}", feed.name)))
        }
    }
}

fn warn_of_new_prefix(stored: &Layout, settings: &Settings, feed: &str) {
    if !stored.tables.is_empty() && settings.keys().prefix.as_ref().is_some_and(|prefix| *prefix != stored.prefix) {
        tracing::warn!("the tables that the feed {feed} has keep their names; --name starts another feed");
    }
}

/// The names of the tables that will be created for the element types from `first` on.
fn new_names<'a>(layout: &'a Layout, first: usize, settings: &Settings) -> Vec<&'a str> {
    let mut names = Vec::new();
    for table in layout.tables.iter().skip(first) {
        names.extend((!settings.has_tables()).then_some(table.main_name.as_str()));
        names.extend((settings.staging == Staging::All).then_some(table.staging_name.as_str()));
    }
    names
}

fn warn_of_promotions(layout: &Layout, growth: &LayoutChanges, settings: &Settings) {
    for promotion in &growth.promotions {
        let path = &promotion.path;
        let table = &layout.tables[promotion.child];
        let name = if settings.has_tables() { &table.staging_name } else { &table.main_name };
        let consequence = match settings.staging {
            Staging::All => format!(", so it has the table {name}, with its earlier values too"),
            Staging::Mapped => String::new(),
        };
        let kept = if settings.has_rows() { "is filled where it occurs once" } else { "keeps the first occurrence" };
        tracing::warn!("{path} now repeats or has children{consequence}; a column named after it {kept}");
    }
}
