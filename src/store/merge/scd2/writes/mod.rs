//! Turns the versions that a key must have into the rows to write.

mod changes;
mod children;
mod follow_ups;

pub use changes::VersionChanges;

use crate::error::{Error, Result};
use crate::rows::State;
use crate::shape::plan::{ColumnId, Scd2};
use crate::store::ledger::observations::NewObservations;
use crate::store::merge::diff::WorkRowView;
use crate::store::merge::job::Job;
use crate::store::merge::scd2::contents::{ValueHasher, bitmap_id};
use crate::store::merge::scd2::key_history::{KeyHistory, stored};
use crate::store::merge::scd2::placement::{Placement, place};
use crate::store::merge::scd2::timeline::{KeyMoments, Segment};
use crate::store::merge::target::Target;
use crate::store::merge::workspace::{WORK_COLUMNS, work};
use crate::table::Interval;
use crate::table::validity::flag_value;
use crate::value::{Checksum, Digest, OpenRow, Value};

/// The `_kept` of a row whose children stay as they are.
const ALL_CHILD_TABLES: i64 = i64::MAX;

/// The row that holds a version, as the state table will know it.
#[derive(Clone, Copy)]
struct Holder {
    placement: Placement,
    number: Option<u64>,
}

impl Holder {
    fn written_number(self) -> Result<u64> {
        self.number.ok_or_else(|| Error::internal("a new version has no work row"))
    }
}

pub(super) struct VersionWriter<'a, 'p> {
    job: &'p Job<'a>,
    target: &'p Target<'a>,
    scd2: &'a Scd2,
    observations: &'p mut NewObservations,
    has_facts: bool,
    /// In the order that [`ChangedKeys`] wants.
    sorted_key: Vec<ColumnId>,
    overwritten: ValueHasher<'a>,
    checksummed: Vec<ColumnId>,
    checksum: Checksum,
    changes: VersionChanges,
}

impl<'a, 'p> VersionWriter<'a, 'p> {
    pub fn new(
        job: &'p Job<'a>,
        target: &'p Target<'a>,
        scd2: &'a Scd2,
        observations: &'p mut NewObservations,
        last_number: u64,
        has_facts: bool,
    ) -> Self {
        let plan = target.plan;
        Self {
            job,
            target,
            scd2,
            observations,
            has_facts,
            sorted_key: plan.sorted_by_name(scd2.key.clone()),
            overwritten: ValueHasher::new(job, plan, scd2.overwrite.clone()),
            checksummed: plan.checksummed_columns(),
            checksum: Checksum::default(),
            changes: VersionChanges::new(target, scd2, last_number),
        }
    }

    pub fn finish(self) -> VersionChanges {
        self.changes
    }

    pub fn write_key(
        &mut self,
        key: Digest,
        history: &KeyHistory<'_>,
        segments: &[Segment],
        recorded: &KeyMoments,
    ) -> Result<()> {
        let (mut placements, mut left_over) = place(segments, &history.intervals, &history.contents);
        let has_spare_row = history.stored.len() > history.intervals.len();
        if let Some(first) = placements.first_mut().filter(|_| has_spare_row) {
            *first = Placement::Refill(0);
        }
        let written_before = self.changes.state_counts.total();
        let mut holders = Vec::new();
        for (index, (segment, &placement)) in segments.iter().zip(&placements).enumerate() {
            let is_closed = segments.get(index + 1).is_none_or(|next| next.interval.from > segment.interval.to);
            holders.push(Holder { placement, number: self.write_version(history, segment, placement, is_closed)? });
        }
        self.pass_children_on(history, segments, &holders)?;
        // Facts cannot be left with no row to point at, so the key keeps one that is never in force.
        if segments.is_empty() && self.has_facts && !left_over.is_empty() {
            let row = left_over.remove(0);
            let from = history.intervals[row].from;
            let values = self.bounded_values(history, row, None, Interval { from, to: from }, Some(row));
            self.push(history, Placement::Keep(row), None, &values, ALL_CHILD_TABLES)?;
            self.changes.counts.deleted += 1;
        }
        self.remove(history, &left_over)?;
        if self.changes.state_counts.total() > written_before || !left_over.is_empty() {
            self.note_changed_key(history, segments)?;
        }
        self.record(key, history, segments, &placements, recorded)
    }

