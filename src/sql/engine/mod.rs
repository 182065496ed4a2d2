//! Every difference between the engines: traits with no default methods, and a folder for each engine.
//!
//! A new engine is a new folder that implements [`Engine`] and [`Connection`], and a scheme in [`DbUrl`].

mod cascades;
mod catalog;
mod connection;
mod ddl;
mod declared;
mod migrations;
mod mysql;
mod postgres;
mod privileges;
mod readable;
mod server;
mod sqlite;
mod standard;
mod url;
mod url_options;

pub use cascades::{Cascades, CascadingKey};
pub use catalog::{SchemaPosition, SystemCatalog};
pub(super) use catalog::{is_true, table_name_at};
pub use connection::{Connection, PageCollector};
pub use ddl::{Lifetime, RowSize, TypeChange};
pub use mysql::MYSQL;
pub use postgres::Postgres;
pub use privileges::{Grant, Privileges};
pub use readable::ReadableColumn;
pub use sqlite::{Sqlite, SqliteConnection};

pub use self::url::DbUrl;
use super::{Assignment, Ident, Sql};
use crate::table::{ForeignKey, StoredColumn, TableName};
use crate::value::{ColumnType, Value};

pub trait Engine: Types + Expressions + Statements + Definitions + SystemCatalog + Cascades + Sync {
    fn capabilities(&self) -> Capabilities;
    /// `None` if a table's owner cannot revoke another role's access to it.
    fn privileges(&self) -> Option<&dyn Privileges>;
}

/// The features and limits of an engine, by which the shared code plans its work.
#[derive(Debug, Clone, Copy)]
pub struct Capabilities {
    pub has_transactional_ddl: bool,
    /// A statement can name a temporary table twice.
    pub has_temporary_tables: bool,
    /// Several connections can write concurrently.
    pub has_concurrent_writers: bool,
    /// A named lock applies to the whole server rather than to one database.
    pub has_server_wide_locks: bool,
    /// Large tables join well without indexes, so scratch tables are faster without them.
    pub has_hash_joins: bool,
    /// One connection inserts rows much more slowly than the parser produces them.
    pub has_slow_inserts: bool,
    /// Times that are stored as text can be compared, in any of ISO 8601's usual notations.
    pub compares_text_timestamps: bool,
    /// Foreign keys are checked as each row is inserted, not at the end of the statement.
    pub checks_keys_row_by_row: bool,
    /// Once the row with the highest generated id is deleted, a new row can get that id.
    pub reuses_ids: bool,
    /// A database has several schemas.
    pub has_schemas: bool,
    /// The schema that tables go to unless the login says otherwise. `None` if that is the database's name.
    pub default_schema: Option<&'static str>,
    /// How many tables one query may join.
    pub max_joins: usize,
    /// A table whose columns exceed this size is split into parts.
    pub max_row_size: RowSize,
}

/// Column types, and how many of them fit in a row.
pub trait Types {
    /// The type that a column is created with, and that introspection then reports.
    fn physical(&self, wanted: ColumnType) -> ColumnType;
    /// A physical type as DDL spells it.
    fn type_name(&self, physical: ColumnType) -> String;
    /// A column's share of a row. No type counts for less than text, so any column can still be widened to text.
    fn column_size(&self, physical: ColumnType) -> RowSize;
    /// Whether a column of this type should become text rather than cause its table to be split.
    fn falls_back_to_text(&self, physical: ColumnType) -> bool;
    /// How to read a column of a sync's source, assuming that its values have the column's type.
    fn readable(&self, column: &StoredColumn) -> ReadableColumn;
    /// The declared type of a column that holds exact copies of `column`'s values, and allows NULL.
    fn copy_type(&self, column: &StoredColumn) -> String;
}

