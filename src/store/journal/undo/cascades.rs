//! Refuses an undo whose writes a foreign key would carry on to someone else's rows.

use indexmap::IndexSet;

use super::copied::{CopiedTable, Pair};
use super::digests;
use super::statements::{self, Queue, Statement};
use crate::error::{Error, Result};
use crate::shape::table::{ForeignKey, Part, StoredColumn, TableName};
use crate::sql::db::Db;
use crate::sql::engine::CascadingKey;
use crate::sql::quote;
use crate::store::journal::shadow::Kind;
use crate::value::ColumnType::BigInt;

/// The rows that an undo is about to delete from one table or view.
pub struct Removal<'a> {
    pub part: &'a Part,
    /// The columns that tell those rows from the rows that stay.
    pub identity: &'a [String],
    /// What follows FROM for the rows, as `m`, and what follows WHERE.
    pub from: String,
    pub condition: String,
}

impl Removal<'_> {
    /// Runs one round of the deletes. Returns whether any went through.
    pub fn advance(&self, db: &mut Db, deletes: &mut Queue, force: bool) -> Result<bool> {
        if force || deletes.is_done() {
            return deletes.advance(db);
        }
        let name = &self.part.name;
        let gauges = self.check_or_gauge(db)?;
        let removed_before = deletes.rows_written;
        let has_advanced = deletes.advance(db)?;
        let removed = deletes.rows_written - removed_before;
        gauges.check(db, name, removed)?;
        if removed > 0 && db.engine.has_hidden_cascade(db, name)? {
            return Err(Error::Usage(format!(
                "a delete from {name} reaches tables that this login cannot see, by a foreign key or a trigger; \
                 use a login with REFERENCES on *.*, or --force removes its rows all the same"
            )));
        }
        Ok(has_advanced)
    }

    /// Runs a delete to its end, and returns how many rows it removed.
    pub fn run(&self, db: &mut Db, delete: Statement, force: bool) -> Result<u64> {
        let mut deletes = Queue::new(db, vec![delete])?;
        while self.advance(db, &mut deletes, force)? {}
        deletes.check_done().map(|()| deletes.rows_written)
    }

    /// Checks the referring rows beforehand where a join finds them all, and starts a gauge for the others.
    fn check_or_gauge(&self, db: &mut Db) -> Result<Gauges> {
        let name = &self.part.name;
        let bases = db.engine.base_tables(db, name)?;
        let mut gauges = Gauges { bases, ..Gauges::default() };
        let mut counted = IndexSet::new();
        for key in cascading_keys(db, &gauges.bases)?.into_iter().filter(|key| key.acts_on_delete) {
            if let Some(reading) = db.engine.changed_rows(db, &key.table)? {
                if counted.insert(key.table.clone()) {
                    gauges.changed_rows.push((key.table, reading));
                }
            } else if db.engine.hides_rows(db, &key.table)? {
                gauges.unseen = Some(key.table);
            } else if db.engine.is_view(db, name)? {
                let reading = referring_rows(db, &key)?;
                gauges.referring_rows.push((key, reading));
            } else {
                let count = self.count_referrers(db, &key, gauges.bases.contains(&key.table))?;
                refuse_referrers(count, &key.table.name, name)?;
            }
        }
        Ok(gauges)
    }

    /// In a key of the table to itself, the rows that go too do not count.
    fn count_referrers(&self, db: &mut Db, key: &CascadingKey, is_same_table: bool) -> Result<u64> {
        let removed = format!("FROM {} WHERE {}", self.from, self.condition);
        let referring =
            format!("FROM {} JOIN {} AS r ON {} WHERE {}", self.from, key.table.sql(), refers(key), self.condition);
        // The locks keep a referring row from being added between this check and the delete.
        db.query(&format!("SELECT 1 {removed}{}", db.engine.for_update()), &[BigInt], &mut |_| Ok(()))?;
        if !is_same_table {
            return statements::count(db, &referring);
        }
        let identity: Vec<&StoredColumn> = self.identity.iter().filter_map(|name| self.part.column(name)).collect();
        let going = digests::read(db, "m", &identity, &removed)?;
        digests::count(db, "r", &identity, &referring, |digest| !going.contains(digest))
    }
}

