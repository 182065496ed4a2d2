//! Turns mapped rows into rows of a work table, with their preset states, checksums and chunks.

use roaring::RoaringTreemap;
use typed_index_collections::TiSlice;

use super::announced::DeletedKeys;
use super::casting::CastPage;
use super::checksums::{Checksummer, Checksums};
use super::duplicate_keys::DuplicateKeys;
use super::duplicates::DuplicateDetector;
use super::partial::ParentsWithChildren;
use super::repeats::{GroupOccurrence, GroupRepeats};
use super::scopes::Scopes;
use super::shortcuts::{WorkBatch, WorkRowSink};
use crate::error::{Error, Result};
use crate::progress::{self, Unit};
use crate::rows::{
    Elements, Faults, InputPage, InputRow, Outcomes, Pointee, Reader, RowBuilder, STATE_WIDTH, State, dimension_id,
};
use crate::shape::plan::{Chunking, Mode, TableId};
use crate::sql::db::Db;
use crate::store::merge::counts::MergeResult;
use crate::store::merge::job::Job;
use crate::store::merge::order::{ArrivalOrder, Precedence};
use crate::store::merge::retries::{RetryTracker, Verdict};
use crate::store::merge::target::Target;
use crate::store::merge::workspace::WORK_COLUMNS;
use crate::value::{OpenRow, Row, Rows, Value, digest};

/// Settles delivered rows from memory, so that they need no work row.
pub trait RowFilter: Send {
    /// Returns whether the row is settled. `hash` is its checksum.
    fn settles(&mut self, element: i64, values: Row<'_>, hash: [u8; 32]) -> bool;
}

/// The inputs for filling a work table, besides the job.
pub struct FillInputs<'a, 'p> {
    pub target: &'p Target<'a>,
    /// The outcomes of the plan's earlier tables.
    pub outcomes: &'p TiSlice<TableId, Outcomes>,
    /// No two delivered rows of the parent table have one key.
    pub has_distinct_parents: bool,
    pub tracker: RetryTracker<'a>,
    pub deleted: DeletedKeys<'a>,
    pub order: ArrivalOrder<'a>,
    pub filter: Option<&'p mut dyn RowFilter>,
    pub duplicate_keys: &'p mut DuplicateKeys,
    pub faults: &'p mut Faults,
    /// Receives the warnings, and the count of the rows that lookups insert.
    pub merged: &'p mut MergeResult,
}

/// What has become of a mapped row.
enum RowPlacement {
    /// The row became the work row with this number.
    New(u64),
    /// The row is represented by the earlier work row with this number.
    Shared(u64),
    Dropped,
}

/// A row's cast values, and what the work table stores beside them.
struct WorkRow<'r> {
    parent: Option<Pointee<'r>>,
    skip: Option<State>,
    verdict: Verdict,
    values: Row<'r>,
    checksums: Checksums,
}

pub struct WorkRows<'a, 'p> {
    job: &'p Job<'a>,
    target: &'p Target<'a>,
    pub faults: &'p mut Faults,
    pub merged: &'p mut MergeResult,
    builder: RowBuilder<'a>,
    pub scopes: Scopes<'a>,
    pub tracker: RetryTracker<'a>,
    deleted: DeletedKeys<'a>,
    order: ArrivalOrder<'a>,
    filter: Option<&'p mut dyn RowFilter>,
    delivered_children: ParentsWithChildren,
    /// The current row is partial, and the builder knows what it lacks.
    is_partial: bool,
    /// The rows are the last descendants of an `scd2` table, which need no work rows under an unchanged version.
    skips_repeated: bool,
    duplicate_keys: &'p mut DuplicateKeys,
    /// The numbers of the retried rows that are stale unless their version is higher than the stored one.
    pub overtaken: RoaringTreemap,
    pub checksummer: Checksummer<'a>,
    /// Whether the rows go to the work table, which has the checksums of their keys.
    needs_keys: bool,
    pub duplicates: DuplicateDetector,
    /// The last row's parent, where children of different parents can never share a key.
    last_parent: Option<i64>,
    /// In a group, for a table whose rows can meet those of an earlier load.
    pub repeats: Option<GroupRepeats>,
    /// The load before which the group must end.
    pub conflict: Option<i64>,
    /// For each input.
    pub elements: Vec<Elements>,
    pub count: u64,
    /// How many rows are unchanged, and have no work row.
    pub repeated: u64,
    /// How many live rows each partition has, if the table is written in chunks.
    part_sizes: Vec<u64>,
    out: Rows,
    unchanged: Rows,
}

