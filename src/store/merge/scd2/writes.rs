//! Turns the versions that a key must have into the rows to write, and into new observations for the ledger.

use rustc_hash::FxHashMap;

use super::contents::{ValueHasher, bitmap_id};
use super::copies::{ChildCopy, VersionId};
use super::key_history::{KeyHistory, stored};
use super::placement::{Placement, place};
use super::timeline::{KeyMoments, Observation, Segment};
use crate::changes::Counts;
use crate::error::{Error, Result};
use crate::rows::{Adoptions, State, StateCounts};
use crate::shape::plan::{ColumnId, Scd2};
use crate::sql::db::Db;
use crate::store::facts::ChangedKeys;
use crate::store::ledger::observations::{NewObservations, ObservationKind};
use crate::store::merge::diff::{WorkRowView, WorkSpool};
use crate::store::merge::job::Job;
use crate::store::merge::strategy::NewIds;
use crate::store::merge::target::Target;
use crate::store::merge::workspace::{WORK_COLUMNS, work};
use crate::table::Interval;
use crate::table::validity::flag_value;
use crate::value::{Checksum, Digest, OpenRow, Rows, Spool, Value};

/// The `_kept` of a row whose children stay as they are.
const ALL_CHILD_TABLES: i64 = i64::MAX;

/// What a load changes in an `scd2` table.
pub struct VersionChanges {
    rows: WorkSpool,
    /// The number, the state and the id of each of `rows`. A new row has no id yet.
    states: Spool,
    pub state_counts: StateCounts,
    /// How many stored rows get other contents, and so may lose children.
    pub refilled: u64,
    pub counts: Counts,
    /// The ids of the stored rows that no version needs any longer, and their keys.
    pub removed_ids: Rows,
    pub keys_with_removals: ChangedKeys,
    pub changed_keys: ChangedKeys,
    pub adoptions: Adoptions,
    pub copies: Vec<ChildCopy>,
    /// The highest number of a delivered row. The other rows to write are numbered from there.
    last_number: u64,
    next_number: u64,
}

