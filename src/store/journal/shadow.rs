//! The `xmlstage_undo_*` tables. A shadow has the columns of one main table, and holds copies of the rows that loads
//! have changed in it. The database makes the copies itself, so they are exact whatever the columns' types.
//!
//! A stored format. A table that gains a column gets another shadow, so none is altered while loads are merged.

use std::fmt;
use std::ops::RangeInclusive;

use crate::error::{Error, Result};
use crate::shape::table::{Part, StoredColumn, Table, TableName, TableSpec};
use crate::sql::db::Db;
use crate::sql::engine::{Engine, Lifetime};
use crate::sql::{Assignment, quote};
use crate::value::ColumnType;

/// A copy's load, its [`Kind`], and the number that it shares with the other copy of its row.
pub const TAG: [&str; 3] = ["_undo_load", "_undo_kind", "_undo_row"];

/// What a copy shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A row before it was removed.
    Deleted = 1,
    /// Before it was given a `_deleted_at`.
    Marked,
    /// Before it was updated.
    Updated,
    /// The same row afterwards.
    Written,
    /// Its `_pos` before it moved among its siblings.
    Moved,
    /// Its `_hash` before an edit of the feed had that worked out again.
    Rehashed,
    /// A new row of a user's table.
    Inserted,
    /// The keys of a row that a lookup has added.
    LookedUp,
    /// The values for a new row of a user's table, where the row itself could not be found.
    Delivered,
    /// No row: some updated one could not be found again.
    Lost,
}

/// Its number, as SQL.
impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        (*self as i64).fmt(out)
    }
}

impl Kind {
    /// That a copy with this alias is of the kind, and from one of the loads.
    pub fn among(self, alias: &str, loads: &RangeInclusive<i64>) -> String {
        format!("{alias}._undo_load BETWEEN {} AND {} AND {alias}._undo_kind = {self}", loads.start(), loads.end())
    }

    /// The values of [`TAG`], given SQL for the load and the number.
    pub fn tag(self, load_id: &str, number: &str) -> Vec<Assignment> {
        let values = [load_id.to_owned(), self.to_string(), number.to_owned()];
        TAG.map(str::to_owned).into_iter().zip(values).collect()
    }
}

/// What the names of a feed's shadows start with.
pub fn prefix(feed_id: i64) -> String {
    format!("xmlstage_undo_{feed_id}_")
}

/// The shadow for some columns of the table, or part of one, with this name. It is made if need be.
pub fn ensure(db: &mut Db, feed_id: i64, table: &TableName, columns: &[StoredColumn]) -> Result<Part> {
    let engine = db.engine;
    let tag = TAG.map(|name| StoredColumn {
        declared: engine.type_name(ColumnType::BigInt),
        ..StoredColumn::new(name, ColumnType::BigInt)
    });
    let copies = columns.iter().map(|own| StoredColumn { declared: engine.copy_type(own), ..own.clone() });
    let columns: Vec<StoredColumn> = tag.into_iter().chain(copies).collect();
    let definition: String = columns.iter().map(|own| format!("\0{}\0{}", own.name, own.declared)).collect();
    let name =
        format!("{}{}", prefix(feed_id), &blake3::hash(format!("{table}{definition}").as_bytes()).to_hex()[..16]);
    let name = if db.refuses_ddl() { Db::dry_run_table_name(&name) } else { TableName::plain(&name) };
    let part = Part { name, columns };
    if db.describe(&part.name)?.is_none() {
        let indexes = vec![TAG.map(str::to_owned).to_vec()];
        let spec = TableSpec { has_primary_key: false, indexes, ..TableSpec::new(part.name.clone(), Vec::new()) };
        let statements = [vec![engine.create_as_declared(&part)], engine.missing_indexes(&part, &spec, &[])].concat();
        if db.refuses_ddl() { db.create_dry_run_table(&statements)? } else { db.change_schema(&statements)? }
    }
    if db.replicates_tables()? {
        db.identify_rows(&part.name)?;
    }
    Ok(part)
}

/// One that an entry names.
pub fn open(db: &mut Db, name: &str) -> Result<Part> {
    db.describe(&TableName::plain(name))?.ok_or_else(|| Error::damaged_ledger(format_args!("the table {name} is gone")))
}

/// The same for a table of ours. Where a column of that has been widened since, its copies are widened alike.
pub fn open_widened(db: &mut Db, name: &str, table: &Table) -> Result<Part> {
    let shadow = open(db, name)?;
    let wanted = shadow.columns.iter().filter_map(|own| Some((own.name.clone(), table.column(&own.name)?.column_type)));
    let spec = TableSpec::new(shadow.name.clone(), wanted.collect());
    let (widened, statements) = db.engine.evolve(&Table { parts: vec![shadow] }, &spec, Lifetime::Lasting);
    db.change_schema(&statements)?;
    widened.first().cloned()
}

/// SQL for a copy of each of the columns, whose names follow `qualifier`.
pub fn copies<'a>(
    engine: &dyn Engine,
    qualifier: &str,
    columns: impl IntoIterator<Item = &'a StoredColumn>,
) -> Vec<Assignment> {
    let copy = |column: &StoredColumn| engine.copy(&format!("{qualifier}.{}", quote(&column.name)), column);
    columns.into_iter().map(|column| (column.name.clone(), copy(column))).collect()
}
