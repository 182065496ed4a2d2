//! A sync in one direction: stages one snapshot of the source, and runs the merge on it.
//!
//! The load is never marked `staged`. After a crash the next run reads the source again, from the same marks.

use std::collections::HashSet;

use indexmap::IndexSet;

use super::job::{SyncJob, conclude};
use crate::destination::database::{Merger, planning};
use crate::error::{Error, Result};
use crate::ingest::Report;
use crate::load::{Load, Status};
use crate::problem::Warnings;
use crate::progress::{self, Unit};
use crate::shape::feed::{FeedFile, Staging};
use crate::shape::layout::{Layout, SourceColumn};
use crate::shape::plan::{ColumnId, ColumnSource, Plan, TablePlan};
use crate::sql::Sql;
use crate::sql::db::{Db, Lock};
use crate::store::ledger::{Feed, loads};
use crate::store::merge::{self, Extract, RowSource};
use crate::store::source::relation::{Relation, with_sources};
use crate::store::source::{Audit, Connections, ReadColumn, SourceReader, SourceStager, window};
use crate::store::{dump, evolve, stage};
use crate::table::TableName;
use crate::value::{Converter, Rows, Spool, time};

/// With no key, this many leading columns identify a row in messages.
const NAMING_COLUMNS: usize = 3;

pub fn run(
    job: &SyncJob<'_>,
    connections: &mut Connections,
    feed: &mut Feed,
    relations: &[Relation<'_>],
    report: &mut Report,
) -> Result<()> {
    let name = feed.name.clone();
    let mut merger = Merger::default();
    let converter = Converter { zone: job.settings.zone.clone(), capacity: connections.target.capacity() };
    // An earlier chunked merge may be unfinished.
    merger.merge_feed(&mut connections.target, feed, None, &[], report)?;
    // After an error, the lock ends with the connection.
    connections.target.lock(Lock::Feed(&name))?;
    let sync = OneWay::admit(job, connections, feed, relations, &converter)?;
    let mut load = job.register(&mut connections.target, feed, report)?;
    connections.target.unlock(Lock::Feed(&name))?;

    let outcome = sync.stage(connections, feed, &mut load, report).and_then(|extracts| {
        if load.status != Status::Staged {
            return Ok(());
        }
        let batch = std::slice::from_mut(&mut load);
        let merge = |db: &mut Db| merger.merge_batch(db, feed, job.settings, batch, RowSource::Sync(&extracts), report);
        connections.target.locked(Lock::Feed(&name), merge)
    });
    conclude(&mut connections.target, feed, load, outcome, report)
}

struct OneWay<'a> {
    job: &'a SyncJob<'a>,
    converter: &'a Converter,
    plan: Plan,
    /// One reader for each table of the plan.
    readers: Vec<SourceReader<'a>>,
}

/// The result of reading the source, with an entry for each table of the plan.
struct StagedSource {
    extracts: Vec<Extract>,
    counts: Vec<u64>,
    warnings: Warnings,
}

