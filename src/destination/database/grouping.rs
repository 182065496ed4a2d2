//! Which files are staged together. A group gives the result of staging its files one by one.

use std::collections::HashSet;

use super::repeats::duplicate_statuses;
use crate::error::Result;
use crate::ingest::{Draft, DuplicateStatus, InputFile, Reading};
use crate::shape::catalog::Catalog;
use crate::sql::db::Db;
use crate::store::ledger::{Feed, loads};

pub const MAX_FILES: usize = 5000;
/// With no XSD, each file's scan is held too.
const MAX_SCANS: usize = 1000;
pub const MAX_BYTES: u64 = 32 << 20;

#[derive(Default)]
pub struct Group {
    /// Unknown while no file has shown its root.
    pub feed: Option<String>,
    pub inputs: Vec<InputFile>,
    hashes: HashSet<String>,
    bytes: u64,
}

impl Group {
    /// `feed` is the one that the input belongs to, if that is known.
    pub fn can_take(&self, input: &InputFile, feed: Option<&str>) -> bool {
        self.suits(input, feed) && self.bytes + input.source.size <= MAX_BYTES
    }

    /// The same, whatever their size.
    pub fn suits(&self, input: &InputFile, feed: Option<&str>) -> bool {
        let is_other_feed = feed.zip(self.feed.as_deref()).is_some_and(|(other, own)| other != own);
        // What becomes of a repeat depends on what became of the file that it repeats.
        let is_repeat = input.load.content_hash.as_ref().is_some_and(|hash| self.hashes.contains(hash));
        !is_other_feed && !is_repeat
    }

    pub fn add(&mut self, input: InputFile, feed: Option<String>) {
        self.feed = self.feed.take().or(feed);
        self.hashes.extend(input.load.content_hash.clone());
        self.bytes += input.source.size;
        self.inputs.push(input);
    }

    pub fn is_full(&self, reading: &Reading, is_retry: bool) -> bool {
        let most = if reading.scans() { MAX_SCANS } else { MAX_FILES };
        let goes_alone = reading.settings.has_tables() && (is_retry || !reading.settings.may_merge_in_groups());
        self.inputs.len() >= if goes_alone { 1 } else { most }
    }
}

/// Cuts a group of a written plan where a file depends on how those before it end.
pub struct GroupSplitter {
    /// For each file that is left, the last first.
    statuses: Vec<DuplicateStatus>,
}

impl GroupSplitter {
    /// With `force`, no file counts as a repeat.
    pub fn new(db: &mut Db, feed: &Feed, inputs: &[InputFile], reading: &Reading, force: bool) -> Result<Self> {
        let mut statuses = match force {
            true => vec![DuplicateStatus::New; inputs.len()],
            false => duplicate_statuses(db, feed.id, inputs, &reading.settings)?,
        };
        statuses.reverse();
        Ok(Self { statuses })
    }

    /// How many of the files that are left go together. One that changes the layout goes alone, since the plan
    /// changes with it, and the change binds nobody if the file fails.
    pub fn next_size(
        &mut self,
        db: &mut Db,
        feed: &mut Feed,
        left: &mut [InputFile],
        reading: &Reading,
    ) -> Result<usize> {
        feed.refresh(db)?;
        let is_unused = loads::is_feed_unused(db, feed.id)?;
        let mut draft = Draft::new(if is_unused { Catalog::default() } else { feed.catalog.clone() });
        let mut size = 0;
        for (input, &status) in left.iter_mut().zip(self.statuses.iter().rev()) {
            if matches!(status, DuplicateStatus::Reloaded { .. }) && size > 0 {
                break;
            }
            if !matches!(status, DuplicateStatus::Skipped { .. }) {
                input.scan(reading);
                if input.is_live() && !draft.has_room_for(input, reading) {
                    break;
                }
            }
            size += 1;
        }
        size = size.max(1);
        self.statuses.truncate(self.statuses.len() - size);
        Ok(size)
    }
}
