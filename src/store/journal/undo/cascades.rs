//! Refuses an undo whose writes a foreign key would cascade to someone else's rows.

use indexmap::IndexSet;

use super::shadowed::{ShadowedPart, ShadowedTable};
use super::statements::{self, StatementQueue, UndoStatement};
use super::value_hashes;
use crate::error::{Error, Result};
use crate::sql::db::Db;
use crate::sql::engine::CascadingKey;
use crate::sql::{Ident, Sql};
use crate::store::journal::shadow::CopyKind;
use crate::table::{ForeignKey, StoredColumn, TableName, TablePart};
use crate::value::ColumnType::BigInt;

/// The rows that an undo is about to delete from one table or view.
pub struct RowDeletion<'a> {
    pub part: &'a TablePart,
    /// The columns that distinguish the deleted rows from the remaining rows.
    pub identity: &'a [String],
    /// The `FROM` clause for the rows, which have the alias `m`.
    pub from: Sql,
    pub condition: Sql,
}

impl RowDeletion<'_> {
    /// Runs one round of the deletes. Returns whether any delete succeeded.
    pub fn run_round(&self, db: &mut Db, deletes: &mut StatementQueue<'_>, force: bool) -> Result<bool> {
        if force || deletes.is_done() {
            return deletes.run_round(db);
        }
        let name = &self.part.name;
        let probes = self.check_or_probe(db)?;
        let removed_before = deletes.rows_written;
        let has_advanced = deletes.run_round(db)?;
        let removed = deletes.rows_written - removed_before;
        probes.check(db, name, removed)?;
        if removed > 0 && db.engine.has_hidden_cascade(db, name)? {
            return Err(Error::Usage(format!(
                "a delete from {name} reaches tables that this login cannot see, by a foreign key or a trigger; \
                 use a login with REFERENCES on *.*, or --force removes its rows all the same"
            )));
        }
        Ok(has_advanced)
    }

    /// Runs a delete to completion, and returns the number of rows deleted.
    pub fn run(&self, db: &mut Db, delete: UndoStatement<'_>, force: bool) -> Result<u64> {
        let mut deletes = StatementQueue::new(vec![delete]);
        while self.run_round(db, &mut deletes, force)? {}
        deletes.check_done().map(|()| deletes.rows_written)
    }

    /// Checks for referring rows before the delete where a join finds them all, and takes readings for the other keys.
    fn check_or_probe(&self, db: &mut Db) -> Result<CascadeProbes> {
        let name = &self.part.name;
        let bases = db.engine.base_tables(db, name)?;
        let mut probes = CascadeProbes { bases, ..CascadeProbes::default() };
        let mut counted = IndexSet::new();
        for key in cascading_keys(db, &probes.bases)?.into_iter().filter(|key| key.acts_on_delete) {
            if let Some(reading) = db.engine.changed_rows(db, &key.table)? {
                if counted.insert(key.table.clone()) {
                    probes.changed_rows.push((key.table, reading));
                }
            } else if db.engine.has_row_security(db, &key.table)? {
                probes.hidden = Some(key.table);
            } else if db.engine.is_view(db, name)? {
                let reading = referring_rows(db, &key)?;
                probes.referring_rows.push((key, reading));
            } else {
                let count = self.count_referrers(db, &key, probes.bases.contains(&key.table))?;
                refuse_referrers(count, &key.table.name, name)?;
            }
        }
        Ok(probes)
    }

    /// For a self-referencing key, rows that are deleted too do not count.
    fn count_referrers(&self, db: &mut Db, key: &CascadingKey, is_same_table: bool) -> Result<u64> {
        let removed = sql!("{} WHERE {}", self.from, self.condition);
        let referring = sql!("{} {} WHERE {}", self.from, join_referrers(key), self.condition);
        // The locks keep a referring row from being added between this check and the delete.
        db.query(&sql!("SELECT 1 {removed}{}", db.engine.for_update(), removed), &[BigInt], &mut |_| Ok(()))?;
        if !is_same_table {
            return statements::count(db, &referring);
        }
        let identity: Vec<&StoredColumn> = self.identity.iter().filter_map(|name| self.part.column(name)).collect();
        let deleted = value_hashes::read(db, "m", &identity, &removed)?;
        value_hashes::count(db, "r", &identity, &referring, |hash| !deleted.contains(hash))
    }
}