/// Expressions that convert, order and compare values.
///
/// `stored` refers to `column` in its table. `value` is an expression of the column's [`ColumnType`].
pub trait Expressions {
    fn literal(&self, value: Value<'_>) -> Sql;
    /// A column's value as its [`ColumnType`].
    fn read(&self, stored: &Sql, column: &StoredColumn) -> Sql;
    /// A column's value as its [`Types::copy_type`]. [`Self::write`] converts the copy back.
    fn copy(&self, stored: &Sql, column: &StoredColumn) -> Sql;
    /// `value` in the form that the column accepts.
    fn write(&self, value: &Sql, column: &StoredColumn) -> Sql;
    /// Casts text to the column's type. The text must be valid for that type.
    fn cast_text(&self, text: &Sql, column: &StoredColumn) -> Sql;
    /// `value` under the collation of a user column, which may ignore case or accents.
    fn collated(&self, value: &Sql, column: &StoredColumn) -> Sql;
    /// A user column in a form that sorts consistently with the values that xmlstage writes.
    fn ordered(&self, stored: &Sql, column: &StoredColumn) -> Sql;
    /// An expression that sorts as the values of this type do.
    fn sort_key(&self, expression: &Sql, column_type: ColumnType) -> Sql;
    /// The condition `expression >= floor` for this type. An index on the expression can be used.
    fn is_at_least(&self, expression: &Sql, floor: &Sql, column_type: ColumnType) -> Sql;
    /// The condition that a time in a sync's source is not before `floor`, or cannot be compared with it.
    fn is_not_before(&self, time: &Sql, floor: &Sql) -> Sql;
    /// The condition that a user column equals `value`, regardless of collation. An index on the column can be used.
    fn equals_exactly(&self, stored: &Sql, value: &Sql, column: &StoredColumn) -> Sql;
    /// The condition that a column equals a copy of one of its values. An index on either side can be used.
    fn equals_copy(&self, stored: &Sql, copy: &Sql, column: &StoredColumn) -> Sql;
    /// The condition that writing `value` would leave a user column unchanged. An index may not be usable.
    fn is_same(&self, stored: &Sql, value: &Sql, column: &StoredColumn) -> Sql;
    /// The condition that a user column would truncate, pad or round `value`, where only the database can tell.
    fn would_change(&self, value: &Sql, column: &StoredColumn) -> Option<Sql>;
    /// A GROUP BY key that is equal for the values that a unique index on a user column considers equal.
    fn grouping_key(&self, value: &Sql, column: &StoredColumn) -> Sql;
    /// SQL for `column` that can be compared with `other`. An audit table often logs every key as text.
    fn comparable(&self, column: &StoredColumn, other: &StoredColumn) -> Sql;
    /// The condition that `columns` equal one of `tuples`. An index on the columns can be used.
    fn is_among_tuples(&self, columns: &[Sql], tuples: &[Vec<Sql>]) -> Sql;
}

/// The statements that control one savepoint.
pub struct Savepoint {
    pub create: Sql,
    pub rollback: Sql,
    pub release: Sql,
}

/// The fixed statements that configure a session or a transaction. `None` means that the engine needs no statement.
pub struct SessionStatements {
    /// Lets this session's queries join on columns that have no index, without a scan for each row.
    pub allow_hash_joins: Option<&'static str>,
    /// Lets the open transaction commit without waiting for the disk.
    pub commit_asynchronously: Option<&'static str>,
    /// Checks the open transaction's deferred constraints now.
    pub check_deferred_constraints: Option<&'static str>,
    /// Configures the connection to a sync's source.
    pub prepare_source: Option<&'static str>,
    /// Starts a transaction that reads a consistent snapshot.
    pub begin_snapshot: &'static [&'static str],
}