impl<'a, 'p> WorkRows<'a, 'p> {
    pub fn new(
        db: &mut Db,
        job: &'p Job<'a>,
        filling: FillInputs<'a, 'p>,
        destination: &WorkRowSink<'_>,
    ) -> Result<Self> {
        let FillInputs {
            target,
            has_distinct_parents,
            tracker,
            deleted,
            order,
            filter,
            duplicate_keys,
            faults,
            merged,
            ..
        } = filling;
        let scopes = Scopes::new(db, job, target, tracker.watched_scopes()?, order.scope_limits())?;
        let plan = target.plan;
        let has_identity = matches!(plan.mode, Mode::Upsert { .. } | Mode::Dimension) || plan.watermark().is_some();
        let repeats = (job.delivery.is_group() && has_identity).then(GroupRepeats::default);
        let needs_hash = target.workspace.work.column("_hash").is_some() || repeats.is_some();
        Ok(Self {
            job,
            target,
            faults,
            merged,
            builder: job.row_builder(plan),
            scopes,
            tracker,
            deleted,
            order,
            filter,
            delivered_children: ParentsWithChildren::read(job, target.index)?,
            is_partial: false,
            skips_repeated: plan.parent().is_some() && job.plan.is_versioned(target.index) && !plan.is_referred_to,
            duplicate_keys,
            overtaken: RoaringTreemap::new(),
            checksummer: Checksummer::new(plan, needs_hash, destination.stored_rows()),
            needs_keys: !destination.is_direct(),
            duplicates: DuplicateDetector::new(
                job.delivery.max_rows(plan)?,
                target.strategy.shortcuts.drops_duplicates,
            ),
            last_parent: (has_distinct_parents && plan.inputs.iter().all(|input| input.has_grouped_rows)).then_some(0),
            repeats,
            conflict: None,
            elements: plan.inputs.iter().map(|_| Elements::new()).collect(),
            count: 0,
            repeated: 0,
            part_sizes: vec![0; plan.chunking.map_or(0, |chunking| chunking.parts as usize)],
            out: Rows::new(WORK_COLUMNS.len() + plan.columns.len()),
            unchanged: Rows::new(STATE_WIDTH),
        })
    }

    /// Whether a group has been found to need splitting, so that further rows are of no use.
    pub fn has_given_up(&self) -> bool {
        self.job.delivery.is_group() && (self.conflict.is_some() || self.faults.requires_rollback())
    }

    #[inline]
    pub fn delivers(&self, row: &InputRow<'_>) -> bool {
        self.job.delivers(self.target, self.faults, row.record())
    }

    pub fn pending_bytes(&self) -> usize {
        self.out.bytes() + self.unchanged.bytes() + self.scopes.pending_bytes()
    }

    pub fn take(&mut self) -> WorkBatch {
        WorkBatch {
            work: self.out.take_and_reserve(),
            scopes: self.scopes.take_new(),
            unchanged: self.unchanged.take_and_reserve(),
        }
    }

    pub fn add_rows(&mut self, reader: &Reader<'_>, page: &InputPage, cast: Option<&CastPage>) -> Result<()> {
        let mut values = OpenRow::default();
        progress::advance(Unit::Rows, page.len());
        for index in 0..page.len() {
            let row = page.row(self.job.provenance(), index)?;
            if self.has_given_up() || self.job.skips_record(self.target, row.record()) {
                continue;
            }
            if self.faults.is_rejected(row.record().ordinal()) {
                if self.faults.is_unchecked(self.target.index, row.record().ordinal()) {
                    self.builder.report_bad_values(reader, &row, self.faults)?;
                }
                continue;
            }
            self.duplicate_keys.note_child(self.job.plan, self.target.index, reader, &row);
            let placed = match cast.and_then(|cast| cast.row(index)) {
                Some((values, checksums)) => {
                    self.is_partial = false;
                    let parent = reader.parent.map(|parent| parent.follow(&row)).transpose()?.flatten();
                    self.add_cast(reader, &row, parent, values, checksums)?
                }
                None => self.add_row(reader, &row, &mut values)?,
            };
            let elements = &mut self.elements[reader.input_index];
            let is_needed = self.target.plan.is_referred_to;
            match placed {
                RowPlacement::New(number) if is_needed => elements.push(row.key(), number)?,
                RowPlacement::Shared(number) if is_needed => elements.push_shared(row.key(), number)?,
                RowPlacement::New(_) | RowPlacement::Shared(_) => {}
                RowPlacement::Dropped => elements.has_gaps = true,
            }
        }
        Ok(())
    }

    /// Records the scopes of the elements above the rows.
    pub fn add_scopes(&mut self, reader: &Reader<'_>, page: &InputPage) -> Result<()> {
        let mut values = OpenRow::default();
        for index in 0..page.len() {
            let row = page.row(self.job.provenance(), index)?;
            if self.delivers(&row) && self.builder.cast_columns(reader, &row, false, &mut values, self.faults)? {
                self.scopes.note(values.view(), row.load.id, Some(row.key()))?;
            }
        }
        Ok(())
    }

