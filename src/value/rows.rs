//! Rows of values packed into a few buffers, so that no value needs an allocation of its own.

use std::iter::StepBy;

use super::cell::{Cell, CellKind};
use super::{Decimal, Value};
use crate::error::{Error, Result};

/// The maximum capacity that a reused buffer keeps, so that the memory of one huge value is released.
pub const MAX_RETAINED_BYTES: usize = 64 << 10;

/// The text and bytes that cells point to. Owners flush their rows long before a buffer reaches the 4 GiB that a cell
/// can address.
#[derive(Debug, Clone, Default)]
pub(super) struct Buffers {
    pub text: String,
    pub bytes: Vec<u8>,
}

impl Buffers {
    #[inline(always)]
    fn store(&mut self, value: Value<'_>) -> Cell {
        let start = self.text.len();
        match value {
            Value::Null => Cell::NULL,
            Value::Text(text) => {
                self.text.push_str(text);
                Cell::of_range(CellKind::Text, start, text.len())
            }
            Value::Integer(number) => Cell::of_number(CellKind::Integer, number),
            Value::Decimal(number) => {
                number.write_to(&mut self.text);
                Cell::of_range(CellKind::Decimal, start, self.text.len() - start)
            }
            Value::Double(number) => Cell { kind: CellKind::Double, word: number.to_bits() },
            Value::Boolean(truth) => Cell::of_number(CellKind::Boolean, truth.into()),
            Value::Date(days) => Cell::of_number(CellKind::Date, days.into()),
            Value::Timestamp(micros) => Cell::of_number(CellKind::Timestamp, micros),
            Value::Bytes(bytes) => {
                self.bytes.extend_from_slice(bytes);
                Cell::of_range(CellKind::Bytes, self.bytes.len() - bytes.len(), bytes.len())
            }
        }
    }

    /// Copies a cell and its content from other buffers.
    #[inline]
    fn copy(&mut self, cell: Cell, from: &Self) -> Cell {
        match cell.kind {
            CellKind::Text | CellKind::Decimal => {
                let copied = Cell::of_range(cell.kind, self.text.len(), cell.length() as usize);
                self.text.push_str(&from.text[cell.range()]);
                copied
            }
            CellKind::Bytes => self.store(from.load(cell)),
            _ => cell,
        }
    }

    #[inline(always)]
    fn load(&self, cell: Cell) -> Value<'_> {
        match cell.kind {
            CellKind::Null => Value::Null,
            CellKind::Text => Value::Text(&self.text[cell.range()]),
            CellKind::Integer => Value::Integer(cell.number()),
            CellKind::Decimal => Value::Decimal(Decimal::of_canonical(&self.text[cell.range()])),
            CellKind::Double => Value::Double(f64::from_bits(cell.word)),
            CellKind::Boolean => Value::Boolean(cell.word != 0),
            CellKind::Date => Value::Date(cell.number() as i32),
            CellKind::Timestamp => Value::Timestamp(cell.number()),
            CellKind::Bytes => Value::Bytes(&self.bytes[cell.range()]),
        }
    }
}

/// One row that is being filled in any order.
#[derive(Debug, Default)]
pub struct OpenRow {
    cells: Vec<Cell>,
    buffers: Buffers,
}

impl OpenRow {
    /// Resets the row to `width` NULLs.
    #[inline]
    pub fn reset(&mut self, width: usize) {
        self.cells.clear();
        self.cells.resize(width, Cell::NULL);
        self.buffers.text.clear();
        self.buffers.text.shrink_to(MAX_RETAINED_BYTES);
        self.buffers.bytes.clear();
        self.buffers.bytes.shrink_to(MAX_RETAINED_BYTES);
    }

    #[inline(always)]
    pub fn set(&mut self, column: impl ColumnIndex, value: Value<'_>) {
        self.cells[column.index()] = self.buffers.store(value);
    }

    #[inline]
    pub fn view(&self) -> Row<'_> {
        Row { cells: &self.cells, buffers: &self.buffers }
    }

    /// The total size of the text and binary values.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.buffers.text.len() + self.buffers.bytes.len()
    }
}

/// A batch of rows of one width.
#[derive(Debug, Clone)]
pub struct Rows {
    pub(super) width: usize,
    pub(super) cells: Vec<Cell>,
    pub(super) buffers: Buffers,
}

/// A saved end position of a batch, for [`Rows::rewind`].
#[derive(Debug, Clone, Copy, Default)]
pub struct RowsEnd {
    cells: usize,
    text: usize,
    bytes: usize,
}

