//! Batches as bytes, for temporary files and for the mapped rows of a staged load.

use std::io::{self, Read, Write};

use super::Rows;
use super::rows::{Buffers, Cell};

/// Something that can leave memory for a while.
pub trait Page: Sized {
    /// Roughly the memory in use.
    fn size(&self) -> usize;
    fn write_to(&self, out: &mut dyn Write) -> io::Result<()>;
    /// Bytes that are no page give an error.
    fn read_from(input: &mut dyn Read) -> io::Result<Self>;
}

/// A stored format: the width and three lengths, each as 8 bytes in little-endian order; then the cells in postcard's
/// wire format, the text and the bytes.
impl Page for Rows {
    fn size(&self) -> usize {
        self.bytes()
    }

    fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        let cells = postcard::to_stdvec(&self.cells).map_err(io::Error::other)?;
        let sections = [cells.as_slice(), self.buffers.text.as_bytes(), self.buffers.bytes.as_slice()];
        let header = [self.width, sections[0].len(), sections[1].len(), sections[2].len()];
        out.write_all(header.map(|number| (number as u64).to_le_bytes()).as_flattened())?;
        sections.into_iter().try_for_each(|section| out.write_all(section))
    }

    fn read_from(input: &mut dyn Read) -> io::Result<Self> {
        let mut header = [[0; 8]; 4];
        input.read_exact(header.as_flattened_mut())?;
        let [width, cells, text, bytes] = header.map(|number| u64::from_le_bytes(number) as usize);
        let cells: Vec<Cell> = postcard::from_bytes(&read_section(input, cells)?).map_err(io::Error::other)?;
        let text = String::from_utf8(read_section(input, text)?).map_err(|_| io::ErrorKind::InvalidData)?;
        let buffers = Buffers { text, bytes: read_section(input, bytes)? };
        let is_sound =
            width > 0 && cells.len().is_multiple_of(width) && cells.iter().all(|&cell| holds(&buffers, cell));
        if is_sound { Ok(Self { width, cells, buffers }) } else { Err(io::ErrorKind::InvalidData.into()) }
    }
}

fn read_section(input: &mut dyn Read, length: usize) -> io::Result<Vec<u8>> {
    let mut section = Vec::new();
    section.try_reserve_exact(length).map_err(io::Error::other)?;
    input.take(length as u64).read_to_end(&mut section)?;
    if section.len() == length { Ok(section) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

fn holds(buffers: &Buffers, cell: Cell) -> bool {
    let range = |start: u32, length: u32| start as usize..start as usize + length as usize;
    match cell {
        Cell::Text(start, length) | Cell::Decimal(start, length) => buffers.text.get(range(start, length)).is_some(),
        Cell::Bytes(start, length) => buffers.bytes.get(range(start, length)).is_some(),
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
        let (mut rows, mut bytes) = (Rows::new(values.len()), Vec::new());
        rows.push_row(&values);
        rows.write_to(&mut bytes).unwrap();
        (values, bytes)
    }

    #[test]
    fn stored_form_is_pinned_and_gives_every_value_back() {
        let (values, bytes) = sample();
        assert_eq!(
            Value::Bytes(&bytes[32..]).to_string(),
            "0900010003020503030304000000000000e03f0501060207040800015ac3bc392e39ff"
        );
        let rows = Rows::read_from(&mut bytes.as_slice()).unwrap();
        assert_eq!((0..values.len()).map(|column| rows.row(0).get(column)).collect::<Vec<_>>(), values);
    }

    #[test]
    fn damaged_bytes_give_an_error_or_rows_that_can_be_read() {
        let (_, bytes) = sample();
        for index in 0..bytes.len() {
            assert!(Rows::read_from(&mut &bytes[..index]).is_err());
            for flipped in [1, 2, 128] {
                let mut damaged = bytes.clone();
                damaged[index] ^= flipped;
                if let Ok(rows) = Rows::read_from(&mut damaged.as_slice()) {
                    rows.iter().for_each(|row| Rows::new(rows.width).push_copy(row));
                }
            }
        }
    }
}
