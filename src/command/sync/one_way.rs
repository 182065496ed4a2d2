//! A sync in one direction: stages one snapshot of the source, and runs the merge on it.
//!
//! The load is never marked `staged`. After a crash the next run reads the source again, from the same marks.

use std::collections::HashSet;

use indexmap::IndexSet;

use super::audit::Audit;
use super::reader::{Reader, Stager};
use super::relation::{Relation, with_sources};
use super::{SyncJob, window};
use crate::command::{self, Merger, Report};
use crate::error::{Error, Result};
use crate::problem::Warnings;
use crate::progress::{self, Unit};
use crate::shape::layout::Layout;
use crate::shape::plan::{Field, TablePlan};
use crate::store::db::{Db, Lock};
use crate::store::ledger::{Feed, Load, Status, loads};
use crate::store::merge::{self, Extract};
use crate::store::{evolve, stage};
use crate::value::{Converter, Spool, time};

/// With no key, this many of a row's first columns name it.
const NAMING_COLUMNS: usize = 3;

pub fn run(
    job: &SyncJob<'_>,
    (db, source): (&mut Db, &mut Db),
    feed: &mut Feed,
    relations: &[Relation<'_>],
    report: &mut Report,
) -> Result<()> {
    let (name, mut merger) = (feed.name.clone(), Merger::default());
    let converter = Converter { zone: job.settings.zone.clone(), capacity: db.capacity() };
    // A merge in chunks may be waiting to be finished.
    merger.merge_feed(db, feed, None, &[], report)?;
    let (readers, mut load) = db.locked(Lock::Feed(&name), |db| {
        let readers = admit(job, (db, source), feed, relations, &converter)?;
        Ok((readers, job.register(db, feed, report)?))
    })?;
    let mut warnings = Warnings::default();
    let outcome =
        stage_rows(job, (db, source), feed, &readers, &converter, (&mut load, &mut warnings)).and_then(|extracts| {
            for (reader, extract) in readers.iter().zip(&extracts) {
                reader.audit.iter().try_for_each(|audit| audit.withdraw_mark(db, feed, extract.log))?;
            }
            if load.rejected_records == 0 && !load.problems.is_empty() {
                load.fail(load.problems.clone());
                return Ok(());
            }
            (load.status, load.staged_at, load.staged_rows) = (Status::Staged, Some(time::now()), load.tally.rows());
            for (&table, counted) in &load.tally.0 {
                report.staged.insert(feed.catalog.layout.tables[table].staging_name.clone(), counted.rows);
            }
            report.files.last_mut().into_iter().for_each(|file| file.warnings = warnings.clone().into_list());
            let batch = std::slice::from_mut(&mut load);
            db.locked(Lock::Feed(&name), |db| merger.merge_batch(db, feed, job.settings, batch, &extracts, report))
        });
    super::conclude(db, feed, load, outcome, report)
}

/// Checks the feed against both databases, and only then stores the layout that the source needs.
fn admit<'a>(
    job: &SyncJob<'_>,
    (db, source): (&mut Db, &mut Db),
    feed: &mut Feed,
    relations: &'a [Relation<'a>],
    converter: &Converter,
) -> Result<Vec<Reader<'a>>> {
    let settings = job.settings;
    feed.refresh(db)?;
    let mut catalog = feed.catalog.clone();
    if catalog.layout.has_documents() {
        return Err(Error::Usage(format!(
            "the feed {} loads XML files; --name gives the sync a name of its own",
            feed.name
        )));
    }
    if loads::latest(db, feed.id)?.is_none() {
        catalog = Default::default();
    }
    let known = catalog.layout.tables.len();
    catalog.layout.prefix = settings.keys().prefix.clone().unwrap_or_default();
    relations.iter().try_for_each(|relation| relation.add_to(&mut catalog.layout, &settings.file).map(drop))?;
    let (layout, plan) = (&catalog.layout, command::trial_plan(db, feed, &catalog.layout, settings)?);
    evolve::check_names(db, feed, layout, known, false)?;
    let mut readers = Vec::new();
    for (table, relation) in with_sources(&plan.tables, relations) {
        let mut reader = reader(layout, table, relation).map_err(|reason| relation.error(&settings.file, reason))?;
        if let Some(changes) = &relation.section.changes {
            reader.audit =
                Some(Audit::open((db, source), (feed, layout, settings), (table, relation), changes, converter)?);
        }
        if let Some((watermark, floor)) = table.watermark().zip(merge::floor(db, feed, table, converter, settings)?) {
            if Some(floor) != watermark.floor(None) && !db.has_rows(&table.name)? {
                tracing::warn!(
                    "{} is empty, but only rows from its stored watermark on are read; --since reads earlier ones",
                    table.name
                );
            }
            let is_as_stored =
                |index: usize| table.columns[index].cast.as_ref().is_none_or(|(_, how)| how.format.is_none());
            let column = |&index: &usize| {
                relation.column(Relation::origin(layout, table, index)?).ok().filter(|_| is_as_stored(index))
            };
            let columns: Option<Vec<_>> = watermark.columns.iter().map(column).collect();
            reader.window = columns
                .and_then(|columns| window::condition(source.engine, &columns, watermark, floor, &settings.zone));
        }
        readers.push(reader);
    }
    feed.create(db)?;
    stage::clear_older(db, feed, &HashSet::new())?;
    feed.save(db, catalog, |_| Ok(())).map(|()| readers)
}