/// Readings that are taken before a delete, and that show afterwards what it has cascaded to.
#[derive(Default)]
struct Gauges {
    /// The tables that the delete itself is on.
    bases: Vec<TableName>,
    /// The server's own counter for each referring table.
    changed_rows: Vec<(TableName, i64)>,
    /// Behind a view, whose columns need not be those of the key: how many rows refer to any row.
    referring_rows: Vec<(CascadingKey, u64)>,
    /// A referring table for which there is no way to tell.
    unseen: Option<TableName>,
}

impl Gauges {
    fn check(&self, db: &mut Db, name: &TableName, removed: u64) -> Result<()> {
        let mut own_changes = 0;
        for (table, before) in &self.changed_rows {
            let after = db.engine.changed_rows(db, table)?.ok_or_else(|| Error::internal("a row counter is gone"))?;
            if self.bases.contains(table) {
                own_changes += after.abs_diff(*before);
            } else {
                refuse_referrers(after.abs_diff(*before), &table.name, name)?;
            }
        }
        refuse_referrers(own_changes.saturating_sub(removed), &name.name, name)?;
        for (key, before) in &self.referring_rows {
            refuse_referrers(before.saturating_sub(referring_rows(db, key)?), &key.table.name, name)?;
        }
        match &self.unseen {
            Some(table) if removed > 0 => Err(unseen_referrers(&table.name, name)),
            _ => Ok(()),
        }
    }
}

/// A key with `ON UPDATE SET NULL` or `SET DEFAULT` would cut loose the rows that refer to a value which is reverted.
/// `copies` is what follows FROM for the old copies `j` and the new copies `a`.
pub fn check_reverted_keys(db: &mut Db, table: &CopiedTable<'_>, pair: Pair<'_>, copies: &str) -> Result<()> {
    let name = &pair.part.name;
    let bases = db.engine.base_tables(db, name)?;
    for key in cascading_keys(db, &bases)?.into_iter().filter(|key| key.clears_on_update) {
        let is_referred =
            |column: &StoredColumn| key.columns.iter().any(|part| part.key.eq_ignore_ascii_case(&column.name));
        if pair.columns().filter(|column| is_referred(column)).count() < key.columns.len() {
            continue;
        }
        let rows = format!("FROM {copies} JOIN {} AS m ON {}", name.sql(), pair.matches("a", &table.entry.identity)?);
        let is_same = pair.is_same(|column| is_referred(column) && table.is_content(column));
        let is_reverted = format!("WHERE {} AND ({is_same}) IS NOT TRUE", table.is_copy(Kind::Updated));
        if statements::count(db, &format!("{rows} {is_reverted}"))? == 0 {
            continue;
        }
        if db.engine.hides_rows(db, &key.table)? {
            return Err(unseen_referrers(&key.table.name, name));
        }
        let referring = format!("{rows} JOIN {} AS r ON {} {is_reverted}", key.table.sql(), refers(&key));
        refuse_referrers(statements::count(db, &referring)?, &key.table.name, name)?;
    }
    Ok(())
}

fn cascading_keys(db: &mut Db, tables: &[TableName]) -> Result<Vec<CascadingKey>> {
    let mut keys = Vec::new();
    for table in tables {
        keys.extend(db.engine.cascading_keys(db, table)?);
    }
    Ok(keys)
}

/// That the row `r` refers to the row `m`. The referred column comes first, so that its collation decides.
fn refers(key: &CascadingKey) -> String {
    let equals = |part: &ForeignKey| format!("m.{} = r.{}", quote(&part.key), quote(&part.column));
    key.columns.iter().map(equals).collect::<Vec<String>>().join(" AND ")
}

fn referring_rows(db: &mut Db, key: &CascadingKey) -> Result<u64> {
    let is_set: Vec<String> = key.columns.iter().map(|part| format!("{} IS NOT NULL", quote(&part.column))).collect();
    statements::count(db, &format!("FROM {} WHERE {}", key.table.sql(), is_set.join(" AND ")))
}

/// Fails unless `count` is 0.
pub fn refuse_referrers(count: u64, referrer: &str, table: &TableName) -> Result<()> {
    let rows = match count {
        0 => return Ok(()),
        1 => format!("1 row of {referrer} refers"),
        _ => format!("{count} rows of {referrer} refer"),
    };
    Err(Error::Usage(format!("{rows} to what it added to {table}; --force removes that all the same")))
}

pub fn unseen_referrers(referrer: &str, table: &TableName) -> Error {
    Error::Usage(format!(
        "row security hides rows of {referrer}, which may refer to what it added to {table}; \
         use a login that sees them, or --force removes that all the same"
    ))
}
