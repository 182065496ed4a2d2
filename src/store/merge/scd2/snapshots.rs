//! The snapshots that a load delivers to an `scd2` table: their scopes and times, the stored keys that they lack, and
//! the guard against closing too many.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use roaring::RoaringTreemap;
use rustc_hash::FxHashSet;

use super::contents::{ValueHasher, bitmap_id, id_number};
use super::deletes::{ANNOUNCED, Closings};
use super::timeline::SnapshotTimes;
use crate::error::{Error, Result};
use crate::problem::Violation;
use crate::shape::plan::ColumnId;
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::merge::change_set::{DeletedRows, Deletion, DeletionKind, DeliveredExtent};
use crate::store::merge::conditions::{DeletionSql, deletion_sql, lasts_until, row_column, row_id};
use crate::store::merge::guard::{is_mass_delete, mass_delete_violation};
use crate::store::merge::job::Job;
use crate::store::merge::order::{ColumnScan, ScannedColumns};
use crate::store::merge::strategy::{Coverage, DeleteRule};
use crate::store::merge::target::Target;
use crate::table::Interval;
use crate::table::validity::{instant, placeholder_start};
use crate::value::{ColumnType, Digest, OpenRow, Row, Value};

/// How many versions of a scope are in force at the time of its snapshot.
struct ScopeSize {
    /// Such as ` where vendor = "A"`.
    description: String,
    before: u64,
    after: u64,
}

#[derive(Default)]
pub struct Snapshots {
    /// Empty for a sync, whose missing keys count as deleted at `source_time`.
    pub(super) times: SnapshotTimes,
    pub(super) source_time: Option<i64>,
    sizes: BTreeMap<(Digest, i64), ScopeSize>,
}

impl Snapshots {
    /// There are none unless the load may delete missing rows.
    pub fn read(db: &mut Db, scan: &mut ColumnScan<'_, '_>) -> Result<Self> {
        let ColumnScan { job, target, .. } = *scan;
        let plan = target.plan;
        let scd2 = target.required_scd2()?;
        let mut snapshots = Self::default();
        if !matches!(target.strategy.removal, DeleteRule::Missing(..)) {
            return Ok(snapshots);
        }
        if !job.delivery.extracts.is_empty() {
            let now = scd2.validity.time_of(Value::Timestamp(job.now), job.converter);
            let now = now.map_err(|violation| Error::Data(violation.message))?;
            snapshots.source_time = now.map(|now| target.columns[scd2.valid_to].floor(now));
            return Ok(snapshots);
        }
        let documents = &job.delivery.snapshots[target.index];
        let columns = [plan.scope(), &[scd2.valid_from]].concat();
        let mut scope = ValueHasher::new(job, plan, plan.scope().to_vec());
        for (index, input) in plan.inputs.iter().enumerate().take_while(|(_, input)| !input.is_delete) {
            let stream = input.scopes.as_ref().unwrap_or(&input.rows);
            scan.run(db, ScannedColumns { input: index, stream, columns: &columns }, |_, rows| {
                for row in rows.iter().filter(|row| documents.contain(row.element)) {
                    if let Some(moment) = instant(row.values.get(scd2.valid_from)) {
                        snapshots.times.insert(scope.digest_of_row(row.values), moment);
                    }
                }
                Ok(())
            })?;
        }
        Ok(snapshots)
    }

    pub(super) fn earliest(&self) -> Option<i64> {
        self.times.iter().map(|(_, moment)| moment).chain(self.source_time).min()
    }

    /// The times of a scope's snapshots that fall within an interval.
    fn within(&self, scope: &Digest, interval: Interval) -> impl Iterator<Item = i64> {
        self.times.within(scope, interval).chain(self.source_time.filter(|&time| interval.contains(time)))
    }

    /// Adds the stored keys that are in force at a snapshot but not delivered to `closings`. Call when the work table
    /// has the delivered rows. `confirmed` are the ids of the versions that were confirmed with no work row.
    pub fn find_missing(
        &mut self,
        db: &mut Db,
        job: &Job<'_>,
        target: &Target<'_>,
        extent: &DeliveredExtent,
        confirmed: &RoaringTreemap,
        closings: &mut Closings<'_>,
    ) -> Result<()> {
        let plan = target.plan;
        let scd2 = target.required_scd2()?;
        let Some(earliest) = self.earliest() else { return Ok(()) };
        let covered = covered_versions(job, target, extent, earliest)?;
        if closings.is_empty() && count_undelivered(db, target, &covered)? == confirmed.len() {
            return Ok(());
        }
        let delivered = delivered_ids(db, target)?;
        let read: IndexSet<ColumnId> =
            [plan.key(), plan.scope(), &[scd2.valid_from, scd2.valid_to]].concat().into_iter().collect();
        let columns = || read.iter().map(|&id| &target.columns[id]);
        let outputs = columns().map(|column| db.engine.read(&row_column(target, &column.name), column));
        let outputs = Sql::list(outputs.chain([row_id(target)?]));
        let types: Vec<ColumnType> = columns().chain(&target.id).map(|column| column.column_type).collect();
        let mut scope = ValueHasher::new(job, plan, plan.scope().to_vec());
        let mut values = OpenRow::default();
        let placeholder_start = placeholder_start(&target.columns[scd2.valid_from]);
        for covered in covered {
            db.query(&covered.select(&outputs), &types, &mut |page| {
                for row in page.iter() {
                    values.reset(plan.columns.len());
                    read.iter().enumerate().for_each(|(index, &column)| values.set(column, row.get(index)));
                    let version = values.view();
                    let interval = scd2.validity.interval(version.get(scd2.valid_from), version.get(scd2.valid_to));
                    let scope = scope.digest_of_row(version);
                    let moments: Vec<i64> = self.within(&scope, interval).collect();
                    // A placeholder is not among the rows that a snapshot can lose.
                    let may_be_placeholder = interval == Interval { from: placeholder_start, to: Interval::OPEN };
                    for &moment in moments.iter().filter(|_| !may_be_placeholder) {
                        self.count_stored(target, version, scope, moment);
                    }
                    let id = row.get(read.len());
                    let is_delivered =
                        bitmap_id(id).is_some_and(|id| confirmed.contains(id)) || delivered.contains(&id_number(id));
                    if !moments.is_empty() && !is_delivered {
                        closings.add_missing(version)?;
                    }
                }
                Ok(())
            })?;
        }
        // An audit table covers only some keys, so the counts say nothing of their scopes.
        if matches!(target.strategy.removal, DeleteRule::Missing(_, Coverage::LoggedKeys)) {
            self.sizes.clear();
        }
        Ok(())
    }

