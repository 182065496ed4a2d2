//! Reads the logs of staged loads back into the streams of a plan.

use std::collections::{HashMap, VecDeque};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use tempfile::SpooledTempFile;

use super::log::{self, Entry, StreamHeader};
use crate::error::{Error, Result};
use crate::shape::map::row::{FIRST_FIELD, row_width};
use crate::shape::plan::{Field, Plan, Reading, Stream};
use crate::sql::db::Db;
use crate::sql::id_list;
use crate::store::ledger::Feed;
use crate::value::{Rows, Spool, Value};

/// Logs larger than this are put in order on disk.
const MEMORY_BYTES: usize = 2 << 20;

/// One stream's rows, in the order of their loads.
pub struct MappedStream {
    pub rows: Arc<Spool>,
    /// How many of them are not in a record that staging set aside.
    pub live: u64,
}

pub struct MappedRows {
    /// By their names.
    streams: HashMap<String, MappedStream>,
    /// The loads whose log is missing or not whole. If there are any, the rows are of no use.
    pub incomplete: Vec<i64>,
    /// A log has times in UTC where the plan needs the days on which they were sent. Its load is incomplete.
    pub lacks_days: bool,
}

impl MappedRows {
    pub fn empty(plan: &Plan) -> Self {
        let empty = |stream: &Stream| MappedStream { rows: Arc::new(Spool::new(row_width(stream))), live: 0 };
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

    /// `false` if the log is not whole.
    fn add_log(&mut self, plan: &Plan, log: &mut dyn Read) -> Result<bool> {
        let Some(Entry::Header(headers)) = next_entry(log)? else { return Ok(false) };
        let projections: Vec<Projection> = headers.iter().map(|header| Projection::new(plan, header)).collect();
        if !projections.iter().all(|own| own.is_whole) {
            return Ok(false);
        }
        loop {
            match next_entry(log)? {
                Some(Entry::Page(index, rows)) => {
                    let Some(projection) = projections.get(index).filter(|own| own.fits(&rows)) else {
                        return Ok(false);
                    };
                    if projection.lacks_days(&rows) {
                        self.lacks_days = true;
                        return Ok(false);
                    }
                    // The plan lacks only a stream of scopes that a later file has made needless.
                    if let Some(stream) = self.streams.get_mut(&headers[index].name) {
                        let spool = Arc::get_mut(&mut stream.rows)
                            .ok_or_else(|| Error::internal("a stream is read while it is filled"))?;
                        spool.append(projection.apply(rows))?;
                    }
                }
                Some(Entry::End(counts)) => {
                    for (header, count) in headers.iter().zip(counts) {
                        self.streams.entry(header.name.clone()).and_modify(|stream| stream.live += count);
                    }
                    return Ok(true);
                }
                Some(Entry::Header(_)) | None => return Ok(false),
            }
        }
    }
}

/// `None` if the bytes are no entry.
fn next_entry(log: &mut dyn Read) -> Result<Option<Entry>> {
    match Entry::read_from(log) {
        Ok(entry) => Ok(Some(entry)),
        Err(cause) if cause.raw_os_error().is_some() => Err(Error::temporary_file(cause)),
        Err(_) => Ok(None),
    }
}

/// From a stream's fields as they were staged to those of the plan, which a later file may have added to.
struct Projection {
    staged_fields: usize,
    /// For each field of the plan, its index among the staged ones.
    sources: Vec<Option<usize>>,
    /// No field is lacking that the file could have had a value for.
    is_whole: bool,
    /// The staged fields that stand in for a day which was not staged.
    day_substitutes: Vec<usize>,
}

impl Projection {
    fn new(plan: &Plan, header: &StreamHeader) -> Self {
        let staged: HashMap<&str, usize> = header.fields.iter().map(String::as_str).zip(0..).collect();
        let fields = plan.streams().filter(|stream| stream.name == header.name).flat_map(|stream| &stream.fields);
        let fields: Vec<&Field> = fields.collect();
        let (mut sources, mut day_substitutes, mut is_whole) = (Vec::new(), Vec::new(), true);
        for field in fields {
            let mut source = staged.get(field.name.as_str()).copied();
            if source.is_none() {
                source = counterpart(field).and_then(|other| staged.get(other.name.as_str()).copied());
                day_substitutes.extend(source.filter(|_| is_delivered_day(field)));
            }
            is_whole &= source.is_some() || field.may_be_new();
            sources.push(source);
        }
        Self { staged_fields: header.fields.len(), sources, is_whole, day_substitutes }
    }

    /// Text still shows its day, but a timestamp has lost its offset.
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
        Reading::Typed => Some(field.clone().with_reading(Reading::Day)),
        Reading::Day => Some(field.clone().with_reading(Reading::Typed)),
        _ => None,
    }
}

fn is_delivered_day(field: &Field) -> bool {
    field.selector.as_ref().is_some_and(|selector| selector.is_delivered && selector.reading == Reading::Day)
}

/// A part of a log, and where the temporary file has it.
struct Piece {
    offset: u64,
    position: u64,
    length: u64,
}

/// Reads one load's pieces in their order, up to the first gap.
struct Log<'a> {
    file: &'a mut SpooledTempFile,
    pieces: VecDeque<Piece>,
    offset: u64,
}

impl Read for Log<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.pieces.pop_front_if(|piece| piece.offset + piece.length == self.offset);
        let Some(piece) = self.pieces.front() else { return Ok(0) };
        let Some(within) = self.offset.checked_sub(piece.offset).filter(|&own| own < piece.length) else {
            return Ok(0);
        };
        self.file.seek(SeekFrom::Start(piece.position + within))?;
        let count = Read::take(&mut *self.file, piece.length - within).read(buffer)?;
        self.offset += count as u64;
        Ok(count)
    }
}

pub fn read_mapped(db: &mut Db, feed: &Feed, plan: &Plan, load_ids: &[i64]) -> Result<MappedRows> {
    let (mut file, mut pieces) = (SpooledTempFile::new(MEMORY_BYTES), HashMap::<i64, Vec<Piece>>::new());

    if let Some(part) = db.describe(&log::log_name(feed))? {
        // With an ORDER BY, a server may sort the contents too.
        let loads = id_list(load_ids.iter().copied());
        let sql = format!("SELECT _id, _load_id, content FROM {} WHERE _load_id IN ({loads})", part.name.sql());
        let mut position = 0;
        db.query(&sql, &log::COLUMNS.map(|(_, column_type)| column_type), &mut |page| {
            for row in page.iter() {
                let Value::Bytes(content) = row.get(2) else { continue };
                file.write_all(content).map_err(Error::temporary_file)?;
                let length = content.len() as u64;
                pieces.entry(row.integer(1)).or_default().push(Piece { offset: row.count(0), position, length });
                position += length;
            }
            Ok(())
        })?;
    }
    let mut mapped = MappedRows::empty(plan);
    for &load_id in load_ids {
        let mut own = pieces.remove(&load_id).unwrap_or_default();
        own.sort_by_key(|piece| piece.offset);
        let log = Log { file: &mut file, pieces: own.into(), offset: 0 };
        if !mapped.add_log(plan, &mut io::BufReader::new(log))? {
            mapped.incomplete.push(load_id);
        }
    }
    Ok(mapped)
}
