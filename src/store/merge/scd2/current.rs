//! Confirms the delivered rows that equal a current version from memory, so that an unchanged row costs one bit.

use std::collections::BTreeSet;

use roaring::RoaringTreemap;

use super::children::ChildDigests;
use super::contents::{ValueHasher, bitmap_id, id_number, short, with_children};
use super::deletes::Closings;
use super::snapshots::Snapshots;
use crate::error::Result;
use crate::shape::plan::Scd2;
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::ledger::observations::{NewObservations, ObservationKind, Observations};
use crate::store::merge::conditions::{lasts_until, row_column, row_id};
use crate::store::merge::diff::RowFilter;
use crate::store::merge::job::Job;
use crate::store::merge::target::Target;
use crate::table::validity::{instant, placeholder_start};
use crate::value::{ColumnType, Digest, Row};

/// About 38 MB, and 10 MB more while they are read. The rows of further versions go through the work table.
const MAX_VERSIONS: u64 = 1_200_000;
/// For a small delivery, reading a table pays only if it has at most this many rows for each one delivered.
const STORED_PER_DELIVERED: u64 = 8;
const PREFIXES: usize = 1 << 16;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CurrentVersion {
    fingerprint: Digest,
    id: u64,
    start: i64,
}

/// The first two bytes of a fingerprint, as a number that sorts as they do.
fn prefix_of(fingerprint: &Digest) -> usize {
    usize::from(u16::from_be_bytes([fingerprint[0], fingerprint[1]]))
}

fn prefix_starts(sorted: &[CurrentVersion]) -> Vec<usize> {
    let mut starts = Vec::with_capacity(PREFIXES + 1);
    for (index, version) in sorted.iter().enumerate() {
        starts.resize(prefix_of(&version.fingerprint) + 1, index);
    }
    starts.resize(PREFIXES + 1, sorted.len());
    starts
}

pub struct CurrentVersions<'a, 'p> {
    scd2: &'a Scd2,
    /// Sorted.
    versions: Vec<CurrentVersion>,
    /// For each prefix, the index of the first version with it or a later one. This keeps a search to a few versions.
    prefix_starts: Vec<usize>,
    /// Set for a user table, whose stored values are hashed here.
    hasher: Option<ValueHasher<'a>>,
    children: &'p ChildDigests,
    closings: &'p mut Closings<'a>,
    /// The one moment of the load's snapshots, if it has any.
    snapshot_moment: Option<i64>,
    /// The moment of the last partial row. Up to then, the ledger must learn that a complete row has replaced one.
    last_partial: Option<i64>,
    observations: &'p mut NewObservations,
    pub confirmed: RoaringTreemap,
}

impl<'a, 'p> CurrentVersions<'a, 'p> {
    /// `None` if reading the versions would not pay, or if a row that equals one may yet change something.
    pub fn read(
        db: &mut Db,
        job: &Job<'a>,
        target: &Target<'a>,
        snapshots: &Snapshots,
        children: &'p ChildDigests,
        closings: &'p mut Closings<'a>,
        observations: &'p mut NewObservations,
    ) -> Result<Option<Self>> {
        let plan = target.plan;
        let scd2 = target.required_scd2()?;
        let moments: BTreeSet<i64> = snapshots.times.iter().map(|(_, moment)| moment).collect();
        let limit = STORED_PER_DELIVERED * job.delivery.max_rows(plan)?;
        let is_too_large = job.delivery.is_small_for(job.plan)? && db.count_up_to(&plan.name, limit + 1)? > limit;
        let has_integer_ids = matches!(target.required_id()?.column_type, ColumnType::Integer | ColumnType::BigInt);
        if moments.len() > 1 || is_too_large || !has_integer_ids || has_overlaps(db, target, scd2)? {
            return Ok(None);
        }
        let is_open = lasts_until(target, scd2, scd2.validity.open_from());
        let open_rows = sql!("FROM {} WHERE {is_open}", target.name(), is_open);
        let stored_children = ChildDigests::stored(
            db,
            job,
            target.index,
            &sql!("SELECT {} {open_rows}", row_column(target, &target.required_id()?.name), open_rows),
        )?;

        let mut hasher = (!target.strategy.is_managed).then(|| ValueHasher::new(job, plan, plan.checksummed_columns()));
        let mut key = ValueHasher::new(job, plan, scd2.key.clone());
        let mut columns = vec![&target.columns[scd2.valid_from]];
        columns.extend(key.columns.iter().map(|&id| &target.columns[id]));
        let first_value = 1 + columns.len();
        match &hasher {
            Some(hasher) => columns.extend(hasher.columns.iter().map(|&id| &target.columns[id])),
            None => columns.extend(target.table.column("_hash")),
        }
        let outputs = Sql::list(columns.iter().map(|column| db.engine.read(&row_column(target, &column.name), column)));
        let query = db
            .engine
            .limited(&sql!("SELECT {}, {outputs} {open_rows}", row_id(target)?, outputs, open_rows), MAX_VERSIONS);
        let types: Vec<ColumnType> =
            [ColumnType::BigInt].into_iter().chain(columns.iter().map(|column| column.column_type)).collect();
        let mut versions = Vec::new();
        let mut keys = Vec::new();
        db.query(&query, &types, &mut |page| {
            for row in page.iter() {
                keys.push(short(&key.hash(|_, place| row.get(2 + place))));
                let hash = match &mut hasher {
                    Some(hasher) => Some(hasher.hash(|_, place| row.get(first_value + place))),
                    None => row.get(first_value).as_array(),
                };
                if let (Some(id), Some(start), Some(hash)) = (bitmap_id(row.get(0)), instant(row.get(1)), hash) {
                    let fingerprint = with_children(hash, stored_children.of(id_number(row.get(0))));
                    versions.push(CurrentVersion { fingerprint, id, start });
                }
            }
            Ok(())
        })?;
        keys.sort_unstable();
        if keys.windows(2).any(|pair| pair[0] == pair[1]) {
            return Ok(None);
        }
        // A placeholder in a user table may equal its key's first delivery, which must still give it a start.
        let placeholder_start = placeholder_start(&target.columns[scd2.valid_from]);
        versions.retain(|version| target.strategy.is_managed || version.start != placeholder_start);
        versions.sort_unstable();
        let snapshot_moment = moments.first().copied();
        Ok(Some(Self {
            scd2,
            prefix_starts: prefix_starts(&versions),
            versions,
            hasher,
            children,
            closings,
            snapshot_moment,
            last_partial: Observations { table: &plan.name, since: i64::MIN }.latest(db, ObservationKind::Partial)?,
            observations,
            confirmed: RoaringTreemap::new(),
        }))
    }
}

