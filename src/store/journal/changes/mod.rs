//! What a load has changed, row by row, for `diff` and for a dry run.

mod keys;
mod provisional;
mod reading;
mod table;

use self::reading::Selection;
use self::table::TableChanges;
use super::entry::{Entry, LookupEntry, Planned};
use super::shadow::{self, Kind};
use crate::changes::{Action, Change, TableCounts, Values};
use crate::error::Result;
use crate::shape::table::TableName;
use crate::sql::db::Db;
use crate::sql::quoted_list;

/// The load whose changes are read.
#[derive(Clone, Copy)]
struct Subject<'a> {
    feed_id: i64,
    load_id: i64,
    entry: &'a Entry,
    /// The most changes of one kind that are wanted.
    limit: usize,
}

/// At most `limit` changes of one of an entry's loads, with a share for each table and action. `counts` are the load's.
pub fn changes(
    db: &mut Db,
    feed_id: i64,
    entry: &Entry,
    load_id: i64,
    counts: &TableCounts,
    limit: usize,
) -> Result<Vec<Change>> {
    let (subject, mut lists) = (Subject { feed_id, load_id, entry, limit }, Vec::new());
    if let Planned::Default { first_id } = entry.plan {
        for name in counts.keys() {
            lists.push(copied_rows(db, subject, name, first_id)?);
        }
    }
    for lookup in entry.lookups() {
        lists.push(lookup_rows(db, subject, lookup)?);
    }
    for (index, table) in entry.tables().iter().enumerate() {
        if let Some(&counts) = counts.get(&table.name).filter(|own| own.changed() > 0) {
            lists.extend(TableChanges::open(db, subject, index)?.read(db, counts)?);
        }
    }
    Ok(share_out(lists, limit))
}

/// Takes from the lists in turn, so that a long one hides no other, and keeps their order.
fn share_out(lists: Vec<Vec<Change>>, limit: usize) -> Vec<Change> {
    let numbered = lists.into_iter().enumerate();
    let mut all: Vec<(usize, usize, Change)> = numbered
        .flat_map(|(list, own)| own.into_iter().enumerate().map(move |(place, change)| (place, list, change)))
        .collect();
    all.sort_by_key(|&(place, list, _)| (place, list));
    all.truncate(limit);
    all.sort_by_key(|&(place, list, _)| (list, place));
    all.into_iter().map(|(.., change)| change).collect()
}

/// Under the default plan.
fn copied_rows(db: &mut Db, subject: Subject<'_>, name: &str, first_id: i64) -> Result<Vec<Change>> {
    let table = db.table(&TableName::parse(name))?;
    let selection =
        Selection::of_table(&table.parts, format!("j._id >= {first_id} AND j._load_id = {}", subject.load_id));
    let change = |mut row: Values| {
        let key = reading::pick(&row, ["_id"]);
        row.retain(|name, _| !["_id", "_load_id", "_pos", "_line", "_member"].contains(&name.as_str()));
        Change { table: name.to_owned(), action: Action::Insert, key, old: None, new: Some(row) }
    };
    Ok(selection.read(db, "j._id", subject.limit)?.into_iter().map(change).collect())
}

fn lookup_rows(db: &mut Db, subject: Subject<'_>, lookup: &LookupEntry) -> Result<Vec<Change>> {
    let shadows = [shadow::open(db, &lookup.shadow)?];
    let selection = Selection::of_copies(&shadows, Kind::LookedUp.among("j", &(subject.load_id..=subject.load_id)));
    let change = |row: Values| {
        let key = reading::pick(&row, &lookup.keys);
        Change { table: lookup.table.clone(), action: Action::Insert, key: key.clone(), old: None, new: Some(key) }
    };
    Ok(selection.read(db, &quoted_list(&lookup.keys), subject.limit)?.into_iter().map(change).collect())
}
