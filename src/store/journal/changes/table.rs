//! Reads one load's inserts, updates and deletes in one table of a written plan.

use std::collections::{BTreeMap, HashMap};

use super::reader::{ChangeReader, DiffRequest};
use super::row_query::{RowQuery, literals, pick};
use super::{keys, provisional};
use crate::changes::{Action, Change, Counts, NamedValues};
use crate::error::Result;
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::journal::entry::{self, FactsEntry, TableEntry};
use crate::store::journal::fragments::qualified;
use crate::store::journal::shadow::{self, CopyKind};
use crate::table::TablePart;

/// A whole row before and after a change.
struct RowImages {
    old: Option<NamedValues>,
    new: Option<NamedValues>,
}

impl ChangeReader<'_> {
    /// Returns the inserts, the updates and the deletes.
    pub fn read(&self, db: &mut Db, counts: Counts) -> Result<[Vec<Change>; 3]> {
        let inserted =
            self.inserted(db, counts.inserted)?.into_iter().map(|new| RowImages { old: None, new: Some(new) });
        let inserts = self.to_changes(db, Action::Insert, inserted.collect())?;
        let updates =
            updated(db, &self.shadows, self.request).and_then(|images| self.to_changes(db, Action::Update, images))?;
        let deleted = self.first_copies(db, [CopyKind::Deleted, CopyKind::SoftDeleted])?;
        let deleted = deleted.into_iter().map(|old| RowImages { old: Some(old), new: None });
        Ok([inserts, updates, self.to_changes(db, Action::Delete, deleted.collect())?])
    }

    fn first_copies(&self, db: &mut Db, kinds: [CopyKind; 2]) -> Result<Vec<NamedValues>> {
        let identity = self.table.identity.iter().map(|name| qualified("j", name));
        let order = Sql::list([sql!("j._undo_row")].into_iter().chain(identity));
        let mut rows = Vec::new();
        for kind in kinds {
            rows.extend(self.copies(kind).read(db, &order, self.request.limit - rows.len())?);
        }
        Ok(rows)
    }

    fn inserted(&self, db: &mut Db, count: u64) -> Result<Vec<NamedValues>> {
        let DiffRequest { feed_id, load_id, limit, .. } = self.request;
        let Some(ids) = &self.table.new_ids else {
            return self.first_copies(db, [CopyKind::Inserted, CopyKind::Delivered]);
        };
        let is_new = sql!("j._id >= {} AND j._id < {} AND j._load_id = {load_id}", ids.start, ids.end, load_id);
        let mut rows = RowQuery::of_table(&self.parts, is_new.clone()).read(db, "j._id", limit)?;
        if rows.len() as u64 >= count.min(limit as u64) {
            return Ok(rows);
        }
        // If a later load has changed a row, the inserted values are in that load's copy of the row.
        let mut later: BTreeMap<Vec<String>, BTreeMap<i64, TableEntry>> = BTreeMap::new();
        entry::for_each(db, feed_id, &sql!("id > {load_id}", load_id), |entry| {
            for table in entry.tables().iter().filter(|table| table.name == self.table.name) {
                later.entry(table.shadows.clone()).or_default().insert(entry.id(), table.clone());
            }
        })?;
        for (names, tables) in later {
            let shadows = shadow::open_all(db, &names)?;
            for kind in [CopyKind::Deleted, CopyKind::SoftDeleted, CopyKind::Updated] {
                let copies = RowQuery::of_copies(&shadows, kind, &(load_id + 1..=i64::MAX));
                for mut row in copies.and(&is_new).read(db, "j._id", limit)? {
                    // A column that the later load did not copy is left out instead of being shown as NULL.
                    let later_load = row.get("_undo_load").and_then(serde_json::Value::as_i64);
                    if let Some((_, table)) = later_load.and_then(|id| tables.range(..=id).next_back()) {
                        row.retain(|name, _| table.is_copied(kind, name) || shadows[0].column(name).is_none());
                    }
                    rows.push(row);
                }
            }
        }
        rows.sort_by_key(|row| row.get("_id").and_then(serde_json::Value::as_i64));
        rows.truncate(limit);
        Ok(rows)
    }

    fn to_changes(&self, db: &mut Db, action: Action, images: Vec<RowImages>) -> Result<Vec<Change>> {
        let rows: Vec<&NamedValues> = images.iter().filter_map(|row| row.old.as_ref().or(row.new.as_ref())).collect();
        let keys = keys::of_rows(db, self, &rows)?;
        let is_shown = |name: &&str| !(self.table.is_managed() && name.starts_with('_')) || self.table.is_bound(name);
        let mut changes = Vec::new();
        for (RowImages { old, new }, key) in images.iter().zip(keys) {
            let is_revived = old.as_ref().and_then(|old| old.get("_deleted_at")).is_some_and(|time| !time.is_null());
            let mapped = self.table.columns.iter().map(String::as_str).filter(is_shown);
            let names: Vec<&str> = mapped.chain(is_revived.then_some("_deleted_at")).collect();
            let [old, new] = [old, new].map(|row| row.as_ref().map(|row| pick(row, &names)));
            changes.push(Change { table: self.table.name.clone(), action, key, old, new });
        }
        if db.is_dry_run() {
            provisional::mask(db, self.table, &mut changes)?;
        }
        Ok(changes)
    }
}

fn updated(db: &mut Db, shadows: &[TablePart], request: DiffRequest<'_>) -> Result<Vec<RowImages>> {
    let copies = |kind| RowQuery::of_copies(shadows, kind, &(request.load_id..=request.load_id));
    let old = copies(CopyKind::Updated).read(db, "j._undo_row", request.limit)?;
    let Some(numbers) = literals(db, &old, "_undo_row") else { return Ok(Vec::new()) };
    let new = copies(CopyKind::Written).and(&sql!("j._undo_row IN ({numbers})", numbers)).read(db, "1", old.len())?;
    let number = |row: &NamedValues| row.get("_undo_row").cloned();
    let mut new: HashMap<_, NamedValues> = new.into_iter().map(|row| (number(&row), row)).collect();
    Ok(old.into_iter().map(|old| RowImages { new: new.remove(&number(&old)), old: Some(old) }).collect())
}

/// The facts that a load has pointed at other versions of a dimension.
pub(super) fn moved_facts(db: &mut Db, request: DiffRequest<'_>, facts: &FactsEntry) -> Result<Vec<Change>> {
    let shadows = [shadow::open(db, &facts.shadow)?];
    let mut changes = Vec::new();
    for RowImages { old, new } in updated(db, &shadows, request)? {
        let key = old.iter().flat_map(|old| pick(old, [facts.id.as_ref().unwrap_or(&facts.as_of)])).collect();
        let [old, new] = [old, new].map(|row| row.map(|row| pick(&row, [&facts.as_of, &facts.column])));
        changes.push(Change { table: facts.table.clone(), action: Action::Update, key, old, new });
    }
    if db.is_dry_run() {
        provisional::mask_columns(db, &facts.provisional, &mut changes)?;
    }
    Ok(changes)
}
