//! Reads a load's row-level changes from the journal, for `diff` and for a dry run.

mod keys;
mod provisional;
mod reader;
mod row_query;
mod table;

use self::reader::{ChangeReader, DiffRequest};
use self::row_query::{RowQuery, pick};
use super::entry::{EntryPlan, JournalEntry, LookupEntry, TableEntry};
use super::shadow::{self, CopyKind};
use crate::changes::{Action, Change, NamedValues, TableCounts};
use crate::error::Result;
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::table::TableName;

/// Returns up to `limit` changes of one load, spread over the tables and actions. `counts` are that load's counts.
pub fn changes(
    db: &mut Db,
    feed_id: i64,
    entry: &JournalEntry,
    load_id: i64,
    counts: &TableCounts,
    limit: usize,
) -> Result<Vec<Change>> {
    let request = DiffRequest { feed_id, load_id, entry, limit };
    let mut lists = Vec::new();
    if let EntryPlan::Default { first_id } = entry.plan {
        for name in counts.keys() {
            lists.push(default_plan_inserts(db, request, name, first_id)?);
        }
    }
    // The new rows of a managed table include its placeholders.
    let is_listed = |name: &str| entry.tables().iter().any(|table| table.name == name && table.new_ids.is_some());
    for lookup in entry.lookups().iter().filter(|lookup| !is_listed(&lookup.table)) {
        lists.push(lookup_inserts(db, request, lookup)?);
    }
    for (index, table) in entry.tables().iter().enumerate() {
        if let Some(&counts) = counts.get(&table.name).filter(|counts| counts.changed() > 0) {
            lists.extend(ChangeReader::open(db, request, index)?.read(db, counts)?);
        }
    }
    for facts in entry.tables().iter().flat_map(TableEntry::facts) {
        lists.push(table::moved_facts(db, request, facts)?);
    }
    Ok(take_round_robin(lists, limit))
}

/// Takes `limit` changes from the lists in turn, so that a long list hides no other. The order of changes is kept.
fn take_round_robin(lists: Vec<Vec<Change>>, limit: usize) -> Vec<Change> {
    let mut numbered = Vec::new();
    for (list, changes) in lists.into_iter().enumerate() {
        numbered.extend(changes.into_iter().enumerate().map(|(position, change)| (position, list, change)));
    }
    numbered.sort_by_key(|&(position, list, _)| (position, list));
    numbered.truncate(limit);
    numbered.sort_by_key(|&(position, list, _)| (list, position));
    numbered.into_iter().map(|(.., change)| change).collect()
}

fn default_plan_inserts(db: &mut Db, request: DiffRequest<'_>, name: &str, first_id: i64) -> Result<Vec<Change>> {
    let table = db.table(&TableName::parse(name))?;
    let is_new = sql!("j._id >= {first_id} AND j._load_id = {}", request.load_id, first_id);
    let change = |mut row: NamedValues| {
        let key = pick(&row, ["_id"]);
        row.retain(|name, _| !["_id", "_load_id", "_pos", "_line", "_member"].contains(&name.as_str()));
        Change { table: name.to_owned(), action: Action::Insert, key, old: None, new: Some(row) }
    };
    Ok(RowQuery::of_table(&table.parts, is_new).read(db, "j._id", request.limit)?.into_iter().map(change).collect())
}

fn lookup_inserts(db: &mut Db, request: DiffRequest<'_>, lookup: &LookupEntry) -> Result<Vec<Change>> {
    let shadows = [shadow::open(db, &lookup.shadow)?];
    let query = RowQuery::of_copies(&shadows, CopyKind::LookedUp, &(request.load_id..=request.load_id));
    let change = |row: NamedValues| {
        let key = pick(&row, &lookup.keys);
        Change { table: lookup.table.clone(), action: Action::Insert, key: key.clone(), old: None, new: Some(key) }
    };
    Ok(query.read(db, Sql::idents(&lookup.keys), request.limit)?.into_iter().map(change).collect())
}
