//! Collects finished rows by table and sends them in batches. The latest unsent rows can be discarded.

use std::ops::Range;

use super::folder::RowFolder;
use crate::error::{Error, Result};
use crate::shape::layout::{ElementRow, Layout, SYSTEM_COLUMNS, TableTally, Tally};
use crate::shape::plan::FoldPlan;
use crate::shape::shift::Shift;
use crate::shape::sink::{Batch, FORK_BYTES, RejectedRecord, Sink};
use crate::value::{MAX_RETAINED_BYTES, Rows, Value};

/// A table's batch is sent at this size. When all batches together reach `MAX_BUFFERED_BYTES`, the largest is sent.
const BATCH_BYTES: usize = 2 << 20;
const MAX_BUFFERED_BYTES: usize = 12 << 20;
/// Folded rows are read column by column, so a batch of them should fit a processor's cache.
const FOLDED_BATCH_BYTES: usize = 384 << 10;

struct PendingRows {
    rows: Rows,
    /// This field and the following ones cover only the current file.
    count: u64,
    parents: Vec<Option<usize>>,
    filled: Vec<bool>,
}

impl PendingRows {
    fn new(width: usize, columns: usize) -> Self {
        Self { rows: Rows::new(width), count: 0, parents: Vec::new(), filled: vec![false; columns] }
    }

    /// The index at which the trailing rows with this id or a later one begin.
    fn first_from(&self, id: i64) -> usize {
        self.rows.len() - self.rows.iter().rev().take_while(|row| row.get(0).as_integer() >= Some(id)).count()
    }
}

/// Everything that a fork has collected.
pub struct ForkRows {
    /// Each table's index and rows.
    tables: Vec<(usize, PendingRows)>,
    rejects: Vec<RejectedRecord>,
    /// The ids that the fork has used.
    ids: Range<i64>,
    pub bytes: usize,
}

impl ForkRows {
    /// Corrects the `_pos` of a row that [`Batches::last_row`] has located.
    pub fn set_position(&mut self, cell: PositionCell, ordinal: u32) {
        if let Some((_, pending)) = self.tables.iter_mut().find(|(table, _)| *table == cell.table) {
            pending.rows.set(cell.row, cell.column, i64::from(ordinal).into());
        }
    }
}

/// Locates the `_pos` of an unsent row, by the indexes of its table, row and column.
#[derive(Debug, Clone, Copy)]
pub struct PositionCell {
    table: usize,
    row: usize,
    column: usize,
}

/// Where an element stands in its file.
pub struct RowOrigin {
    pub parent_table: Option<usize>,
    pub parent_id: Option<i64>,
    pub load_id: i64,
    /// The element's position among the siblings of its name.
    pub ordinal: u32,
    pub line: u64,
}

pub struct Batches<'a> {
    pub sink: &'a mut dyn Sink,
    /// If not, a batch holds only the ids of its rows.
    sends_rows: bool,
    /// If set, batches hold the rows of main tables instead of element rows.
    pub folder: Option<RowFolder<'a>>,
    tables: Vec<PendingRows>,
    /// The tables in which the current file has opened a row.
    touched: Vec<usize>,
    /// The tables whose batch is large enough to send.
    full: Vec<usize>,
    rejects: Vec<RejectedRecord>,
    members: Rows,
    bytes: usize,
    batch_bytes: usize,
    pub ids: Range<i64>,
    pub is_fork: bool,
}

impl<'a> Batches<'a> {
    pub fn new(layout: &Layout, sends_rows: bool, sink: &'a mut dyn Sink) -> Self {
        let pending =
            |columns: usize| PendingRows::new(if sends_rows { SYSTEM_COLUMNS.len() + columns } else { 1 }, columns);
        let tables = layout.tables.iter().map(|table| pending(table.columns.len())).collect();
        Self {
            sink,
            sends_rows,
            folder: None,
            tables,
            touched: Vec::new(),
            full: Vec::new(),
            rejects: Vec::new(),
            members: Rows::new(3),
            bytes: 0,
            batch_bytes: BATCH_BYTES,
            ids: 0..0,
            is_fork: false,
        }
    }

    pub fn fold_by(&mut self, plan: &'a FoldPlan, layout: &'a Layout) {
        for (pending, table) in self.tables.iter_mut().zip(&plan.by_element) {
            pending.rows = Rows::new(table.map_or(1, |table| plan.tables[table].width));
        }
        self.folder = Some(RowFolder::new(plan, layout));
        self.batch_bytes = FOLDED_BATCH_BYTES;
    }

