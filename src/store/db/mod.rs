//! Connections, bulk writes, locks, introspection, and every difference between the engines.
//!
//! The interface is synchronous. A server connection drives sqlx on a small tokio runtime of its own.

mod bound;
mod capacity;
mod ddl;
mod declared;
mod dialect;
mod introspect;
mod json;
mod ledger_text;
mod migrations;
mod mysql;
mod postgres;
mod script;
mod server;
mod source;
mod sqlite;
mod table;
mod url;
mod url_options;

pub use self::url::DbUrl;
use bound::Bound;
pub use ddl::Scratch;
pub use dialect::{Dialect, quote, text_literal};
pub use introspect::Placement;
pub use source::Readable;
use table::Collation;
pub use table::{ForeignKey, Index, Part, StoredColumn, Table, TableName, TableSpec};

use crate::error::{Error, Result};
use crate::value::{Capacity, ColumnType, Repertoire, Rows, Spool, Value};

/// A query's rows are handed on in batches of about this size.
const PAGE_BYTES: usize = 1 << 20;

/// Something that processes take turns at. Every lock dies with its process.
#[derive(Debug, Clone, Copy)]
pub enum Lock<'a> {
    /// Migrating the ledger.
    Ledger,
    /// DDL, the `staged` mark and merges of the feed with this name.
    Feed(&'a str),
    /// Held while the loads that name this stager are being staged.
    Stager(i64),
    /// A sync of the feed with this name, from reading its marks to its merge.
    Sync(&'a str),
}

/// A column to write, and the index of its value in each row.
type Target<'a> = (&'a StoredColumn, usize);

trait Connection: Send {
    /// Runs one statement, and returns the number of rows that it changed.
    fn execute(&mut self, sql: &str) -> Result<u64>;
    fn query(&mut self, sql: &str, pager: &mut Pager<'_>) -> Result<()>;
    /// The name and the type of each column of a query, which is not run.
    fn describe(&mut self, sql: &str) -> Result<Vec<(String, String)>>;
    /// Writes rows by the engine's bulk path, and returns how many it took.
    fn insert(&mut self, table: &TableName, targets: &[Target<'_>], rows: &Rows) -> Result<u64>;
    /// Runs an INSERT of one row, and returns the value that the database gave its `key` column.
    fn insert_returning(&mut self, sql: &str, key: &StoredColumn) -> Result<Rows>;
    fn begin(&mut self) -> Result<()>;
    fn end(&mut self, commit: bool) -> Result<()>;
    fn lock(&mut self, key: i64, wait: bool) -> Result<bool>;
    fn unlock(&mut self, key: i64) -> Result<()>;
}

/// Collects the values of a query into batches.
struct Pager<'a> {
    types: &'a [ColumnType],
    rows: Rows,
    each: &'a mut dyn FnMut(Rows) -> Result<()>,
}

impl Pager<'_> {
    #[inline]
    fn end_row(&mut self) -> Result<()> {
        if self.rows.bytes() >= PAGE_BYTES { (self.each)(self.rows.take()) } else { Ok(()) }
    }
}

pub struct Db {
    connection: Box<dyn Connection>,
    pub dialect: Dialect,
    repertoire: Repertoire,
    /// Tells this ledger's locks from those of others on the same server.
    lock_scope: String,
    in_transaction: bool,
    url: DbUrl,
}

impl Db {
    pub fn connect(url: &DbUrl) -> Result<Self> {
        Self::open(url, false)
    }

    fn open(url: &DbUrl, is_read_only: bool) -> Result<Self> {
        let (connection, dialect): (Box<dyn Connection>, Dialect) = match url {
            DbUrl::Sqlite(path) => (Box::new(sqlite::Sqlite::open(path, is_read_only)?), Dialect::Sqlite),
            DbUrl::Postgres(server) => (Box::new(postgres::Postgres::connect(server)?), Dialect::Postgres),
            DbUrl::Mysql(server) => {
                let (connection, dialect) = mysql::Mysql::connect(server)?;
                (Box::new(connection), dialect)
            }
        };
        let (repertoire, lock_scope) = (Repertoire::Unicode, String::new());
        let mut db = Self { connection, dialect, repertoire, lock_scope, in_transaction: false, url: url.clone() };
        if dialect == Dialect::Postgres {
            db.repertoire = postgres::catalog::repertoire(&mut db)?;
        }
        db.locate_ledger()?;
        Ok(db)
    }