impl<'a> OneWay<'a> {
    /// Checks the feed against both databases, and only then stores the layout that the source needs.
    fn admit(
        job: &'a SyncJob<'a>,
        connections: &mut Connections,
        feed: &mut Feed,
        relations: &'a [Relation<'a>],
        converter: &'a Converter,
    ) -> Result<Self> {
        let settings = job.settings;
        let db = &mut connections.target;
        feed.refresh(db)?;
        let mut catalog = feed.catalog.clone();
        if !catalog.layout.tables.is_empty() {
            let name = &feed.name;
            return Err(Error::Usage(format!(
                "the feed {name} loads XML files; --name gives the sync a name of its own"
            )));
        }
        if loads::is_feed_unused(db, feed.id)? {
            catalog = Default::default();
        }
        let known = catalog.layout.sources.len();
        catalog.layout.prefix = settings.keys().prefix.clone().unwrap_or_default();
        relations.iter().try_for_each(|relation| relation.add_to(&mut catalog.layout, &settings.file))?;
        let plan = planning::trial_plan(db, feed, &catalog.layout, settings)?;
        if settings.staging == Staging::All {
            evolve::check_names(db, feed, &catalog.layout.staging_names().skip(known).collect::<Vec<&str>>())?;
        }
        let mut readers = Vec::new();
        for (table, relation) in with_sources(&plan, relations) {
            let reader = build_reader(&catalog.layout, table, relation, readers.len());
            let mut reader = reader.map_err(|reason| relation.error(&settings.file, reason))?;
            if let Some(changes) = &relation.section.changes {
                reader.audit = Some(Audit::open(connections, feed, settings, table, relation, changes, converter)?);
            }
            reader.window = window_of(job, connections, feed, table, relation, converter)?;
            readers.push(reader);
        }
        require_modes(&settings.file)?;
        let db = &mut connections.target;
        feed.create(db)?;
        stage::clear_older(db, feed, &HashSet::new())?;
        stage::ensure_log(db, feed)?;
        feed.save(db, catalog, |_| Ok(()))?;
        Ok(Self { job, converter, plan, readers })
    }

    /// Sets the load to `staged` or `failed`, but does not save it.
    fn stage(
        &self,
        connections: &mut Connections,
        feed: &Feed,
        load: &mut Load,
        report: &mut Report,
    ) -> Result<Vec<Extract>> {
        let StagedSource { extracts, counts, warnings } = self.read_source(connections, feed, load)?;
        for (reader, extract) in self.readers.iter().zip(&extracts) {
            if let Some(audit) = &reader.audit {
                audit.withdraw_mark(&mut connections.target, feed, extract.log)?;
            }
        }
        if load.rejected_records == 0 && !load.problems.is_empty() {
            load.fail(load.problems.clone());
            return Ok(extracts);
        }
        load.status = Status::Staged;
        load.staged_at = Some(time::now());
        load.staged_rows = counts.iter().sum();
        for (reader, rows) in self.readers.iter().zip(counts).filter(|&(_, rows)| rows > 0) {
            let source = &feed.catalog.layout.sources[reader.source];
            let name = if self.job.settings.staging == Staging::All { &source.staging_name } else { &source.title };
            report.staged.insert(name.clone(), rows);
        }
        if let Some(file) = report.files.last_mut() {
            file.warnings = warnings.into_list();
        }
        Ok(extracts)
    }

    fn read_source(&self, connections: &mut Connections, feed: &Feed, load: &mut Load) -> Result<StagedSource> {
        let Connections { target, source } = connections;
        let settings = self.job.settings;
        let converter = self.converter;
        let _task = progress::start("staging", Unit::Rows, || None);
        stage::run(target, feed, |sink| {
            sink.begin(load.id, Some(&self.plan))?;
            let warnings = Warnings::default();
            let counts = vec![0; self.readers.len()];
            let mut stager = SourceStager { load, settings, converter, sink, warnings, ids: 0..0, line: 0, counts };
            let staged = self.send_rows(source, &mut stager).and_then(|extracts| {
                stager.sink.commit(&stager.counts)?;
                Ok(StagedSource { extracts, counts: stager.counts, warnings: stager.warnings })
            });
            Ok((staged, stager.ids))
        })?
    }

    fn send_rows(&self, source: &mut Db, stager: &mut SourceStager<'_>) -> Result<Vec<Extract>> {
        // Within one SQLite file, an open read could block the writer forever, so all rows are spooled first.
        let spools_first = self.job.source.is_same_file(self.job.target);
        let mut spools: Vec<Spool> = self.readers.iter().map(|reader| Spool::new(reader.columns.len())).collect();
        let source_tables = self.readers.iter().filter_map(|reader| reader.relation.section.source_table.as_ref());
        let source_tables: Vec<TableName> = source_tables.map(|name| TableName::parse(name.get_ref())).collect();
        let extracts = dump::locked_snapshot(
            source,
            |_| Ok(source_tables.clone()),
            |source| {
                let mut extracts = Vec::new();
                let mut next_line = 1;
                for (reader, spool) in self.readers.iter().zip(&mut spools) {
                    let first_line = next_line;
                    let extract = reader.read(source, self.converter, &mut |page: Rows| {
                        next_line += page.len() as u64;
                        progress::advance(Unit::Rows, page.len());
                        if spools_first { spool.push(page) } else { stager.stage(reader, &page) }
                    })?;
                    extracts.push(Extract { lines: first_line..next_line, ..extract });
                }
                Ok(extracts)
            },
        )?;
        for (reader, spool) in self.readers.iter().zip(spools) {
            spool.drain(|page| stager.stage(reader, &page))?;
        }
        Ok(extracts)
    }
}

