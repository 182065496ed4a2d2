//! A database of any engine: queries, bulk writes, transactions, locks and introspection.

mod dry_run;
mod introspect;
mod ledger_text;
mod locks;
mod scratch;
mod transactions;

pub use dry_run::ddl_refusal;
pub use locks::Lock;
pub use scratch::Scratch;

use super::engine::{Connection, DbUrl, Engine, Pager, Sqlite, SqliteConnection};
use crate::error::{Error, Result};
use crate::interrupt::Interrupt;
use crate::shape::table::{Part, StoredColumn, Table, TableName};
use crate::value::{Capacity, ColumnType, Rows, Spool, Value};

pub struct Db {
    connection: Box<dyn Connection>,
    pub engine: &'static dyn Engine,
    /// Tells this ledger's locks from those of others on the same server.
    lock_scope: String,
    in_transaction: bool,
    dry_run: Option<dry_run::DryRun>,
    /// `None` for a temporary database.
    url: Option<DbUrl>,
    /// Once it is raised, only a transaction can still be ended.
    pub interrupt: Interrupt,
}

impl Db {
    pub fn connect(url: &DbUrl) -> Result<Self> {
        Self::open(url, false)
    }

    /// Never makes a database. Unless it `is_written`, it needs no more than the right to read.
    pub fn connect_source(url: &DbUrl, is_written: bool) -> Result<Self> {
        if url.is_absent() {
            return Err(Error::Usage(format!("the source {url} does not exist")));
        }
        let mut db = Self::open(url, !is_written)?;
        db.execute_any(db.engine.prepare_source())?;
        Ok(db)
    }

    fn open(url: &DbUrl, is_read_only: bool) -> Result<Self> {
        let (connection, engine) = url.connect(is_read_only)?;
        Self::new(connection, engine, Some(url.clone()))
    }

    /// An empty SQLite database that ends with this value.
    pub fn temporary() -> Result<Self> {
        Self::new(Box::new(SqliteConnection::temporary()?), &Sqlite, None)
    }

