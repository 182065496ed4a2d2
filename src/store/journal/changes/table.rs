//! One load's changes to one table of a written plan.

use std::collections::{BTreeMap, HashMap};

use super::reading::{Selection, literals, pick};
use super::{Subject, keys, provisional};
use crate::changes::{Action, Change, Counts, Values};
use crate::error::Result;
use crate::shape::table::{Part, TableName};
use crate::sql::db::Db;
use crate::sql::quote;
use crate::store::journal::entry::{self, TableEntry};
use crate::store::journal::shadow::{self, Kind};

pub(super) struct TableChanges<'a> {
    pub subject: Subject<'a>,
    pub table: &'a TableEntry,
    /// None if the table is gone.
    pub parts: Vec<Part>,
    shadows: Vec<Part>,
}

impl<'a> TableChanges<'a> {
    /// For the entry's table with this index.
    pub fn open(db: &mut Db, subject: Subject<'a>, index: usize) -> Result<Self> {
        let table = &subject.entry.tables()[index];
        let mut parts = db.table(&TableName::parse(&table.name))?.parts;
        parts.truncate(if table.is_ours() { usize::MAX } else { 1 });
        Ok(Self { subject, table, parts, shadows: open_all(db, &table.shadows)? })
    }

    /// A list for each action.
    pub fn read(&self, db: &mut Db, counts: Counts) -> Result<[Vec<Change>; 3]> {
        let inserted = self.inserted(db, counts.inserted)?;
        let inserts = self.changes(db, Action::Insert, inserted.into_iter().map(|new| (None, Some(new))).collect())?;
        let updates = self.updated(db).and_then(|pairs| self.changes(db, Action::Update, pairs))?;
        let deleted = self.first_copies(db, [Kind::Deleted, Kind::Marked])?;
        let deletes = self.changes(db, Action::Delete, deleted.into_iter().map(|old| (Some(old), None)).collect())?;
        Ok([inserts, updates, deletes])
    }

    pub fn copies(&self, kind: Kind) -> Selection<'_> {
        Selection::of_copies(&self.shadows, kind.among("j", &(self.subject.load_id..=self.subject.load_id)))
    }

    fn first_copies(&self, db: &mut Db, kinds: [Kind; 2]) -> Result<Vec<Values>> {
        let identity = self.table.identity.iter().map(|name| format!("j.{}", quote(name)));
        let order: Vec<String> = ["j._undo_row".to_owned()].into_iter().chain(identity).collect();
        let mut rows = Vec::new();
        for kind in kinds {
            rows.extend(self.copies(kind).read(db, &order.join(", "), self.subject.limit - rows.len())?);
        }
        Ok(rows)
    }

    fn inserted(&self, db: &mut Db, count: u64) -> Result<Vec<Values>> {
        let Subject { feed_id, load_id, limit, .. } = self.subject;
        let Some(ids) = &self.table.new_ids else { return self.first_copies(db, [Kind::Inserted, Kind::Delivered]) };
        let is_new = format!("j._id >= {} AND j._id < {} AND j._load_id = {load_id}", ids.start, ids.end);
        let mut rows = Selection::of_table(&self.parts, is_new.clone()).read(db, "j._id", limit)?;
        if rows.len() as u64 >= count.min(limit as u64) {
            return Ok(rows);
        }
        // A row that a later load has changed is among that one's old rows.
        let mut later: BTreeMap<Vec<String>, BTreeMap<i64, TableEntry>> = BTreeMap::new();
        entry::each(db, feed_id, &format!("id > {load_id}"), |entry| {
            for table in entry.tables().iter().filter(|table| table.name == self.table.name) {
                later.entry(table.shadows.clone()).or_default().insert(entry.id(), table.clone());
            }
        })?;
        for (names, tables) in later {
            let shadows = open_all(db, &names)?;
            for kind in [Kind::Deleted, Kind::Marked, Kind::Updated] {
                let is_old = kind.among("j", &(load_id + 1..=i64::MAX));
                for mut row in Selection::of_copies(&shadows, is_old).and(&is_new).read(db, "j._id", limit)? {
                    // A column that the later load did not copy is left out, and not shown as NULL.
                    let later_load = row.get("_undo_load").and_then(serde_json::Value::as_i64);
                    if let Some((_, table)) = later_load.and_then(|id| tables.range(..=id).next_back()) {
                        row.retain(|name, _| table.copies(kind, name) || shadows[0].column(name).is_none());
                    }
                    rows.push(row);
                }
            }
        }
        rows.sort_by_key(|row| row.get("_id").and_then(serde_json::Value::as_i64));
        rows.truncate(limit);
        Ok(rows)
    }

    fn updated(&self, db: &mut Db) -> Result<Vec<(Option<Values>, Option<Values>)>> {
        let old = self.copies(Kind::Updated).read(db, "j._undo_row", self.subject.limit)?;
        let Some(numbers) = literals(&old, "_undo_row") else { return Ok(Vec::new()) };
        let new = self.copies(Kind::Written).and(&format!("j._undo_row IN ({numbers})")).read(db, "1", old.len())?;
        let number = |row: &Values| row.get("_undo_row").cloned();
        let mut new: HashMap<_, Values> = new.into_iter().map(|row| (number(&row), row)).collect();
        Ok(old
            .into_iter()
            .map(|old| {
                let new = new.remove(&number(&old));
                (Some(old), new)
            })
            .collect())
    }

    /// Each pair is a whole row before and after.
    fn changes(
        &self,
        db: &mut Db,
        action: Action,
        pairs: Vec<(Option<Values>, Option<Values>)>,
    ) -> Result<Vec<Change>> {
        let rows: Vec<&Values> = pairs.iter().filter_map(|(old, new)| old.as_ref().or(new.as_ref())).collect();
        let keys = keys::of_rows(db, self, &rows)?;
        let mut changes = Vec::new();
        for ((old, new), key) in pairs.iter().zip(keys) {
            let is_revived = old.as_ref().and_then(|old| old.get("_deleted_at")).is_some_and(|time| !time.is_null());
            let mapped = self
                .table
                .columns
                .iter()
                .map(String::as_str)
                .filter(|name| !(self.table.is_ours() && name.starts_with('_')));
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

fn open_all(db: &mut Db, names: &[String]) -> Result<Vec<Part>> {
    names.iter().map(|name| shadow::open(db, name)).collect()
}
