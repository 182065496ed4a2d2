//! Scans all files of a run before the first is loaded, so that they shape the tables together, as they do in `convert`.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use super::grouping::{FileGroup, usable_catalog};
use super::repeats::duplicate_statuses;
use crate::error::Result;
use crate::ingest::{CatalogDraft, CatalogGrowth, DuplicateStatus, InputFile, Reading, scan_all};
use crate::read::infer::FileScan;
use crate::shape::layout::Layout;
use crate::sql::db::Db;
use crate::store::ledger::Feed;

/// What the files of a run have shown, by feed.
#[derive(Default)]
pub struct Foresight {
    feeds: HashMap<String, FeedForesight>,
}

struct FeedForesight {
    feed_id: i64,
    draft: CatalogDraft,
    /// The scans that showed something new. Together they cover all the files.
    scans: Vec<FileScan>,
    /// The content hashes of the files.
    covered: HashSet<String>,
}

impl Foresight {
    /// Whether the tables would otherwise depend on how a run's files fall into groups.
    pub fn is_needed(reading: &Reading) -> bool {
        reading.scans() && (reading.inference.folds || !reading.settings.has_tables())
    }

    /// Scans a group's files, except those that are loaded already unless `reloads` is set. Takes their scans.
    pub fn add(&mut self, db: &mut Db, group: &mut FileGroup, reading: &Reading, reloads: bool) -> Result<()> {
        let Some(name) = &group.feed else { return Ok(()) };
        let feed = match self.feeds.entry(name.clone()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(FeedForesight::start(db, name, reading)?),
        };
        let statuses = duplicate_statuses(db, feed.feed_id, &group.inputs, &reading.settings)?;
        let is_read = |status: &DuplicateStatus| reloads || !matches!(status, DuplicateStatus::Skipped { .. });
        let inputs = group.inputs.iter_mut().zip(statuses).filter(|(_, status)| is_read(status));
        let mut inputs: Vec<&mut InputFile> = inputs.map(|(input, _)| input).collect();
        scan_all(inputs.iter_mut().map(|input| &mut **input), reading)?;
        for input in inputs {
            let growth = feed.draft.admit(input, reading);
            let scan = input.scan.take();
            if input.is_live() {
                feed.scans.extend(scan.filter(|_| growth != CatalogGrowth::None));
                feed.covered.extend(input.load.content_hash.clone());
            }
        }
        Ok(())
    }

    /// Marks the files that need no second scan.
    pub fn mark_covered(&self, feed: &str, inputs: &mut [InputFile]) {
        let covered = self.feeds.get(feed).map(|feed| &feed.covered);
        for input in inputs {
            input.is_covered =
                covered.zip(input.load.content_hash.as_ref()).is_some_and(|(covered, hash)| covered.contains(hash));
        }
    }

    pub fn scans(&self, feed: &str) -> &[FileScan] {
        self.feeds.get(feed).map_or(&[], |feed| &feed.scans)
    }

    /// A draft of the layout of each feed in the run.
    pub fn layouts(&self) -> impl Iterator<Item = &Layout> {
        self.feeds.values().map(|feed| &feed.draft.catalog.layout)
    }

    /// Leaves each group of the feed to its own scans. Returns `false` if that was so already.
    pub fn abandon(&mut self, feed: &str) -> bool {
        self.feeds.remove(feed).is_some()
    }
}

impl FeedForesight {
    fn start(db: &mut Db, name: &str, reading: &Reading) -> Result<Self> {
        let mut feed = Feed::named(name);
        feed.refresh(db)?;
        let draft = CatalogDraft::new(usable_catalog(db, &feed)?, reading);
        Ok(Self { feed_id: feed.id, draft, scans: Vec::new(), covered: HashSet::new() })
    }
}
