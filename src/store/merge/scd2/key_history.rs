//! Gathers all that is known of one key, stored and delivered, into the observations that its timeline needs.

use super::children::ChildDigests;
use super::contents::{ValueHasher, id_number, with_children};
use super::deletes::{ANNOUNCED, MISSING};
use super::given::Given;
use super::snapshots::Snapshots;
use super::stored_faults::stored_fault;
use super::timeline::{KeyMoments, Observation, RowContent, SnapshotTimes, stored_observations};
use crate::error::{Error, Result};
use crate::problem::Quoted;
use crate::rows::Faults;
use crate::shape::plan::Scd2;
use crate::store::ledger::observations::GivenNames;
use crate::store::merge::diff::{Duplicate, RowsOfKey, WorkRowView, complete_values};
use crate::store::merge::job::Job;
use crate::store::merge::target::Target;
use crate::store::merge::workspace::work;
use crate::store::merge::{MergePurpose, MergeResult};
use crate::table::Interval;
use crate::table::validity::instant;
use crate::value::{OpenRow, Row, Rows, Value};

/// The places of the outputs that follow the mapped columns of a stored row.
pub mod stored {
    pub const ID: usize = 0;
    pub const LOAD: usize = 1;
    pub const IS_PLACEHOLDER: usize = 2;
}

/// A key's rows are known by their index: its stored versions in time order, and then the rows that the load adds.
pub struct KeyHistory<'g> {
    /// The stored versions, followed by a spare row if the key has one: a placeholder, or a version that was withdrawn.
    pub stored: Vec<Row<'g>>,
    /// One for each stored version.
    pub intervals: Vec<Interval>,
    /// For each added row: its work row, or `None` for a stored partial row that has been completed anew.
    added: Vec<Option<WorkRowView<'g>>>,
    /// A work row that brings up the key, for locating problems.
    pub cause: WorkRowView<'g>,
    /// For each row: its values, with a partial row completed.
    pub values: Rows,
    pub contents: Vec<RowContent>,
    /// For each row and child table: the digest of the children, and the row that delivers or has them.
    pub children: Vec<Vec<(u64, usize)>>,
    /// The observations that count, one for each moment.
    pub observations: Vec<Observation>,
    /// The last row in the vendor's time. A partial row is completed from it, and `overwrite` takes its values.
    pub latest: Option<usize>,
    /// What the ledger must learn of the moments with partial rows. `None` if a complete row has replaced them.
    pub partial: Vec<(i64, Option<GivenNames>)>,
}

impl<'g> KeyHistory<'g> {
    /// The work row of a delivered row.
    pub fn work_row(&self, row: usize) -> Option<WorkRowView<'g>> {
        row.checked_sub(self.intervals.len()).and_then(|index| self.added[index])
    }

    pub fn is_stored(&self, row: usize) -> bool {
        row < self.intervals.len()
    }

    /// One of the [`stored`] outputs of the stored row with this index.
    pub fn stored_output(&self, row: usize, output: usize) -> Value<'g> {
        self.stored[row].get(self.values.width() + output)
    }
}

pub struct HistoryReader<'a, 'p> {
    pub job: &'p Job<'a>,
    pub target: &'p Target<'a>,
    pub scd2: &'a Scd2,
    pub delivered_children: &'p ChildDigests,
    pub stored_children: ChildDigests,
    /// Hashes the columns in which a change starts a version.
    pub compared: ValueHasher<'a>,
    /// Hashes the columns in which two rows for one moment may differ.
    pub checksummed: ValueHasher<'a>,
    pub scope: ValueHasher<'a>,
    pub faults: &'p mut Faults,
    pub merged: &'p mut MergeResult,
}