/// Selects the mapped columns, and the columns that identify a row. `stream` is an index into the plan's streams.
fn build_reader<'a>(
    layout: &Layout,
    table: &TablePlan,
    relation: &'a Relation<'a>,
    stream: usize,
) -> Result<SourceReader<'a>, String> {
    let source = layout.source(relation.title).ok_or("the source is not known")?;
    let known: Vec<&SourceColumn> = layout.sources[source].present_columns().collect();
    let fields = table.inputs.iter().flat_map(|input| &input.sources).flat_map(ColumnSource::fields);
    let mapped: HashSet<&str> = fields.map(|field| field.name.as_str()).collect();
    let mut names: IndexSet<&str> =
        known.iter().map(|column| column.name.as_str()).filter(|name| mapped.contains(name)).collect();
    relation.warn_of_unmapped(|name| names.contains(name));
    let mut naming: Vec<&str> = table.key().iter().filter_map(|&column| Relation::origin(table, column)).collect();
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
        let readable = relation.column(name)?;
        let field = known.iter().position(|known| known.name == readable.column.name).ok_or("a column is not known")?;
        Ok(ReadColumn { readable, field, column_type: known[field].column_type })
    };
    let columns = names.iter().map(column).collect::<Result<_, String>>()?;
    Ok(SourceReader { relation, stream, source, field_count: known.len(), columns, naming, window: None, audit: None })
}

/// The condition that filters out the source rows from before the table's watermark.
fn window_of(
    job: &SyncJob<'_>,
    connections: &mut Connections,
    feed: &Feed,
    table: &TablePlan,
    relation: &Relation<'_>,
    converter: &Converter,
) -> Result<Option<Sql>> {
    let floor = merge::floor(&mut connections.target, feed, table, converter, job.settings)?;
    let Some((watermark, floor)) = table.watermark().zip(floor) else { return Ok(None) };
    let has_format =
        |id: ColumnId| table.columns[id].cast.as_ref().is_some_and(|(_, notation)| !notation.formats.is_empty());
    let column =
        |&id: &ColumnId| if has_format(id) { None } else { relation.column(Relation::origin(table, id)?).ok() };
    let columns: Option<Vec<_>> = watermark.columns.iter().map(column).collect();
    let engine = connections.source.engine;
    Ok(columns.and_then(|columns| window::condition(engine, &columns, watermark, floor, &job.settings.zone)))
}

/// A file delivers its rows once, but a source delivers them on every run, so `append` is no safe default here.
fn require_modes(file: &FeedFile) -> Result<()> {
    let mut tables = file.tables().iter();
    let Some((title, _)) = tables.find(|(_, section)| section.mode.is_none() && section.watermark.is_none()) else {
        return Ok(());
    };
    let reason = format!(
        "{} has no mode and no watermark, so each run would add all its rows again; give it a watermark, or \
         mode = \"upsert\" with a key, \"replace\", \"dimension\", or \"append\" if that is what you want",
        title.get_ref()
    );
    Err(file.error(title.span(), reason))
}