    fn count_stored(&mut self, target: &Target<'_>, version: Row<'_>, scope: Digest, moment: i64) {
        let size = self.sizes.entry((scope, moment)).or_insert_with(|| {
            let parts = target.plan.scope().iter().map(|&column| target.describe_value(column, version.get(column)));
            let description = parts.collect::<Vec<String>>().join(" and ");
            let description = if description.is_empty() { description } else { format!(" where {description}") };
            ScopeSize { description, before: 0, after: 0 }
        });
        size.before += 1;
        size.after += 1;
    }

    /// Notes that a version has been added or taken away.
    pub(super) fn count_change(&mut self, scope: Digest, interval: Interval, change: i64) {
        for moment in self.within(&scope, interval).collect::<Vec<i64>>() {
            self.sizes.entry((scope, moment)).and_modify(|size| size.after = size.after.saturating_add_signed(change));
        }
    }

    /// Call after all keys have been compared.
    pub fn mass_delete(&self, job: &Job<'_>, target: &Target<'_>) -> Option<Violation> {
        let mut sizes = self.sizes.values().filter(|_| !job.settings.stored.allow_mass_delete);
        let ScopeSize { description, before, after } = sizes.find(|size| is_mass_delete(size.before, size.after))?;
        let name = &target.plan.name;
        Some(mass_delete_violation(format!(
            "the load would leave {after} of the {before} rows in {name}{description} in force"
        )))
    }
}

/// The stored versions that the load speaks for, and that last until a time or longer.
fn covered_versions<'j>(
    job: &'j Job<'j>,
    target: &Target<'_>,
    extent: &DeliveredExtent,
    until: i64,
) -> Result<Vec<DeletionSql<'j>>> {
    let selections = match target.strategy.removal {
        DeleteRule::Missing(_, Coverage::LoggedKeys) => vec![DeletedRows::MissingWithLoggedKey { has_omitted: false }],
        _ => extent.null_patterns.iter().map(|nulls| DeletedRows::InScopes { nulls: nulls.clone() }).collect(),
    };
    let mut covered = Vec::new();
    for rows in selections {
        let mut selection = deletion_sql(job, &Deletion { table: target.index, rows, kind: DeletionKind::Remove })?;
        selection.condition.push(sql!(" AND {}", lasts_until(target, target.required_scd2()?, until)));
        covered.push(selection);
    }
    Ok(covered)
}

/// How many of the covered versions have no work row with their key. If all those are confirmed, none is missing.
fn count_undelivered(db: &mut Db, target: &Target<'_>, covered: &[DeletionSql<'_>]) -> Result<u64> {
    let delivered = touched_ids(target, &target.stored_column(target.required_id()?));
    let mut count = 0;
    for covered in covered {
        let all = covered.select(&sql!("count(*)"));
        count += db.count(&all)? - db.count(&sql!("{all} AND {} IN ({delivered})", row_id(target)?, all, delivered))?;
    }
    Ok(count)
}

/// The ids of the stored versions of the keys in the work table.
pub(super) fn delivered_ids(db: &mut Db, target: &Target<'_>) -> Result<FxHashSet<i64>> {
    let id = target.required_id()?;
    let mut ids = FxHashSet::default();
    db.query(&touched_ids(target, &target.read_stored(id)), &[id.column_type], &mut |page| {
        ids.extend(page.iter().map(|row| id_number(row.get(0))));
        Ok(())
    })?;
    Ok(ids)
}

/// A query for `id` over the stored versions `m` of the keys that have a work row.
pub(super) fn touched_ids(target: &Target<'_>, id: &Sql) -> Sql {
    sql!(
        "SELECT DISTINCT {id} FROM {} JOIN {} ON {} WHERE w._skip = 0 OR w._skip >= {ANNOUNCED}",
        target.workspace.work_rows(),
        target.stored(),
        target.has_delivered_key(),
        id,
        ANNOUNCED
    )
}