    /// Records the single scope of a table that has no scope columns.
    pub fn add_whole_table(&mut self) -> Result<()> {
        let mut values = OpenRow::default();
        values.reset(self.target.plan.columns.len());
        self.scopes.note(values.view(), self.job.load().id, None).map(drop)
    }

    fn add_row(&mut self, reader: &Reader<'_>, row: &InputRow<'_>, values: &mut OpenRow) -> Result<RowPlacement> {
        let parent = reader.parent.map(|parent| parent.follow(row)).transpose()?.flatten();
        if reader.parent.is_some() && parent.is_none() {
            return self.leave_out_orphan(reader, row);
        }
        let is_left_out = parent.and_then(inherited_state).is_some();
        if !self.builder.build(reader, row, is_left_out, values, self.faults)? {
            return Ok(RowPlacement::Dropped);
        }
        self.is_partial = self.builder.absent_columns().is_some();
        let checksums = self.checksummer.of(row, parent, values.view());
        self.add_cast(reader, row, parent, values.view(), checksums)
    }

    #[inline]
    fn add_cast(
        &mut self,
        reader: &Reader<'_>,
        row: &InputRow<'_>,
        parent: Option<Pointee<'_>>,
        values: Row<'_>,
        checksums: Checksums,
    ) -> Result<RowPlacement> {
        let plan = self.target.plan;
        let verdict = self.tracker.verdict(reader.input_index, row);
        let precedence = self.order.precedence(reader.input_index, row, values);
        let mut skip = self.preset_state(reader.input_index, row, parent, verdict);
        if precedence == Precedence::Replaced || self.deleted.outranks(values, row) {
            skip = Some(State::Superseded);
        } else if precedence == Precedence::Older {
            skip = match skip {
                None => Some(State::OlderVersion),
                // The records below a late row are late too.
                Some(_) => Some(State::Repeated),
            };
        }
        if self.skips_repeated && skip == Some(State::Repeated) {
            self.repeated += u64::from(!self.job.delivery.is_outside_retry(row.record()));
            return Ok(RowPlacement::Dropped);
        }
        // Without a key, a child of a superseded parent matches no stored row.
        if skip == Some(State::Superseded) && plan.key().is_empty() {
            return Ok(RowPlacement::Dropped);
        }
        if (!plan.scope().is_empty() || plan.watermark().is_some())
            && let Some(mark) = self.scopes.note(values, row.load.id, Some(row.key()))?
            && self.scopes.is_stale(mark, values, row.load)?
        {
            skip = if skip == Some(State::Context) { Some(State::Repeated) } else { skip.or(Some(State::Stale)) };
        }
        let is_overtaken = verdict.is_superseded && precedence != Precedence::Newer;
        if skip.is_none() {
            self.tracker.note(row, parent.map(|parent| parent.element).into(), values, !is_overtaken);
        }
        let may_win_by_version = is_overtaken && skip.is_none() && !plan.version().is_empty();
        if is_overtaken && matches!(skip, None | Some(State::Context)) {
            skip = Some(State::Stale);
        }
        let placed = self.place(reader, row, &WorkRow { parent, skip, verdict, values, checksums });
        if may_win_by_version && let RowPlacement::New(number) = placed {
            self.overtaken.insert(number);
        }
        Ok(placed)
    }

    /// The state of a row, if the kind of load or the state of its parent decides it.
    #[inline]
    fn preset_state(
        &self,
        input: usize,
        row: &InputRow<'_>,
        parent: Option<Pointee<'_>>,
        verdict: Verdict,
    ) -> Option<State> {
        let delivery = self.job.delivery;
        let is_outside_retry = delivery.is_outside_retry(row.record());
        match parent.and_then(inherited_state) {
            Some(State::Superseded) => Some(State::Superseded),
            Some(_) if is_outside_retry => Some(State::Repeated),
            Some(_) if delivery.retry.is_some() => Some(State::Stale),
            Some(inherited) => Some(inherited),
            None if is_outside_retry && verdict.may_be_overtaken => Some(State::Repeated),
            None => self.target.strategy.preset_state(input, is_outside_retry),
        }
    }

    /// Children are dropped with a parent that has not become a row. Any other orphan is a bug.
    #[cold]
    fn leave_out_orphan(&self, reader: &Reader<'_>, row: &InputRow<'_>) -> Result<RowPlacement> {
        if reader.has_certain_parents && !self.faults.requires_rollback() {
            let table = &self.target.plan.name;
            let line = row.line();
            return Err(Error::internal(format_args!("the row of {table} on line {line} has lost its parent")));
        }
        Ok(RowPlacement::Dropped)
    }

