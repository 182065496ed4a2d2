//! The steps of a two-way sync.

use super::job::{SyncJob, conclude};
use crate::changes::{Counts, TableCounts};
use crate::destination::database::planning;
use crate::error::{Error, Result};
use crate::ingest::Report;
use crate::load::{Load, Status};
use crate::problem::{Problems, Violation};
use crate::shape::layout::Layout;
use crate::shape::table::TableName;
use crate::sql::db::{Db, Lock};
use crate::sql::engine::Readable;
use crate::store::ledger::pairs::{self, Pairs};
use crate::store::ledger::{Feed, counts, loads};
use crate::store::source::relation::{Relation, with_sources};
use crate::store::source::{Connections, in_source};
use crate::store::two_way::databases::{Databases, RowProblems};
use crate::store::two_way::exchange::Exchange;
use crate::store::two_way::pair::{self, Pair, SOURCE, Side, TARGET};
use crate::store::two_way::survey::{self, Queue, Survey};
use crate::store::{merge, stage};
use crate::value::{Converter, time};

pub fn run(
    job: &SyncJob<'_>,
    connections: &mut Connections,
    feed: &mut Feed,
    relations: &[Relation<'_>],
    report: &mut Report,
) -> Result<()> {
    let (name, Connections { target: db, source }) = (feed.name.clone(), connections);
    let (tables, mut load) = db.locked(Lock::Feed(&name), |db| {
        feed.refresh(db)?;
        let tables = admit(job, db, source, feed, relations)?;
        feed.create(db)?;
        stage::recover(db, feed)?;
        Ok((tables, job.register(db, feed, report)?))
    })?;
    let names: Vec<&TableName> = tables.iter().map(|pair| &pair.sides[TARGET].name).collect();
    let outcome = db.with_tables_locked(&names, |db| {
        let mut dbs = Databases { target: db, source: Some(source).filter(|_| !job.source.is_same_file(job.target)) };
        exchange_all(job, &mut dbs, feed, &mut load, &tables, report)
    });
    conclude(db, feed, load, outcome, report)
}

/// Checks the feed against both databases, and only then makes the tables that the target lacks.
fn admit(
    job: &SyncJob<'_>,
    db: &mut Db,
    source: &mut Db,
    feed: &Feed,
    relations: &[Relation<'_>],
) -> Result<Vec<Pair>> {
    let (settings, file, mut layout) = (job.settings, &job.settings.file, Layout::default());
    relations.iter().try_for_each(|relation| relation.add_to(&mut layout, file))?;
    let mut creations = Vec::new();
    for (table, relation) in with_sources(&planning::trial_plan(db, feed, &layout, settings)?.tables, relations) {
        pair::check(settings, table, relation)?;
        pair::source_columns(table, relation).map_err(|reason| relation.error(file, reason))?;
        let creation = pair::creation(db, table)?.map_err(|reason| relation.error(file, reason))?;
        creations.extend(creation.map(|sql| (table.name.to_string(), sql)));
    }
    for (table, sql) in &creations {
        // Or the rows of a table that was dropped would count as deleted.
        Pairs { feed_id: feed.id, table }.forget(db)?;
        db.execute(sql)?;
    }
    let targets: Vec<TableName> = relations.iter().map(|relation| TableName::parse(relation.title)).collect();
    let sources: Vec<TableName> = relations.iter().map(|relation| TableName::parse(relation.label)).collect();
    let mut pairs = Vec::new();
    for (table, relation) in with_sources(&planning::trial_plan(db, feed, &layout, settings)?.tables, relations) {
        let theirs = pair::source_columns(table, relation).map_err(Error::Usage)?;
        relation.warn_of_unmapped(|name| theirs.iter().any(|own| own.column.name == name));
        let ours = table.columns.iter().map(|column| db.engine.readable(&column.stored)).collect();
        let side = |db: &mut Db, name: TableName, mut columns: Vec<Readable>, tables: &[TableName]| -> Result<Side> {
            let converter = Converter { zone: settings.zone.clone(), capacity: db.capacity() };
            planning::require_rollback(db, &name)?;
            columns.iter_mut().for_each(Readable::allow_any_number);
            Ok(Side { referrers: pair::referrers(db, &name, tables)?, name, engine: db.engine, converter, columns })
        };
        let theirs = side(source, TableName::parse(relation.label), theirs, &sources).map_err(in_source)?;
        pairs.push(Pair::new(table, [side(db, table.name.clone(), ours, &targets)?, theirs]));
    }
    Ok(pairs)
}

fn exchange_all(
    job: &SyncJob<'_>,
    dbs: &mut Databases<'_>,
    feed: &Feed,
    load: &mut Load,
    tables: &[Pair],
    report: &mut Report,
) -> Result<()> {
    let mut findings = RowProblems {
        load_id: load.id,
        sets_rows_aside: job.settings.rejected_unit.is_some(),
        is_fatal: false,
        problems: Problems::default(),
        rejected: 0,
        unsaved: Vec::new(),
    };
    let is_new_source = loads::latest(dbs.target, feed.id)?.is_some_and(|last| last.file_name != load.file_name);
    let names: Vec<String> = tables.iter().map(|pair| pair.sides[TARGET].name.to_string()).collect();
    let (mut exchanges, mut writes, mut deletes) = (Vec::new(), Vec::new(), Vec::new());
    let ledgers = || tables.iter().zip(names.iter().map(|table| Pairs { feed_id: feed.id, table }));
    let surveys: Vec<Survey> =
        dbs.snapshot(|dbs| ledgers().map(|(pair, pairs)| survey::survey(dbs, pair, &pairs, &mut findings)).collect())?;
    for ((pair, pairs), survey) in ledgers().zip(surveys) {
        if !job.settings.stored.allow_mass_delete {
            check_mass_delete(pair, &survey, is_new_source, &mut findings);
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
            passed_over: 0,
            altered: 0,
            refused: Queue::default(),
        });
    }
    // For foreign keys, rows are written in the order of the feed's tables, and deleted in the reverse order.
    let queues = writes.into_iter().chain(deletes).collect();
    if findings.is_fatal || !dbs.transaction(|dbs| apply(dbs, &mut exchanges, queues, &mut findings))? {
        load.fail(findings.problems);
        return Ok(());
    }
    let done = Load {
        status: Status::Loaded,
        finished_at: Some(time::now()),
        problems: findings.problems,
        rejected_records: findings.rejected,
        ..load.clone()
    };
    let in_target: TableCounts = names.iter().cloned().zip(exchanges.iter().map(|own| own.counts[TARGET])).collect();
    dbs.target.transaction(|db| {
        pairs::confirm(db, feed.id, done.id)?;
        counts::save(
            db,
            [(done.id, &in_target)].into_iter(),
            Some("it is a two-way sync, which has written to the source too"),
        )?;
        loads::save(db, [&done].into_iter())
    })?;
    *load = done;
    for Exchange { pair, counts, passed_over, altered, .. } in exchanges {
        let [target, source] = pair.sides.each_ref().map(|side| side.name.to_string());
        if passed_over > 0 {
            tracing::warn!("{passed_over} rows of {target} were edited during the sync, and wait for the next");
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

/// Rows that a database refuses are tried again for as long as others go through. `false` if the load fails.
fn apply(
    dbs: &mut Databases<'_>,
    exchanges: &mut [Exchange<'_>],
    mut queues: Vec<(usize, Queue)>,
    findings: &mut RowProblems,
) -> Result<bool> {
    let mut is_last_try = false;
    while let tried @ 1.. = queues.iter().map(|(_, queue)| queue.count).sum::<u64>() {
        for (table, queue) in queues {
            queue.drain(|batch| {
                exchanges[table].run(dbs, &batch, is_last_try, findings)?;
                findings.save_rejects(dbs.target)
            })?;
        }
        queues = exchanges.iter_mut().map(|exchange| std::mem::take(&mut exchange.refused)).enumerate().collect();
        is_last_try = queues.iter().map(|(_, queue)| queue.count).sum::<u64>() == tried;
    }
    // The source commits last, and must not refuse only then.
    for (side, place) in pair::PLACES.into_iter().enumerate() {
        if let Some(reason) = dbs.on(side, Db::deferred_refusal)? {
            findings.fail(Violation::new("database", format!("the {place} refuses the changes: {reason}")));
        }
    }
    findings.save_rejects(dbs.target).map(|()| !findings.is_fatal)
}

/// Where the other side is empty, or is not the database that it was, new rows do not make up for lost ones.
fn check_mass_delete(pair: &Pair, survey: &Survey, is_new_source: bool, findings: &mut RowProblems) {
    for (side, place) in pair::PLACES.into_iter().enumerate() {
        let (before, other) = (survey.before[side], survey.before[1 - side]);
        let (after, name) = (survey.after[side], &pair.sides[side].name);
        let lost = before - survey.kept[side];
        let message = if merge::is_mass_delete(before, after) {
            format!("the sync would leave {after} of the {before} rows in the {place}'s {name}")
        } else if other == 0 && lost > 0 {
            format!(
                "the other side is empty, so the sync would delete {lost} of the {before} rows in the {place}'s {name}"
            )
        } else if is_new_source && merge::is_mass_delete(before, before - lost) {
            format!(
                "--source has changed, and the sync would delete {lost} of the {before} rows in the {place}'s {name}"
            )
        } else {
            continue;
        };
        findings.fail(merge::mass_delete(message));
    }
}
