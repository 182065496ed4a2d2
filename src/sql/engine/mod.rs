//! Every difference between the engines: traits with no default methods, and a folder for each engine.
//!
//! A new engine is a new folder that implements [`Engine`] and [`Connection`], and a scheme in [`DbUrl`].

mod cascades;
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

use std::collections::{HashMap, HashSet};

pub use cascades::{Cascades, CascadingKey};
pub use connection::{Connection, Pager};
pub use ddl::{Lifetime, Retyped, Room};
pub use mysql::MYSQL;
pub use postgres::Postgres;
pub use privileges::{Grant, Privileges};
pub use readable::Readable;
pub use sqlite::{Sqlite, SqliteConnection};

pub use self::url::DbUrl;
use super::Assignment;
use super::db::Db;
use crate::error::Result;
use crate::shape::table::{ForeignKey, StoredColumn, TableName};
use crate::value::{ColumnType, Value};

pub trait Engine: Types + Expressions + Statements + Definitions + Catalog + Cascades + Sync {
    fn abilities(&self) -> Abilities;
    /// `None` if a table's owner cannot take away another role's access to it.
    fn privileges(&self) -> Option<&dyn Privileges>;
}

/// What the shared code plans its work by.
#[derive(Debug, Clone, Copy)]
pub struct Abilities {
    pub has_transactional_ddl: bool,
    /// A statement can name a temporary table twice.
    pub has_temporary_tables: bool,
    /// Several connections can write side by side.
    pub has_concurrent_writers: bool,
    /// A named lock holds for the whole server, and not for one database.
    pub has_server_wide_locks: bool,
    /// It joins large tables well with no index, so that scratch tables are better off without.
    pub joins_by_hashing: bool,
    /// One connection takes rows at well under the speed of the parser.
    pub takes_rows_slowly: bool,
    /// It compares times that are stored as text, in any of ISO 8601's usual notations.
    pub reads_times_in_text: bool,
    /// It checks a foreign key as each row goes in, and not at the end of the statement.
    pub checks_keys_row_by_row: bool,
    /// How many tables one query may join.
    pub max_joins: usize,
}

/// Column types, and how many of them fit in a row.
pub trait Types {
    /// The type that a column gets, which is also what reading the schema back gives.
    fn physical(&self, wanted: ColumnType) -> ColumnType;
    /// A physical type as DDL spells it.
    fn type_name(&self, physical: ColumnType) -> String;
    /// No column counts for less than a text one, so that any of them can still be widened to text.
    fn room(&self, physical: ColumnType) -> Room;
    /// Whether a column of this type should become text sooner than make its table split.
    fn yields_to_text(&self, physical: ColumnType) -> bool;
    /// How a column of a sync's source is read, if its type is taken at its word.
    fn readable(&self, column: &StoredColumn) -> Readable;

    /// The declared type of a column that keeps copies of this one's values exactly, and takes NULL.
    fn copy_type(&self, column: &StoredColumn) -> String;
}