impl VersionChanges {
    /// Replaces the rows of the work table with the rows to write, and fills the state table.
    pub fn stage(&mut self, db: &mut Db, job: &Job<'_>, target: &Target<'_>) -> Result<()> {
        let workspace = &target.workspace;
        db.clear_scratch(&workspace.work)?;
        std::mem::replace(&mut self.rows, WorkSpool::new(target)).write(db, target)?;
        // The ids from before the pass are for the delivered rows.
        let mut resumed = 0;
        self.states.for_each_row(|row| {
            resumed += i64::from(row.get(2).is_null() && row.count(0)? > self.last_number);
            Ok(())
        })?;
        let is_allocated = target.strategy.new_ids == NewIds::Allocated;
        let mut spare_ids = if is_allocated && resumed > 0 { job.feed.allocate_ids(db, resumed)? } else { 0..0 };
        for page in self.states.pages() {
            let mut page = page?;
            for index in (0..page.len()).filter(|_| is_allocated) {
                let number = page.row(index).count(0)?;
                if page.row(index).get(2).is_null() {
                    let id = if number > self.last_number {
                        spare_ids.next()
                    } else {
                        Some(target.id_base + number.cast_signed())
                    };
                    page.set(index, 2, id.into());
                }
            }
            db.insert(&workspace.state, &["_id", "_state", "_target"], &page)?;
        }
        db.analyze(&workspace.state.first()?.name, &["_id", "_state", "_target"])
    }
}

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
        let changes = VersionChanges {
            rows: WorkSpool::new(target),
            states: Spool::new(3),
            state_counts: StateCounts::default(),
            refilled: 0,
            counts: Counts::default(),
            removed_ids: Rows::new(1),
            keys_with_removals: ChangedKeys::new(scd2.key.len()),
            changed_keys: ChangedKeys::new(scd2.key.len()),
            adoptions: Adoptions::default(),
            copies: Vec::new(),
            last_number,
            next_number: last_number,
        };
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
            changes,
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
        changes.states.push_row(&[Value::count(number), (state as i64).into(), id])?;
        changes.state_counts.add(state, 1);
        changes.refilled += u64::from(matches!(placement, Placement::Refill(_)));
        Ok(number)
    }

    /// Gives children to the versions that resume, and to those of partial rows that have none of their own.
    fn pass_children_on(&mut self, history: &KeyHistory<'_>, segments: &[Segment], holders: &[Holder]) -> Result<()> {
        for (table, child) in self.job.plan.children(self.target.index).enumerate() {
            let children = |segment: &Segment| history.children[segment.first_row][table];
            let mut needy = Vec::new();
            let mut sources = FxHashMap::default();
            for (segment, holder) in segments.iter().zip(holders) {
                let (digest, donor) = children(segment);
                let rows = history.work_row(donor).zip(history.work_row(segment.first_row));
                let is_adopted = |(donor, row): &(WorkRowView<'_>, WorkRowView<'_>)| {
                    donor.0.get(self.scd2.valid_from) == row.0.get(self.scd2.valid_from)
                };
                match (holder.placement, rows.filter(is_adopted)) {
                    _ if digest == 0 => continue,
                    (Placement::Keep(_), _) => {}
                    (_, Some((donor, row))) => {
                        let elements = (donor.integer(work::ELEMENT)?, row.integer(work::ELEMENT)?);
                        self.changes
                            .adoptions
                            .extend((elements.0 != elements.1).then_some(((child, elements.0), elements.1)));
                    }
                    _ if self.kept_children(history, segment.first_row, holder.placement) & (1 << table) != 0 => {}
                    _ if history.is_stored(donor) => {
                        let from = VersionId::Stored(history.stored_output(donor, stored::ID).to_string());
                        self.changes.copies.push(ChildCopy { table: child, from, to: holder.written_number()? });
                    }
                    _ => {
                        needy.push((digest, holder));
                        continue;
                    }
                }
                sources.entry(digest).or_insert(holder);
            }
            for (digest, holder) in needy {
                let source =
                    sources.get(&digest).ok_or_else(|| Error::internal("no version has the children to copy"))?;
                let from = match source.placement {
                    Placement::Keep(row) => VersionId::Stored(history.stored_output(row, stored::ID).to_string()),
                    Placement::Refill(_) | Placement::Insert => VersionId::OfRow(source.written_number()?),
                };
                self.changes.copies.push(ChildCopy { table: child, from, to: holder.written_number()? });
            }
        }
        Ok(())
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

    fn note_changed_key(&mut self, history: &KeyHistory<'_>, segments: &[Segment]) -> Result<()> {
        if !self.has_facts {
            return Ok(());
        }
        let is_unchanged = |(index, (segment, stored)): &(usize, (&Segment, &Interval))| {
            segment.interval == **stored && history.contents[segment.first_row] == history.contents[*index]
        };
        let mut overwritten = |row: usize| self.overwritten.of_row(history.values.row(row));
        let is_overwritten = history.latest.is_some_and(|latest| overwritten(latest) != overwritten(0));
        let unchanged = segments.iter().zip(&history.intervals).enumerate().take_while(is_unchanged).count();
        // A version's start stays where only its end moves. A first version also answers for earlier times.
        let since = match (segments.get(unchanged), history.intervals.get(unchanged)) {
            _ if is_overwritten => i64::MIN,
            (Some(new), Some(old))
                if new.interval.from == old.from && history.contents[new.first_row] == history.contents[unchanged] =>
            {
                new.interval.to.min(old.to)
            }
            _ if unchanged == 0 => i64::MIN,
            _ => segments[unchanged - 1].interval.to,
        };
        let key = self.sorted_key.iter().map(|&column| history.cause.0.get(column));
        self.changes.changed_keys.push(key, (!history.stored.is_empty()).then_some(since))
    }

    /// Records the observations that the versions will not show, unless the ledger has them already.
    fn record(
        &mut self,
        key: Digest,
        history: &KeyHistory<'_>,
        segments: &[Segment],
        placements: &[Placement],
        recorded: &KeyMoments,
    ) -> Result<()> {
        for (segment, placement) in segments.iter().zip(placements) {
            let id = if let Placement::Keep(row) = *placement {
                bitmap_id(history.stored_output(row, stored::ID))
            } else {
                None
            };
            // A stored row's start, and the confirmations of its id, are lost if it is not kept as it was.
            let is_new = |observation: &&Observation| match observation.row {
                Some(row) if !observation.is_new => {
                    *placement != Placement::Keep(row) || history.intervals[row].from == observation.moment
                }
                _ => true,
            };
            for observation in segment.observations.iter().skip(1).filter(is_new) {
                if !id.is_some_and(|id| self.observations.confirm_id(id, observation.moment)) {
                    self.observations.add(ObservationKind::Confirmed, key, observation.moment)?;
                }
            }
        }
        for (moment, given) in &history.partial {
            self.observations.add_partial(key, *moment, given.as_ref())?;
        }
        for observation in history.observations.iter().filter(|observation| observation.row.is_none()) {
            let is_shown =
                !observation.is_new && segments.iter().any(|segment| segment.interval.to == observation.moment);
            if !is_shown && !recorded.deleted.contains(&observation.moment) {
                self.observations.add(ObservationKind::Deleted, key, observation.moment)?;
            }
        }
        Ok(())
    }
}