    /// Gives the current row a work row, unless an earlier work row represents it.
    #[inline]
    fn place(&mut self, reader: &Reader<'_>, row: &InputRow<'_>, work_row: &WorkRow<'_>) -> RowPlacement {
        let plan = self.target.plan;
        let Checksums { identity, values, equal_row } = work_row.checksums;
        let number = self.count + 1;
        if let Some(repeats) = &mut self.repeats
            && let Some(identity) = self
                .checksummer
                .key(work_row.parent, work_row.values)
                .or(if work_row.parent.is_none() { values } else { None })
        {
            let is_appended = matches!(plan.mode, Mode::Append(_));
            let can_share = work_row.skip.is_none() && !is_appended && !self.job.plan.has_children(self.target.index);
            let shared_values = if can_share { values.map(digest) } else { None };
            match repeats.note(digest(identity), row.load.id, number, shared_values) {
                GroupOccurrence::First => {}
                GroupOccurrence::Repeat(earlier) => return RowPlacement::Shared(earlier),
                GroupOccurrence::Conflict => {
                    self.conflict = Some(row.load.id);
                    return RowPlacement::Dropped;
                }
            }
        }
        let parent = work_row.parent.map(|parent| parent.element);
        if self.last_parent.is_some() && self.last_parent != parent {
            self.last_parent = parent;
            self.duplicates.forget();
        }

        let comparable = if self.target.strategy.shortcuts.drops_duplicates { values } else { None };
        if let Some(earlier) = identity.and_then(|identity| self.duplicates.note(identity, number, comparable)) {
            return RowPlacement::Shared(earlier);
        }
        self.count = number;
        let is_comparable = work_row.skip.is_none() && !self.is_partial;
        if is_comparable
            && let Some((filter, hash)) = self.filter.as_mut().zip(values)
            && filter.settles(row.key(), work_row.values, hash)
        {
            self.repeated += 1;
            return RowPlacement::New(number);
        }
        if is_comparable && let Some(id) = equal_row {
            let load = self.job.delivery.is_group().then_some(row.load.id);
            self.unchanged.push_row(&[Value::count(number), id.into(), (State::Unchanged as i64).into(), load.into()]);
            return RowPlacement::New(number);
        }
        let chunk = match work_row.parent {
            Some(parent) => parent.chunk,
            None => self.next_chunk(identity.unwrap_or(number), work_row.skip.is_none()),
        };
        self.push(reader, row, work_row, chunk);
        RowPlacement::New(number)
    }

    /// Rows with the same identity go to the same partition.
    fn next_chunk(&mut self, identity: u64, is_live: bool) -> Option<u64> {
        let Chunking { parts, rows } = self.target.plan.chunking?;
        let part = identity % parts;
        let size = &mut self.part_sizes[part as usize];
        let chunk = *size / rows * parts + part;
        *size += u64::from(is_live);
        Some(chunk)
    }

    #[inline]
    fn push(&mut self, reader: &Reader<'_>, row: &InputRow<'_>, work_row: &WorkRow<'_>, chunk: Option<u64>) {
        let WorkRow { parent, skip, verdict, values, checksums } = work_row;
        let key = if self.needs_keys { self.checksummer.key(*parent, *values) } else { None };
        let system_values: [Value<'_>; WORK_COLUMNS.len()] = [
            Value::count(self.count),
            row.key().into(),
            Value::count(row.line()),
            row.record().ordinal().map(Value::count).into(),
            skip.map_or(0, |state| state as i64).into(),
            chunk.map(Value::count).into(),
            parent.map(|_| row.position()).into(),
            parent.map(|parent| parent.id).into(),
            parent.map(|parent| parent.element).into(),
            key.as_ref().map(|key| Value::Bytes(key)).into(),
            checksums.values.as_ref().map(|hash| Value::Bytes(hash)).into(),
            values.first_of(self.target.plan.version()).into(),
            Value::count(verdict.twins),
            i64::from(self.tracker.is_tracked(row)).into(),
            row.load.id.into(),
            Value::Timestamp(row.now),
            checksums.values.as_ref().map(dimension_id).into(),
            self.builder.absent_columns().filter(|_| self.is_partial).map(Value::Bytes).into(),
            self.is_partial.then(|| self.delivered_children.tables_without(row.key())).into(),
            reader.place_of(row).to_number().into(),
        ];
        self.out.push_row(&system_values);
        self.out.push_copy(*values);
    }
}

/// What a parent's state means for its children.
fn inherited_state(parent: Pointee<'_>) -> Option<State> {
    match parent.state {
        State::Insert | State::Update | State::Unchanged | State::Moved => None,
        State::Context if !parent.id.is_null() => None,
        State::Context | State::OlderVersion => Some(State::Stale),
        State::Repeated | State::Stale | State::Superseded => Some(parent.state),
    }
}
