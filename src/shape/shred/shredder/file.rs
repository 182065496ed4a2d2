//! Starts and ends a file, whether this shredder reads it or a fork does so on a worker thread.

use std::ops::Range;

use roaring::RoaringTreemap;

use super::{ShredConfig, Shredder};
use crate::error::{Error, Result};
use crate::problem::{Position, Problem, Problems, Violation, Warnings, keeps_every_problem};
use crate::read::input::Source;
use crate::read::validate::Findings;
use crate::read::xml::{PathMemo, Stop};
use crate::read::xsd::InlineXsd;
use crate::shape::account::{UnmappedPath, UnmappedRepeat, ValueCounter, ValueReport};
use crate::shape::feed::Unmapped;
use crate::shape::layout::Tally;
use crate::shape::map::RemainingRows;
use crate::shape::map::row::key_base;
use crate::shape::shift::Shift;
use crate::shape::shred::RetryRecords;
use crate::shape::shred::batches::ForkRows;
use crate::shape::shred::binding::Bindings;
use crate::shape::sink::{ForkSink, leak_sink};

/// The result of shredding one file.
pub struct ShredResult {
    /// The hash of the content that was read, or `None` if the file failed.
    pub hash: Option<blake3::Hash>,
    pub problems: Problems,
    pub warnings: Warnings,
    /// The ordinals of the rejected records.
    pub rejected: RoaringTreemap,
    pub values: ValueReport,
    pub account: ValueCounter,
    pub tally: Tally,
    /// The rows' ids lie in this range, along with those of other loads.
    pub ids: Range<i64>,
    /// For each stream of a written plan, the number of rows outside rejected records.
    pub mapped_rows: Vec<u64>,
}

/// A file that has been read, but whose last rows have not been sent to the sink.
struct ReadFile {
    /// The tally, the ids and the counts of mapped rows are still empty.
    shredded: ShredResult,
    streams: RemainingRows,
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
    /// Reads one file. The last element rows may stay buffered until [`Self::finish`].
    pub fn shred(&mut self, source: &Source, load_id: i64, only_records: Option<RetryRecords>) -> Result<ShredResult> {
        self.begin(load_id)?;
        self.only_records = only_records;
        let read = self.read(source)?;
        self.end_file(read)
    }

    /// Creates a shredder for a worker thread that reads whole files.
    pub fn fork(config: ShredConfig<'a>) -> Result<Self> {
        let mut fork = Self::new(config, leak_sink(ForkSink))?;
        fork.store.batches.is_fork = true;
        Ok(fork)
    }

    /// Reads a file in a fork. After `None`, the fork cannot be used again.
    pub fn shred_in_fork(&mut self, source: &Source, load_id: i64) -> Option<ForkedFile> {
        self.store.batches.ids = 1..i64::MAX;
        self.begin(load_id).ok()?;
        let first_id = self.store.batches.ids.start;
        let read = self.read(source).ok()?;
        Some(ForkedFile { read, rows: self.store.batches.take_all(first_id)? })
    }

    /// Splices in a file that a fork has read, with the same result as [`Self::shred`].
    pub fn splice_file(&mut self, forked: ForkedFile, source: &Source, load_id: i64) -> Result<ShredResult> {
        if self.store.batches.folder.is_none() && !self.store.batches.has_ids_for(&forked.rows) {
            return self.shred(source, load_id, None);
        }
        self.begin(load_id)?;
        self.first_id = Some(self.store.batches.ids.start);
        self.store.batches.splice(forked.rows, Shift::new(1, 1));
        self.store.batches.send_full()?;
        self.end_file(forked.read)
    }

    /// Sends the buffered rows.
    pub fn flush(&mut self) -> Result<()> {
        self.store.batches.send_all()
    }

    /// Sends the buffered rows, and returns the ids that were reserved but not used.
    pub fn finish(mut self) -> Result<Range<i64>> {
        self.store.batches.send_all()?;
        Ok(self.store.batches.ids)
    }

    fn begin(&mut self, load_id: i64) -> Result<()> {
        self.load_id = load_id;
        self.only_records = None;
        self.depth = 0;
        self.store.depth = 0;
        self.first_id = None;
        self.records = 0;
        if self.store.batches.folder.is_some() {
            self.store.batches.ids = key_base(load_id) + 1..i64::MAX;
        }
        self.store.batches.sink.begin(load_id, self.config.plan)
    }

