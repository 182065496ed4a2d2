//! Serializes batches of rows, for temporary files and for the mapped rows of a staged load.

use std::io::{self, Read, Write};

use serde::{Deserialize, Serialize};

use super::cell::{Cell, CellKind};
use super::rows::Buffers;
use super::{Decimal, Rows};

/// A block of data that can be spilled to disk and read back.
pub trait Page: Sized {
    /// The approximate memory use in bytes.
    fn size(&self) -> usize;
    fn write_to(&self, out: &mut dyn Write) -> io::Result<()>;

    fn read_from(input: &mut dyn Read) -> io::Result<Self>;
}

/// The format of temporary files, in which every cell has the same size.
impl Page for Rows {
    fn size(&self) -> usize {
        self.bytes()
    }

    fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        let cells: Vec<PackedCell> = self.cells.iter().map(|&cell| pack(cell)).collect();
        self.write_sections(cells.as_flattened(), out)
    }

    fn read_from(input: &mut dyn Read) -> io::Result<Self> {
        Self::read_sections(input, |cells| Ok(cells.as_chunks().0.iter().map(unpack).collect()))
    }
}

impl Rows {
    /// A stored format: the width and three lengths, each as 8 bytes in little-endian order; then the cells in
    /// postcard's wire format, the text and the bytes.
    pub fn store(&self, out: &mut dyn Write) -> io::Result<()> {
        let cells: Vec<StoredCell> = self.cells.iter().map(|&cell| cell.into()).collect();
        self.write_sections(&postcard::to_stdvec(&cells).map_err(io::Error::other)?, out)
    }

    /// Reads what [`Self::store`] wrote, and fails on corrupt input.
    pub fn restore(input: &mut dyn Read) -> io::Result<Self> {
        let rows = Self::read_sections(input, |cells| {
            let cells: Vec<StoredCell> = postcard::from_bytes(cells).map_err(io::Error::other)?;
            Ok(cells.into_iter().map(Cell::from).collect())
        })?;
        let is_valid = rows.cells.iter().all(|&cell| is_valid_cell(&rows.buffers, cell));
        if is_valid { Ok(rows) } else { Err(io::ErrorKind::InvalidData.into()) }
    }

    fn write_sections(&self, cells: &[u8], out: &mut dyn Write) -> io::Result<()> {
        let sections = [cells, self.buffers.text.as_bytes(), self.buffers.bytes.as_slice()];
        let header = [self.width, sections[0].len(), sections[1].len(), sections[2].len()];
        out.write_all(header.map(|number| (number as u64).to_le_bytes()).as_flattened())?;
        sections.into_iter().try_for_each(|section| out.write_all(section))
    }

    fn read_sections(input: &mut dyn Read, decode: fn(&[u8]) -> io::Result<Vec<Cell>>) -> io::Result<Self> {
        let mut header = [[0; 8]; 4];
        input.read_exact(header.as_flattened_mut())?;
        let [width, cells, text, bytes] = header.map(|number| u64::from_le_bytes(number) as usize);
        let cells = decode(&read_section(input, cells)?)?;
        let text = String::from_utf8(read_section(input, text)?).map_err(|_| io::ErrorKind::InvalidData)?;
        let buffers = Buffers { text, bytes: read_section(input, bytes)? };
        let has_complete_rows = width > 0 && cells.len().is_multiple_of(width);
        if has_complete_rows { Ok(Self { width, cells, buffers }) } else { Err(io::ErrorKind::InvalidData.into()) }
    }
}

/// A cell in the stored format, so the order of the variants must not change. A pair is the start and length of a range.
#[derive(Serialize, Deserialize)]
enum StoredCell {
    Null,
    Text(u32, u32),
    Integer(i64),
    Decimal(u32, u32),
    Double(f64),
    Boolean(bool),
    Date(i32),
    Timestamp(i64),
    Bytes(u32, u32),
}

impl From<Cell> for StoredCell {
    #[inline]
    fn from(cell: Cell) -> Self {
        match cell.kind {
            CellKind::Null => Self::Null,
            CellKind::Text => Self::Text(cell.start(), cell.length()),
            CellKind::Integer => Self::Integer(cell.number()),
            CellKind::Decimal => Self::Decimal(cell.start(), cell.length()),
            CellKind::Double => Self::Double(f64::from_bits(cell.word)),
            CellKind::Boolean => Self::Boolean(cell.word != 0),
            CellKind::Date => Self::Date(cell.number() as i32),
            CellKind::Timestamp => Self::Timestamp(cell.number()),
            CellKind::Bytes => Self::Bytes(cell.start(), cell.length()),
        }
    }
}