    /// Keys the locks on the ledger's schema, which logins with different search paths agree on. No lock may be held.
    pub fn locate_ledger(&mut self) -> Result<()> {
        let scope = self.fetch(&format!("SELECT {}", self.dialect.ledger_schema()), &[ColumnType::Text])?;
        self.lock_scope = scope.first().map(|row| row.text(0).to_owned()).unwrap_or_default();
        Ok(())
    }

    pub fn capacity(&self) -> Capacity {
        Capacity { repertoire: self.repertoire, ..self.dialect.capacity() }
    }

    /// Whether a table of ours may be replicated, and so needs [`Self::identify_rows`] before any of its rows change.
    pub fn replicates_tables(&mut self) -> Result<bool> {
        Ok(self.dialect == Dialect::Postgres && postgres::catalog::has_publications(self)?)
    }

    /// Lets a replicated table with no primary key take updates and deletes.
    pub fn identify_rows(&mut self, table: &TableName) -> Result<()> {
        if self.dialect == Dialect::Postgres { postgres::catalog::identify_rows(self, table) } else { Ok(()) }
    }

    /// Where further connections can be made, if the engine lets them write side by side with this one.
    pub fn for_other_writers(&self) -> Option<DbUrl> {
        (self.dialect != Dialect::Sqlite).then(|| self.url.clone())
    }

    /// Where further connections can be made, if they can read while this one writes.
    pub fn for_other_readers(&mut self) -> Result<Option<DbUrl>> {
        let is_blocked = self.dialect == Dialect::Sqlite
            && self.integer("SELECT 1 FROM pragma_journal_mode WHERE journal_mode = 'wal'")?.is_none();
        Ok((!is_blocked).then(|| self.url.clone()))
    }

    pub fn execute(&mut self, sql: &str) -> Result<u64> {
        tracing::debug!("{sql}");
        self.connection.execute(sql)
    }

    pub fn execute_all(&mut self, statements: &[String]) -> Result<()> {
        statements.iter().try_for_each(|sql| self.execute(sql).map(drop))
    }

    /// Streams a query's rows in batches, read as `types`.
    pub fn query(&mut self, sql: &str, types: &[ColumnType], each: &mut dyn FnMut(Rows) -> Result<()>) -> Result<()> {
        tracing::debug!("{sql}");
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
        let indexes: std::collections::HashMap<&str, usize> = names.iter().map(AsRef::as_ref).zip(0..).collect();
        let mut taken = rows.len() as u64;
        for part in &table.parts {
            let targets: Vec<Target<'_>> =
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

    /// Commits what `work` did if it succeeds. Within another transaction it just joins in.
    pub fn transaction<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.transaction_if(work, |_| true)
    }

    /// Like [`Self::transaction`], but `keep` may still have it rolled back.
    pub fn transaction_if<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T>,
        keep: impl FnOnce(&T) -> bool,
    ) -> Result<T> {
        if self.in_transaction {
            return work(self);
        }
        tracing::debug!("BEGIN");
        self.connection.begin()?;
        self.in_transaction = true;
        let outcome = work(self);
        self.in_transaction = false;
        let commit = outcome.as_ref().is_ok_and(keep);
        tracing::debug!("{}", if commit { "COMMIT" } else { "ROLLBACK" });
        let ended = self.connection.end(commit);
        outcome.and_then(|value| ended.map(|()| value))
    }

    /// Within a transaction, undoes what `work` did unless `keep` says otherwise.
    pub fn tentatively<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T>,
        keep: impl FnOnce(&T) -> bool,
    ) -> Result<T> {
        self.execute("SAVEPOINT xmlstage")?;
        let outcome = work(self)?;
        if !keep(&outcome) {
            self.execute("ROLLBACK TO SAVEPOINT xmlstage")?;
        }
        self.execute("RELEASE SAVEPOINT xmlstage").map(|_| outcome)
    }

    /// Within a transaction, runs all the statements or, if the database refuses a value, none. Returns its reason.
    pub fn attempt(&mut self, statements: &[String]) -> Result<Option<String>> {
        Ok(self.try_writing(|db| db.execute_all(statements))?.err())
    }