/// Statements on rows and sessions. `None` means that the engine needs no statement.
pub trait Statements {
    /// The first rows of a query.
    fn limited(&self, query: &Sql, rows: u64) -> Sql;
    fn savepoint(&self, name: &'static str) -> Savepoint;
    fn session(&self) -> SessionStatements;
    /// Sets columns of `table`, aliased as `m`, from the joined tables `from` where `condition` holds.
    fn update(&self, table: &TableName, assignments: &[Assignment], from: &Sql, condition: &Sql) -> Sql;
    /// `condition` must not select from the table itself.
    fn delete(&self, table: &TableName, condition: &Sql) -> Sql;
    /// Deletes the rows of `table`, aliased as `m`, that meet `condition` with some row of `from`. Rows that are equal
    /// in the columns `identity` must all meet the condition, or all fail it.
    fn delete_matched(&self, table: &TableName, identity: &[String], from: &Sql, condition: &Sql) -> Sql;
    /// The clause before the rows of an INSERT that sets identity columns.
    fn overriding_identity(&self) -> &'static str;
    /// Empties a table that nobody else is writing to, outside any transaction.
    fn truncate(&self, table: &TableName) -> Sql;
    /// Empties a scratch table within a transaction.
    fn clear(&self, table: &TableName) -> Sql;
    /// Updates the statistics of some columns.
    fn analyze(&self, table: &TableName, columns: &[&str]) -> Option<Sql>;
    /// Refreshes the statistics of a whole table. The statement may commit, so no transaction may be open.
    fn refresh_statistics(&self, table: &TableName) -> Option<Sql>;
    /// Tells the planner whether the following joins have indexes.
    fn expect_indexes(&self, has_indexes: bool, in_transaction: bool) -> Option<Sql>;
    /// The clause that locks a query's rows until the transaction ends.
    fn for_update(&self) -> &'static str;
    /// Keeps a table from being altered until the snapshot ends. Run this before the snapshot's first query. The
    /// statement fails with a transient error if the snapshot can no longer read the table, and without `wait`
    /// possibly also while the table is being altered.
    fn lock_for_snapshot(&self, table: &TableName, wait: bool) -> Option<Sql>;
}

/// The pieces of DDL.
pub trait Definitions {
    /// The scripts that create the ledger, in version order from 1. A released script is never edited.
    fn migrations(&self) -> &'static [&'static str];
    /// The statements that a client must run before a generated DDL script.
    fn script_preamble(&self) -> &'static str;
    fn column_definition(&self, column: &StoredColumn) -> Sql;
    /// The definition of an `_id` column that is its table's primary key.
    fn id_definition(&self, column: &StoredColumn) -> Sql;
    /// The declared type of a column in a primary key of `key_columns` columns.
    fn key_type(&self, column: &StoredColumn, key_columns: usize) -> String;
    /// An extra key column for a table with no primary key, if the server requires one.
    fn hidden_key(&self) -> Option<&'static str>;
    /// The options after the column list of CREATE TABLE.
    fn table_options(&self) -> &'static str;
    fn add_columns(&self, table: &TableName, columns: &[StoredColumn]) -> Vec<Sql>;
    /// Changes column types. The values of a column that becomes text are converted to XSD notation.
    fn retype_columns(&self, table: &TableName, changes: &[TypeChange]) -> Vec<Sql>;
    /// A non-NULL value of a managed column, as text in XSD notation.
    fn as_xsd_text(&self, value: &Sql, column_type: ColumnType) -> Sql;
    /// Adds the primary key after the rows are loaded, if [`Self::id_definition`] left it out.
    fn add_primary_key(&self, table: &TableName, name: Ident<'_>) -> Option<Sql>;
    fn create_index(&self, table: &TableName, name: Ident<'_>, columns: &[&StoredColumn]) -> Sql;
    /// Drops an index, on an engine where it would keep a column from being widened to text.
    fn drop_index_before_widening(&self, table: &TableName, name: Ident<'_>) -> Option<Sql>;
    /// Whether an index on columns of these types accepts all of their values.
    fn indexes_any_value(&self, types: &[ColumnType]) -> bool;
    fn add_foreign_key(&self, table: &TableName, column: &StoredColumn, key: &ForeignKey) -> Vec<Sql>;
    fn drop_foreign_key(&self, table: &TableName, column: &StoredColumn, key: &ForeignKey) -> Vec<Sql>;
    /// Turns off compression of a column's large values, where compressing them would only cost time.
    fn store_uncompressed(&self, table: &TableName, column: &str) -> Option<Sql>;
}
