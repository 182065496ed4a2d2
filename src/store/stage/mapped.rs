//! Reads the logs of staged loads back into the streams of a plan.

use std::collections::{HashMap, VecDeque};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use tempfile::SpooledTempFile;

use super::log::{self, LogEntry, StreamHeader};
use crate::error::{Error, Result};
use crate::shape::map::row::{FIRST_FIELD, row_width};
use crate::shape::plan::{Field, FieldReading, Plan, Stream};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::ledger::Feed;
use crate::store::table_names::log_name;
use crate::value::{Rows, Spool, Value};

/// Logs larger than this are reassembled on disk.
const MEMORY_BYTES: usize = 2 << 20;

/// One stream's rows, in the order of their loads.
pub struct MappedStream {
    pub rows: Arc<Spool>,
    /// The number of rows outside the records that staging rejected.
    pub accepted_rows: u64,
}

pub struct MappedRows {
    /// Keyed by stream name.
    streams: HashMap<String, MappedStream>,
    /// The loads whose log is missing or incomplete. If there are any, the rows must not be used.
    pub incomplete: Vec<i64>,
    /// A log has UTC timestamps where the plan needs the dates as they were sent. That load counts as incomplete.
    pub lacks_days: bool,
}

impl MappedRows {
    pub fn empty(plan: &Plan) -> Self {
        let empty = |stream: &Stream| MappedStream { rows: Arc::new(Spool::new(row_width(stream))), accepted_rows: 0 };
        Self::of_streams(plan.streams().map(|stream| (stream.name.clone(), empty(stream))))
    }

    pub(super) fn of_streams(streams: impl IntoIterator<Item = (String, MappedStream)>) -> Self {
        Self { streams: streams.into_iter().collect(), incomplete: Vec::new(), lacks_days: false }
    }

    pub fn of(&self, stream: &Stream) -> Result<&MappedStream> {
        self.streams
            .get(&stream.name)
            .ok_or_else(|| Error::internal(format_args!("no rows were read for {}", stream.name)))
    }

    /// Returns `false` if the log is incomplete.
    fn add_log(&mut self, plan: &Plan, log: &mut dyn Read) -> Result<bool> {
        let Some(LogEntry::Header(headers)) = next_entry(log)? else { return Ok(false) };
        let projections: Vec<FieldProjection> =
            headers.iter().map(|header| FieldProjection::new(plan, header)).collect();
        if !projections.iter().all(|projection| projection.is_complete) {
            return Ok(false);
        }
        loop {
            match next_entry(log)? {
                Some(LogEntry::Page(index, rows)) => {
                    let Some(projection) = projections.get(index).filter(|projection| projection.fits(&rows)) else {
                        return Ok(false);
                    };
                    if projection.lacks_days(&rows) {
                        self.lacks_days = true;
                        return Ok(false);
                    }
                    // The only stream that the plan can lack is a scope stream that a later file made unnecessary.
                    if let Some(stream) = self.streams.get_mut(&headers[index].name) {
                        let spool = Arc::get_mut(&mut stream.rows)
                            .ok_or_else(|| Error::internal("a stream is read while it is filled"))?;
                        spool.append(projection.apply(rows))?;
                    }
                }
                Some(LogEntry::End(counts)) => {
                    for (header, count) in headers.iter().zip(counts) {
                        self.streams.entry(header.name.clone()).and_modify(|stream| stream.accepted_rows += count);
                    }
                    return Ok(true);
                }
                Some(LogEntry::Header(_)) | None => return Ok(false),
            }
        }
    }
}

/// Returns `None` if the bytes are not a valid entry.
fn next_entry(log: &mut dyn Read) -> Result<Option<LogEntry>> {
    match LogEntry::read_from(log) {
        Ok(entry) => Ok(Some(entry)),
        Err(cause) if cause.raw_os_error().is_some() => Err(Error::temporary_file(cause)),
        Err(_) => Ok(None),
    }
}

/// Maps a stream's staged fields to the plan's fields, which a later file may have extended.
struct FieldProjection {
    staged_fields: usize,
    /// For each field of the plan, its index among the staged ones.
    sources: Vec<Option<usize>>,
    /// Every field that the file could have had a value for was staged.
    is_complete: bool,
    /// The staged fields that substitute for a date field which was not staged.
    day_substitutes: Vec<usize>,
}

