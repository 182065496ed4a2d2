//! The start and the end of a file: whether it is read here, or apart on another thread.

use std::ops::Range;

use roaring::RoaringTreemap;

use super::{Blueprint, Shredder};
use crate::error::{Error, Result};
use crate::problem::{Position, Problem, Problems, Violation, Warnings};
use crate::read::input::Source;
use crate::read::validate::Findings;
use crate::read::xml::Stop;
use crate::shape::account::{Account, StrayRepeat, UnmappedPath, Values};
use crate::shape::feed::Unmapped;
use crate::shape::layout::Tally;
use crate::shape::map::row::key_base;
use crate::shape::map::{LastRows, Mapper};
use crate::shape::shift::Shift;
use crate::shape::shred::Outstanding;
use crate::shape::shred::batches::ForkRows;
use crate::shape::shred::folder::Folder;
use crate::shape::sink::{NoOutlet, lasting};

/// What came of one file.
pub struct Shredded {
    /// Of the content that was read; `None` if the file failed.
    pub hash: Option<blake3::Hash>,
    pub problems: Problems,
    pub warnings: Warnings,
    /// The ordinals of the records that are set aside.
    pub set_aside: RoaringTreemap,
    pub values: Values,
    pub account: Account,
    pub tally: Tally,
    /// The rows' ids lie in this range, along with those of other loads.
    pub ids: Range<i64>,
    /// For each stream of a written plan, its rows that are not in a record that is set aside.
    pub mapped_rows: Vec<u64>,
}

/// A file that has been read, but not ended in the sink.
struct ReadFile {
    /// With no tally, ids or mapped rows yet.
    shredded: Shredded,
    streams: LastRows,
}

/// A file that a fork has read, with all its rows.
pub struct ForkedFile {
    read: ReadFile,
    rows: ForkRows,
}

impl ForkedFile {
    pub fn bytes(&self) -> usize {
        self.rows.bytes + self.read.streams.bytes()
    }
}

impl<'a> Shredder<'a> {
    /// Reads one file. Its last element rows may stay behind until [`Self::finish`].
    pub fn shred(&mut self, source: &Source, load_id: i64, only_records: Option<Outstanding>) -> Result<Shredded> {
        self.begin(load_id)?;
        self.only_records = only_records;
        let read = self.read(source)?;
        self.conclude(read)
    }

    /// One that reads whole files for another.
    pub fn fork(blueprint: Blueprint<'a>) -> Result<Self> {
        let mut fork = Self::new(blueprint, lasting(NoOutlet))?;
        fork.store.batches.is_fork = true;
        Ok(fork)
    }

    /// For a fork, which is of no further use if it gives `None`.
    pub fn shred_apart(&mut self, source: &Source, load_id: i64) -> Option<ForkedFile> {
        self.store.batches.ids = 1..i64::MAX;
        self.begin(load_id).ok()?;
        let first_id = self.store.batches.ids.start;
        let read = self.read(source).ok()?;
        Some(ForkedFile { read, rows: self.store.batches.take_all(first_id)? })
    }

    /// Gives what [`Self::shred`] would, from what a fork has made of the file.
    pub fn adopt(&mut self, ForkedFile { read, rows }: ForkedFile, source: &Source, load_id: i64) -> Result<Shredded> {
        if self.store.batches.folder.is_none() && !self.store.batches.has_ids_for(&rows) {
            return self.shred(source, load_id, None);
        }
        self.begin(load_id)?;
        self.first_id = Some(self.store.batches.ids.start);
        self.store.batches.splice(rows, Shift::new(1, 1));
        self.store.batches.send_full()?;
        self.conclude(read)
    }

    /// Sends the rows that have stayed behind.
    pub fn flush(&mut self) -> Result<()> {
        self.store.batches.send_all()
    }

    /// Sends the rows that are left, and returns the ids that were drawn but not used.
    pub fn finish(mut self) -> Result<Range<i64>> {
        self.store.batches.send_all()?;
        Ok(self.store.batches.ids)
    }

    fn begin(&mut self, load_id: i64) -> Result<()> {
        (self.load_id, self.only_records) = (load_id, None);
        (self.depth, self.store.depth, self.first_id, self.records) = (0, 0, None, 0);
        if self.store.batches.folder.is_some() {
            self.store.batches.ids = key_base(load_id) + 1..i64::MAX;
        }
        self.store.batches.sink.begin(load_id, self.blueprint.plan)
    }

    fn read(&mut self, source: &Source) -> Result<ReadFile> {
        self.observer.begin(self.load_id)?;
        let read = source.read_divided(self.options, self);
        let Findings { mut problems, warnings, is_fatal, .. } =
            std::mem::replace(&mut self.validator.findings, Findings::new(&self.validator.rules));
        let mut hash = match read {
            Ok(hash) => Some(hash).filter(|_| !is_fatal),
            Err(Stop::Problem(problem)) => {
                problems.push_last(*problem);
                None
            }
            Err(Stop::Failed(error)) => return Err(*error),
            Err(Stop::Enough) => return Err(Error::internal("the shredder has stopped in the middle of a file")),
        };
        let (mut account, set_aside) =
            (std::mem::take(&mut self.observer.account), std::mem::take(&mut self.set_aside));
        let values = if hash.is_some() { account.values(&set_aside)? } else { Values::refused(account.read()) };
        if self.settings.unmapped == Unmapped::Error && !values.unmapped_paths.is_empty() {
            values.unmapped_paths.iter().for_each(|path| problems.push(unmapped_problem(path)));
            hash = None;
        }
        if let Some(stray) = &account.stray_repeat
            && hash.is_some()
            && set_aside.is_empty()
            && self.only_records.is_none()
            && self.observer.mapper.as_ref().is_some_and(|mapper| !mapper.has_candidates())
        {
            problems.push(stray_problem(stray));
            hash = None;
        }
        let streams =
            self.observer.mapper.as_mut().filter(|_| hash.is_some()).map_or_else(LastRows::default, Mapper::finish);
        let (tally, ids, mapped_rows) = Default::default();
        let shredded = Shredded { hash, problems, warnings, set_aside, values, account, tally, ids, mapped_rows };
        Ok(ReadFile { shredded, streams })
    }

    fn conclude(&mut self, ReadFile { shredded, streams }: ReadFile) -> Result<Shredded> {
        let batches = &mut self.store.batches;
        let ids = self.first_id.unwrap_or(batches.ids.start)..batches.ids.start;
        let mapped_rows = streams.send(batches.sink)?;
        if shredded.hash.is_none() {
            batches.take_back(ids.start);
        }
        batches.folder.iter_mut().try_for_each(Folder::finish)?;
        Ok(Shredded { tally: batches.take_tally(), ids, mapped_rows, ..shredded })
    }
}

fn unmapped_problem(unmapped: &UnmappedPath) -> Problem {
    let count = unmapped.count;
    let others = if count > 1 { format!(", nor {} more with this path", count - 1) } else { String::new() };
    let violation = Violation::new("unmapped", format!("no table takes this value{others}"));
    unmapped.problem(violation.hint("map it, or accept it with ignore = [PATH] in the feed"))
}

/// Loading such a file would keep nothing, and as a snapshot it would delete all that is stored.
fn stray_problem(StrayRepeat { path, line, member, .. }: &StrayRepeat) -> Problem {
    let violation = Violation::new("unmapped", "the file gives no row, and no table takes this repeated element")
        .hint("name it in a table's from, or accept it with ignore = [PATH] in the feed");
    Problem {
        member: member.as_deref().map(str::to_owned),
        ..violation.at(Position { line: *line, column: 0 }, &**path)
    }
}
