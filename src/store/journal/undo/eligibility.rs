//! Decides whether a load can be undone, and which later loads must be undone with it.

use crate::error::{Error, Result};
use crate::load::{Load, Status};
use crate::sql::db::Db;
use crate::store::journal::entry::{self, JournalEntry};
use crate::store::journal::purge;
use crate::store::ledger::{Feed, counts, loads};
use crate::store::stage;

const EXPIRED: &str = "it is older than keep_undo";

/// Both lists are oldest first.
pub struct Undoable {
    pub entries: Vec<JournalEntry>,
    /// The load and the feed's later loads, including failed loads that have written some chunks.
    pub loads: Vec<Load>,
}

pub fn check(db: &mut Db, feed: &Feed, load: &Load, and_later: bool) -> Result<Undoable> {
    let entry = match entry::of_load(db, feed.id, load.id)? {
        // A failed load with an entry has written some of its chunks.
        Some(entry) if load.status == Status::Failed => entry,
        _ => entry_of(db, load, |reason| refusal(load, reason))?,
    };
    let mut undone = loads::loaded_from(db, feed.id, load.id)?;
    let latest = undone.last().unwrap_or(load);
    if entry.written_at <= purge::expiry_cutoff(feed.keep_undo(db, latest.settings()?)?) {
        return Err(refusal(load, EXPIRED));
    }
    check_no_pending_load(db, feed, load)?;
    let entries = entry::from_load(db, feed.id, load.id)?;
    let journalled: Vec<i64> =
        entries.iter().flat_map(|entry| &entry.loads).copied().filter(|&id| id >= load.id).collect();
    if let Some(other) = undone.iter().find(|other| journalled.binary_search(&other.id).is_err()) {
        let reason = why_no_entry(db, other)?;
        return Err(refusal(load, &format!("the later {} cannot be: {reason}", other.title())));
    }
    let is_failed = |id: &i64| undone.binary_search_by_key(id, |load| load.id).is_err();
    let failed: Vec<i64> = journalled.iter().copied().filter(is_failed).collect();
    undone.extend(loads::with_ids(db, &failed)?);
    undone.sort_by_key(|load| load.id);
    if let [_, first, rest @ ..] = undone.as_slice()
        && !and_later
    {
        let later = match rest.last() {
            None => format!("{} has come after it", first.title()),
            Some(last) => {
                format!("{} loads have come after it, from {} to {}", undone.len() - 1, first.title(), last.title())
            }
        };
        return Err(refusal(
            load,
            &format!(
                "{later}; --and-later takes back the feed's later loads too, and --replay then loads their files again"
            ),
        ));
    }
    Ok(Undoable { entries, loads: undone })
}

pub fn refusal(load: &Load, reason: &str) -> Error {
    Error::Usage(format!("{} cannot be undone, since {reason}", load.title()))
}

/// Returns a load's journal entry. If there is none, `refuse` builds the error from the reason.
pub fn entry_of(db: &mut Db, load: &Load, refuse: impl FnOnce(&str) -> Error) -> Result<JournalEntry> {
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

/// A pending load was admitted, or read its watermarks, on the basis of the loads that would be undone.
fn check_no_pending_load(db: &mut Db, feed: &Feed, load: &Load) -> Result<()> {
    if let Some(id) = stage::recover(db, feed)? {
        return Err(refusal(load, &format!("load {id} of its feed is being staged; wait for that run to end")));
    }
    match loads::with_status(db, feed.id, Status::Staged, 1)?.first() {
        Some(waiting) => {
            let remedy = format!("xmlstage discard {} drops it, and xmlstage merge loads it", waiting.id);
            Err(refusal(load, &format!("{} waits to be merged; {remedy}", waiting.title())))
        }
        None => Ok(()),
    }
}