/// Reads the columns that the table maps, and those that name a row.
fn reader<'a>(layout: &Layout, table: &TablePlan, relation: &'a Relation<'a>) -> Result<Reader<'a>, String> {
    let staged = table.inputs.first().map_or(0, |input| input.route.table());
    let known = layout.tables[staged].source_columns();
    let selectors = table.inputs.iter().flat_map(|input| &input.sources).flat_map(|source| source.selectors());
    let fields: HashSet<usize> =
        selectors.filter_map(|own| if let Field::Column(index) = own.field { Some(index) } else { None }).collect();
    let mut names: IndexSet<&str> =
        known.clone().filter(|(index, _)| fields.contains(index)).map(|(_, name)| name).collect();
    relation.warn_of_unmapped(|name| names.contains(name));
    let mut naming: Vec<&str> =
        table.key().iter().filter_map(|&index| Relation::origin(layout, table, index)).collect();
    if naming.is_empty() {
        naming = relation.primary_key.iter().map(String::as_str).collect();
    }
    if naming.is_empty() {
        naming = names.iter().copied().take(NAMING_COLUMNS).collect();
    }
    let naming = naming.into_iter().map(|name| names.insert_full(name).0).collect();
    if names.is_empty() {
        return Err(format!("{} maps no column of {}", relation.title, relation.label));
    }
    let column = |name: &&str| {
        let index = known.clone().find(|(_, own)| own == name).map_or(0, |(index, _)| index);
        Ok((index, relation.column(name)?))
    };
    let columns = names.iter().map(column).collect::<Result<_, String>>()?;
    Ok(Reader { relation, staged, columns, naming, window: None, audit: None })
}

/// Returns an extract for each table of the plan.
fn stage_rows(
    job: &SyncJob<'_>,
    (db, source): (&mut Db, &mut Db),
    feed: &Feed,
    readers: &[Reader<'_>],
    converter: &Converter,
    (load, warnings): (&mut Load, &mut Warnings),
) -> Result<Vec<Extract>> {
    // A reader of the very file that is written could hold up the writer for good.
    let reads_first = job.source.is_same_file(job.target);
    let (layout, sets_rows_aside) = (&feed.catalog.layout, job.settings.rejected_unit.is_some());
    let _task = progress::start("staging", Unit::Rows, || None);
    stage::run(db, feed, |sink| {
        let mut stager = Stager { load, layout, converter, sets_rows_aside, warnings, sink, ids: 0..0, line: 0 };
        let read = |source: &mut Db| {
            let one = |reader: &Reader<'_>| {
                let (mut held, before) = (Spool::new(reader.columns.len()), stager.line);
                let mut count = 0;
                let extract = reader.read(source, converter, &mut |page| {
                    count += page.len() as u64;
                    progress::advance(Unit::Rows, page.len());
                    if reads_first { held.push(page) } else { stager.stage(reader, &page) }
                })?;
                stager.line = before + count;
                Ok((Extract { lines: before + 1..before + count + 1, ..extract }, held))
            };
            readers.iter().map(one).collect::<Result<Vec<(Extract, Spool)>>>()
        };
        let extracts = source.snapshot(read).and_then(|extracts| {
            let rest = |((extract, held), reader): ((Extract, Spool), &Reader<'_>)| {
                stager.line = extract.lines.start - 1;
                held.drain(|page| stager.stage(reader, &page)).map(|()| extract)
            };
            extracts.into_iter().zip(readers).map(rest).collect()
        });
        Ok((extracts, stager.ids))
    })?
}