/// Values, and their order and equality. `ours` is SQL for a value of the column's [`ColumnType`].
pub trait Expressions {
    fn literal(&self, value: Value<'_>) -> String;
    /// A column's value as its [`ColumnType`].
    fn read(&self, stored: &str, column: &StoredColumn) -> String;
    /// A column's value as its [`Types::copy_type`]. [`Self::write`] is the way back.
    fn copy(&self, stored: &str, column: &StoredColumn) -> String;

    /// A value of ours as the column takes it.
    fn write(&self, ours: &str, column: &StoredColumn) -> String;
    /// Text that is known to be a value of the column's type, as such a value.
    fn parsed_for(&self, text: &str, column: &StoredColumn) -> String;
    /// A value of ours as a user's column compares it, which may overlook case or accents.
    fn collated(&self, ours: &str, column: &StoredColumn) -> String;
    /// A user's column in a form that sorts along with our values.
    fn ordered(&self, stored: &str, column: &StoredColumn) -> String;
    /// An expression that sorts as the values of this type do.
    fn sort_key(&self, expression: &str, column_type: ColumnType) -> String;
    /// That a value of this type is not below `floor`. An index on the value still serves.
    fn is_at_least(&self, expression: &str, floor: &str, column_type: ColumnType) -> String;
    /// That a time in a sync's source is not before `floor`, or cannot be compared with it.
    fn is_not_before(&self, time: &str, floor: &str) -> String;
    /// Whether a user's column equals a value of ours, whatever collation it has. An index on it still serves.
    fn equals_exactly(&self, stored: &str, ours: &str, column: &StoredColumn) -> String;
    /// Whether a column equals a copy of one of its values. An index on either side serves.
    fn equals_copy(&self, stored: &str, copy: &str, column: &StoredColumn) -> String;
    /// Whether writing a value of ours would leave a user's column as it is. No index need serve.
    fn is_same(&self, stored: &str, ours: &str, column: &StoredColumn) -> String;
    /// That a user's column would cut, pad or round a value of ours, where only the database can tell.
    fn would_change(&self, ours: &str, column: &StoredColumn) -> Option<String>;
    /// What to group values of ours by, to find those that a unique index on a user's column takes for equal.
    fn grouping_key(&self, ours: &str, column: &StoredColumn) -> String;
    /// SQL for `column` that can be compared with `other`. An audit table often logs every key as text.
    fn comparable(&self, column: &StoredColumn, other: &StoredColumn) -> String;
    /// That some columns have one of `tuples`, each a list of expressions. An index on the columns still serves.
    fn is_among_tuples(&self, columns: &[String], tuples: &[Vec<String>]) -> String;
}

/// Statements on rows and sessions. `None` means that the engine needs none.
pub trait Statements {
    /// Sets columns of `table`, known as `m`, from the joined tables `from` where `condition` holds.
    fn update(&self, table: &TableName, assignments: &[Assignment], from: &str, condition: &str) -> String;
    /// `condition` must not select from the table itself.
    fn delete(&self, table: &TableName, condition: &str) -> String;

    /// Deletes the rows of `table`, known as `m`, that meet `condition` with some row of `from`. Rows that are equal in
    /// the columns `identity` must meet it alike.
    fn delete_matched(&self, table: &TableName, identity: &[String], from: &str, condition: &str) -> String;

    /// What stands before the rows of an INSERT that gives values to identity columns.
    fn overriding_identity(&self) -> &'static str;
    /// Empties a table that nobody else is writing to, outside any transaction.
    fn truncate(&self, table: &TableName) -> String;
    /// Empties a scratch table within a transaction.
    fn clear(&self, table: &TableName) -> String;
    /// Gives the planner fresh statistics on some columns.
    fn analyze(&self, table: &TableName, columns: &[&str]) -> Option<String>;
    /// Refreshes the statistics of a whole table. The statement may commit, so no transaction may be open.
    fn refresh_statistics(&self, table: &TableName) -> Option<String>;
    /// Lets this session's queries join on columns that have no index, without a scan for each row.
    fn allow_hash_joins(&self) -> Option<&'static str>;
    /// Says whether the joins that follow have indexes to use.
    fn expect_indexes(&self, has_indexes: bool, in_transaction: bool) -> Option<String>;
    /// Lets the open transaction commit without waiting for the disk.
    fn commit_asynchronously(&self) -> Option<&'static str>;
    /// Checks the open transaction's deferred constraints now.
    fn check_deferred_constraints(&self) -> Option<&'static str>;
    /// Ends a query whose rows nobody else may change until the transaction ends.
    fn for_update(&self) -> &'static str;
    /// Readies the connection to a sync's source.
    fn prepare_source(&self) -> Option<&'static str>;
    /// Starts one unchanging view of the database.
    fn begin_snapshot(&self) -> &'static [&'static str];
    /// Keeps a table from being altered until the snapshot ends, and comes before the snapshot's first query. Fails
    /// with a transient error if the snapshot can no longer read the table. Without `wait`, it may also fail that way
    /// while the table is being altered.
    fn lock_for_snapshot(&self, table: &TableName, wait: bool) -> Option<String>;
}