    /// Returns the number of the work row, unless the stored row stays as it is. `is_closed` means that no version
    /// follows directly.
    fn write_version(
        &mut self,
        history: &KeyHistory<'_>,
        segment: &Segment,
        placement: Placement,
        is_closed: bool,
    ) -> Result<Option<u64>> {
        let delivered = history.work_row(segment.first_row);
        let confirmations = segment.observations.iter().filter(|observation| observation.is_new).count() as u64;
        let latest = history.latest;
        let Placement::Keep(row) = placement else {
            let values = self.bounded_values(history, segment.first_row, latest, segment.interval, None);
            let counts = &mut self.changes.counts;
            *if placement == Placement::Insert { &mut counts.inserted } else { &mut counts.updated } += 1;
            counts.unchanged += confirmations - u64::from(delivered.is_some());
            let kept = self.kept_children(history, segment.first_row, placement);
            return self
                .push(history, placement, delivered.map(|delivered| (delivered, true)), &values, kept)
                .map(Some);
        };
        let stored = history.intervals[row];
        // Stored versions are overwritten only by what the load has brought.
        let latest = latest.filter(|&latest| !history.is_stored(latest));
        let mut hash = |row: usize| self.overwritten.of_row(history.values.row(row));
        let is_overwritten = !self.scd2.overwrite.is_empty() && latest.is_some_and(|latest| hash(latest) != hash(row));
        // A version that starts earlier now takes the columns that are not compared from its first delivery.
        let earlier_delivery = delivered.filter(|_| segment.interval.from != stored.from);
        let overwrites = is_overwritten && segment.observations.iter().any(|observation| observation.row == latest);
        self.changes.counts.unchanged +=
            confirmations.saturating_sub(u64::from(earlier_delivery.is_some() || overwrites));
        if segment.interval == stored && !is_overwritten {
            return Ok(None);
        }
        let source = if earlier_delivery.is_some() { segment.first_row } else { row };
        let values = self.bounded_values(history, source, latest.or(Some(row)), segment.interval, Some(row));
        let counts = &mut self.changes.counts;
        *if is_closed && segment.interval.to < stored.to { &mut counts.deleted } else { &mut counts.updated } += 1;
        self.push(history, placement, earlier_delivery.map(|delivered| (delivered, false)), &values, ALL_CHILD_TABLES)
            .map(Some)
    }

    /// The values of the row `source` for an interval, with the `overwrite` columns of the row `latest`. A bound that
    /// the stored row `kept` has already stays as that spells it.
    fn bounded_values(
        &self,
        history: &KeyHistory<'_>,
        source: usize,
        latest: Option<usize>,
        interval: Interval,
        kept: Option<usize>,
    ) -> OpenRow {
        let Scd2 { valid_from, valid_to, is_current, ref overwrite, ref validity, .. } = *self.scd2;
        let columns = &self.target.columns;
        let is_resumed = kept.is_none() && history.work_row(source).is_none();
        let mut values = OpenRow::default();
        values.reset(columns.len());
        for column in columns.keys() {
            let row = latest.filter(|_| overwrite.contains(&column)).unwrap_or(source);
            // A version that resumes is on no line of this load's file.
            let has_no_lineage = is_resumed && self.target.strategy.is_managed && self.target.plan.is_lineage(column);
            values.set(column, if has_no_lineage { Value::Null } else { history.values.row(row).get(column) });
        }
        let stored = kept.map(|row| (history.intervals[row], history.values.row(row)));
        let end = if interval.is_open() { validity.open_end } else { Some(interval.to) };
        for (column, time, is_kept) in [
            (valid_from, Some(interval.from), stored.filter(|(stored, _)| stored.from == interval.from)),
            (valid_to, end, stored.filter(|(stored, _)| stored.to == interval.to)),
        ] {
            match is_kept {
                Some((_, stored)) => values.set(column, stored.get(column)),
                None => validity.with_value(time, &columns[column], |time| values.set(column, time)),
            }
        }
        if let Some(column) = is_current {
            values.set(column, flag_value(interval.is_open(), &columns[column]));
        }
        values
    }

