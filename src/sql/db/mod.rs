//! A database of any engine: queries, bulk writes, transactions, locks and introspection.

mod dry_run;
mod introspect;
mod ledger_text;
mod locks;
mod scratch;
mod transactions;

use std::collections::{HashMap, HashSet};

pub use dry_run::ddl_refusal;
pub use locks::Lock;
pub use scratch::ScratchUsage;

use super::engine::{Connection, DbUrl, Engine, PageCollector, Sqlite, SqliteConnection};
use super::{Fragment, Sql};
use crate::error::{Error, Result};
use crate::interrupt::Interrupt;
use crate::table::{StoredColumn, StoredTable, TableName, TablePart};
use crate::value::{Capacity, ColumnType, Rows, Spool, Value};

pub struct Db {
    connection: Box<dyn Connection>,
    pub engine: &'static dyn Engine,
    /// Distinguishes this ledger's locks from those of other ledgers on the same server.
    lock_scope: String,
    /// The feed locks that are held until the connection closes, whatever takes and releases them meanwhile.
    kept_locks: HashSet<i64>,
    in_transaction: bool,
    dry_run: Option<dry_run::DryRun>,
    /// `None` for a temporary database.
    url: Option<DbUrl>,
    /// After an interrupt every statement fails, but an open transaction can still be ended.
    pub interrupt: Interrupt,
}

impl Db {
    pub fn connect(url: &DbUrl) -> Result<Self> {
        Self::open(url, false)
    }

    /// Connects to a sync's source, and never creates it. Read privileges are enough unless the source `is_written`.
    pub fn connect_source(url: &DbUrl, is_written: bool) -> Result<Self> {
        if url.is_absent() {
            return Err(Error::Usage(format!("the source {url} does not exist")));
        }
        let mut db = Self::open(url, !is_written)?;
        db.execute_optional(db.engine.session().prepare_source)?;
        Ok(db)
    }

    fn open(url: &DbUrl, is_read_only: bool) -> Result<Self> {
        let (connection, engine) = url.connect(is_read_only)?;
        Self::new(connection, engine, Some(url.clone()))
    }

    /// Opens an empty SQLite database that is deleted when this value is dropped.
    pub fn temporary() -> Result<Self> {
        Self::new(Box::new(SqliteConnection::temporary()?), &Sqlite, None)
    }

    fn new(connection: Box<dyn Connection>, engine: &'static dyn Engine, url: Option<DbUrl>) -> Result<Self> {
        let mut db = Self {
            connection,
            engine,
            lock_scope: String::new(),
            kept_locks: HashSet::new(),
            in_transaction: false,
            dry_run: None,
            url,
            interrupt: Interrupt::default(),
        };
        db.locate_ledger()?;
        Ok(db)
    }

    pub fn capacity(&self) -> Capacity {
        self.connection.capacity()
    }

    /// The URL for further connections, if they can write concurrently with this one.
    pub fn concurrent_writer_url(&self) -> Option<DbUrl> {
        if self.engine.capabilities().has_concurrent_writers && !self.is_dry_run() { self.url.clone() } else { None }
    }

    /// Runs a statement that only some engines need.
    fn execute_optional(&mut self, sql: Option<impl Fragment>) -> Result<()> {
        sql.map_or(Ok(()), |sql| self.execute(&Sql::of(sql)).map(drop))
    }

    pub fn execute(&mut self, sql: &Sql) -> Result<u64> {
        // A savepoint keeps a failed statement from aborting the dry run's transaction.
        if self.is_dry_run() && !self.in_transaction {
            return self.transaction(|db| db.execute(sql));
        }
        self.check_dry_run_statement(sql)?;
        self.interrupt.check()?;
        tracing::debug!("{sql}");
        self.connection.execute(sql.as_str())
    }

    pub fn execute_all(&mut self, statements: &[Sql]) -> Result<()> {
        statements.iter().try_for_each(|sql| self.execute(sql).map(drop))
    }

    /// Streams a query's rows in pages, read as `types`.
    pub fn query(
        &mut self,
        sql: &Sql,
        types: &[ColumnType],
        on_page: &mut dyn FnMut(Rows) -> Result<()>,
    ) -> Result<()> {
        tracing::debug!("{sql}");
        self.interrupt.check()?;
        let mut collector = PageCollector { types, rows: Rows::new(types.len()), on_page };
        self.connection.query(sql.as_str(), &mut collector)?;
        if collector.rows.is_empty() { Ok(()) } else { (collector.on_page)(collector.rows) }
    }

    /// Buffers a query's rows, because a connection cannot write while it reads.
    pub fn spool(&mut self, sql: &Sql, types: &[ColumnType]) -> Result<Spool> {
        let mut spool = Spool::new(types.len());
        self.query(sql, types, &mut |page| spool.push(page)).map(|()| spool)
    }

    /// All the rows of a query that is known to have few.
    pub fn fetch(&mut self, sql: &Sql, types: &[ColumnType]) -> Result<Rows> {
        let mut all = Rows::new(types.len());
        self.query(sql, types, &mut |page| {
            page.iter().for_each(|row| all.push_copy(row));
            Ok(())
        })?;
        Ok(all)
    }