    /// Gives a row of its table an id, and no values. `depth` is the number of enclosing open rows.
    #[inline]
    pub fn open(&mut self, depth: usize, row: &mut ElementRow, origin: &RowOrigin) -> Result<()> {
        self.note_parent(row.table, origin.parent_table);
        if self.ids.is_empty() {
            self.ids = self.sink.allocate_ids()?;
        }
        row.id = self.ids.next().ok_or_else(|| Error::internal("no ids were drawn"))?;
        if let Some(folder) = &mut self.folder {
            folder.open(depth, row, origin)?;
        } else if self.sends_rows {
            let RowOrigin { parent_id, load_id, ordinal, line, .. } = *origin;
            let system =
                [row.id.into(), parent_id.into(), load_id.into(), i64::from(ordinal).into(), Value::count(line)];
            row.values.reset(SYSTEM_COLUMNS.len() + self.tables[row.table].filled.len());
            system.into_iter().enumerate().for_each(|(column, value)| row.values.set(column, value));
        }
        Ok(())
    }

    /// Sets a value of the open row at `depth`, by the column's index in the layout.
    #[inline(always)]
    pub fn set(&mut self, depth: usize, row: &mut ElementRow, column: usize, value: Value<'_>) {
        self.tables[row.table].filled[column] = true;
        row.note(value);
        if let Some(folder) = &mut self.folder {
            folder.set(depth, column, value);
        } else if self.sends_rows {
            row.values.set(SYSTEM_COLUMNS.len() + column, value);
        }
    }

    /// Counts a document whose elements have no rows, so that the tally still shows its root.
    pub fn count_root(&mut self, table: usize) {
        self.note_parent(table, None);
        self.tables[table].count += 1;
    }

    #[inline]
    fn note_parent(&mut self, table: usize, parent: Option<usize>) {
        let parents = &mut self.tables[table].parents;
        if !parents.contains(&parent) {
            if parents.is_empty() {
                self.touched.push(table);
            }
            parents.push(parent);
        }
    }

    /// `before` is the previous size of the table's batch.
    #[inline]
    fn note_growth(&mut self, table: usize, before: usize) {
        let after = self.tables[table].rows.bytes();
        self.bytes += after - before;
        if before < self.batch_bytes && after >= self.batch_bytes {
            self.full.push(table);
        }
    }

    #[inline]
    pub fn push(&mut self, depth: usize, row: &ElementRow) {
        let pending = &mut self.tables[row.table];
        let before = pending.rows.bytes();
        match (&mut self.folder, self.sends_rows) {
            (Some(folder), _) => {
                if let Some(main_row) = folder.close(depth) {
                    pending.rows.push_open(main_row);
                    if main_row.bytes() > MAX_RETAINED_BYTES {
                        main_row.reset(0);
                    }
                }
            }
            (None, true) => pending.rows.push_open(&row.values),
            (None, false) => pending.rows.push(row.id.into()),
        }
        pending.count += 1;
        self.note_growth(row.table, before);
    }

    pub fn reject(&mut self, record: RejectedRecord) {
        self.bytes += record.xml.as_ref().map_or(0, String::len) + 1000;
        self.rejects.push(record);
    }

    pub fn add_member(&mut self, load_id: i64, first_row: i64, name: &str) -> Result<()> {
        // PostgreSQL's text cannot hold NUL.
        self.members.push_row(&[load_id.into(), first_row.into(), name.replace('\0', " ").as_str().into()]);
        if self.members.bytes() >= BATCH_BYTES { self.send_members() } else { Ok(()) }
    }

    fn send_members(&mut self) -> Result<()> {
        if self.members.is_empty() { Ok(()) } else { self.sink.write(Batch::Members(self.members.take())) }
    }

    /// Discards the unsent rows with this id or a later one. A row ends after its descendants, so these come last.
    pub fn discard_from(&mut self, first_id: i64) {
        if let Some(folder) = &mut self.folder {
            folder.discard_from(first_id);
        }
        for &table in &self.touched {
            let pending = &mut self.tables[table];
            let before = pending.rows.bytes();
            let kept = pending.first_from(first_id);
            pending.count -= (pending.rows.len() - kept) as u64;
            pending.rows.truncate(kept);
            self.bytes -= before - pending.rows.bytes();
        }
    }

    pub fn pending_bytes(&self) -> usize {
        self.bytes
    }

    #[inline]
    pub fn send_full(&mut self) -> Result<()> {
        if self.is_fork {
            return if self.bytes < FORK_BYTES { Ok(()) } else { Err(Error::Indivisible) };
        }
        while let Some(table) = self.full.pop() {
            self.send(table)?;
        }
        // Sending all batches at once would make the parser and the database wait for each other in turn.
        while self.bytes >= MAX_BUFFERED_BYTES {
            let largest = (0..self.tables.len()).max_by_key(|&table| self.tables[table].rows.bytes());
            match largest {
                Some(table) if self.rejects.is_empty() => self.send(table)?,
                _ => self.send_all()?,
            }
        }
        Ok(())
    }

