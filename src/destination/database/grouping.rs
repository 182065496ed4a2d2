//! Decides which files are staged together. A group gives the same result as staging its files one by one.

use std::collections::HashSet;

use super::repeats::duplicate_statuses;
use crate::error::Result;
use crate::ingest::{CatalogDraft, DuplicateStatus, InputFile, Reading};
use crate::shape::catalog::FeedCatalog;
use crate::sql::db::Db;
use crate::store::ledger::{Feed, loads};

pub const MAX_FILES: usize = 4096;
/// The lower limit without an XSD, where each file's scan is kept in memory too.
const MAX_SCANS: usize = 1000;
pub const MAX_BYTES: u64 = 32 << 20;

#[derive(Default)]
pub struct FileGroup {
    /// `None` until the root of some file is known.
    pub feed: Option<String>,
    pub inputs: Vec<InputFile>,
    hashes: HashSet<String>,
    bytes: u64,
}

impl FileGroup {
    /// Splits inputs into groups of any size.
    pub fn compatible(inputs: Vec<InputFile>, reading: &Reading) -> Vec<Self> {
        let mut groups = Vec::new();
        let mut group = Self::default();
        for input in inputs {
            let feed = input.feed_name(reading);
            if !group.is_compatible(&input, feed.as_deref()) {
                groups.push(std::mem::take(&mut group));
            }
            group.add(input, feed);
        }
        groups.push(group);
        groups
    }

    /// Whether the input fits in the group. `feed` is the input's feed, if known.
    pub fn can_take(&self, input: &InputFile, feed: Option<&str>) -> bool {
        self.is_compatible(input, feed) && self.bytes + input.source.size <= MAX_BYTES
    }

    /// Like [`Self::can_take`], but ignores the size limit.
    fn is_compatible(&self, input: &InputFile, feed: Option<&str>) -> bool {
        let is_other_feed =
            feed.zip(self.feed.as_deref()).is_some_and(|(input_feed, group_feed)| input_feed != group_feed);
        // The outcome of a duplicate depends on the outcome of the file that it repeats.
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
        let max_files = if reading.scans() { MAX_SCANS } else { MAX_FILES };
        let is_merged_alone = reading.settings.has_tables() && (is_retry || !reading.settings.may_merge_in_groups());
        self.inputs.len() >= if is_merged_alone { 1 } else { max_files }
    }
}

/// The feed's catalog, or an empty one if only failed loads have shaped it.
pub fn usable_catalog(db: &mut Db, feed: &Feed) -> Result<FeedCatalog> {
    Ok(if loads::is_feed_unused(db, feed.id)? { FeedCatalog::default() } else { feed.catalog.clone() })
}

/// Splits a group under a written plan wherever a file depends on the outcome of earlier files.
pub struct GroupSplitter {
    /// The status of each remaining file, in reverse order.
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

    /// Returns how many of the remaining files form the next group. A file that changes the layout is loaded alone,
    /// since the plan changes with it, and the change is discarded if the file fails.
    pub fn next_size(
        &mut self,
        db: &mut Db,
        feed: &mut Feed,
        remaining: &mut [InputFile],
        reading: &Reading,
    ) -> Result<usize> {
        feed.refresh(db)?;
        let mut draft = CatalogDraft::new(usable_catalog(db, feed)?, reading);
        let mut size = 0;
        for (input, &status) in remaining.iter_mut().zip(self.statuses.iter().rev()) {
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
