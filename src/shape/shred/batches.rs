//! Collects finished rows by table, hands them on in batches, and can take the latest back.

use std::ops::Range;

use crate::problem::Problem;
use crate::read::xml::Stop;
use crate::shape::layout::{Layout, SYSTEM_COLUMNS, TableTally, Tally};
use crate::value::{OpenRow, Rows};

/// A table's batch is sent at this size, and the largest when all together reach the second.
const BATCH_BYTES: usize = 2 << 20;
const ALL_BYTES: usize = 12 << 20;

/// Indexes into [`SYSTEM_COLUMNS`].
const ID: usize = 0;
const PARENT_ID: usize = 1;
const LOAD_ID: usize = 2;

/// A record that is set aside.
#[derive(Debug)]
pub struct Rejected {
    pub load_id: i64,
    /// Its place among the file's records, from 1.
    pub ordinal: u64,
    pub problems: Vec<Problem>,
    pub xml: Option<String>,
    /// The row that the default plan would have made its parent.
    pub parent_id: Option<i64>,
}

pub enum Batch {
    /// For the table with this index in the layout.
    Rows(usize, Rows),
    Rejects(Vec<Rejected>),
}

/// Where rows go. An error means that the other side has failed, and knows why.
pub trait Sink {
    fn draw_ids(&mut self) -> Result<Range<i64>, Stop>;
    fn send(&mut self, batch: Batch) -> Result<(), Stop>;
}

struct Pending {
    rows: Rows,
    /// The rest is about the current file alone.
    count: u64,
    has_set_aside: bool,
    parents: Vec<Option<usize>>,
    filled: Vec<bool>,
}

impl Pending {
    /// The index of the first of the last rows that have this id or a later one.
    fn first_from(&self, id: i64) -> usize {
        self.rows.len() - self.rows.iter().rev().take_while(|row| row.integer(ID) >= id).count()
    }
}

pub struct Batches<'a> {
    sink: &'a mut dyn Sink,
    tables: Vec<Pending>,
    /// The tables that the current file has opened a row in.
    touched: Vec<usize>,
    /// The tables whose batch has reached its size.
    full: Vec<usize>,
    rejects: Vec<Rejected>,
    bytes: usize,
    pub ids: Range<i64>,
}

impl<'a> Batches<'a> {
    pub fn new(layout: &Layout, sink: &'a mut dyn Sink) -> Self {
        let pending = |columns: usize| Pending {
            rows: Rows::new(SYSTEM_COLUMNS.len() + columns),
            count: 0,
            has_set_aside: false,
            parents: Vec::new(),
            filled: vec![false; columns],
        };
        let tables = layout.tables.iter().map(|table| pending(table.columns.len())).collect();
        Self { sink, tables, touched: Vec::new(), full: Vec::new(), rejects: Vec::new(), bytes: 0, ids: 0..0 }
    }

    /// Makes `row` an empty row of `table`, and returns its id.
    #[inline]
    pub fn open(&mut self, table: usize, parent: Option<usize>, row: &mut OpenRow) -> Result<i64, Stop> {
        let pending = &mut self.tables[table];
        if !pending.parents.contains(&parent) {
            self.touched.extend(pending.parents.is_empty().then_some(table));
            pending.parents.push(parent);
        }
        row.reset(SYSTEM_COLUMNS.len() + pending.filled.len());
        if self.ids.is_empty() {
            self.ids = self.sink.draw_ids()?;
        }
        self.ids.next().ok_or(Stop::Enough)
    }

    #[inline]
    pub fn note_filled(&mut self, table: usize, column: usize) {
        self.tables[table].filled[column] = true;
    }

    #[inline]
    pub fn push(&mut self, table: usize, row: &OpenRow) {
        let pending = &mut self.tables[table];
        let before = pending.rows.bytes();
        pending.rows.push_open(row);
        pending.count += 1;
        self.bytes += pending.rows.bytes() - before;
        self.full.extend((before < BATCH_BYTES && pending.rows.bytes() >= BATCH_BYTES).then_some(table));
    }

    pub fn reject(&mut self, record: Rejected) {
        self.bytes += record.xml.as_ref().map_or(0, String::len) + 1000;
        self.rejects.push(record);
    }

    /// Takes back the unsent rows with this id or a later one. A row ends after those within it, so they are the last.
    pub fn take_back(&mut self, first_id: i64) {
        for &table in &self.touched {
            let pending = &mut self.tables[table];
            let (before, kept) = (pending.rows.bytes(), pending.first_from(first_id));
            pending.count -= pending.rows.iter().skip(kept).filter(|row| row.integer(LOAD_ID) > 0).count() as u64;
            pending.rows.truncate(kept);
            self.bytes -= before - pending.rows.bytes();
        }
    }

    /// Keeps the rows of the record with this id for the merge to read their keys, but out of their load: their load
    /// id is negated, and so is the record's parent id, so that no join from a loaded row finds them.
    pub fn set_aside(&mut self, record_id: i64) {
        for &table in &self.touched {
            let pending = &mut self.tables[table];
            for index in pending.first_from(record_id)..pending.rows.len() {
                let row = pending.rows.row(index);
                let (load_id, parent_id) = (row.integer(LOAD_ID), row.get(PARENT_ID).as_integer());
                if row.integer(ID) == record_id {
                    pending.rows.set(index, PARENT_ID, parent_id.map(|id| -id).into());
                }
                pending.rows.set(index, LOAD_ID, (-load_id).into());
                (pending.count, pending.has_set_aside) = (pending.count - 1, true);
            }
        }
    }

    pub fn pending_bytes(&self) -> usize {
        self.bytes
    }

    #[inline]
    pub fn send_full(&mut self) -> Result<(), Stop> {
        while let Some(table) = self.full.pop() {
            self.send(table)?;
        }
        // Sending all at once would have the parser and the database wait for each other in turn.
        while self.bytes >= ALL_BYTES {
            let largest = (0..self.tables.len()).max_by_key(|&table| self.tables[table].rows.bytes());
            match largest.filter(|_| self.rejects.is_empty()) {
                Some(table) => self.send(table)?,
                None => self.send_all()?,
            }
        }
        Ok(())
    }

    pub fn send_all(&mut self) -> Result<(), Stop> {
        (0..self.tables.len()).try_for_each(|table| self.send(table))?;
        self.full.clear();
        self.bytes = 0;
        if self.rejects.is_empty() { Ok(()) } else { self.sink.send(Batch::Rejects(std::mem::take(&mut self.rejects))) }
    }

    fn send(&mut self, table: usize) -> Result<(), Stop> {
        let rows = self.tables[table].rows.take();
        self.bytes -= rows.bytes();
        if rows.is_empty() { Ok(()) } else { self.sink.send(Batch::Rows(table, rows)) }
    }

    /// What the current file has put where. The next row belongs to a new file.
    pub fn take_tally(&mut self) -> Tally {
        let mut tally = Tally::default();
        for table in self.touched.drain(..) {
            let pending = &mut self.tables[table];
            let filled = pending
                .filled
                .iter_mut()
                .enumerate()
                .filter_map(|(column, filled)| std::mem::take(filled).then_some(column))
                .collect();
            let counted = TableTally {
                rows: std::mem::take(&mut pending.count),
                parents: pending.parents.drain(..).collect(),
                filled,
            };
            if std::mem::take(&mut pending.has_set_aside) || counted.rows > 0 {
                tally.0.insert(table, counted);
            }
        }
        tally
    }
}
