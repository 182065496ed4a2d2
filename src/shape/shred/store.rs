//! Holds the rows of the open elements, from their start tags until they join a batch.

use super::batches::Batches;
use super::binding::{BindingPair, Bindings, ColumnSlot, TypeBinding};
use crate::error::Result;
use crate::problem::{Problem, Violation};
use crate::read::validate::Findings;
use crate::shape::layout::{ElementRow, ElementTable};
use crate::value::{Converter, Value};

/// The collector of a value's problems, and the callback that adds their location.
type ProblemSink<'r> = (&'r mut Findings, &'r dyn Fn(Violation) -> Problem);

pub struct RowStore<'a> {
    pub bindings: Bindings<'a>,
    pub batches: Batches<'a>,
    pub converter: &'a Converter,
    /// Only the first `depth` rows are in use. The others keep their buffers for reuse.
    pub rows: Vec<ElementRow>,
    pub depth: usize,
}

impl<'a> RowStore<'a> {
    pub fn new(bindings: Bindings<'a>, batches: Batches<'a>, converter: &'a Converter) -> Self {
        Self { bindings, batches, converter, rows: Vec::new(), depth: 0 }
    }

    #[inline]
    pub fn innermost(&self) -> Option<&ElementRow> {
        self.rows[..self.depth].last()
    }

    #[inline]
    pub fn innermost_mut(&mut self) -> Option<&mut ElementRow> {
        self.rows[..self.depth].last_mut()
    }

    /// Starts a row within the innermost row and returns its id. `earlier_parent` names a parent from an earlier load.
    #[inline]
    pub fn open(
        &mut self,
        binding: usize,
        earlier_parent: Option<Option<i64>>,
        load_id: i64,
        ordinal: u32,
        line: u64,
    ) -> Result<i64> {
        let table = self.bindings.get(binding).table;
        let parent = if earlier_parent.is_none() { self.innermost().map(|row| (row.table, row.id)) } else { None };
        if self.rows.len() == self.depth {
            self.rows.push(ElementRow::default());
        }
        let row = &mut self.rows[self.depth];
        self.depth += 1;
        row.id = self.batches.open(self.depth - 1, table, parent.map(|(table, _)| table), &mut row.values)?;
        row.table = table;
        row.line = line;
        row.extra.clear();
        let parent_id = earlier_parent.unwrap_or(parent.map(|(_, id)| id));
        let system = [row.id.into(), parent_id.into(), load_id.into(), i64::from(ordinal).into(), Value::count(line)];
        system.into_iter().enumerate().for_each(|(column, value)| row.values.set(column, value));
        Ok(row.id)
    }

    /// Ends the innermost row and returns its id. The row joins its batch if it `is_wanted` and the engine can hold it.
    /// The row's values stay readable until [`Self::release`].
    #[inline]
    pub fn close(&mut self, is_wanted: bool, findings: &mut Findings, locate: &dyn Fn(Violation) -> Problem) -> i64 {
        self.depth -= 1;
        let row = &mut self.rows[self.depth];
        if !row.extra.is_empty() {
            let extra = std::mem::take(&mut row.extra);
            row.set(ElementTable::EXTRA, Value::Text(&extra));
            self.batches.note_filled(row.table, ElementTable::EXTRA);
        }
        match self.converter.capacity.check_row(row.values.bytes()) {
            Ok(()) if findings.is_fatal || !is_wanted => {}
            Ok(()) => self.batches.push(self.depth, row),
            Err(violation) => findings.problem(locate(violation)),
        }
        row.id
    }

    /// Frees the values of the row that was closed last.
    #[inline]
    pub fn release(&mut self) {
        self.rows[self.depth].values.reset(0);
    }

    /// Stores a value in the element's row, its parent's row, or both. Returns `false` if the value has no column.
    #[inline]
    pub fn put(
        &mut self,
        link: BindingPair,
        slot_of: impl Fn(&TypeBinding) -> Option<ColumnSlot>,
        text: &str,
        findings: &mut Findings,
        locate: &dyn Fn(Violation) -> Problem,
    ) -> bool {
        let mut is_stored = false;
        if let Some(slot) = link.row.and_then(|binding| slot_of(self.bindings.get(binding))) {
            self.put_in(self.depth - 1, slot, text, Some((findings, locate)));
            is_stored = true;
        }
        if let Some(slot) = link.column.and_then(|binding| slot_of(self.bindings.get(binding))) {
            let depth = self.depth - 1 - usize::from(link.row.is_some());
            self.put_in(depth, slot, text, (!is_stored).then_some((findings, locate)));
            is_stored = true;
        }
        is_stored
    }

    /// Stores a value in the open row at `depth`. `report` is `None` for a second copy, so problems are reported once.
    #[inline(always)]
    fn put_in(&mut self, depth: usize, slot: ColumnSlot, text: &str, report: Option<ProblemSink<'_>>) {
        let (column, column_type) = slot;
        let row = &mut self.rows[depth];
        let mut warning = None;
        self.batches.note_filled(row.table, column);
        let stored = self.converter.convert(text, column_type, &mut warning).map(|value| row.set(column, value));
        let Some((findings, locate)) = report else { return };
        if let Err(violation) = stored {
            findings.problem(locate(violation));
        }
        if let Some(warning) = warning {
            findings.warn(locate(warning.to_violation(text)));
        }
    }

    /// The id of the innermost open row that is not folded into its parent.
    pub fn host_id(&self) -> Option<i64> {
        let rows = &self.rows[..self.depth];
        let unfolded = rows.windows(2).rev().find(|pair| !self.bindings.is_folded(pair[0].table, pair[1].table));
        unfolded.map(|pair| &pair[1]).or(rows.first()).map(|row| row.id)
    }

    pub fn add_extra(&mut self, pieces: &[&str]) {
        if let Some(row) = self.innermost_mut() {
            row.extra.extend(pieces.iter().copied());
        }
    }
}