impl HistoryReader<'_, '_> {
    /// `None` if the key has a problem.
    pub fn read<'g>(
        &mut self,
        group: &'g RowsOfKey,
        moments: &KeyMoments,
        earlier_snapshots: &SnapshotTimes,
        snapshots: &Snapshots,
    ) -> Result<Option<KeyHistory<'g>>> {
        let mut history = KeyHistory {
            stored: Vec::new(),
            intervals: Vec::new(),
            added: Vec::new(),
            cause: WorkRowView(group.delivered.row(0)),
            values: Rows::new(self.target.columns.len()),
            contents: Vec::new(),
            children: Vec::new(),
            latest: None,
            partial: Vec::new(),
            observations: Vec::new(),
        };
        self.add_stored(&mut history, &group.stored);
        let versions: Vec<(Interval, Row<'_>)> =
            history.intervals.iter().copied().zip(history.stored.iter().copied()).collect();
        if let Some(violation) = stored_fault(self.target, self.scd2, &versions, self.job.now) {
            for row in group.delivered.iter().map(WorkRowView) {
                self.faults.report(violation.clone(), row.location(self.job.load().id, self.target.plan, None)?)?;
            }
            return Ok(None);
        }
        let earlier = stored_observations(&history.intervals, &history.contents, moments, earlier_snapshots);

        // Of two observations at one moment the later wins, so the sort must be stable.
        let mut events: Vec<(Observation, Option<WorkRowView<'_>>)> =
            earlier.into_iter().map(|stored| (stored, None)).collect();
        let mut new_events = self.new_events(group, snapshots.source_time)?;
        // A source's newest row is in force now, even if it is older than the key's last change, as a restored row is.
        if let Some((now, last)) = snapshots.source_time.zip(history.intervals.last())
            && let Some((newest, _)) = new_events.iter_mut().max_by_key(|(observation, _)| observation.moment)
            && let changed = if last.is_open() { last.from } else { last.to }
            && newest.moment < changed
        {
            newest.moment = now.max(changed);
        }
        events.extend(new_events);
        events.sort_by_key(|(observation, _)| observation.moment);
        let mut has_changed = false;
        for at_moment in events.chunk_by(|left, right| left.0.moment == right.0.moment) {
            let is_withdrawn = matches!(at_moment, [(stored, _)] if self.is_withdrawn(&history, *stored, snapshots));
            if !is_withdrawn {
                let recorded = moments.partial_at(at_moment[0].0.moment);
                self.settle_moment(&mut history, at_moment, recorded, has_changed)?;
            }
            has_changed |= is_withdrawn || at_moment.iter().any(|(observation, _)| observation.is_new);
        }
        Ok(Some(history))
    }

    fn add_stored<'g>(&mut self, history: &mut KeyHistory<'g>, rows: &'g Rows) {
        let Scd2 { valid_from, valid_to, ref validity, .. } = *self.scd2;
        let width = history.values.width();
        let mut versions: Vec<(Interval, Row<'_>)> =
            rows.iter().map(|row| (validity.interval(row.get(valid_from), row.get(valid_to)), row)).collect();
        if let [(interval, only)] = *versions.as_slice()
            && (interval.is_empty()
                || (interval.is_open() && only.get(width + stored::IS_PLACEHOLDER) == Value::Integer(1)))
        {
            history.stored.push(only);
            return;
        }
        versions.retain(|(interval, _)| !interval.is_empty());
        versions.sort_by_key(|&(interval, _)| interval);
        for (index, (interval, row)) in versions.into_iter().enumerate() {
            let children =
                self.stored_children.of(id_number(row.get(width + stored::ID))).map(|digest| (digest, index)).collect();
            history.stored.push(row);
            history.intervals.push(interval);
            self.push_row(history, row, children);
        }
    }

    fn push_row(&mut self, history: &mut KeyHistory<'_>, values: Row<'_>, children: Vec<(u64, usize)>) {
        let digest = with_children(self.compared.of_row(values), children.iter().map(|&(digest, _)| digest));
        history.contents.push(RowContent { digest, scope: self.scope.digest_of_row(values) });
        history.children.push(children);
        (0..history.values.width()).for_each(|column| history.values.push(values.get(column)));
    }

    /// The load's observations in document order. A delivered row does not have its index yet.
    fn new_events<'g>(
        &mut self,
        group: &'g RowsOfKey,
        source_time: Option<i64>,
    ) -> Result<Vec<(Observation, Option<WorkRowView<'g>>)>> {
        let mut events = Vec::new();
        for row in group.delivered.iter().map(WorkRowView) {
            let kind = row.integer(work::SKIP)?;
            let time = row.0.get(self.scd2.valid_from);
            let moment = if kind == MISSING { source_time } else { instant(time) };
            // Only `check` gets here with text that is no time, since it has no table to give the column a type.
            if moment.is_none() && kind != MISSING && self.job.purpose != MergePurpose::Check {
                return Err(Error::Data(format!("valid_from {} is no date or timestamp", Quoted(&time.to_string()))));
            }
            let is_row = kind != ANNOUNCED && kind != MISSING;
            events
                .extend(moment.map(|moment| (Observation { moment, row: None, is_new: true }, is_row.then_some(row))));
        }
        Ok(events)
    }

    /// A new snapshot overrules an earlier load's row for the same moment. A retry completes that same snapshot.
    fn is_withdrawn(&self, history: &KeyHistory<'_>, observation: Observation, snapshots: &Snapshots) -> bool {
        let is_lacking = |row: usize| snapshots.times.contains(&history.contents[row].scope, observation.moment);
        !observation.is_new && self.job.load().retry_of.is_none() && observation.row.is_some_and(is_lacking)
    }

    /// Adds the rows of one moment, and its last observation. `recorded` is set if the stored observation was a partial
    /// row, and `has_changed` if the load has changed any earlier moment.
    fn settle_moment<'g>(
        &mut self,
        history: &mut KeyHistory<'g>,
        events: &[(Observation, Option<WorkRowView<'g>>)],
        recorded: Option<&GivenNames>,
        has_changed: bool,
    ) -> Result<()> {
        let (plan, table) = (self.job.plan, self.target.index);
        let mut winner = events[0].0;
        let mut base = history.latest;
        let mut rival = None;
        // One for each row, and `None` for a complete one.
        let mut parts: Vec<Option<Given>> = Vec::new();
        for &(observation, delivered) in events {
            winner = observation;
            if let Some(delivered) = delivered {
                let row = self.add_delivered(history, delivered, base)?;
                if let Some(loser) = rival.replace(row).filter(|_| delivered.absent().is_none()) {
                    self.warn_of_duplicate(history, loser, row)?;
                }
                parts.push(Given::of_row(plan, table, delivered));
                winner.row = Some(row);
                base = winner.row;
            } else if let Some(stored) = observation.row {
                let given = recorded.map(|names| Given::from_names(plan, table, names));
                let row = match given.as_ref().filter(|_| has_changed) {
                    Some(given) => self.add_completed(history, stored, given, base),
                    None => stored,
                };
                parts.push(given);
                winner.row = Some(if history.contents[row] == history.contents[stored] { stored } else { row });
                base = Some(row);
            }
        }
        if winner.row.is_some() {
            history.latest = base;
            let given = parts.into_iter().reduce(|left, right| Some(left?.union(&right?))).flatten();
            if winner.is_new && (given.is_some() || recorded.is_some()) {
                history.partial.push((winner.moment, given.map(|given| given.names(plan, table))));
            }
        }
        history.observations.push(winner);
        Ok(())
    }

    /// Adds a stored partial row again, completed from the row that now precedes it.
    fn add_completed(
        &mut self,
        history: &mut KeyHistory<'_>,
        stored: usize,
        given: &Given,
        base: Option<usize>,
    ) -> usize {
        let mut values = OpenRow::default();
        values.reset(history.values.width());
        for column in self.target.columns.keys() {
            let source = if given.has_column(column) { Some(stored) } else { base };
            values.set(column, source.map(|row| history.values.row(row).get(column)).into());
        }
        let children = history.children[stored].iter().enumerate().map(|(table, &present)| {
            let inherited = base.map_or((0, stored), |base| history.children[base][table]);
            if given.has_child_table(table) || inherited.0 == present.0 { present } else { inherited }
        });
        let children = children.collect();
        history.added.push(None);
        self.push_row(history, values.view(), children);
        history.contents.len() - 1
    }

    fn add_delivered<'g>(
        &mut self,
        history: &mut KeyHistory<'g>,
        delivered: WorkRowView<'g>,
        base: Option<usize>,
    ) -> Result<usize> {
        let index = history.contents.len();
        let mut values = OpenRow::default();
        complete_values(
            self.job,
            self.target,
            delivered,
            base.map(|base| history.values.row(base)),
            &mut values,
            self.faults,
        )?;
        let present = self.delivered_children.of(delivered.integer(work::ELEMENT)?).enumerate();
        let children = present.map(|(table, digest)| match base {
            Some(base) if delivered.kept() & (1 << table) != 0 => history.children[base][table],
            _ => (digest, index),
        });
        let children = children.collect();
        history.added.push(Some(delivered));
        self.push_row(history, values.view(), children);
        Ok(index)
    }

    fn warn_of_duplicate(&mut self, history: &KeyHistory<'_>, loser: usize, winner: usize) -> Result<()> {
        let [loser_hash, winner_hash] = [loser, winner].map(|row| self.checksummed.of_row(history.values.row(row)));
        let difference = match loser_hash == winner_hash {
            false => "other values",
            true if history.contents[loser] != history.contents[winner] => "other children",
            true => return Ok(()),
        };
        let line = |row: usize| {
            let delivered = history.work_row(row).ok_or_else(|| Error::internal("a duplicate has no work row"))?;
            delivered.integer(work::LINE).map(i64::unsigned_abs)
        };
        let values = history.values.row(winner);
        let time = self.target.describe_value(self.scd2.valid_from, values.get(self.scd2.valid_from));
        let key = format!("{} and {time}", self.target.describe_key(values));
        let place = history.work_row(loser).and_then(|row| row.get(work::PLACE).as_integer());
        let duplicate = Duplicate { loser_line: line(loser)?, winner_line: line(winner)?, place, key: &key };
        self.merged.warn(self.job.load().id, duplicate.warning(self.job, self.target.index, difference));
        Ok(())
    }
}
