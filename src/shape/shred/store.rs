//! Holds the rows of the open elements, from their start tags until they join a batch.

use super::batches::{Batches, RowOrigin};
use super::binding::{BindingPair, Bindings, ColumnSlot, TypeBinding};
use crate::error::Result;
use crate::problem::{Problem, Violation};
use crate::read::validate::Findings;
use crate::read::xml::{ElementPath, lexical};
use crate::shape::layout::{ElementRow, ElementTable};
use crate::value::{CastWarning, Converter, MAX_RETAINED_BYTES, NullValues, Value, time};

/// Keeps a row well within what its cells can address.
const MAX_ROW_BYTES: usize = 1 << 30;

/// The collector of a value's problems, and the callback that adds their location.
type ProblemSink<'r> = (&'r mut Findings, &'r dyn Fn(Violation) -> Problem);

pub struct RowStore<'a> {
    pub bindings: Bindings<'a>,
    pub batches: Batches<'a>,
    pub converter: &'a Converter,
    null_values: &'a NullValues,
    /// Only the first `depth` rows are in use. The others keep their buffers for reuse.
    pub rows: Vec<ElementRow>,
    pub depth: usize,
}

impl<'a> RowStore<'a> {
    pub fn new(
        bindings: Bindings<'a>,
        batches: Batches<'a>,
        converter: &'a Converter,
        null_values: &'a NullValues,
    ) -> Self {
        Self { bindings, batches, converter, null_values, rows: Vec::new(), depth: 0 }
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
        row.table = table;
        row.has_values = false;
        row.bytes = 0;
        row.extra.clear();
        row.has_child_rows = false;
        let parent_id = earlier_parent.unwrap_or(parent.map(|(_, id)| id));
        let origin = RowOrigin { parent_table: parent.map(|(table, _)| table), parent_id, load_id, ordinal, line };
        self.batches.open(self.depth - 1, row, &origin)?;
        Ok(row.id)
    }

    /// Ends the innermost row and returns its id. The row joins its batch if it `is_wanted` and the engine can hold it.
    #[inline]
    pub fn close(&mut self, is_wanted: bool, findings: &mut Findings, locate: &dyn Fn(Violation) -> Problem) -> i64 {
        self.depth -= 1;
        if !self.rows[self.depth].extra.is_empty() {
            let extra = std::mem::take(&mut self.rows[self.depth].extra);
            self.set(self.depth, ElementTable::EXTRA, Value::Text(&extra));
        }
        let row = &mut self.rows[self.depth];
        match self.converter.capacity.check_row(row.bytes) {
            Ok(()) if findings.is_fatal || !is_wanted => {}
            Ok(()) => self.batches.push(self.depth, row),
            Err(violation) => findings.problem(locate(violation)),
        }
        if row.bytes > MAX_RETAINED_BYTES {
            row.values.reset(0);
        }
        row.id
    }

    #[inline(always)]
    pub fn check_row_size(&self) -> Result<(), Violation> {
        if self.innermost().is_some_and(|row| row.bytes > MAX_ROW_BYTES) {
            return Err(Violation::new("limit", "the values of one element are past the limit of 1 GiB in all"));
        }
        Ok(())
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
            self.put_at(&slot, text, findings, locate);
            is_stored = true;
        }
        if let Some(slot) = link.column.and_then(|binding| slot_of(self.bindings.get(binding))) {
            let depth = self.depth - 1 - usize::from(link.row.is_some());
            self.put_in(depth, &slot, text, (!is_stored).then_some((findings, locate)));
            is_stored = true;
        }
        is_stored
    }

    /// Stores a value in the innermost row.
    #[inline(always)]
    pub fn put_at(
        &mut self,
        slot: &ColumnSlot,
        text: &str,
        findings: &mut Findings,
        locate: &dyn Fn(Violation) -> Problem,
    ) {
        self.put_in(self.depth - 1, slot, text, Some((findings, locate)));
    }

    /// Stores a value in the open row at `depth`. `report` is `None` for a second copy, so problems are reported once.
    #[inline(always)]
    fn put_in(&mut self, depth: usize, slot: &ColumnSlot, text: &str, report: Option<ProblemSink<'_>>) {
        if self.converter.keeps_text(text, slot.column_type) {
            self.set(depth, slot.column, Value::Text(text));
        } else {
            self.put_converted(depth, *slot, text, report);
        }
    }

    #[inline(never)]
    fn put_converted(&mut self, depth: usize, slot: ColumnSlot, text: &str, report: Option<ProblemSink<'_>>) {
        if self.null_values.applies(text, slot.column_type) {
            return;
        }
        let mut warning = None;
        let stored = match self.converter.convert(text, slot.column_type, &mut warning) {
            Ok(value) => {
                self.set(depth, slot.column, value);
                Ok(())
            }
            Err(violation) => self.put_unconverted(depth, slot, text, violation, &mut warning),
        };
        if let Some(column) = slot.offset
            && let Some(minutes) = time::offset_minutes(text)
        {
            self.set(depth, column as usize, minutes.into());
        }
        let Some((findings, locate)) = report else { return };
        if let Err(violation) = stored {
            findings.problem(locate(NullValues::suggest(violation, text, slot.column_type)));
        }
        if let Some(warning) = warning {
            findings.warn(locate(warning.to_violation(text)));
        }
    }

    #[inline(always)]
    fn set(&mut self, depth: usize, column: usize, value: Value<'_>) {
        self.batches.set(depth, &mut self.rows[depth], column, value);
    }

    /// Handles a text that is not in the notation of its column's type. The validator passes on a blank one only if that
    /// is valid.
    #[cold]
    fn put_unconverted(
        &mut self,
        depth: usize,
        slot: ColumnSlot,
        text: &str,
        violation: Violation,
        warning: &mut Option<CastWarning>,
    ) -> Result<(), Violation> {
        if !slot.column_type.is_text() && lexical::is_blank(text) {
            slot.empty.into_iter().for_each(|column| self.set(depth, column as usize, Value::Boolean(true)));
            return Ok(());
        }
        if !slot.is_chosen {
            return Err(violation);
        }
        let mut scratch = String::new();
        let value = self.converter.cast_to_chosen(text, slot.column_type, &mut scratch, warning)?;
        self.set(depth, slot.column, value);
        Ok(())
    }

    /// Whether either of an element's bindings has a column for the text without its markup.
    #[inline]
    pub fn has_plain_text(&self, link: BindingPair) -> bool {
        [link.row, link.column].into_iter().flatten().any(|binding| self.bindings.get(binding).plain_text.is_some())
    }

    /// Fills the companions that describe the innermost row as a whole. Call when its element ends.
    #[inline]
    pub fn describe_row(
        &mut self,
        binding: usize,
        link: BindingPair,
        path: &ElementPath,
        is_present: bool,
    ) -> Result<(), Violation> {
        let depth = self.depth - 1;
        let binding = self.bindings.get(binding);
        match (link.is_folded, binding.marker, binding.path) {
            (true, Some(marker), _) if is_present && self.rows[depth].leaves_no_trace() => {
                self.set(depth, marker.column, "".into());
            }
            (false, _, Some(slot)) => {
                self.set(depth, slot.column, self.converter.convert(path.as_str(), slot.column_type, &mut None)?)
            }
            _ => {}
        }
        if let Some(parent) = depth.checked_sub(1) {
            self.rows[parent].has_child_rows |= is_present || !link.is_folded;
        }
        Ok(())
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
