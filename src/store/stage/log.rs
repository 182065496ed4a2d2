//! Stages a load's mapped rows as one byte stream, its *log*, split into the rows of `xmlstage_mapped_FEED`.
//! So a file costs one write however many tables it fills, and no value needs a column that fits it yet.
//!
//! The log is a stored format. Each entry starts with a tag byte, and numbers are 8 bytes in little-endian order.
//! First comes `H`, a length and that much JSON: the name and the fields of each stream. Any number of `P` follow, each
//! with a stream's index and a page of its rows. Last is `E`, a length and JSON: each stream's accepted row count.

use std::io::{self, Read, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::shape::plan::{Plan, Stream};
use crate::sql::db::Db;
use crate::store::evolve;
use crate::store::ledger::Feed;
use crate::store::table_names::log_name;
use crate::table::TableSpec;
use crate::value::{ColumnType, Rows, Value};

/// `_id` is the offset of a piece within its load's log.
pub const COLUMNS: [(&str, ColumnType); 3] =
    [("_id", ColumnType::BigInt), ("_load_id", ColumnType::BigInt), ("content", ColumnType::Binary)];
/// Small enough for any server's packet size.
const PIECE_BYTES: usize = 256 << 10;
const BATCH_BYTES: usize = 1 << 20;

const HEADER: u8 = b'H';
const PAGE: u8 = b'P';
const END: u8 = b'E';

/// The caller holds the feed's lock.
pub fn ensure_log(db: &mut Db, feed: &Feed) -> Result<()> {
    let columns = COLUMNS.map(|(name, column_type)| (name.to_owned(), column_type)).into();
    let indexes = vec![vec!["_load_id".to_owned()]];
    let spec = TableSpec { has_primary_key: false, indexes, ..TableSpec::new(log_name(feed), columns) };
    let is_new = db.describe(&spec.name)?.is_none();
    let table = evolve::ensure_table(db, feed, &spec)?;
    if is_new {
        db.change_schema(db.engine.store_uncompressed(&spec.name, "content").as_slice())?;
    }
    evolve::ensure_indexes(db, &table, &spec)
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct StreamHeader {
    pub name: String,
    pub fields: Vec<String>,
}

impl StreamHeader {
    fn of(stream: &Stream) -> Self {
        Self { name: stream.name.clone(), fields: stream.fields.iter().map(|field| field.name.clone()).collect() }
    }
}

pub enum LogEntry {
    Header(Vec<StreamHeader>),
    Page(usize, Rows),
    End(Vec<u64>),
}

impl LogEntry {
    pub fn read_from(input: &mut dyn Read) -> io::Result<Self> {
        let mut kind = [0];
        let mut number = [0; 8];
        input.read_exact(&mut kind)?;
        input.read_exact(&mut number)?;
        let number = u64::from_le_bytes(number);
        match kind {
            [HEADER] => read_json(input, number).map(Self::Header),
            [PAGE] => Rows::restore(input).map(|rows| Self::Page(number as usize, rows)),
            [END] => read_json(input, number).map(Self::End),
            _ => Err(io::ErrorKind::InvalidData.into()),
        }
    }
}

fn read_json<T: DeserializeOwned>(input: &mut dyn Read, length: u64) -> io::Result<T> {
    let mut json = Vec::new();
    input.take(length).read_to_end(&mut json)?;
    Ok(serde_json::from_slice(&json)?)
}

/// Encodes the logs of consecutive loads as batches of rows for the log table.
pub struct LogWriter<'a> {
    send: &'a dyn Fn(Rows) -> io::Result<()>,
    /// The load whose log is open.
    load_id: Option<i64>,
    offset: u64,
    piece: Vec<u8>,
    batch: Rows,
}

impl<'a> LogWriter<'a> {
    pub fn new(send: &'a dyn Fn(Rows) -> io::Result<()>) -> Self {
        Self { send, load_id: None, offset: 0, piece: Vec::new(), batch: Rows::new(COLUMNS.len()) }
    }

    pub fn begin(&mut self, load_id: i64, plan: &Plan) -> io::Result<()> {
        self.load_id = Some(load_id);
        self.offset = 0;
        self.add_json(HEADER, &plan.streams().map(StreamHeader::of).collect::<Vec<StreamHeader>>())
    }

    pub fn add_page(&mut self, stream: usize, rows: &Rows) -> io::Result<()> {
        self.start_entry(PAGE, stream)?;
        rows.store(self)
    }

    /// Does nothing if no log is open.
    pub fn commit(&mut self, mapped_rows: &[u64]) -> io::Result<()> {
        if self.load_id.is_some() {
            self.add_json(END, &mapped_rows)?;
            self.end_piece()?;
            self.load_id = None;
        }
        Ok(())
    }

    pub fn abort(&mut self) {
        self.load_id = None;
        self.piece.clear();
    }

    pub fn send_batch(&mut self) -> io::Result<()> {
        if self.batch.is_empty() { Ok(()) } else { (self.send)(self.batch.take()) }
    }

    fn add_json(&mut self, kind: u8, content: &impl Serialize) -> io::Result<()> {
        let json = serde_json::to_vec(content)?;
        self.start_entry(kind, json.len())?;
        self.write_all(&json)
    }

    fn start_entry(&mut self, kind: u8, number: usize) -> io::Result<()> {
        self.write_all(&[kind])?;
        self.write_all(&(number as u64).to_le_bytes())
    }

    fn end_piece(&mut self) -> io::Result<()> {
        let load_id = self.load_id.ok_or(io::ErrorKind::NotConnected)?;
        self.batch.push_row(&[Value::count(self.offset), load_id.into(), Value::Bytes(&self.piece)]);
        self.offset += self.piece.len() as u64;
        self.piece.clear();
        if self.batch.bytes() >= BATCH_BYTES { self.send_batch() } else { Ok(()) }
    }
}

impl Write for LogWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.piece.len() == PIECE_BYTES {
            self.end_piece()?;
        }
        let taken = bytes.len().min(PIECE_BYTES - self.piece.len());
        self.piece.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