    /// Whether a query has any row.
    pub fn exists(&mut self, query: &Sql) -> Result<bool> {
        Ok(self.integer(&self.engine.limited(query, 1))?.is_some())
    }

    /// The result of a query for one `count(*)`.
    pub fn count(&mut self, query: &Sql) -> Result<u64> {
        let rows = self.fetch(query, &[ColumnType::BigInt])?;
        rows.first().ok_or_else(|| Error::internal("a count gives no row"))?.count(0)
    }

    /// The integer in the first column of the first row. `None` if there is no row, or the value is NULL.
    pub fn integer(&mut self, sql: &Sql) -> Result<Option<i64>> {
        Ok(self.fetch(sql, &[ColumnType::BigInt])?.first().and_then(|row| row.get(0).as_integer()))
    }

    /// How many rows a table has, counting no further than `limit`.
    pub fn count_up_to(&mut self, table: &TableName, limit: u64) -> Result<u64> {
        let first_rows = self.engine.limited(&sql!("SELECT 1 AS one FROM {table}", table), limit);
        self.count(&sql!("SELECT count(*) FROM ({first_rows}) AS some_rows", first_rows))
    }

    /// Whether a table exists and is not empty.
    pub fn has_rows(&mut self, table: &TableName) -> Result<bool> {
        Ok(self.describe(table)?.is_some() && self.count_up_to(table, 1)? > 0)
    }

    /// Inserts rows whose values are named by `names`. The table must have a column for every name.
    pub fn insert<S: AsRef<str>>(&mut self, table: &StoredTable, names: &[S], rows: &Rows) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let columns: HashSet<&str> = table.columns().map(|column| column.name.as_str()).collect();
        if let Some(missing) = names.iter().map(AsRef::as_ref).find(|name| !columns.contains(name)) {
            return Err(Error::internal(format_args!("the table {} has no column {missing}", table.first()?.name)));
        }
        self.insert_present(table, names, rows)
    }

    /// Like [`Self::insert`], but skips the values that the table has no column for.
    pub fn insert_present<S: AsRef<str>>(&mut self, table: &StoredTable, names: &[S], rows: &Rows) -> Result<()> {
        self.insert_counted(table, names, rows).map(drop)
    }

    /// Like [`Self::insert_present`], but returns how many rows were inserted, since a trigger may drop some.
    pub fn insert_counted<S: AsRef<str>>(&mut self, table: &StoredTable, names: &[S], rows: &Rows) -> Result<u64> {
        if rows.is_empty() {
            return Ok(0);
        }
        self.check_dry_run_is_open()?;
        self.interrupt.check()?;
        let indexes: HashMap<&str, usize> = names.iter().map(AsRef::as_ref).zip(0..).collect();
        let mut inserted = rows.len() as u64;
        for part in &table.parts {
            let bindings: Vec<(&StoredColumn, usize)> =
                part.columns.iter().filter_map(|column| Some((column, *indexes.get(column.name.as_str())?))).collect();
            tracing::debug!("-- {} rows to {}", rows.len(), part.name);
            inserted = inserted.min(self.connection.insert(&part.name, &bindings, rows)?);
        }
        Ok(inserted)
    }

    /// Inserts rows into a ledger table.
    pub fn insert_into_ledger(&mut self, name: &str, columns: &[(&str, ColumnType)], rows: &Rows) -> Result<()> {
        let part = TablePart {
            name: TableName::plain(name),
            columns: columns.iter().map(|&(name, column_type)| StoredColumn::new(name, column_type)).collect(),
        };
        let names: Vec<&str> = columns.iter().map(|&(name, _)| name).collect();
        let escaped = self.escape_rows_for_ledger(rows)?;
        self.insert(&StoredTable { parts: vec![part] }, &names, escaped.as_ref().unwrap_or(rows))
    }

    /// Runs an INSERT of one row, and returns a row with the value that the database gave its `key` column.
    pub fn insert_returning(&mut self, sql: &Sql, key: &StoredColumn) -> Result<Rows> {
        tracing::debug!("{sql}");
        self.connection.insert_returning(sql.as_str(), key)
    }

    pub fn literal(&self, value: Value<'_>) -> Sql {
        self.engine.literal(value)
    }

    /// Empties a table that nobody else is writing to.
    pub fn truncate(&mut self, table: &TableName) -> Result<()> {
        self.execute(&self.engine.truncate(table)).map(drop)
    }

    /// Updates the statistics of some columns, on an engine whose planner depends on them.
    pub fn analyze(&mut self, table: &TableName, columns: &[&str]) -> Result<()> {
        self.execute_optional(self.engine.analyze(table, columns))
    }

    /// Refreshes the statistics of a whole table. No transaction may be open.
    pub fn refresh_statistics(&mut self, table: &TableName) -> Result<()> {
        self.execute_optional(self.engine.refresh_statistics(table))
    }

    pub fn allow_hash_joins(&mut self) -> Result<()> {
        self.execute_optional(self.engine.session().allow_hash_joins)
    }

    /// Tells the planner whether the following joins have indexes. An open transaction limits the setting's scope.
    pub fn expect_indexes(&mut self, has_indexes: bool) -> Result<()> {
        self.execute_optional(self.engine.expect_indexes(has_indexes, self.in_transaction))
    }
}
