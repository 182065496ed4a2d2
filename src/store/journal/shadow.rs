//! The `xmlstage_undo_*` tables. A shadow has the columns of one main table, and holds copies of the rows that loads
//! have changed in that table. The database copies the rows itself, so they are exact whatever the column types.
//!
//! Shadows are a stored format. A table that gains a column gets a new shadow, so no shadow is altered during a merge.

use std::fmt;
use std::ops::RangeInclusive;

use super::fragments::{between, qualified};
use crate::error::{Error, Result};
use crate::sql::db::Db;
use crate::sql::engine::{Engine, Lifetime};
use crate::sql::{Assignment, Fragment, Sql};
use crate::table::{StoredColumn, StoredTable, TableName, TablePart, TableSpec};
use crate::value::ColumnType;

/// The columns for a copy's load, its kind, and the number that pairs the old and new copies of an updated row.
pub const TAG_COLUMNS: [&str; 3] = ["_undo_load", "_undo_kind", "_undo_row"];

/// Why a row was copied.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum CopyKind {
    /// A row before it was deleted.
    Deleted = 1,
    /// A row before it was soft-deleted with a `_deleted_at`.
    SoftDeleted,
    /// A row before it was updated.
    Updated,
    /// A row after it was updated.
    Written,
    /// A row's `_pos` before the row moved among its siblings.
    Moved,
    /// A row's `_hash` before it was recomputed for an edit of the feed.
    Rehashed,
    /// A row inserted into a user table.
    Inserted,
    /// The keys of a row that a lookup inserted.
    LookedUp,
    /// The delivered values of a row inserted into a user table, if the stored row could not be found.
    Delivered,
    /// A marker with no row, which records that some updated row could not be found again.
    Lost,
}

impl Fragment for CopyKind {
    fn spell(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        (*self as i64).spell(out)
    }
}

impl CopyKind {
    /// Builds the condition that the copy `alias` is of this kind and from one of the loads.
    pub fn condition(self, alias: impl Fragment, loads: &RangeInclusive<i64>) -> Sql {
        sql!("{alias}._undo_load {} AND {alias}._undo_kind = {kind}", between(loads), alias, kind = self)
    }

    /// Returns the assignments to the tag columns, given expressions for the load id and the copy's number.
    pub fn tag(self, load_id: impl Fragment, number: impl Fragment) -> Vec<Assignment> {
        TAG_COLUMNS.map(str::to_owned).into_iter().zip([Sql::of(load_id), Sql::of(self), Sql::of(number)]).collect()
    }
}

/// Returns the prefix of the names of a feed's shadows.
pub fn prefix(feed_id: i64) -> String {
    format!("xmlstage_undo_{feed_id}_")
}

/// Returns the shadow for some columns of a table or table part, and creates the shadow if it does not exist.
pub fn ensure(db: &mut Db, feed_id: i64, table: &TableName, columns: &[StoredColumn]) -> Result<TablePart> {
    let engine = db.engine;
    let tag = TAG_COLUMNS.map(|name| StoredColumn {
        declared: engine.type_name(ColumnType::BigInt),
        ..StoredColumn::new(name, ColumnType::BigInt)
    });
    let copies = columns.iter().map(|column| StoredColumn { declared: engine.copy_type(column), ..column.clone() });
    let columns: Vec<StoredColumn> = tag.into_iter().chain(copies).collect();
    let definition: String = columns.iter().map(|column| format!("\0{}\0{}", column.name, column.declared)).collect();
    let hash = blake3::hash(format!("{table}{definition}").as_bytes()).to_hex();
    let name = prefix(feed_id) + &hash[..16];
    let name = if db.refuses_ddl() { Db::dry_run_table_name(&name) } else { TableName::plain(&name) };
    let part = TablePart { name, columns };
    if db.describe(&part.name)?.is_none() {
        let spec = index_spec(&part, TAG_COLUMNS.map(str::to_owned).to_vec());
        let statements = [vec![engine.create_as_declared(&part)], engine.missing_indexes(&part, &spec, &[])].concat();
        if db.refuses_ddl() { db.create_dry_run_table(&statements)? } else { db.change_schema(&statements)? }
    }
    if db.replicates_tables()? {
        db.ensure_replica_identity(&part.name)?;
    }
    Ok(part)
}

/// Returns a specification that asks only for one index on a shadow.
pub(super) fn index_spec(shadow: &TablePart, columns: Vec<String>) -> TableSpec {
    TableSpec { has_primary_key: false, indexes: vec![columns], ..TableSpec::new(shadow.name.clone(), Vec::new()) }
}

/// Opens a shadow that a journal entry names.
pub fn open(db: &mut Db, name: &str) -> Result<TablePart> {
    db.describe(&TableName::plain(name))?.ok_or_else(|| Error::damaged_ledger(format_args!("the table {name} is gone")))
}

pub(super) fn open_all(db: &mut Db, names: &[String]) -> Result<Vec<TablePart>> {
    names.iter().map(|name| open(db, name)).collect()
}

/// Opens the shadow of a managed table, and widens each column that has since been widened in the table.
pub fn open_widened(db: &mut Db, name: &str, table: &StoredTable) -> Result<TablePart> {
    let shadow = open(db, name)?;
    let current_type = |column: &StoredColumn| Some((column.name.clone(), table.column(&column.name)?.column_type));
    let spec = TableSpec::new(shadow.name.clone(), shadow.columns.iter().filter_map(current_type).collect());
    let (widened, statements) = db.engine.evolve(&StoredTable { parts: vec![shadow] }, &spec, Lifetime::Permanent);
    db.change_schema(&statements)?;
    widened.first().cloned()
}

/// Returns the assignments that copy columns of the table or alias `qualifier` to a shadow.
pub fn copy_assignments<'a>(
    engine: &dyn Engine,
    qualifier: impl Fragment,
    columns: impl IntoIterator<Item = &'a StoredColumn>,
) -> Vec<Assignment> {
    let copy = |column: &StoredColumn| engine.copy(&qualified(&qualifier, &column.name), column);
    columns.into_iter().map(|column| (column.name.clone(), copy(column))).collect()
}