impl RowsEnd {
    #[inline]
    pub fn value_count(self) -> usize {
        self.cells
    }
}

impl Rows {
    pub fn new(width: usize) -> Self {
        Self { width: width.max(1), cells: Vec::new(), buffers: Buffers::default() }
    }

    /// Reserves space for the cells of so many rows.
    pub fn with_capacity(width: usize, rows: usize) -> Self {
        Self { cells: Vec::with_capacity(width * rows), ..Self::new(width) }
    }

    /// Adds the next value of the last row, or the first of a new one.
    #[inline(always)]
    pub fn push(&mut self, value: Value<'_>) {
        let cell = self.buffers.store(value);
        self.cells.push(cell);
    }

    #[inline]
    pub fn push_row(&mut self, values: &[Value<'_>]) {
        let buffers = &mut self.buffers;
        self.cells.extend(values.iter().map(|&value| buffers.store(value)));
    }

    /// A faster [`Self::push_row`] for integers and NULLs.
    #[inline(always)]
    pub fn push_integers<const COUNT: usize>(&mut self, numbers: [Option<i64>; COUNT]) {
        let cell = |number: Option<i64>| number.map_or(Cell::NULL, |number| Cell::of_number(CellKind::Integer, number));
        self.cells.extend_from_slice(&numbers.map(cell));
    }

    pub fn push_open(&mut self, row: &OpenRow) {
        self.extend(&row.cells, &row.buffers);
    }

    /// Adds rows of the same width.
    pub fn append(&mut self, rows: &Self) {
        self.extend(&rows.cells, &rows.buffers);
    }

    #[inline]
    fn extend(&mut self, cells: &[Cell], buffers: &Buffers) {
        // How far the range of each kind of cell moves.
        let mut shifts = [0; CellKind::Bytes as usize + 1];
        shifts[CellKind::Text as usize] = self.buffers.text.len() as u64;
        shifts[CellKind::Decimal as usize] = self.buffers.text.len() as u64;
        shifts[CellKind::Bytes as usize] = self.buffers.bytes.len() as u64;
        self.buffers.text.push_str(&buffers.text);
        if !buffers.bytes.is_empty() {
            self.buffers.bytes.extend_from_slice(&buffers.bytes);
        }
        self.cells.extend(cells.iter().map(|&cell| Cell { word: cell.word + shifts[cell.kind as usize], ..cell }));
    }

    /// Replaces each integer in a column.
    pub fn renumber(&mut self, column: usize, new: impl Fn(i64) -> i64) {
        for cell in self.cells.iter_mut().skip(column).step_by(self.width) {
            if cell.kind == CellKind::Integer {
                cell.word = new(cell.number()).cast_unsigned();
            }
        }
    }

    /// Adds a copy of a row's values.
    pub fn push_copy(&mut self, row: Row<'_>) {
        let buffers = &mut self.buffers;
        self.cells.extend(row.cells.iter().map(|&cell| buffers.copy(cell, row.buffers)));
    }

    #[inline]
    pub fn end(&self) -> RowsEnd {
        RowsEnd { cells: self.cells.len(), text: self.buffers.text.len(), bytes: self.buffers.bytes.len() }
    }

    /// Removes everything that was added since `end`.
    pub fn rewind(&mut self, end: RowsEnd) {
        self.cells.truncate(end.cells);
        self.buffers.text.truncate(end.text);
        self.buffers.text.shrink_to(end.text + 2 * MAX_RETAINED_BYTES);
        self.buffers.bytes.truncate(end.bytes);
        self.buffers.bytes.shrink_to(end.bytes + 2 * MAX_RETAINED_BYTES);
    }

    #[inline]
    pub fn set(&mut self, row: usize, column: usize, value: Value<'_>) {
        self.cells[row * self.width + column] = self.buffers.store(value);
    }

    pub fn retain(&mut self, mut is_kept: impl FnMut(Row<'_>) -> bool) {
        let mut kept = 0;
        for index in 0..self.len() {
            if is_kept(self.row(index)) {
                self.cells.copy_within(index * self.width..(index + 1) * self.width, kept * self.width);
                kept += 1;
            }
        }
        self.truncate(kept);
    }

    pub fn truncate(&mut self, rows: usize) {
        self.cells.truncate(rows * self.width);
    }

    /// Returns the rows and leaves an empty batch.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.width))
    }

    /// Like [`Self::take`], but reserves space for another batch of about the same size.
    pub fn take_and_reserve(&mut self) -> Self {
        let rows = self.take();
        self.cells.reserve(rows.cells.len() * 9 / 8);
        self.buffers.text.reserve(rows.buffers.text.len().min(16 * MAX_RETAINED_BYTES) * 9 / 8);
        rows
    }

    pub fn width(&self) -> usize {
        self.width
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.cells.len() / self.width
    }

    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    /// The approximate memory use in bytes.
    #[inline]
    pub fn bytes(&self) -> usize {
        size_of_val(self.cells.as_slice()) + self.text_bytes()
    }

    /// The total size of the text and binary values.
    #[inline]
    pub fn text_bytes(&self) -> usize {
        self.buffers.text.len() + self.buffers.bytes.len()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Row<'_>> + ExactSizeIterator + Clone {
        self.cells.chunks_exact(self.width).map(|cells| Row { cells, buffers: &self.buffers })
    }

    #[inline]
    pub fn row(&self, index: usize) -> Row<'_> {
        Row { cells: &self.cells[index * self.width..][..self.width], buffers: &self.buffers }
    }