impl RowFilter for CurrentVersions<'_, '_> {
    #[inline]
    fn settles(&mut self, element: i64, values: Row<'_>, hash: [u8; 32]) -> bool {
        let hash = self.hasher.as_mut().map_or(hash, |hasher| hasher.of_row(values));
        let fingerprint = with_children(hash, self.children.of(element));
        let prefix = prefix_of(&fingerprint);
        let candidates = &self.versions[self.prefix_starts[prefix]..self.prefix_starts[prefix + 1]];
        let Ok(found) = candidates.binary_search_by_key(&fingerprint, |version| version.fingerprint) else {
            return false;
        };
        let CurrentVersion { id, start, .. } = candidates[found];
        let Some(moment) = instant(values.get(self.scd2.valid_from)) else { return false };
        let is_settled = moment >= start
            && self.last_partial.is_none_or(|last| moment > last)
            && self.snapshot_moment.is_none_or(|snapshot| snapshot == moment)
            && !self.closings.deletes_key_of(values)
            && (moment == start || self.observations.confirm_id(id, moment));
        if is_settled {
            self.confirmed.insert(id);
        }
        is_settled
    }
}

/// Whether a key that has a closed version may have versions that overlap. Only the full comparison locates such a problem.
fn has_overlaps(db: &mut Db, target: &Target<'_>, scd2: &Scd2) -> Result<bool> {
    let [from, to] = [scd2.valid_from, scd2.valid_to]
        .map(|id| db.engine.ordered(&target.stored_column(&target.columns[id]), &target.columns[id]));
    let key = Sql::list(scd2.key.iter().map(|&id| target.read_stored(&target.columns[id])));
    let next = sql!("lead({from}) OVER (PARTITION BY {key} ORDER BY {from}, coalesce({to}, {from}))", from, to, key);
    let closed_key = Sql::list(scd2.key.iter().map(|&id| row_column(target, &target.columns[id].name)));
    let is_open = lasts_until(target, scd2, scd2.validity.open_from());
    let versions = sql!(
        "SELECT {to} AS _to, {next} AS _next FROM {}
         WHERE ({}) IN (SELECT {closed_key} FROM {} WHERE NOT {is_open})",
        target.stored_rows(),
        Sql::list(scd2.key.iter().map(|&id| target.stored_column(&target.columns[id]))),
        target.name(),
        to,
        next,
        closed_key,
        is_open
    );
    let types = [scd2.valid_from, scd2.valid_to].map(|id| target.columns[id].column_type.is_text());
    // Overlaps are rare, so a plan that aims at the first one would be the slow way to read all rows.
    let overlaps = sql!(
        "SELECT count(*) FROM ({versions}) AS v WHERE _next IS NOT NULL AND (_to IS NULL OR _to > _next)",
        versions
    );
    Ok(types[0] != types[1] || db.count(&overlaps)? > 0)
}
