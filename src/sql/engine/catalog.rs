//! The interface to a database's catalog, and helpers that read the rows of catalog queries.

use std::collections::{HashMap, HashSet};

use crate::error::Result;
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::table::{StoredColumn, TableName};
use crate::value::{ColumnType, Row};

/// The position of a table's schema in the search path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SchemaPosition {
    /// In the schema where new tables are created.
    Current,
    /// In a later schema, so that a new table of the same name would shadow the table.
    Later,
    /// In a later schema that has a ledger other than the one in use.
    LaterWithOtherLedger,
}

/// Queries on a database's catalog.
pub trait SystemCatalog {
    /// SQL for the schema that holds the ledger, or in which the ledger will be created.
    fn ledger_schema(&self) -> &'static str;
    /// A query for the names that a new table in the default schema would clash with.
    fn table_names(&self) -> &'static str;
    /// The tables that an unqualified name can resolve to, and that may belong to this ledger.
    fn reachable_tables(&self, db: &mut Db) -> Result<HashSet<String>>;
    /// The schema that unqualified new tables go to, or `None` if the engine has no schemas within a database.
    fn current_schema(&self, _: &mut Db) -> Result<Option<String>> {
        Ok(None)
    }
    /// Creates a schema, unless it exists.
    fn ensure_schema(&self, _: &mut Db, _name: &str) -> Result<()> {
        Ok(())
    }
    fn schema_position(&self, db: &mut Db, table: &TableName) -> Result<SchemaPosition>;
    /// The list is empty if there is no such table or view.
    fn columns(&self, db: &mut Db, table: &TableName) -> Result<Vec<StoredColumn>>;
    /// The columns of `from`, which is a subquery with an alias.
    fn query_columns(&self, db: &mut Db, from: &Sql) -> Result<Vec<StoredColumn>>;
    /// The type that holds the actual values of a column of `from`.
    fn type_of_values(&self, db: &mut Db, column: &StoredColumn, from: &Sql) -> Result<ColumnType>;
    /// A query for each column of each non-partial index, in order: the index's name, whether it is the primary key,
    /// whether it is unique, the column's name and its position.
    fn indexes(&self, table: &TableName) -> Sql;
    /// A query for each column of each foreign key: its name; the referenced schema, table and column; the key's name.
    fn foreign_keys(&self, table: &TableName) -> Sql;
    /// A query for each foreign key that refers to a table: the name of the referring table, and whether a delete or
    /// an update cascades to that table's rows.
    fn referrers(&self, table: &TableName) -> Sql;
    /// A query that gives a row if a table has a trigger.
    fn triggers(&self, table: &TableName) -> Sql;
    /// The storage engine of a table whose writes a rollback does not undo.
    fn non_transactional_engine(&self, db: &mut Db, table: &TableName) -> Result<Option<String>>;
    /// Whether a write to a table or view reports how many rows it affected.
    fn counts_writes_to(&self, db: &mut Db, table: &TableName) -> Result<bool>;
    /// The columns whose type cannot be altered, each with the objects that depend on it, such as `view sales`.
    fn pinned_columns(&self, db: &mut Db, table: &TableName) -> Result<HashMap<String, String>>;
    /// Whether a managed table may be replicated, and so needs [`Self::identify_rows`] before any of its rows change.
    fn replicates_tables(&self, db: &mut Db) -> Result<bool>;
    /// Lets a replicated table with no primary key accept updates and deletes.
    fn ensure_replica_identity(&self, db: &mut Db, table: &TableName) -> Result<()>;
}

/// Reads a column that holds a condition as a number. NULL counts as false, as it does in a WHERE clause.
pub fn is_true(row: Row<'_>, column: usize) -> bool {
    row.get(column).as_integer().is_some_and(|number| number != 0)
}

/// Reads a schema, which may be NULL, and a table name from two adjacent columns.
pub fn table_name_at(row: Row<'_>, schema_column: usize) -> Result<TableName> {
    let schema = row.get(schema_column).as_text().map(str::to_owned);
    Ok(TableName { schema, name: row.text(schema_column + 1)?.to_owned() })
}

/// Runs a query for the schema and name of tables.
pub fn read_table_names(db: &mut Db, query: &Sql) -> Result<Vec<TableName>> {
    db.fetch(query, &[ColumnType::Text; 2])?.iter().map(|row| table_name_at(row, 0)).collect()
}

/// Runs a query for one text column with no NULLs.
pub fn read_texts<T: FromIterator<String>>(db: &mut Db, query: &Sql) -> Result<T> {
    db.fetch(query, &[ColumnType::Text])?.iter().map(|row| Ok(row.text(0)?.to_owned())).collect()
}