    /// The value at this index among all values, row by row.
    #[inline(always)]
    pub fn value(&self, index: usize) -> Value<'_> {
        self.buffers.load(self.cells[index])
    }

    pub fn column(&self, index: usize) -> ColumnValues<'_> {
        ColumnValues {
            cells: self.cells.get(index..).unwrap_or_default().iter().step_by(self.width),
            buffers: &self.buffers,
        }
    }

    pub fn first(&self) -> Option<Row<'_>> {
        self.iter().next()
    }
}

/// The values of one column of a batch.
pub struct ColumnValues<'a> {
    cells: StepBy<std::slice::Iter<'a, Cell>>,
    buffers: &'a Buffers,
}

impl ColumnValues<'_> {
    /// The total size of the remaining text and binary values.
    pub fn bytes(&self) -> usize {
        let ranges = self.cells.clone().filter(|cell| matches!(cell.kind, CellKind::Text | CellKind::Bytes));
        ranges.map(|cell| cell.length() as usize).sum()
    }
}

impl<'a> Iterator for ColumnValues<'a> {
    type Item = Value<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Value<'a>> {
        Some(self.buffers.load(*self.cells.next()?))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.cells.size_hint()
    }
}

impl ExactSizeIterator for ColumnValues<'_> {}

#[derive(Debug, Clone, Copy)]
pub struct Row<'a> {
    cells: &'a [Cell],
    buffers: &'a Buffers,
}

impl<'a> Row<'a> {
    #[inline(always)]
    pub fn get(self, column: impl ColumnIndex) -> Value<'a> {
        self.buffers.load(self.cells[column.index()])
    }

    pub fn width(self) -> usize {
        self.cells.len()
    }

    /// The first value in `columns` that is not NULL.
    #[inline]
    pub fn first_of(self, columns: &[impl ColumnIndex]) -> Option<Value<'a>> {
        columns.iter().map(|&column| self.get(column)).find(|value| !value.is_null())
    }

    /// The value of a column that must hold text. [`Self::get`] is for one that may be NULL.
    #[track_caller]
    pub fn text(self, column: usize) -> Result<&'a str> {
        match self.get(column) {
            Value::Text(text) => Ok(text),
            _ => Err(unexpected_value(column, "text")),
        }
    }

    /// The value of a column that must hold an integer or a timestamp.
    #[inline]
    #[track_caller]
    pub fn integer(self, column: usize) -> Result<i64> {
        match self.cells[column] {
            cell @ Cell { kind: CellKind::Integer | CellKind::Timestamp, .. } => Ok(cell.number()),
            _ => Err(unexpected_value(column, "integer")),
        }
    }

    /// The value of a column that must hold a count.
    #[inline]
    #[track_caller]
    pub fn count(self, column: usize) -> Result<u64> {
        match self.cells[column] {
            cell @ Cell { kind: CellKind::Integer, word } if cell.number() >= 0 => Ok(word),
            _ => Err(unexpected_value(column, "count")),
        }
    }
}

#[cold]
#[track_caller]
fn unexpected_value(column: usize, expected: &str) -> Error {
    Error::internal(format_args!("column {column} of a row holds no {expected}"))
}

/// The position of a value in its row.
pub trait ColumnIndex: Copy {
    fn index(self) -> usize;
}

impl ColumnIndex for usize {
    #[inline(always)]
    fn index(self) -> usize {
        self
    }
}
