//! Counts what becomes of each value of a file. A value is an attribute, or an element's own text that is not blank.

use std::sync::Arc;

use indexmap::IndexMap;
use roaring::RoaringTreemap;
use serde::{Deserialize, Serialize};

use super::shift::Shift;
use crate::error::Result;
use crate::problem::{Position, Problem, Violation};
use crate::value::{Spool, Value};

/// The first is the sum of the others.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ValueCounts {
    pub read: u64,
    pub mapped: u64,
    pub unmapped: u64,
    pub rejected: u64,
}

impl ValueCounts {
    /// For a file that fails for its unmapped values.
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
    /// Where the first of them stands.
    pub line: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member: Option<Arc<str>>,
}

impl UnmappedPath {
    /// Placed at the first of the values.
    pub fn problem(&self, violation: Violation) -> Problem {
        let position = Position { line: self.line, column: 0 };
        Problem { member: self.member.as_deref().map(str::to_owned), ..violation.at(position, &*self.path) }
    }
}

/// An element that repeats under one parent, and that neither a `from` nor `ignore` accounts for.
#[derive(Debug, Clone)]
pub struct StrayRepeat {
    pub path: Arc<str>,
    depth: usize,
    pub line: u64,
    pub member: Option<Arc<str>>,
}

/// What has become of a file's values.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Values {
    #[serde(rename = "values")]
    pub counts: ValueCounts,
    /// But for those that the feed ignores.
    pub unmapped_paths: Vec<UnmappedPath>,
}

impl Values {
    /// For a file that fails, of which so many values have been read.
    pub fn refused(read: u64) -> Self {
        Self { counts: ValueCounts { read, rejected: read, ..ValueCounts::default() }, unmapped_paths: Vec::new() }
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Fate {
    Mapped,
    /// Unmapped, as the feed expects.
    Ignored,
    /// With the index of its path.
    Unmapped(usize),
}

impl Fate {
    fn index(self) -> usize {
        match self {
            Self::Mapped => 0,
            Self::Ignored => 1,
            Self::Unmapped(path) => 2 + path,
        }
    }
}

/// A record may be set aside until the merge has ended, so the counts of each are kept.
pub struct Account {
    /// The document within an archive that is being read.
    pub member: Option<Arc<str>>,
    /// By the index of each fate.
    counts: Vec<u64>,
    paths: IndexMap<Arc<str>, UnmappedPath>,
    /// For each place of the mapper's, the index of its path.
    places: Vec<Option<usize>>,
    /// Rows of a record's ordinal, the index of a fate and a count, and those of the latest record that are not rows yet.
    by_record: Spool,
    latest_record: u64,
    latest_counts: Vec<(usize, u64)>,
    /// The first of those nearest to the root, which is most likely the file's record.
    pub stray_repeat: Option<StrayRepeat>,
}

impl Default for Account {
    fn default() -> Self {
        Self {
            member: None,
            counts: vec![0; 2],
            paths: IndexMap::new(),
            places: Vec::new(),
            by_record: Spool::new(3),
            latest_record: 0,
            latest_counts: Vec::new(),
            stray_repeat: None,
        }
    }
}

impl Account {
    /// The fate of an unmapped value with this path.
    pub fn unmapped(&mut self, path: Arc<str>, line: u64) -> Fate {
        let entry = self.paths.entry(path.clone());
        let index = entry.index();
        entry.or_insert_with(|| UnmappedPath { path, count: 0, line, member: self.member.clone() });
        self.counts.resize(2 + self.paths.len(), 0);
        Fate::Unmapped(index)
    }

    /// The same, for a place with a number, whose path is asked for only once.
    #[inline]
    pub fn unmapped_at(&mut self, place: usize, line: u64, path: impl FnOnce() -> Arc<str>) -> Fate {
        if let Some(&Some(index)) = self.places.get(place) {
            return Fate::Unmapped(index);
        }
        let fate = self.unmapped(path(), line);
        self.places.resize(self.places.len().max(place + 1), None);
        self.places[place] = Some(fate.index() - 2);
        fate
    }

    #[inline]
    pub fn note_stray_repeat(&mut self, depth: usize, line: u64, path: impl FnOnce() -> Arc<str>) {
        if self.stray_repeat.as_ref().is_none_or(|known| depth < known.depth) {
            self.stray_repeat = Some(StrayRepeat { path: path(), depth, line, member: self.member.clone() });
        }
    }

    /// Counts a value, which stands in the record with this ordinal if there is one.
    #[inline]
    pub fn add(&mut self, fate: Fate, record: Option<u64>) -> Result<()> {
        self.counts[fate.index()] += 1;
        let Some(record) = record else { return Ok(()) };
        if record != self.latest_record {
            self.store_latest()?;
            self.latest_record = record;
        }
        match self.latest_counts.iter_mut().find(|(own, _)| *own == fate.index()) {
            Some((_, count)) => *count += 1,
            None => self.latest_counts.push((fate.index(), 1)),
        }
        Ok(())
    }

    fn store_latest(&mut self) -> Result<()> {
        for (fate, count) in self.latest_counts.drain(..) {
            self.by_record.push_row(&[self.latest_record, fate as u64, count].map(Value::count))?;
        }
        Ok(())
    }

    /// Takes in the account of the next piece of the file.
    pub(super) fn splice(&mut self, mut piece: Self, records: Shift) -> Result<()> {
        let mut fates = vec![Fate::Mapped.index(), Fate::Ignored.index()];
        fates.extend(piece.paths.values().map(|own| self.unmapped(own.path.clone(), own.line).index()));
        fates.iter().zip(&piece.counts).for_each(|(&fate, count)| self.counts[fate] += count);
        if let Some(stray) = piece.stray_repeat.take() {
            self.note_stray_repeat(stray.depth, stray.line, || stray.path);
        }
        if !piece.has_records() {
            return Ok(());
        }
        piece.store_latest()?;
        self.store_latest()?;
        self.latest_record = records.ordinal(piece.latest_record);
        piece.by_record.for_each_row(|row| {
            let fate = fates[row.count(1) as usize] as u64;
            self.by_record.push_row(&[records.ordinal(row.count(0)), fate, row.count(2)].map(Value::count))
        })
    }

    pub fn has_records(&self) -> bool {
        self.latest_record > 0
    }

    pub fn read(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// Given the ordinals of the records that are set aside.
    pub fn values(&mut self, set_aside: &RoaringTreemap) -> Result<Values> {
        let mut counts = self.counts.clone();
        if !set_aside.is_empty() {
            self.store_latest()?;
            self.by_record.for_each_row(|row| {
                counts[row.count(1) as usize] -= if set_aside.contains(row.count(0)) { row.count(2) } else { 0 };
                Ok(())
            })?;
        }
        let (read, mapped, unmapped) = (self.read(), counts[0], counts[1..].iter().sum());
        let paths = self.paths.values().zip(&counts[2..]).filter(|&(_, &count)| count > 0);
        let mut unmapped_paths: Vec<UnmappedPath> =
            paths.map(|(path, &count)| UnmappedPath { count, ..path.clone() }).collect();
        unmapped_paths.sort_by(|own, other| (&own.member, own.line).cmp(&(&other.member, other.line)));
        Ok(Values {
            counts: ValueCounts { read, mapped, unmapped, rejected: read - mapped - unmapped },
            unmapped_paths,
        })
    }
}
