//! Finds the tables that a write affects through views and foreign keys, and whether the login can see them all.

use indexmap::IndexMap;

use super::catalog::{is_true, table_name_at};
use crate::error::Result;
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::table::{ForeignKey, TableName};
use crate::value::ColumnType::{BigInt, Text};

/// A foreign key whose rows the database changes when the row that they refer to is deleted or updated.
pub struct CascadingKey {
    /// The referring table, named as by [`Cascades::base_tables`].
    pub table: TableName,
    pub columns: Vec<ForeignKey>,
    /// `ON DELETE CASCADE`, `SET NULL` or `SET DEFAULT`.
    pub acts_on_delete: bool,
    /// `ON UPDATE SET NULL` or `SET DEFAULT`.
    pub clears_on_update: bool,
}

pub trait Cascades {
    /// The tables that may hold the rows of a table or view, in one spelling however `name` is qualified.
    /// A table precedes its partitions. The list is empty if `name` does not exist.
    fn base_tables(&self, db: &mut Db, name: &TableName) -> Result<Vec<TableName>>;
    fn is_view(&self, db: &mut Db, name: &TableName) -> Result<bool>;
    /// The visible cascading keys that refer to a base table.
    fn cascading_keys(&self, db: &mut Db, table: &TableName) -> Result<Vec<CascadingKey>>;
    /// Whether a delete may cascade through a foreign key that the catalog hides from this login.
    fn has_hidden_cascade(&self, db: &mut Db, name: &TableName) -> Result<bool>;
    /// Whether row security limits the rows of a table that this login sees.
    fn has_row_security(&self, db: &mut Db, name: &TableName) -> Result<bool>;
    /// A counter that rises with each row of a base table that the open transaction deletes or updates, visible or
    /// not. `None` if the server keeps no such counter.
    fn changed_rows(&self, db: &mut Db, table: &TableName) -> Result<Option<i64>>;
    /// Makes an INSERT or UPDATE fail on a conflict that the table would resolve by dropping a row.
    fn failing_on_conflict(&self, db: &mut Db, name: &TableName, statement: Sql) -> Result<Sql>;
}

/// Runs a query for the columns of the foreign keys to `referenced`. Each row has the referring schema and table, the
/// key's name, the referring and the referenced column, and the two flags of [`CascadingKey`].
pub(super) fn read_keys(db: &mut Db, referenced: &TableName, query: &Sql) -> Result<Vec<CascadingKey>> {
    let mut keys: IndexMap<(TableName, String), CascadingKey> = IndexMap::new();
    for row in db.fetch(query, &[Text, Text, Text, Text, Text, BigInt, BigInt])?.iter() {
        let table = table_name_at(row, 0)?;
        let key = keys.entry((table.clone(), row.text(2)?.to_owned())).or_insert(CascadingKey {
            table,
            columns: Vec::new(),
            acts_on_delete: is_true(row, 5),
            clears_on_update: is_true(row, 6),
        });
        key.columns.push(ForeignKey {
            column: row.text(3)?.to_owned(),
            table: referenced.clone(),
            // The referenced column is NULL if the key names none and its table has no primary key.
            key: row.get(4).as_text().unwrap_or_default().to_owned(),
        });
    }
    Ok(keys.into_values().filter(|key| key.acts_on_delete || key.clears_on_update).collect())
}
