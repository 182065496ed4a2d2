//! Counts what becomes of each value of a file. A value is an attribute, or an element's direct text if not blank.

use std::sync::Arc;

use indexmap::IndexMap;
use roaring::RoaringTreemap;
use serde::{Deserialize, Serialize};

use super::shift::Shift;
use crate::error::Result;
use crate::problem::{Position, Problem, Violation};
use crate::value::{Spool, Value};

/// `read` is the sum of the other counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ValueCounts {
    pub read: u64,
    pub mapped: u64,
    pub unmapped: u64,
    pub rejected: u64,
}

impl ValueCounts {
    /// The counts of a file that fails because of its unmapped values.
    pub fn refused(self) -> Self {
        Self { mapped: 0, rejected: self.rejected + self.mapped, ..self }
    }
}

impl std::ops::AddAssign for ValueCounts {
    fn add_assign(&mut self, other: Self) {
        self.read += other.read;
        self.mapped += other.mapped;
        self.unmapped += other.unmapped;
        self.rejected += other.rejected;
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct UnmappedPath {
    pub path: Arc<str>,
    pub count: u64,
    /// The line of the first value.
    pub line: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member: Option<Arc<str>>,
}

impl UnmappedPath {
    /// Locates a violation at the first of the values.
    pub fn problem(&self, violation: Violation) -> Problem {
        let position = Position { line: self.line, column: 0 };
        Problem { member: self.member.as_deref().map(str::to_owned), ..violation.at(position, &*self.path) }
    }
}

/// An element that repeats under one parent, and that neither a `from` nor `ignore` accounts for.
#[derive(Debug, Clone)]
pub struct UnmappedRepeat {
    pub path: Arc<str>,
    depth: usize,
    pub line: u64,
    pub member: Option<Arc<str>>,
}

/// What has become of a file's values.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ValueReport {
    #[serde(rename = "values")]
    pub counts: ValueCounts,
    /// Excludes the paths that the feed ignores.
    pub unmapped_paths: Vec<UnmappedPath>,
}

impl ValueReport {
    /// The result for a file that fails after `read` values.
    pub fn refused(read: u64) -> Self {
        Self { counts: ValueCounts { read, rejected: read, ..ValueCounts::default() }, unmapped_paths: Vec::new() }
    }
}

#[derive(Debug, Clone, Copy)]
pub enum ValueStatus {
    Mapped,
    /// Unmapped, as the feed expects.
    Ignored,
    /// Unmapped, with the index of the value's path.
    Unmapped(usize),
}

impl ValueStatus {
    fn index(self) -> usize {
        match self {
            Self::Mapped => 0,
            Self::Ignored => 1,
            Self::Unmapped(path) => 2 + path,
        }
    }
}

/// The running counts of a file's values. They are also kept per record, since the merge may still reject a record.
pub struct ValueCounter {
    /// The document within an archive that is being read.
    pub member: Option<Arc<str>>,
    /// The number of values with each status, by the index of the status.
    counts: Vec<u64>,
    paths: IndexMap<Arc<str>, UnmappedPath>,
    /// The index in `paths` for each of the mapper's places.
    places: Vec<Option<usize>>,
    /// Each row has a record's ordinal, the index of a status and a count.
    by_record: Spool,
    latest_record: u64,
    /// The status indexes and counts of the latest record, which are not in `by_record` yet.
    latest_counts: Vec<(usize, u64)>,
    /// The first of the repeating elements nearest to the root, which is most likely the file's record.
    pub unmapped_repeat: Option<UnmappedRepeat>,
}

impl Default for ValueCounter {
    fn default() -> Self {
        Self {
            member: None,
            counts: vec![0; 2],
            paths: IndexMap::new(),
            places: Vec::new(),
            by_record: Spool::new(3),
            latest_record: 0,
            latest_counts: Vec::new(),
            unmapped_repeat: None,
        }
    }
}

impl ValueCounter {
    /// The status of an unmapped value with this path.
    pub fn unmapped(&mut self, path: Arc<str>, line: u64) -> ValueStatus {
        let entry = self.paths.entry(path.clone());
        let index = entry.index();
        entry.or_insert_with(|| UnmappedPath { path, count: 0, line, member: self.member.clone() });
        self.counts.resize(2 + self.paths.len(), 0);
        ValueStatus::Unmapped(index)
    }

