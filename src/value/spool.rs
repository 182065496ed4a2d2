//! Batches of rows put aside to be read back in order: the first few in memory, the rest in a temporary file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use super::{Decimal, Row, Rows, Value};
use crate::error::{Error, Result};

const MEMORY_BYTES: usize = 1 << 20;

pub struct Spool {
    width: usize,
    held: Vec<Rows>,
    held_bytes: usize,
    file: Option<File>,
    /// The size of each batch in the file.
    lengths: Vec<usize>,
}

impl Spool {
    pub fn new(width: usize) -> Self {
        Self { width, held: Vec::new(), held_bytes: 0, file: None, lengths: Vec::new() }
    }

    pub fn push(&mut self, rows: Rows) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        if self.held_bytes < MEMORY_BYTES {
            self.held_bytes += rows.bytes();
            self.held.push(rows);
            return Ok(());
        }
        let mut bytes = Vec::with_capacity(rows.bytes());
        rows.iter().for_each(|row| (0..self.width).for_each(|column| encode(row.get(column), &mut bytes)));
        self.lengths.push(bytes.len());
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile().map_err(Error::temporary_file)?),
        };
        file.write_all(&bytes).map_err(Error::temporary_file)
    }

    /// Whether it has outgrown memory.
    pub fn is_large(&self) -> bool {
        self.file.is_some()
    }

    pub fn drain(self, mut each: impl FnMut(Rows) -> Result<()>) -> Result<()> {
        self.pages().try_for_each(|page| each(page?))
    }

    /// Nothing may be pushed once the reading has begun.
    pub fn pages(&self) -> impl Iterator<Item = Result<Rows>> {
        let places = self.lengths.iter().scan(0, |end, &length| Some((std::mem::replace(end, *end + length), length)));
        let read = |(start, length): (usize, usize)| self.read(start, length).map_err(Error::temporary_file);
        self.held.iter().cloned().map(Ok).chain(places.map(read))
    }

    /// For rows whose first values are integers that rise.
    pub fn cursor(&self) -> Cursor<'_> {
        Cursor { pages: Box::new(self.pages()), page: Rows::new(self.width), place: 0 }
    }

    fn read(&self, start: usize, length: usize) -> io::Result<Rows> {
        let (mut file, mut bytes) = (self.file.as_ref().ok_or(io::ErrorKind::NotFound)?, vec![0; length]);
        file.seek(SeekFrom::Start(start as u64))?;
        file.read_exact(&mut bytes)?;
        let (mut rows, mut rest) = (Rows::new(self.width), bytes.as_slice());
        while !rest.is_empty() {
            rows.push(decode(&mut rest).ok_or(io::ErrorKind::InvalidData)?);
        }
        Ok(rows)
    }
}

/// Finds rows by their first value, going forwards only.
pub struct Cursor<'a> {
    pages: Box<dyn Iterator<Item = Result<Rows>> + Send + 'a>,
    page: Rows,
    place: usize,
}

impl Cursor<'_> {
    #[inline]
    pub fn seek(&mut self, first: i64) -> Result<Option<Row<'_>>> {
        loop {
            if self.place == self.page.len() {
                let Some(page) = self.pages.next() else { return Ok(None) };
                (self.page, self.place) = (page?, 0);
            }
            match self.page.row(self.place).integer(0) {
                found if found < first => self.place += 1,
                found => return Ok((found == first).then(|| self.page.row(self.place))),
            }
        }
    }
}

/// A tag, then for all but NULL eight bytes: the value itself, or the length of what follows.
fn encode(value: Value<'_>, out: &mut Vec<u8>) {
    let mut put = |tag: u8, word: i64, pieces: &[&[u8]]| {
        out.push(tag);
        out.extend((word + pieces.iter().map(|piece| piece.len() as i64).sum::<i64>()).to_le_bytes());
        pieces.iter().for_each(|piece| out.extend_from_slice(piece));
    };
    match value {
        Value::Null => out.push(0),
        Value::Text(text) => put(1, 0, &[text.as_bytes()]),
        Value::Decimal(number) => put(2, 0, &number.pieces().map(str::as_bytes)),
        Value::Bytes(bytes) => put(3, 0, &[bytes]),
        Value::Integer(number) => put(4, number, &[]),
        Value::Double(number) => put(5, number.to_bits().cast_signed(), &[]),
        Value::Boolean(truth) => put(6, truth.into(), &[]),
        Value::Date(days) => put(7, days.into(), &[]),
        Value::Timestamp(micros) => put(8, micros, &[]),
    }
}

fn decode<'a>(rest: &mut &'a [u8]) -> Option<Value<'a>> {
    let tag = *rest.split_off_first()?;
    if tag == 0 {
        return Some(Value::Null);
    }
    let word = i64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?);
    let mut bytes = || rest.split_off(..usize::try_from(word).ok()?);
    Some(match tag {
        1 => Value::Text(str::from_utf8(bytes()?).ok()?),
        2 => Value::Decimal(Decimal::parse(str::from_utf8(bytes()?).ok()?)?),
        3 => Value::Bytes(bytes()?),
        4 => Value::Integer(word),
        5 => Value::Double(f64::from_bits(word.cast_unsigned())),
        6 => Value::Boolean(word != 0),
        7 => Value::Date(word.try_into().ok()?),
        _ => Value::Timestamp(word),
    })
}