    /// The bits of the child tables in which a refilled row has the right children already.
    fn kept_children(&self, history: &KeyHistory<'_>, source: usize, placement: Placement) -> i64 {
        let is_kept = |donor: usize| history.is_stored(donor) && placement == Placement::Refill(donor);
        history.children[source]
            .iter()
            .enumerate()
            .filter(|(_, (_, donor))| is_kept(*donor))
            .map(|(table, _)| 1 << table)
            .sum()
    }

    /// Adds a row to write, and returns its number. `delivered` is the work row with its values, and whether the
    /// children of that row are written too.
    fn push(
        &mut self,
        history: &KeyHistory<'_>,
        placement: Placement,
        delivered: Option<(WorkRowView<'_>, bool)>,
        values: &OpenRow,
        kept: i64,
    ) -> Result<u64> {
        let changes = &mut self.changes;
        let (state, id) = match placement {
            Placement::Insert => (State::Insert, Value::Null),
            Placement::Keep(row) | Placement::Refill(row) => (State::Update, history.stored_output(row, stored::ID)),
        };
        let number = if let Some((delivered, true)) = delivered {
            delivered.integer(work::NUMBER)?.unsigned_abs()
        } else {
            changes.next_number += 1;
            changes.next_number
        };
        let cause = delivered.map_or(history.cause, |(delivered, _)| delivered);
        let values = values.view();
        let plan = self.target.plan;
        let hash = self.checksum.of(self.checksummed.iter().map(|&id| (plan.columns[id].name(), values.get(id))));
        let mut system = [Value::Null; WORK_COLUMNS.len()];
        system[work::NUMBER] = Value::count(number);
        system[work::LINE] = cause.get(work::LINE);
        system[work::RECORD] = cause.get(work::RECORD);
        system[work::SKIP] = Value::Integer(0);
        system[work::HASH] = Value::Bytes(&hash);
        system[work::LOAD] = match placement {
            Placement::Keep(row) if delivered.is_none() => history.stored_output(row, stored::LOAD),
            _ => self.job.load().id.into(),
        };
        system[work::KEPT] = kept.into();
        changes.rows.push(values, &system)?;
        let Scd2 { valid_from, valid_to, ref validity, .. } = *self.scd2;
        let new = validity.interval(values.get(valid_from), values.get(valid_to));
        if let Placement::Keep(row) | Placement::Refill(row) = placement
            && history.intervals.get(row).is_some_and(|old| new.from < old.from || new.to > old.to)
        {
            changes.extended.push(number);
        }
        changes.states.push_row(&[Value::count(number), (state as i64).into(), id])?;
        changes.state_counts.add(state, 1);
        changes.refilled += u64::from(matches!(placement, Placement::Refill(_)));
        Ok(number)
    }

    fn remove(&mut self, history: &KeyHistory<'_>, rows: &[usize]) -> Result<()> {
        for &row in rows {
            let id = history.stored_output(row, stored::ID);
            self.changes.removed_ids.push(id);
            bitmap_id(id).into_iter().for_each(|id| self.observations.retire_id(id));
        }
        let Some(&first) = rows.first() else { return Ok(()) };
        let values = history.values.row(first);
        self.changes.keys_with_removals.push(self.sorted_key.iter().map(|&column| values.get(column)), Some(i64::MIN))
    }
}
