//! The rows of the open elements, from their start tags until they join a batch.

use super::batches::Batches;
use super::binding::{Binding, Bindings, Link, Slot};
use crate::error::Result;
use crate::problem::{Problem, Violation};
use crate::read::validate::Findings;
use crate::shape::layout::{ElementRow, Table};
use crate::value::{Converter, Value};

/// Where a value's problems go, and what places them.
type Report<'r> = (&'r mut Findings, &'r dyn Fn(Violation) -> Problem);

pub struct Store<'a> {
    pub bindings: Bindings<'a>,
    pub batches: Batches<'a>,
    pub converter: &'a Converter,
    /// Only the first `depth` are in use; the rest wait with their buffers.
    pub rows: Vec<ElementRow>,
    pub depth: usize,
}

impl<'a> Store<'a> {
    pub fn new(bindings: Bindings<'a>, batches: Batches<'a>, converter: &'a Converter) -> Self {
        Self { bindings, batches, converter, rows: Vec::new(), depth: 0 }
    }

    /// Starts a row within the innermost, and returns its id. `earlier_parent` puts it under a row of an earlier load instead.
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
        let parent =
            self.rows[..self.depth].last().map(|parent| (parent.table, parent.id)).filter(|_| earlier_parent.is_none());
        if self.rows.len() == self.depth {
            self.rows.push(ElementRow::default());
        }
        let row = &mut self.rows[self.depth];
        self.depth += 1;
        (row.table, row.id) =
            (table, self.batches.open(self.depth - 1, table, parent.map(|(table, _)| table), &mut row.values)?);
        row.line = line;
        row.extra.clear();
        let parent_id = earlier_parent.unwrap_or(parent.map(|(_, id)| id));
        let system = [row.id.into(), parent_id.into(), load_id.into(), i64::from(ordinal).into(), Value::count(line)];
        system.into_iter().enumerate().for_each(|(column, value)| row.values.set(column, value));
        Ok(row.id)
    }

    /// Ends the innermost row, which joins its batch if it `is_wanted` and the engine can hold it. Returns its id.
    /// Its values can be read until [`Self::release`].
    #[inline]
    pub fn close(&mut self, is_wanted: bool, findings: &mut Findings, locate: &dyn Fn(Violation) -> Problem) -> i64 {
        self.depth -= 1;
        let row = &mut self.rows[self.depth];
        if !row.extra.is_empty() {
            let extra = std::mem::take(&mut row.extra);
            row.set(Table::EXTRA, Value::Text(&extra));
            self.batches.note_filled(row.table, Table::EXTRA);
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

    /// Stores a value in the element's own row and in its parent's, as its link says. `false` if it has no column.
    #[inline]
    pub fn put(
        &mut self,
        link: Link,
        slot: impl Fn(&Binding) -> Option<Slot>,
        text: &str,
        findings: &mut Findings,
        locate: &dyn Fn(Violation) -> Problem,
    ) -> bool {
        let mut is_stored = false;
        if let Some(own) = link.row.and_then(|binding| slot(self.bindings.get(binding))) {
            self.put_in(self.depth - 1, own, text, Some((findings, locate)));
            is_stored = true;
        }
        if let Some(own) = link.column.and_then(|binding| slot(self.bindings.get(binding))) {
            let depth = self.depth - 1 - usize::from(link.row.is_some());
            self.put_in(depth, own, text, (!is_stored).then_some((findings, locate)));
            is_stored = true;
        }
        is_stored
    }

    /// Into the open row at a depth. What there is to say of a value is said once, so `report` may be `None`.
    #[inline(always)]
    fn put_in(&mut self, depth: usize, (column, column_type): Slot, text: &str, report: Option<Report<'_>>) {
        let (row, mut remark) = (&mut self.rows[depth], None);
        self.batches.note_filled(row.table, column);
        let stored = self.converter.convert(text, column_type, &mut remark).map(|value| row.set(column, value));
        let Some((findings, locate)) = report else { return };
        if let Err(violation) = stored {
            findings.problem(locate(violation));
        }
        if let Some(remark) = remark {
            findings.warn(locate(remark.about(text)));
        }
    }

    /// The id of the innermost open row that is not folded into its parent.
    pub fn host_id(&self) -> Option<i64> {
        let rows = &self.rows[..self.depth];
        let unfolded = rows.windows(2).rev().find(|pair| !self.bindings.is_folded(pair[0].table, pair[1].table));
        unfolded.map(|pair| &pair[1]).or(rows.first()).map(|row| row.id)
    }

    pub fn add_extra(&mut self, pieces: &[&str]) {
        if let Some(row) = self.rows[..self.depth].last_mut() {
            row.extra.extend(pieces.iter().copied());
        }
    }
}