/// Readings that are taken before a delete, and that show afterwards what it has cascaded to.
#[derive(Default)]
struct CascadeProbes {
    /// The base tables that the delete writes directly.
    bases: Vec<TableName>,
    /// The server's counter of changed rows for each referring table.
    changed_rows: Vec<(TableName, i64)>,
    /// The number of non-null references for each key. Used for a view, which need not have the key's columns.
    referring_rows: Vec<(CascadingKey, u64)>,
    /// A referring table whose rows are hidden and that has no counter.
    hidden: Option<TableName>,
}

impl CascadeProbes {
    fn check(&self, db: &mut Db, name: &TableName, removed: u64) -> Result<()> {
        let mut base_changes = 0;
        for (table, before) in &self.changed_rows {
            let after = db.engine.changed_rows(db, table)?.ok_or_else(|| Error::internal("a row counter is gone"))?;
            if self.bases.contains(table) {
                base_changes += after.abs_diff(*before);
            } else {
                refuse_referrers(after.abs_diff(*before), &table.name, name)?;
            }
        }
        refuse_referrers(base_changes.saturating_sub(removed), &name.name, name)?;
        for (key, before) in &self.referring_rows {
            refuse_referrers(before.saturating_sub(referring_rows(db, key)?), &key.table.name, name)?;
        }
        match &self.hidden {
            Some(table) if removed > 0 => Err(hidden_referrers(&table.name, name)),
            _ => Ok(()),
        }
    }
}

/// A key with `ON UPDATE SET NULL` or `SET DEFAULT` would detach the rows that refer to a reverted value.
/// `copies` joins the old copies `j` and the new copies `a`.
pub fn check_reverted_keys(
    db: &mut Db,
    table: &ShadowedTable<'_>,
    shadowed: ShadowedPart<'_>,
    copies: &Sql,
) -> Result<()> {
    let name = &shadowed.main.name;
    let bases = db.engine.base_tables(db, name)?;
    for key in cascading_keys(db, &bases)?.into_iter().filter(|key| key.clears_on_update) {
        let is_referred =
            |column: &StoredColumn| key.columns.iter().any(|part| part.key.eq_ignore_ascii_case(&column.name));
        if shadowed.columns().filter(|column| is_referred(column)).count() < key.columns.len() {
            continue;
        }
        let rows =
            sql!("FROM {copies} JOIN {name} AS m ON {}", shadowed.matches("a", &table.entry.identity)?, copies, name);
        let is_same = shadowed.is_same(|column| is_referred(column) && table.is_content(column));
        let is_reverted = sql!("WHERE {} AND ({is_same}) IS NOT TRUE", table.is_copy(CopyKind::Updated), is_same);
        if statements::count(db, &sql!("{rows} {is_reverted}", rows, is_reverted))? == 0 {
            continue;
        }
        if db.engine.has_row_security(db, &key.table)? {
            return Err(hidden_referrers(&key.table.name, name));
        }
        let referring = sql!("{rows} {} {is_reverted}", join_referrers(&key), rows, is_reverted);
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

/// Joins the rows `r` that refer to a row `m`. The referred column comes first, so that its collation applies.
fn join_referrers(key: &CascadingKey) -> Sql {
    let equals = |part: &ForeignKey| sql!("m.{} = r.{}", Ident(&part.key), Ident(&part.column));
    sql!("JOIN {} AS r ON {}", key.table, Sql::all(key.columns.iter().map(equals)))
}

fn referring_rows(db: &mut Db, key: &CascadingKey) -> Result<u64> {
    let is_set = Sql::all(key.columns.iter().map(|part| sql!("{} IS NOT NULL", Ident(&part.column))));
    statements::count(db, &sql!("FROM {} WHERE {is_set}", key.table, is_set))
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

pub fn hidden_referrers(referrer: &str, table: &TableName) -> Error {
    Error::Usage(format!(
        "row security hides rows of {referrer}, which may refer to what it added to {table}; \
         use a login that sees them, or --force removes that all the same"
    ))
}