    fn new(connection: Box<dyn Connection>, engine: &'static dyn Engine, url: Option<DbUrl>) -> Result<Self> {
        let mut db = Self {
            connection,
            engine,
            lock_scope: String::new(),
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

    /// Where further connections can be made, if the engine lets them write side by side with this one.
    pub fn for_other_writers(&self) -> Option<DbUrl> {
        self.url.clone().filter(|_| self.engine.abilities().has_concurrent_writers && !self.is_dry_run())
    }

    /// Runs a statement that only some engines need.
    fn execute_any(&mut self, sql: Option<impl AsRef<str>>) -> Result<()> {
        sql.map_or(Ok(()), |sql| self.execute(sql.as_ref()).map(drop))
    }

    pub fn execute(&mut self, sql: &str) -> Result<u64> {
        // A statement that fails must not take all of a dry run with it.
        if self.is_dry_run() && !self.in_transaction {
            return self.transaction(|db| db.execute(sql));
        }
        self.check_dry_run(sql)?;
        self.interrupt.check()?;
        tracing::debug!("{sql}");
        self.connection.execute(sql)
    }

    pub fn execute_all(&mut self, statements: &[String]) -> Result<()> {
        statements.iter().try_for_each(|sql| self.execute(sql).map(drop))
    }

    /// Streams a query's rows in batches, read as `types`.
    pub fn query(&mut self, sql: &str, types: &[ColumnType], each: &mut dyn FnMut(Rows) -> Result<()>) -> Result<()> {
        tracing::debug!("{sql}");
        self.interrupt.check()?;
        let mut pager = Pager { types, rows: Rows::new(types.len()), each };
        self.connection.query(sql, &mut pager)?;
        if pager.rows.is_empty() { Ok(()) } else { (pager.each)(pager.rows) }
    }

    /// A query's rows put aside, since one connection cannot write while it reads.
    pub fn spool(&mut self, sql: &str, types: &[ColumnType]) -> Result<Spool> {
        let mut spool = Spool::new(types.len());
        self.query(sql, types, &mut |page| spool.push(page)).map(|()| spool)
    }

    /// All the rows of a query that is known to have few.
    pub fn fetch(&mut self, sql: &str, types: &[ColumnType]) -> Result<Rows> {
        let mut all = Rows::new(types.len());
        self.query(sql, types, &mut |page| {
            page.iter().for_each(|row| (0..types.len()).for_each(|column| all.push(row.get(column))));
            Ok(())
        })?;
        Ok(all)
    }

    /// The integer in the first column of the first row, if there is one.
    pub fn integer(&mut self, sql: &str) -> Result<Option<i64>> {
        Ok(self.fetch(sql, &[ColumnType::BigInt])?.first().and_then(|row| row.get(0).as_integer()))
    }

    /// How many rows a table has, counting no further than `most`.
    pub fn count_up_to(&mut self, table: &TableName, most: u64) -> Result<u64> {
        let sql = format!("SELECT count(*) FROM (SELECT 1 AS one FROM {} LIMIT {most}) AS some_rows", table.sql());
        Ok(self.integer(&sql)?.unwrap_or(0).unsigned_abs())
    }

    /// Whether a table exists and is not empty.
    pub fn has_rows(&mut self, table: &TableName) -> Result<bool> {
        Ok(self.describe(table)?.is_some() && self.count_up_to(table, 1)? > 0)
    }

    /// Writes rows whose values are named by `names`. Values that the table has no column for are left out.
    pub fn insert<S: AsRef<str>>(&mut self, table: &Table, names: &[S], rows: &Rows) -> Result<()> {
        self.insert_counted(table, names, rows).map(drop)
    }

    /// The same, for a table whose triggers may drop rows. Returns how many it took.
    pub fn insert_counted<S: AsRef<str>>(&mut self, table: &Table, names: &[S], rows: &Rows) -> Result<u64> {
        if rows.is_empty() {
            return Ok(0);
        }
        self.check_dry_run("")?;
        self.interrupt.check()?;
        let indexes: std::collections::HashMap<&str, usize> = names.iter().map(AsRef::as_ref).zip(0..).collect();
        let mut taken = rows.len() as u64;
        for part in &table.parts {
            let targets: Vec<(&StoredColumn, usize)> =
                part.columns.iter().filter_map(|column| Some((column, *indexes.get(column.name.as_str())?))).collect();
            tracing::debug!("-- {} rows to {}", rows.len(), part.name);
            taken = taken.min(self.connection.insert(&part.name, &targets, rows)?);
        }
        Ok(taken)
    }

    /// Writes rows to a table of the ledger.
    pub fn insert_into(&mut self, name: &str, columns: &[(&str, ColumnType)], rows: &Rows) -> Result<()> {
        let part = Part {
            name: TableName::plain(name),
            columns: columns.iter().map(|&(name, column_type)| StoredColumn::new(name, column_type)).collect(),
        };
        let names: Vec<&str> = columns.iter().map(|&(name, _)| name).collect();
        let escaped = self.escaped_for_ledger(rows, columns.len())?;
        self.insert(&Table { parts: vec![part] }, &names, escaped.as_ref().unwrap_or(rows))
    }

    /// Runs an INSERT of one row, and returns a row with the value that the database gave its `key` column.
    pub fn insert_returning(&mut self, sql: &str, key: &StoredColumn) -> Result<Rows> {
        tracing::debug!("{sql}");
        self.connection.insert_returning(sql, key)
    }

    pub fn literal(&self, value: Value<'_>) -> String {
        self.engine.literal(value)
    }

    /// Empties a table that nobody else is writing to.
    pub fn truncate(&mut self, table: &TableName) -> Result<()> {
        self.execute(&self.engine.truncate(table)).map(drop)
    }

    /// Gives the planner fresh statistics on some columns, where it would go wrong without.
    pub fn analyze(&mut self, table: &TableName, columns: &[&str]) -> Result<()> {
        self.execute_any(self.engine.analyze(table, columns))
    }

    /// Refreshes the statistics of a whole table. No transaction may be open.
    pub fn refresh_statistics(&mut self, table: &TableName) -> Result<()> {
        self.execute_any(self.engine.refresh_statistics(table))
    }

    pub fn allow_hash_joins(&mut self) -> Result<()> {
        self.execute_any(self.engine.allow_hash_joins())
    }

    /// Says whether the joins that follow, in this transaction if there is one, have indexes to use.
    pub fn expect_indexes(&mut self, has_indexes: bool) -> Result<()> {
        self.execute_any(self.engine.expect_indexes(has_indexes, self.in_transaction))
    }
}
