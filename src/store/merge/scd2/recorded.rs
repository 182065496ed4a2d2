//! The ledger's part in a merge of versions: the earlier observations that it has, and the new ones that it gets.

use roaring::RoaringTreemap;
use rustc_hash::FxHashMap;

use super::snapshots::{Snapshots, delivered_ids};
use super::timeline::{KeyMoments, SnapshotTimes};
use crate::error::Result;
use crate::shape::feed::Meta;
use crate::shape::plan::{ColumnId, ColumnSource};
use crate::sql::db::Db;
use crate::store::ledger::observations;
use crate::store::ledger::observations::{NewObservations, ObservationKind, Observations};
use crate::store::merge::job::Job;
use crate::store::merge::target::Target;
use crate::table::TableName;
use crate::value::Digest;

/// The time that `loaded_at` gives. A retry has the time of the load that rejected its records, so that they take
/// their place before the later loads.
pub fn load_time(db: &mut Db, job: &Job<'_>, target: &Target<'_>) -> Result<i64> {
    let mut time = job.now;
    if let Some(retried) = job.load().retry_of
        && is_timed_by_load(target)
    {
        let recorded = Observations { table: &target.plan.name, since: i64::MIN };
        recorded
            .for_each(db, ObservationKind::LoadTime, Some(&[load_subject(retried)]), |found| time = found.moment)?;
    }
    Ok(time)
}

fn load_subject(load_id: i64) -> Digest {
    i128::from(load_id).to_be_bytes()
}

fn is_timed_by_load(target: &Target<'_>) -> bool {
    let is_load_time = |column: ColumnId| {
        target.plan.inputs.iter().any(|input| matches!(input.sources[column], ColumnSource::Meta(Meta::LoadedAt)))
    };
    target.plan.scd2().is_some_and(|scd2| is_load_time(scd2.valid_from))
}

/// Observations describe stored rows, so they are forgotten if the table has been emptied. Those from before its
/// first row stay, such as a delete that came early.
pub fn begin_observations(db: &mut Db, job: &Job<'_>, target: &Target<'_>) -> Result<NewObservations> {
    let table = &target.plan.name;
    if db.count_up_to(table, 1)? == 0 && (Observations { table, since: i64::MIN }).any(db, ObservationKind::Filled)? {
        observations::delete_for_table(db, table)?;
    }
    Ok(NewObservations::new(table, job.load().id, job.feed.id))
}

/// Notes the stored versions of the keys in the work table, if other feeds may write the table too.
pub fn note_touched(db: &mut Db, target: &Target<'_>, observations: &mut NewObservations) -> Result<()> {
    if !target.strategy.is_managed {
        observations.touch_ids(&delivered_ids(db, target)?.into_iter().map(i64::cast_unsigned).collect());
    }
    Ok(())
}

/// Call after the table's rows are written.
pub fn finish_observations(
    db: &mut Db,
    job: &Job<'_>,
    target: &Target<'_>,
    snapshots: &Snapshots,
    has_rejects: bool,
    mut new: NewObservations,
) -> Result<()> {
    let table = &target.plan.name;
    for (scope, moment) in snapshots.times.iter() {
        new.add(ObservationKind::Snapshot, scope, moment)?;
    }
    if has_rejects && is_timed_by_load(target) {
        new.add(ObservationKind::LoadTime, load_subject(job.load().id), job.now)?;
    }
    if !(Observations { table, since: i64::MIN }).any(db, ObservationKind::Filled)? && db.count_up_to(table, 1)? > 0 {
        new.add(ObservationKind::Filled, Digest::default(), 0)?;
    }
    new.save(db)
}

/// What the ledger has from the earliest moment of the load on. For a file that arrives in order, that is nothing.
pub(super) struct Recorded<'a> {
    observations: Observations<'a>,
    pub snapshots: SnapshotTimes,
    /// Each moment with the ids that were confirmed then, as far as the load touches them.
    bitmaps: Vec<(i64, RoaringTreemap)>,
    /// The kinds that have rows for single keys.
    keyed_kinds: Vec<ObservationKind>,
}

impl<'a> Recorded<'a> {
    /// `ids` are those of the stored versions of the keys that the load touches.
    pub fn read(db: &mut Db, table: &'a TableName, since: i64, ids: &RoaringTreemap) -> Result<Self> {
        let observations = Observations { table, since };
        let mut snapshots = SnapshotTimes::default();
        observations
            .for_each(db, ObservationKind::Snapshot, None, |found| snapshots.insert(found.subject, found.moment))?;
        let mut retired = Vec::new();
        Observations { table, since: i64::MIN }
            .for_each(db, ObservationKind::RetiredIds, None, |found| retired.push(found))?;
        let mut bitmaps = Vec::new();
        observations.for_each(db, ObservationKind::ConfirmedIds, None, |found| {
            let later_retired = retired.iter().filter(|retired| retired.load_id >= found.load_id);
            let confirmed = later_retired.fold(&found.ids & ids, |ids, retired| ids - &retired.ids);
            bitmaps.extend((!confirmed.is_empty()).then_some((found.moment, confirmed)));
        })?;
        let mut keyed_kinds = Vec::new();
        for kind in [ObservationKind::Confirmed, ObservationKind::Deleted, ObservationKind::Partial] {
            keyed_kinds.extend(observations.any(db, kind)?.then_some(kind));
        }
        Ok(Self { observations, snapshots, bitmaps, keyed_kinds })
    }

    /// The moments of each of some keys. `key_of_id` gives the index in `keys` for the id of each of their versions.
    pub fn moments(&self, db: &mut Db, keys: &[Digest], key_of_id: &FxHashMap<u64, usize>) -> Result<Vec<KeyMoments>> {
        let mut moments: Vec<KeyMoments> = keys.iter().map(|_| KeyMoments::default()).collect();
        let ids: RoaringTreemap = key_of_id.keys().copied().collect();
        for (moment, confirmed) in &self.bitmaps {
            (confirmed & &ids).iter().for_each(|id| moments[key_of_id[&id]].confirmed.push(*moment));
        }
        let indexes: FxHashMap<&Digest, usize> = keys.iter().zip(0..).collect();
        for &kind in &self.keyed_kinds {
            self.observations.for_each(db, kind, Some(keys), |found| {
                let Some(key) = indexes.get(&found.subject).map(|&index| &mut moments[index]) else { return };
                match kind {
                    ObservationKind::Deleted => key.deleted.push(found.moment),
                    ObservationKind::Partial => drop(key.partial.insert((found.moment, found.load_id), found.given)),
                    _ => key.confirmed.push(found.moment),
                }
            })?;
        }
        Ok(moments)
    }
}
