//! Whether a load can be undone, and which others must go with it.

use super::refusal;
use crate::error::{Error, Result};
use crate::load::{Load, Status};
use crate::sql::db::Db;
use crate::store::journal::entry::{self, Entry};
use crate::store::journal::purge;
use crate::store::ledger::{Feed, counts, loads};
use crate::store::stage;

/// Both lists are oldest first.
pub struct Undoable {
    pub entries: Vec<Entry>,
    /// The load and the feed's later ones, with any that has failed after some of its chunks were written.
    pub loads: Vec<Load>,
}

pub fn check(db: &mut Db, feed: &Feed, load: &Load, and_later: bool) -> Result<Undoable> {
    let own = match entry::of_load(db, feed.id, load.id)? {
        // Some of its chunks are written.
        Some(entry) if load.status == Status::Failed => entry,
        _ => entry_of(db, load, |reason| refusal(load, reason))?,
    };
    let mut all = loads::loaded_from(db, feed.id, load.id)?;
    let latest = all.last().unwrap_or(load);
    if own.written_at <= purge::horizon(feed.keep_undo(db, latest.settings()?)?) {
        return Err(refusal(load, EXPIRED));
    }
    check_nothing_waits(db, feed, load)?;
    let entries = entry::from_load(db, feed.id, load.id)?;
    let journalled: Vec<i64> =
        entries.iter().flat_map(|entry| &entry.loads).copied().filter(|&id| id >= load.id).collect();
    if let Some(other) = all.iter().find(|other| journalled.binary_search(&other.id).is_err()) {
        let reason = why_no_entry(db, other)?;
        return Err(refusal(load, &format!("the later {} cannot be: {reason}", other.title())));
    }
    let is_failed = |id: &i64| all.binary_search_by_key(id, |load| load.id).is_err();
    let failed: Vec<i64> = journalled.iter().copied().filter(is_failed).collect();
    all.extend(loads::with_ids(db, &failed)?);
    all.sort_by_key(|load| load.id);
    if let [_, first, rest @ ..] = all.as_slice()
        && !and_later
    {
        let later = match rest.last() {
            None => format!("{} has come after it", first.title()),
            Some(last) => {
                format!("{} loads have come after it, from {} to {}", all.len() - 1, first.title(), last.title())
            }
        };
        return Err(refusal(load, &format!("{later}; --and-later takes back the feed's later loads too")));
    }
    Ok(Undoable { entries, loads: all })
}

const EXPIRED: &str = "it is older than keep_undo";

/// A load's entry in the journal. `refuse` is given the reason why it has none.
pub fn entry_of(db: &mut Db, load: &Load, refuse: impl FnOnce(&str) -> Error) -> Result<Entry> {
    let reason = match load.status {
        Status::Loaded => match entry::of_load(db, load.feed()?, load.id)? {
            Some(entry) => return Ok(entry),
            None => why_no_entry(db, load)?,
        },
        Status::Staged => format!("it is only staged; xmlstage discard {} drops it", load.id),
        Status::Undone => "it has been undone".to_owned(),
        other => format!("its status is {}, not loaded", other.name()),
    };
    Err(refuse(&reason))
}

fn why_no_entry(db: &mut Db, load: &Load) -> Result<String> {
    Ok(match counts::of_loads(db, &[load.id])?.remove(&load.id) {
        None => "it was made by an earlier release of xmlstage, which kept no journal".to_owned(),
        Some(counts) => counts.no_undo.unwrap_or_else(|| EXPIRED.to_owned()),
    })
}

/// Such a load was let in, or read its marks, by the loads as they stand.
fn check_nothing_waits(db: &mut Db, feed: &Feed, load: &Load) -> Result<()> {
    if let Some(id) = stage::recover(db, feed)? {
        return Err(refusal(load, &format!("load {id} of its feed is being staged; wait for that run to end")));
    }
    match loads::with_status(db, feed.id, Status::Staged, 1)?.first() {
        Some(waiting) => {
            let way_out = format!("xmlstage discard {} drops it, and xmlstage merge loads it", waiting.id);
            Err(refusal(load, &format!("{} waits to be merged; {way_out}", waiting.title())))
        }
        None => Ok(()),
    }
}
