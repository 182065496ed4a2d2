//! The steps of a two-way sync.

use super::job::{SyncJob, conclude};
use crate::changes::{Counts, TableCounts};
use crate::destination::database::planning;
use crate::error::{Error, Result};
use crate::ingest::Report;
use crate::load::{Load, Status};
use crate::problem::Violation;
use crate::shape::layout::Layout;
use crate::shape::plan::PerColumn;
use crate::sql::db::{Db, Lock};
use crate::sql::engine::ReadableColumn;
use crate::store::ledger::pairs::{self, Pairs};
use crate::store::ledger::{Feed, counts, loads};
use crate::store::source::relation::{Relation, with_sources};
use crate::store::source::{Connections, in_source};
use crate::store::two_way::databases::{Databases, RowProblems};
use crate::store::two_way::exchange::Exchange;
use crate::store::two_way::pair::{self, SOURCE, SyncSide, TARGET, TablePair};
use crate::store::two_way::survey::{self, KeyQueue, TableSurvey};
use crate::store::{merge, stage};
use crate::table::TableName;
use crate::value::{Converter, time};

pub fn run(
    job: &SyncJob<'_>,
    connections: &mut Connections,
    feed: &mut Feed,
    relations: &[Relation<'_>],
    report: &mut Report,
) -> Result<()> {
    let name = feed.name.clone();
    let Connections { target: db, source } = connections;
    let (tables, mut load) = db.locked(Lock::Feed(&name), |db| {
        feed.refresh(db)?;
        let tables = admit(job, db, source, feed, relations)?;
        feed.create(db)?;
        stage::recover(db, feed)?;
        Ok((tables, job.register(db, feed, report)?))
    })?;
    let names: Vec<&TableName> = tables.iter().map(|pair| &pair.sides[TARGET].name).collect();
    let outcome = db.with_tables_locked(&names, |db| {
        let mut dbs = Databases { target: db, source: (!job.source.is_same_file(job.target)).then_some(source) };
        exchange_all(job, &mut dbs, feed, &mut load, &tables, report)
    });
    conclude(db, feed, load, outcome, report)
}

/// Checks the feed against both databases, and only then creates the tables that the target lacks.
fn admit(
    job: &SyncJob<'_>,
    db: &mut Db,
    source: &mut Db,
    feed: &Feed,
    relations: &[Relation<'_>],
) -> Result<Vec<TablePair>> {
    let settings = job.settings;
    let file = &settings.file;
    let mut layout = Layout::default();
    relations.iter().try_for_each(|relation| relation.add_to(&mut layout, file))?;
    let mut creations = Vec::new();
    for (table, relation) in with_sources(&planning::trial_plan(db, feed, &layout, settings)?, relations) {
        pair::check(settings, table, relation)?;
        pair::source_columns(table, relation).map_err(|reason| relation.error(file, reason))?;
        let creation = pair::create_statement(db, table, relation, file)?;
        creations.extend(creation.map(|sql| (table.name.to_string(), sql)));
    }
    for (table, sql) in &creations {
        // Otherwise the rows of a dropped table would count as deleted.
        Pairs { feed_id: feed.id, table }.delete(db)?;
        db.execute(sql)?;
    }
    let targets: Vec<TableName> = relations.iter().map(|relation| TableName::parse(relation.title)).collect();
    let sources: Vec<TableName> = relations.iter().map(|relation| TableName::parse(relation.label)).collect();
    let mut pairs = Vec::new();
    for (table, relation) in with_sources(&planning::trial_plan(db, feed, &layout, settings)?, relations) {
        let source_columns = pair::source_columns(table, relation).map_err(Error::Usage)?;
        relation.warn_of_unmapped(|name| source_columns.iter().any(|readable| readable.column.name == name));
        let target_columns = table.columns.iter().map(|column| db.engine.readable(&column.stored)).collect();
        let side = |db: &mut Db, name, mut columns: PerColumn<ReadableColumn>, tables: &[TableName]| -> Result<_> {
            let converter = Converter { zone: settings.zone.clone(), capacity: db.capacity() };
            planning::require_rollback(db, &name)?;
            columns.iter_mut().for_each(ReadableColumn::allow_any_number);
            Ok(SyncSide { referrers: pair::referrers(db, &name, tables)?, name, engine: db.engine, converter, columns })
        };
        let source_side =
            side(source, TableName::parse(relation.label), source_columns, &sources).map_err(in_source)?;
        pairs.push(TablePair::new(table, [side(db, table.name.clone(), target_columns, &targets)?, source_side]));
    }
    Ok(pairs)
}

fn exchange_all(
    job: &SyncJob<'_>,
    dbs: &mut Databases<'_>,
    feed: &Feed,
    load: &mut Load,
    tables: &[TablePair],
    report: &mut Report,
) -> Result<()> {
    let rejects_rows = job.settings.rejects_records();
    let mut problems = RowProblems { load_id: load.id, rejects_rows, ..RowProblems::default() };
    let is_new_source = loads::latest(dbs.target, feed.id)?.is_some_and(|last| last.file_name != load.file_name);
    let names: Vec<String> = tables.iter().map(|pair| pair.sides[TARGET].name.to_string()).collect();
    let mut exchanges = Vec::new();
    let mut writes = Vec::new();
    let mut deletes = Vec::new();
    let ledgers = || tables.iter().zip(names.iter().map(|table| Pairs { feed_id: feed.id, table }));
    let surveys: Vec<TableSurvey> =
        dbs.snapshot(|dbs| ledgers().map(|(pair, pairs)| survey::survey(dbs, pair, &pairs, &mut problems)).collect())?;
    for ((pair, pairs), survey) in ledgers().zip(surveys) {
        if !job.settings.stored.allow_mass_delete {
            check_mass_delete(pair, &survey, is_new_source, &mut problems);
        }
        load.staged_rows += survey.before[TARGET] + survey.before[SOURCE];
        writes.push((exchanges.len(), survey.writes));
        deletes.insert(0, (exchanges.len(), survey.deletes));
        let counts = [Counts { unchanged: survey.unchanged, ..Counts::default() }; 2];
        exchanges.push(Exchange {
            pair,
            pairs,
            load_id: load.id,
            counts,
            skipped: 0,
            altered: 0,
            refused: KeyQueue::default(),
        });
    }
    // For foreign keys, rows are written in the order of the feed's tables, and deleted in the reverse order.
    let queues = writes.into_iter().chain(deletes).collect();
    if problems.is_fatal || !dbs.transaction(|dbs| apply(dbs, &mut exchanges, queues, &mut problems))? {
        load.fail(problems.listed);
        return Ok(());
    }
    let done = Load {
        status: Status::Loaded,
        finished_at: Some(time::now()),
        problems: problems.listed,
        rejected_records: problems.rejected,
        ..load.clone()
    };
    let in_target: TableCounts =
        names.iter().cloned().zip(exchanges.iter().map(|exchange| exchange.counts[TARGET])).collect();
    dbs.target.transaction(|db| {
        pairs::confirm(db, feed.id, done.id)?;
        let no_undo = "it is a two-way sync, which has written to the source too";
        counts::save(db, [(done.id, &in_target)].into_iter(), Some(no_undo))?;
        loads::save(db, [&done].into_iter())
    })?;
    *load = done;
    for Exchange { pair, counts, skipped, altered, .. } in exchanges {
        let [target, source] = pair.sides.each_ref().map(|side| side.name.to_string());
        if skipped > 0 {
            tracing::warn!("{skipped} rows of {target} were edited during the sync, and wait for the next");
        }
        if altered > 0 {
            tracing::warn!(
                "{altered} rows of {target} were changed as they were stored, by a trigger perhaps, so the two sides differ in them"
            );
        }
        report.tables.insert(target, counts[TARGET]);
        *report.source_tables.entry(source).or_default() += counts[SOURCE];
    }
    Ok(())
}

/// Retries refused rows for as long as other rows succeed. Returns `false` if the load fails.
fn apply(
    dbs: &mut Databases<'_>,
    exchanges: &mut [Exchange<'_>],
    mut queues: Vec<(usize, KeyQueue)>,
    problems: &mut RowProblems,
) -> Result<bool> {
    let mut is_last_try = false;
    while let tried @ 1.. = queues.iter().map(|(_, queue)| queue.count).sum::<u64>() {
        for (table, queue) in queues {
            queue.drain(|batch| {
                exchanges[table].run(dbs, &batch, is_last_try, problems)?;
                problems.save_rejects(dbs.target)
            })?;
        }
        queues = exchanges.iter_mut().map(|exchange| std::mem::take(&mut exchange.refused)).enumerate().collect();
        is_last_try = queues.iter().map(|(_, queue)| queue.count).sum::<u64>() == tried;
    }
    // The source commits last, so its deferred constraints must be checked before the target commits.
    for (side, side_name) in pair::SIDE_NAMES.into_iter().enumerate() {
        if let Some(reason) = dbs.on(side, Db::deferred_constraint_violation)? {
            problems.fail(Violation::new("database", format!("the {side_name} refuses the changes: {reason}")));
        }
    }
    problems.save_rejects(dbs.target).map(|()| !problems.is_fatal)
}

/// If the other side is empty or `--source` has changed, inserted rows do not offset the deleted ones.
fn check_mass_delete(pair: &TablePair, survey: &TableSurvey, is_new_source: bool, problems: &mut RowProblems) {
    for (side, side_name) in pair::SIDE_NAMES.into_iter().enumerate() {
        let before = survey.before[side];
        let after = survey.after[side];
        let table = format!("the {side_name}'s {}", pair.sides[side].name);
        let lost = before - survey.kept[side];
        let message = if merge::is_mass_delete(before, after) {
            format!("the sync would leave {after} of the {before} rows in {table}")
        } else if survey.before[1 - side] == 0 && lost > 0 {
            format!("the other side is empty, so the sync would delete {lost} of the {before} rows in {table}")
        } else if is_new_source && merge::is_mass_delete(before, before - lost) {
            format!("--source has changed, and the sync would delete {lost} of the {before} rows in {table}")
        } else {
            continue;
        };
        problems.fail(merge::mass_delete_violation(message));
    }
}