    /// Switches to the model of the file's own XSD, if the feed asks for that.
    fn adopt_inline_xsd(&mut self, source: &Source) -> Result<(), Stop> {
        let Some(models) = self.config.inline_models else { return Ok(()) };
        let model = models.get(&InlineXsd::find(source, self.options)?).map_err(Stop::Problem)?;
        if !std::ptr::eq(model, self.config.model) {
            self.config.model = model;
            self.validator.model = model;
            self.sites = PathMemo::default();
            self.store.bindings = Bindings::new(model, self.config.layout);
        }
        Ok(())
    }

    fn read(&mut self, source: &Source) -> Result<ReadFile> {
        self.observer.begin(self.load_id)?;
        self.file_member.clone_from(&source.member);
        // A retry discards the problems of the records that it skips, so none may be held back.
        self.notes_row_keys = keeps_every_problem() && self.observer.mapper.is_some() && self.only_records.is_none();
        let read = self.adopt_inline_xsd(source).and_then(|()| self.read_passes(source));
        self.validator.findings.list_unkeyed();
        let Findings { mut problems, warnings, is_fatal, member, .. } =
            std::mem::replace(&mut self.validator.findings, Findings::new(&self.validator.rules));
        let mut hash = match read {
            Ok(hash) => (!is_fatal).then_some(hash),
            Err(Stop::Problem(problem)) => {
                problems.push_last(*problem);
                None
            }
            Err(Stop::Failed(error)) => {
                let Error::RefusedRow(problem) = *error else { return Err(*error) };
                problems.push_last(Problem { member, ..*problem });
                None
            }
            Err(Stop::SkipRest) => return Err(Error::internal("the shredder has stopped in the middle of a file")),
        };
        let mut account = std::mem::take(&mut self.observer.account);
        let rejected = std::mem::take(&mut self.rejected);
        let values = if hash.is_some() { account.values(&rejected)? } else { ValueReport::refused(account.read()) };
        if self.settings.unmapped == Unmapped::Error && !values.unmapped_paths.is_empty() {
            values.unmapped_paths.iter().for_each(|path| problems.push(unmapped_problem(path)));
            hash = None;
        }
        if let Some(repeat) = &account.unmapped_repeat
            && hash.is_some()
            && !self.settings.has_rows()
            && rejected.is_empty()
            && self.only_records.is_none()
            && self.observer.mapper.as_ref().is_some_and(|mapper| !mapper.has_candidates())
        {
            problems.push(unmapped_repeat_problem(repeat));
            hash = None;
        }
        let streams = match &mut self.observer.mapper {
            Some(mapper) if hash.is_some() => mapper.finish(),
            _ => RemainingRows::default(),
        };
        let shredded = ShredResult {
            hash,
            problems,
            warnings,
            rejected,
            values,
            account,
            tally: Tally::default(),
            ids: 0..0,
            mapped_rows: Vec::new(),
        };
        Ok(ReadFile { shredded, streams })
    }

    fn end_file(&mut self, ReadFile { shredded, streams }: ReadFile) -> Result<ShredResult> {
        let batches = &mut self.store.batches;
        let ids = self.first_id.unwrap_or(batches.ids.start)..batches.ids.start;
        let mapped_rows = streams.send(batches.sink)?;
        if shredded.hash.is_none() {
            batches.discard_from(ids.start);
        }
        if let Some(folder) = &mut batches.folder {
            folder.finish()?;
        }
        Ok(ShredResult { tally: batches.take_tally(), ids, mapped_rows, ..shredded })
    }
}

fn unmapped_problem(unmapped: &UnmappedPath) -> Problem {
    let count = unmapped.count;
    let others = if count > 1 { format!(", nor {} more with this path", count - 1) } else { String::new() };
    let violation = Violation::new("unmapped", format!("no table takes this value{others}"));
    unmapped.problem(violation.hint("map it, or accept it with ignore = [PATH] in the feed"))
}

/// Loading such a file would keep nothing, and as a snapshot it would delete every stored row.
fn unmapped_repeat_problem(UnmappedRepeat { path, line, member, .. }: &UnmappedRepeat) -> Problem {
    let violation = Violation::new("unmapped", "the file gives no row, and no table takes this repeated element")
        .hint("name it in a table's from, or accept it with ignore = [PATH] in the feed");
    Problem {
        member: member.as_deref().map(str::to_owned),
        ..violation.at(Position { line: *line, column: 0 }, &**path)
    }
}