    /// The status of an unmapped value at one of the mapper's places. `path` is called only once for each place.
    #[inline]
    pub fn unmapped_at(&mut self, place: usize, line: u64, path: impl FnOnce() -> Arc<str>) -> ValueStatus {
        if let Some(&Some(index)) = self.places.get(place) {
            return ValueStatus::Unmapped(index);
        }
        let status = self.unmapped(path(), line);
        self.places.resize(self.places.len().max(place + 1), None);
        self.places[place] = Some(status.index() - 2);
        status
    }

    #[inline]
    pub fn note_unmapped_repeat(&mut self, depth: usize, line: u64, path: impl FnOnce() -> Arc<str>) {
        if self.unmapped_repeat.as_ref().is_none_or(|known| depth < known.depth) {
            self.unmapped_repeat = Some(UnmappedRepeat { path: path(), depth, line, member: self.member.clone() });
        }
    }

    /// Counts a value. `record` is the ordinal of the record that contains it.
    #[inline]
    pub fn add(&mut self, status: ValueStatus, record: Option<u64>) -> Result<()> {
        self.counts[status.index()] += 1;
        let Some(record) = record else { return Ok(()) };
        if record != self.latest_record {
            self.store_latest()?;
            self.latest_record = record;
        }
        match self.latest_counts.iter_mut().find(|(index, _)| *index == status.index()) {
            Some((_, count)) => *count += 1,
            None => self.latest_counts.push((status.index(), 1)),
        }
        Ok(())
    }

    fn store_latest(&mut self) -> Result<()> {
        for (status, count) in self.latest_counts.drain(..) {
            self.by_record.push_row(&[self.latest_record, status as u64, count].map(Value::count))?;
        }
        Ok(())
    }

    /// Adds the counts of the next piece of the file.
    pub(super) fn splice(&mut self, mut piece: Self, records: Shift) -> Result<()> {
        let mut statuses = vec![ValueStatus::Mapped.index(), ValueStatus::Ignored.index()];
        statuses.extend(piece.paths.values().map(|first| self.unmapped(first.path.clone(), first.line).index()));
        statuses.iter().zip(&piece.counts).for_each(|(&status, count)| self.counts[status] += count);
        if let Some(stray) = piece.unmapped_repeat.take() {
            self.note_unmapped_repeat(stray.depth, stray.line, || stray.path);
        }
        if !piece.has_records() {
            return Ok(());
        }
        piece.store_latest()?;
        self.store_latest()?;
        self.latest_record = records.ordinal(piece.latest_record);
        piece.by_record.for_each_row(|row| {
            let status = statuses[row.count(1)? as usize] as u64;
            self.by_record.push_row(&[records.ordinal(row.count(0)?), status, row.count(2)?].map(Value::count))
        })
    }

    pub fn has_records(&self) -> bool {
        self.latest_record > 0
    }

    pub fn read(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// The final counts, given the ordinals of the rejected records.
    pub fn values(&mut self, rejected_records: &RoaringTreemap) -> Result<ValueReport> {
        let mut counts = self.counts.clone();
        if !rejected_records.is_empty() {
            self.store_latest()?;
            self.by_record.for_each_row(|row| {
                if rejected_records.contains(row.count(0)?) {
                    counts[row.count(1)? as usize] -= row.count(2)?;
                }
                Ok(())
            })?;
        }
        let read = self.read();
        let mapped = counts[0];
        let unmapped = counts[1..].iter().sum();
        let paths = self.paths.values().zip(&counts[2..]).filter(|&(_, &count)| count > 0);
        let mut unmapped_paths: Vec<UnmappedPath> =
            paths.map(|(path, &count)| UnmappedPath { count, ..path.clone() }).collect();
        unmapped_paths.sort_by(|left, right| (&left.member, left.line).cmp(&(&right.member, right.line)));
        let counts = ValueCounts { read, mapped, unmapped, rejected: read - mapped - unmapped };
        Ok(ValueReport { counts, unmapped_paths })
    }
}
