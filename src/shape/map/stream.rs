//! Buffers one program's rows until they are flushed, and keeps the program's counters.

use super::program::Program;
use super::row::{self, FIRST_FIELD};
use crate::error::Result;
use crate::shape::plan::{FieldReading, Numbering};
use crate::shape::shift::Shift;
use crate::shape::sink::{Batch, FORK_BYTES, Sink};
use crate::value::Rows;

/// A stream's rows are flushed at this size.
const BATCH_BYTES: usize = 512 << 10;

pub struct StreamState {
    /// The rows that have not been flushed yet.
    pub rows: Rows,
    /// The number of the file's rows so far, excluding the rows of rejected and skipped records.
    pub accepted: u64,
    /// The file has an element that `from` names, even if a predicate excluded it.
    pub has_candidates: bool,
    /// The depth of the open element that some rows wait for.
    pub horizon: Option<usize>,
    /// The elements up to this key have been processed.
    pub done_up_to: i64,
    /// How many elements of the document `from` has selected.
    pub selected: u64,
    /// The parents of the latest rows, outermost first.
    parents: Vec<ChildCounter>,
    /// In a fork, which never flushes: the last key before the piece.
    base_key: Option<i64>,
    /// In a fork: the depth and key of the parent outside the piece under which `outer_children` were counted.
    outer_parent: Option<(usize, i64)>,
    outer_children: Vec<usize>,
}

/// Translates the numbers in a piece's rows to the file's numbering.
pub struct Renumbering<'a> {
    pub keys: Shift,
    pub records: Shift,
    /// The fork's key and the true position of each top-level element of the piece.
    pub tops: &'a [(i64, u32)],
}

struct ChildCounter {
    depth: usize,
    key: i64,
    children: u32,
}

impl StreamState {
    pub fn new(program: &Program<'_>) -> Self {
        Self {
            rows: Rows::new(FIRST_FIELD + program.fields.len()),
            accepted: 0,
            has_candidates: false,
            horizon: None,
            done_up_to: 0,
            selected: 0,
            parents: Vec::new(),
            base_key: None,
            outer_parent: None,
            outer_children: Vec::new(),
        }
    }

    /// The initial state of a fork whose piece follows the element with this key.
    pub fn fork(&self, program: &Program<'_>, base_key: i64) -> Self {
        Self { horizon: self.horizon, done_up_to: self.done_up_to, base_key: Some(base_key), ..Self::new(program) }
    }

    /// Whether a fork's rows are independent of the preceding pieces.
    pub fn can_be_spliced(&self, program: &Program<'_>) -> bool {
        let are_within = self.rows.iter().all(|row| row.get(row::KEY).as_integer() > self.base_key);
        are_within && !(program.needs_position && self.selected > 0)
    }

    /// Appends a fork's rows for the next piece.
    pub fn splice(&mut self, mut piece: Self, program: &Program<'_>, numbers: &Renumbering<'_>) -> Result<()> {
        self.correct_positions(&mut piece, program, numbers.tops)?;
        let is_key = |&index: &usize| matches!(program.fields[index].reading, FieldReading::Key | FieldReading::Parent);
        for column in (0..program.fields.len()).filter(is_key).map(|index| FIRST_FIELD + index).chain([row::KEY]) {
            piece.rows.renumber(column, |key| numbers.keys.apply(key));
        }
        piece.rows.renumber(row::RECORD, |record| record.signum() * numbers.records.apply(record.abs()));
        self.rows.append(&piece.rows);
        self.accepted += piece.accepted;
        self.has_candidates |= piece.has_candidates;
        self.selected += piece.selected;
        self.done_up_to = self.done_up_to.max(numbers.keys.apply(piece.done_up_to));
        Ok(())
    }

    fn correct_positions(&mut self, piece: &mut Self, program: &Program<'_>, tops: &[(i64, u32)]) -> Result<()> {
        let is_counted = program.selection.numbering == Numbering::Counted && program.selection.parent.is_some();
        if !is_counted {
            for index in 0..piece.rows.len() {
                let key = piece.rows.row(index).integer(row::KEY)?;
                if let Ok(top) = tops.binary_search_by_key(&key, |&(key, _)| key) {
                    piece.rows.set(index, row::POSITION, i64::from(tops[top].1).into());
                }
            }
        }
        let Some((depth, key)) = piece.outer_parent else { return Ok(()) };
        for &index in &piece.outer_children {
            piece.rows.set(index, row::POSITION, i64::from(self.count_child(depth, key)).into());
        }
        Ok(())
    }

    #[inline]
    pub fn flush_if_full(&mut self, index: usize, sink: &mut dyn Sink) -> Result<()> {
        let limit = if self.base_key.is_some() { FORK_BYTES } else { BATCH_BYTES };
        if self.rows.bytes() >= limit { self.flush(index, sink) } else { Ok(()) }
    }

    pub fn begin_document(&mut self) {
        self.selected = 0;
    }

    /// `index` is the stream's index in the plan.
    pub fn flush(&mut self, index: usize, sink: &mut dyn Sink) -> Result<()> {
        if self.rows.is_empty() { Ok(()) } else { sink.write(Batch::Mapped(index, self.rows.take_and_reserve())) }
    }

    /// Returns the position of the next row among its parent's rows.
    pub fn count_child(&mut self, depth: usize, key: i64) -> u32 {
        if self.base_key.is_some_and(|base| key <= base) {
            self.outer_parent = Some((depth, key));
            self.outer_children.push(self.rows.len());
        }
        while self.parents.pop_if(|last| last.depth >= depth && last.key != key).is_some() {}
        match self.parents.last_mut().filter(|last| last.key == key) {
            Some(parent) => parent.children = parent.children.saturating_add(1),
            None => self.parents.push(ChildCounter { depth, key, children: 1 }),
        }
        self.parents[self.parents.len() - 1].children
    }
}

/// For each stream of a finished file: the unflushed rows, and the total count of accepted rows.
#[derive(Default)]
pub struct RemainingRows(pub(super) Vec<(Rows, u64)>);

impl RemainingRows {
    pub fn bytes(&self) -> usize {
        self.0.iter().map(|(rows, _)| rows.bytes()).sum()
    }

    /// Sends the rows, and returns each stream's count.
    pub fn send(self, sink: &mut dyn Sink) -> Result<Vec<u64>> {
        let counts = self.0.iter().map(|&(_, accepted)| accepted).collect();
        for (index, (rows, _)) in self.0.into_iter().enumerate().filter(|(_, (rows, _))| !rows.is_empty()) {
            sink.write(Batch::Mapped(index, rows))?;
        }
        Ok(counts)
    }
}