    pub fn send_all(&mut self) -> Result<()> {
        (0..self.tables.len()).try_for_each(|table| self.send(table))?;
        self.send_members()?;
        self.full.clear();
        self.bytes = 0;
        if self.rejects.is_empty() {
            Ok(())
        } else {
            self.sink.write(Batch::Rejects(std::mem::take(&mut self.rejects)))
        }
    }

    fn send(&mut self, table: usize) -> Result<()> {
        let pending = &mut self.tables[table].rows;
        let rows = if pending.bytes() >= self.batch_bytes { pending.take_and_reserve() } else { pending.take() };
        self.bytes -= rows.bytes();
        if rows.is_empty() || !self.sends_rows {
            return Ok(());
        }
        let table = self.folder.as_ref().map_or(Some(table), |folder| folder.plan.by_element[table]);
        self.sink.write(Batch::Elements(table.ok_or_else(|| Error::internal("a folded element has rows"))?, rows))
    }

    /// The columns of a table's batch that hold a row's parent id and its position.
    fn link_columns(&self, table: usize) -> (Option<usize>, Option<usize>) {
        match (&self.folder, self.sends_rows) {
            (Some(folder), _) => {
                let main = folder.plan.by_element[table].map(|main| &folder.plan.tables[main]);
                main.map_or((None, None), |main| (main.parent_id, main.position))
            }
            (None, true) => (Some(ElementRow::PARENT_ID), Some(ElementRow::POSITION)),
            (None, false) => (None, None),
        }
    }

    /// Locates the position of a table's latest row, if that row has this id and the table has positions.
    pub fn last_row(&self, table: usize, id: i64) -> Option<PositionCell> {
        let rows = &self.tables[table].rows;
        let row = rows.len().checked_sub(1).filter(|&last| rows.row(last).get(0).as_integer() == Some(id))?;
        Some(PositionCell { table, row, column: self.link_columns(table).1? })
    }

    /// Takes everything that a fork has collected from `first_id` on. Returns `None` if it cannot be spliced.
    pub fn take_all(&mut self, first_id: i64) -> Option<ForkRows> {
        let take = |table: usize| {
            let pending = &mut self.tables[table];
            let empty = PendingRows::new(pending.rows.width(), pending.filled.len());
            (table, std::mem::replace(pending, empty))
        };
        let tables = self.touched.drain(..).map(take).collect();
        let rejects = std::mem::take(&mut self.rejects);
        let bytes = std::mem::take(&mut self.bytes);
        let forked = ForkRows { tables, rejects, ids: first_id..self.ids.start, bytes };
        self.full.clear();
        let is_fold_complete = self.folder.as_mut().is_none_or(|folder| folder.finish().is_ok());
        (is_fold_complete && self.members.take().is_empty()).then_some(forked)
    }

    /// Whether enough ids are reserved for a fork's rows.
    pub fn has_ids_for(&self, forked: &ForkRows) -> bool {
        forked.ids.end - forked.ids.start <= self.ids.end - self.ids.start
    }

    /// Appends a fork's rows, renumbering their ids.
    pub fn splice(&mut self, forked: ForkRows, records: Shift) {
        let ids = Shift::new(forked.ids.start, self.ids.start);
        self.ids.start += forked.ids.end - forked.ids.start;
        for (table, mut incoming) in forked.tables {
            for column in self.link_columns(table).0.into_iter().chain([0]) {
                incoming.rows.renumber(column, |id| ids.apply(id));
            }
            incoming.parents.into_iter().for_each(|parent| self.note_parent(table, parent));
            let pending = &mut self.tables[table];
            let before = pending.rows.bytes();
            pending.rows.append(&incoming.rows);
            pending.count += incoming.count;
            pending.filled.iter_mut().zip(incoming.filled).for_each(|(filled, in_fork)| *filled |= in_fork);
            self.note_growth(table, before);
        }
        for record in forked.rejects {
            let ordinal = records.ordinal(record.ordinal);
            let parent_id = record.parent_id.map(|id| ids.apply(id));
            self.reject(RejectedRecord { ordinal, parent_id, ..record });
        }
    }

    /// Returns the current file's tally, and resets the counters for the next file.
    pub fn take_tally(&mut self) -> Tally {
        let mut tally = Tally::default();
        for table in self.touched.drain(..) {
            let pending = &mut self.tables[table];
            let filled =
                (0..pending.filled.len()).filter(|&column| std::mem::take(&mut pending.filled[column])).collect();
            let counted = TableTally {
                rows: std::mem::take(&mut pending.count),
                parents: pending.parents.drain(..).collect(),
                filled,
            };
            if counted.rows > 0 {
                tally.0.insert(table, counted);
            }
        }
        tally
    }
}