    /// Within a transaction, keeps what `work` did or, if the database refuses a value, gives its reason.
    pub fn try_writing<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<Result<T, String>> {
        let run = |db: &mut Self| match work(db) {
            Err(Error::Data(reason)) => Ok(Err(reason)),
            other => other.map(Ok),
        };
        self.tentatively(run, Result::is_ok)
    }

    /// Within a transaction, why its deferred constraints would refuse the commit, where the engine can tell.
    pub fn deferred_refusal(&mut self) -> Result<Option<String>> {
        if self.dialect == Dialect::Postgres {
            self.attempt(&["SET CONSTRAINTS ALL IMMEDIATE".to_owned()])
        } else {
            Ok(None)
        }
    }

    /// A transaction that need not outlast a crash of the server until a later one commits.
    pub fn async_commit_transaction<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.transaction(|db| {
            if db.dialect == Dialect::Postgres {
                db.execute("SET LOCAL synchronous_commit = off")?;
            }
            work(db)
        })
    }

    /// Runs DDL, all at once where the engine can.
    pub fn change_schema(&mut self, statements: &[String]) -> Result<()> {
        match statements {
            [] => Ok(()),
            _ if self.dialect.has_transactional_ddl() => self.transaction(|db| db.execute_all(statements)),
            _ => self.execute_all(statements),
        }
    }

    /// Runs `work` under a lock, waiting for it as long as it takes.
    pub fn locked<T>(&mut self, lock: Lock<'_>, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.lock(lock)?;
        let outcome = work(self);
        let released = self.unlock(lock);
        outcome.and_then(|value| released.map(|()| value))
    }

    pub fn lock(&mut self, lock: Lock<'_>) -> Result<()> {
        self.connection.lock(self.key(lock), true).map(drop)
    }

    pub fn unlock(&mut self, lock: Lock<'_>) -> Result<()> {
        self.connection.unlock(self.key(lock))
    }

    /// Whether another connection holds a lock.
    pub fn is_held(&mut self, lock: Lock<'_>) -> Result<bool> {
        if self.connection.lock(self.key(lock), false)? { self.unlock(lock).map(|()| false) } else { Ok(true) }
    }

    /// Processes of different releases must agree on these keys.
    fn key(&self, lock: Lock<'_>) -> i64 {
        let name = match lock {
            Lock::Ledger => "ledger".to_owned(),
            Lock::Feed(name) => format!("feed {name}"),
            Lock::Stager(id) => format!("stager {id}"),
            Lock::Sync(name) => format!("sync {name}"),
        };
        let hash = blake3::hash(format!("xmlstage\0{}\0{name}", self.lock_scope).as_bytes());
        hash.as_bytes().first_chunk().map_or(0, |&bytes| i64::from_be_bytes(bytes))
    }

    pub fn literal(&self, value: Value<'_>) -> String {
        self.dialect.literal(value)
    }

    /// Empties a table that nobody else is writing to.
    pub fn truncate(&mut self, table: &TableName) -> Result<()> {
        let verb = if self.dialect == Dialect::Sqlite { "DELETE FROM" } else { "TRUNCATE TABLE" };
        self.execute(&format!("{verb} {}", table.sql())).map(drop)
    }

    /// Gives the planner fresh statistics on some columns, where it would go wrong without.
    pub fn analyze(&mut self, table: &TableName, columns: &[&str]) -> Result<()> {
        if self.dialect == Dialect::Postgres {
            self.execute(&format!("ANALYZE {} ({})", table.sql(), dialect::quoted_list(columns)))?;
        }
        Ok(())
    }

    /// Says whether the joins that follow, in this transaction if there is one, have indexes to use. Without any, one
    /// row count guessed too low would have PostgreSQL scan a table once for each row of another.
    pub fn expect_indexes(&mut self, has_indexes: bool) -> Result<()> {
        if self.dialect == Dialect::Postgres {
            let reach = if self.in_transaction { "LOCAL" } else { "SESSION" };
            self.execute(&format!("SET {reach} enable_nestloop = {}", if has_indexes { "on" } else { "off" }))?;
        }
        Ok(())
    }
}
