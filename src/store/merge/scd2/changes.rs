//! Takes the keys in the work table through their timelines, a batch at a time.

use roaring::RoaringTreemap;
use rustc_hash::FxHashMap;

use super::children::ChildDigests;
use super::contents::{ValueHasher, bitmap_id};
use super::deletes::{ANNOUNCED, MISSING};
use super::key_history::{HistoryReader, stored};
use super::recorded::Recorded;
use super::snapshots::{Snapshots, touched_ids};
use super::timeline::Timeline;
use super::writes::{VersionChanges, VersionWriter};
use crate::error::Result;
use crate::rows::Faults;
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::ledger::observations::NewObservations;
use crate::store::merge::MergeResult;
use crate::store::merge::diff::{KeyGroups, RowsOfKey, WorkRowView};
use crate::store::merge::job::Job;
use crate::store::merge::target::Target;
use crate::store::merge::workspace::work;
use crate::store::placeholders;
use crate::table::validity::instant;
use crate::value::{ColumnType, Digest, Row};

const KEYS_PER_BATCH: usize = 1000;
const BATCH_BYTES: usize = 4 << 20;

/// The inputs of [`find_changes`], besides the job and the table.
pub struct VersionInputs<'p> {
    pub children: &'p ChildDigests,
    pub snapshots: &'p mut Snapshots,
    pub observations: &'p mut NewObservations,
    /// The highest number of a delivered row.
    pub last_number: u64,
    /// Whether stored facts point at the table's rows.
    pub has_facts: bool,
    pub faults: &'p mut Faults,
    pub merged: &'p mut MergeResult,
}

/// Call when the work table has the delivered rows, the announced deletes and the missing keys.
pub fn find_changes(
    db: &mut Db,
    job: &Job<'_>,
    target: &Target<'_>,
    inputs: VersionInputs<'_>,
) -> Result<VersionChanges> {
    let VersionInputs { children, snapshots, observations, last_number, has_facts, faults, merged } = inputs;
    let plan = target.plan;
    let scd2 = target.required_scd2()?;
    let is_live = sql!("(w._skip = 0 OR w._skip >= {ANNOUNCED})", ANNOUNCED);
    let groups = KeyGroups::read(db, target, &is_live, &stored_outputs(target)?)?;
    let recorded = read_recorded(db, target, &groups, snapshots)?;
    let ids = touched_ids(target, &target.stored_column(target.required_id()?));
    let compared = plan.checksummed_columns().into_iter().filter(|column| !scd2.overwrite.contains(column));
    let mut reader = HistoryReader {
        job,
        target,
        scd2,
        delivered_children: children,
        stored_children: ChildDigests::stored(db, job, target.index, &ids)?,
        compared: ValueHasher::new(job, plan, compared.collect()),
        checksummed: ValueHasher::new(job, plan, plan.checksummed_columns()),
        scope: ValueHasher::new(job, plan, plan.scope().to_vec()),
        faults,
        merged,
    };
    let mut writer = VersionWriter::new(job, target, scd2, observations, last_number, has_facts);
    let mut key = ValueHasher::new(job, plan, plan.key().to_vec());
    let mut groups = groups.iter();
    loop {
        let batch = next_batch(&mut groups)?;
        if batch.is_empty() {
            return Ok(writer.finish());
        }
        let keys: Vec<Digest> = batch.iter().map(|group| key.digest_of_row(group.delivered.row(0))).collect();
        let mut key_of_id = FxHashMap::default();
        for (index, group) in batch.iter().enumerate() {
            key_of_id.extend(group.stored.iter().filter_map(|row| Some((stored_id(target, row)?, index))));
        }
        for ((group, &key), moments) in batch.iter().zip(&keys).zip(recorded.moments(db, &keys, &key_of_id)?) {
            let Some(history) = reader.read(group, &moments, &recorded.snapshots, snapshots)? else { continue };
            let timeline = Timeline {
                observations: &history.observations,
                contents: &history.contents,
                stored: &history.intervals,
                snapshots: [&recorded.snapshots, &snapshots.times],
            };
            let segments = timeline.segments();
            for (&interval, content) in history.intervals.iter().zip(&history.contents) {
                snapshots.count_change(content.scope, interval, -1);
            }
            for segment in &segments {
                snapshots.count_change(history.contents[segment.first_row].scope, segment.interval, 1);
            }
            writer.write_key(key, &history, &segments, &moments)?;
        }
    }
}

fn next_batch(groups: &mut impl Iterator<Item = Result<RowsOfKey>>) -> Result<Vec<RowsOfKey>> {
    let mut batch = Vec::new();
    let mut bytes = 0;
    while batch.len() < KEYS_PER_BATCH
        && bytes < BATCH_BYTES
        && let Some(group) = groups.next().transpose()?
    {
        bytes += group.delivered.bytes() + group.stored.bytes();
        batch.push(group);
    }
    Ok(batch)
}

/// The [`stored`] outputs.
fn stored_outputs(target: &Target<'_>) -> Result<[(Sql, ColumnType); 3]> {
    let id = target.required_id()?;
    let (load, is_placeholder) = match (target.plan.user_table(), target.plan.as_keyed()) {
        (Some(table), Some(keyed)) => {
            (sql!("0"), placeholders::is_user_placeholder(target.engine, &table.part, &keyed))
        }
        _ => (sql!("m._load_id"), placeholders::is_managed_placeholder(target.engine, &target.stored_value("_hash"))),
    };
    let is_placeholder = sql!("CASE WHEN {is_placeholder} THEN 1 ELSE 0 END", is_placeholder);
    Ok([(target.read_stored(id), id.column_type), (load, ColumnType::BigInt), (is_placeholder, ColumnType::BigInt)])
}

fn stored_id(target: &Target<'_>, row: Row<'_>) -> Option<u64> {
    bitmap_id(row.get(target.columns.len() + stored::ID))
}

fn read_recorded<'a>(
    db: &mut Db,
    target: &Target<'a>,
    groups: &KeyGroups,
    snapshots: &Snapshots,
) -> Result<Recorded<'a>> {
    let valid_from = target.required_scd2()?.valid_from;
    let mut since = snapshots.earliest().unwrap_or(i64::MAX);
    groups.delivered.for_each_row(|row| {
        if WorkRowView(row).integer(work::SKIP)? != MISSING {
            since = instant(row.get(valid_from)).map_or(since, |moment| moment.min(since));
        }
        Ok(())
    })?;
    let mut ids = RoaringTreemap::new();
    groups.stored.for_each_row(|row| {
        ids.extend(stored_id(target, row));
        Ok(())
    })?;
    Recorded::read(db, &target.plan.name, since, &ids)
}