impl FieldProjection {
    fn new(plan: &Plan, header: &StreamHeader) -> Self {
        let staged: HashMap<&str, usize> = header.fields.iter().map(String::as_str).zip(0..).collect();
        let fields = plan.streams().filter(|stream| stream.name == header.name).flat_map(|stream| &stream.fields);
        let mut sources = Vec::new();
        let mut day_substitutes = Vec::new();
        let mut is_complete = true;
        for field in fields {
            let mut source = staged.get(field.name.as_str()).copied();
            if source.is_none() {
                source = counterpart(field).and_then(|other| staged.get(other.name.as_str()).copied());
                if is_delivered_day(field) {
                    day_substitutes.extend(source);
                }
            }
            is_complete &= source.is_some() || field.may_be_new();
            sources.push(source);
        }
        Self { staged_fields: header.fields.len(), sources, is_complete, day_substitutes }
    }

    /// Whether a substitute holds a timestamp, which has lost the offset that decides its date. Text has not.
    fn lacks_days(&self, rows: &Rows) -> bool {
        let has_timestamp =
            |field: usize| rows.iter().any(|row| matches!(row.get(FIRST_FIELD + field), Value::Timestamp(_)));
        self.day_substitutes.iter().copied().any(has_timestamp)
    }

    fn fits(&self, rows: &Rows) -> bool {
        rows.width() == FIRST_FIELD + self.staged_fields
    }

    fn apply(&self, rows: Rows) -> Rows {
        if self.sources.iter().copied().eq((0..self.staged_fields).map(Some)) {
            return rows;
        }
        let mut projected = Rows::new(FIRST_FIELD + self.sources.len());
        for row in rows.iter() {
            (0..FIRST_FIELD).for_each(|column| projected.push(row.get(column)));
            for source in &self.sources {
                projected.push(source.map_or(Value::Null, |field| row.get(FIRST_FIELD + field)));
            }
        }
        projected
    }
}

/// The field that a column had before it went from a timestamp to a date, or the reverse.
fn counterpart(field: &Field) -> Option<Field> {
    match field.selector.as_ref()?.reading {
        FieldReading::Typed => Some(field.clone().with_reading(FieldReading::Day)),
        FieldReading::Day => Some(field.clone().with_reading(FieldReading::Typed)),
        _ => None,
    }
}

fn is_delivered_day(field: &Field) -> bool {
    field.selector.as_ref().is_some_and(|selector| selector.is_delivered && selector.reading == FieldReading::Day)
}

/// The location of a piece within its log, and within the temporary file.
struct LogPiece {
    offset: u64,
    file_position: u64,
    length: u64,
}

/// Reads one load's pieces in their order, up to the first gap.
struct LogReader<'a> {
    file: &'a mut SpooledTempFile,
    pieces: VecDeque<LogPiece>,
    offset: u64,
}

impl Read for LogReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.pieces.pop_front_if(|piece| piece.offset + piece.length == self.offset);
        let Some(piece) = self.pieces.front() else { return Ok(0) };
        let Some(within) = self.offset.checked_sub(piece.offset).filter(|&within| within < piece.length) else {
            return Ok(0);
        };
        self.file.seek(SeekFrom::Start(piece.file_position + within))?;
        let count = Read::take(&mut *self.file, piece.length - within).read(buffer)?;
        self.offset += count as u64;
        Ok(count)
    }
}

pub fn read_mapped(db: &mut Db, feed: &Feed, plan: &Plan, load_ids: &[i64]) -> Result<MappedRows> {
    let mut file = SpooledTempFile::new(MEMORY_BYTES);
    let mut pieces_by_load: HashMap<i64, Vec<LogPiece>> = HashMap::new();
    if let Some(part) = db.describe(&log_name(feed))? {
        // No ORDER BY, since the server might then sort the large contents too.
        let query =
            sql!("SELECT _id, _load_id, content FROM {} WHERE _load_id IN ({})", part.name, Sql::list(load_ids));
        let mut file_position = 0;
        db.query(&query, &log::COLUMNS.map(|(_, column_type)| column_type), &mut |page| {
            for row in page.iter() {
                let Value::Bytes(content) = row.get(2) else { continue };
                file.write_all(content).map_err(Error::temporary_file)?;
                let length = content.len() as u64;
                let piece = LogPiece { offset: row.count(0)?, file_position, length };
                pieces_by_load.entry(row.integer(1)?).or_default().push(piece);
                file_position += length;
            }
            Ok(())
        })?;
    }
    let mut mapped = MappedRows::empty(plan);
    for &load_id in load_ids {
        let mut pieces = pieces_by_load.remove(&load_id).unwrap_or_default();
        pieces.sort_by_key(|piece| piece.offset);
        let log = LogReader { file: &mut file, pieces: pieces.into(), offset: 0 };
        if !mapped.add_log(plan, &mut io::BufReader::new(log))? {
            mapped.incomplete.push(load_id);
        }
    }
    Ok(mapped)
}