/// The pieces of DDL.
pub trait Definitions {
    /// The scripts that make the ledger. Each one's version is its place here, from 1. A released one is never edited.
    fn migrations(&self) -> &'static [&'static str];
    /// What a client must run before a script of ours.
    fn script_preamble(&self) -> &'static str;
    fn column_definition(&self, column: &StoredColumn) -> String;
    /// The same for the `_id` of a table whose primary key that is.
    fn id_definition(&self, column: &StoredColumn) -> String;
    /// The declared type of a column in a primary key of `key_columns` columns.
    fn key_type(&self, column: &StoredColumn, key_columns: usize) -> String;
    /// A further column for a table with no primary key, where the server demands one.
    fn hidden_key(&self) -> Option<&'static str>;
    /// What follows the columns in CREATE TABLE.
    fn table_options(&self) -> &'static str;
    fn add_columns(&self, table: &TableName, columns: &[StoredColumn]) -> Vec<String>;
    /// The values of a column that becomes text are put into XSD's notation.
    fn retype_columns(&self, table: &TableName, changes: &[Retyped]) -> Vec<String>;
    /// A value that is not NULL, from one of our own columns, as text in XSD's notation.
    fn as_xsd_text(&self, value: &str, column_type: ColumnType) -> String;
    /// Where [`Self::id_definition`] leaves the primary key until the rows are in. `name` is quoted.
    fn add_primary_key(&self, table: &TableName, name: &str) -> Option<String>;
    fn create_index(&self, table: &TableName, name: &str, columns: &[&StoredColumn]) -> String;
    /// Drops an index, where it would keep one of its columns from being widened to text. `name` is quoted.
    fn drop_outgrown_index(&self, table: &TableName, name: &str) -> Option<String>;
    /// Whether an index on columns of these types takes any of their values.
    fn indexes_any_value(&self, types: &[ColumnType]) -> bool;
    fn add_foreign_key(&self, table: &TableName, column: &StoredColumn, key: &ForeignKey) -> Vec<String>;
    fn drop_foreign_key(&self, table: &TableName, column: &StoredColumn, key: &ForeignKey) -> Vec<String>;
    /// Has a column's large values stored as they are, where compressing them would only cost time.
    fn store_uncompressed(&self, table: &TableName, column: &str) -> Option<String>;
}

/// Where a table stands among the schemas of a search path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// In the schema that new tables go to.
    Here,
    /// In a later schema, so that a new table of its name would hide it.
    Later,
    /// The same, beside a ledger that is not the one in use.
    LaterWithOtherLedger,
}

/// What a database says of itself.
pub trait Catalog {
    /// SQL for the schema that holds the ledger, or will.
    fn ledger_schema(&self) -> &'static str;
    /// A query for the names that a new table in the default schema would clash with.
    fn table_names(&self) -> &'static str;
    /// The tables that a name with no schema can mean and that can be this ledger's.
    fn reachable_tables(&self, db: &mut Db) -> Result<HashSet<String>>;
    fn placement(&self, db: &mut Db, table: &TableName) -> Result<Placement>;
    /// None if there is no such table or view.
    fn columns(&self, db: &mut Db, table: &TableName) -> Result<Vec<StoredColumn>>;
    /// The columns of `from`, which is a query in brackets with an alias.
    fn query_columns(&self, db: &mut Db, from: &str) -> Result<Vec<StoredColumn>>;
    /// The type that holds the values which a column of `from` really has.
    fn type_of_values(&self, db: &mut Db, column: &StoredColumn, from: &str) -> Result<ColumnType>;
    /// A query for each column of each index that covers all rows, in order: the index's name, whether it is the primary
    /// key, whether it is unique, the column's name and its place.
    fn indexes(&self, table: &TableName) -> String;
    /// A query for each column of each foreign key: its name; the schema, table and column referred to; the key's name.
    fn foreign_keys(&self, table: &TableName) -> String;

    /// A query for each foreign key that refers to a table: the name of the table that has it, and whether a delete or
    /// an update goes on to change that table's rows.
    fn referrers(&self, table: &TableName) -> String;

    /// A query that gives a row if a table has a trigger.
    fn triggers(&self, table: &TableName) -> String;
    /// The storage engine of a table whose writes a rollback does not undo.
    fn non_transactional_engine(&self, db: &mut Db, table: &TableName) -> Result<Option<String>>;
    /// Whether a write to a table or view says how many rows it took.
    fn counts_writes_to(&self, db: &mut Db, table: &TableName) -> Result<bool>;
    /// The columns whose type cannot be altered, each with what depends on it, such as `view sales`.
    fn pinned_columns(&self, db: &mut Db, table: &TableName) -> Result<HashMap<String, String>>;
    /// Whether a table of ours may be replicated, and so needs [`Self::identify_rows`] before any of its rows change.
    fn replicates_tables(&self, db: &mut Db) -> Result<bool>;
    /// Lets a replicated table with no primary key take updates and deletes.
    fn identify_rows(&self, db: &mut Db, table: &TableName) -> Result<()>;
}