impl From<StoredCell> for Cell {
    #[inline]
    fn from(cell: StoredCell) -> Self {
        match cell {
            StoredCell::Null => Self::NULL,
            StoredCell::Text(start, length) => Self::of_range(CellKind::Text, start as usize, length as usize),
            StoredCell::Integer(number) => Self::of_number(CellKind::Integer, number),
            StoredCell::Decimal(start, length) => Self::of_range(CellKind::Decimal, start as usize, length as usize),
            StoredCell::Double(number) => Self { kind: CellKind::Double, word: number.to_bits() },
            StoredCell::Boolean(truth) => Self::of_number(CellKind::Boolean, truth.into()),
            StoredCell::Date(days) => Self::of_number(CellKind::Date, days.into()),
            StoredCell::Timestamp(micros) => Self::of_number(CellKind::Timestamp, micros),
            StoredCell::Bytes(start, length) => Self::of_range(CellKind::Bytes, start as usize, length as usize),
        }
    }
}

/// One byte for the cell's kind, then its word.
type PackedCell = [u8; 9];

#[inline]
fn pack(cell: Cell) -> PackedCell {
    let mut packed = [cell.kind as u8; 9];
    packed[1..].copy_from_slice(&cell.word.to_le_bytes());
    packed
}

#[inline]
fn unpack(packed: &PackedCell) -> Cell {
    let kind = match packed[0] {
        1 => CellKind::Text,
        2 => CellKind::Integer,
        3 => CellKind::Decimal,
        4 => CellKind::Double,
        5 => CellKind::Boolean,
        6 => CellKind::Date,
        7 => CellKind::Timestamp,
        8 => CellKind::Bytes,
        _ => CellKind::Null,
    };
    let [_, word @ ..] = packed;
    Cell { kind, word: u64::from_le_bytes(*word) }
}

fn read_section(input: &mut dyn Read, length: usize) -> io::Result<Vec<u8>> {
    let mut section = Vec::new();
    section.try_reserve_exact(length).map_err(io::Error::other)?;
    input.take(length as u64).read_to_end(&mut section)?;
    if section.len() == length { Ok(section) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

fn is_valid_cell(buffers: &Buffers, cell: Cell) -> bool {
    let is_canonical = |text: &str| Decimal::parse(text) == Some(Decimal::of_canonical(text));
    match cell.kind {
        CellKind::Text => buffers.text.get(cell.range()).is_some(),
        CellKind::Decimal => buffers.text.get(cell.range()).is_some_and(is_canonical),
        CellKind::Bytes => buffers.bytes.get(cell.range()).is_some(),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::{Decimal, Value};

    fn sample() -> (Vec<Value<'static>>, Vec<u8>) {
        let values = vec![
            Value::Null,
            Value::Text("Zü"),
            Value::Integer(-3),
            Value::Decimal(Decimal::parse("9.90").unwrap()),
            Value::Double(0.5),
            Value::Boolean(true),
            Value::Date(1),
            Value::Timestamp(2),
            Value::Bytes(&[255]),
        ];
        let mut rows = Rows::new(values.len());
        let mut bytes = Vec::new();
        rows.push_row(&values);
        rows.store(&mut bytes).unwrap();
        (values, bytes)
    }

    #[test]
    fn stored_form_is_pinned_and_gives_every_value_back() {
        let (values, bytes) = sample();
        assert_eq!(
            Value::Bytes(&bytes[32..]).to_string(),
            "0900010003020503030304000000000000e03f0501060207040800015ac3bc392e39ff"
        );
        let rows = Rows::restore(&mut bytes.as_slice()).unwrap();
        assert_eq!((0..values.len()).map(|column| rows.row(0).get(column)).collect::<Vec<_>>(), values);
    }

    #[test]
    fn damaged_bytes_give_an_error_or_rows_that_can_be_read() {
        let (_, bytes) = sample();
        for index in 0..bytes.len() {
            assert!(Rows::restore(&mut &bytes[..index]).is_err());
            for flipped in [1, 2, 128] {
                let mut damaged = bytes.clone();
                damaged[index] ^= flipped;
                if let Ok(rows) = Rows::restore(&mut damaged.as_slice()) {
                    rows.iter().for_each(|row| Rows::new(rows.width).push_copy(row));
                }
            }
        }
    }
}
