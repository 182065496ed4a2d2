//! A SQLite connection through rusqlite, which binds values without copying them to a worker thread as sqlx does.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::{Batch, OpenFlags};

use super::errors::Failure;
use super::locks::FileLocks;
use super::order;
use super::values::{decode, encode};
use crate::error::{Error, Result};
use crate::sql::engine::connection::{ColumnBinding, Connection, PageCollector, first_column};
use crate::sql::engine::standard::insert_target;
use crate::sql::{Ident, Sql};
use crate::table::{StoredColumn, TableName};
use crate::value::{Capacity, ColumnType, Rows};

/// How long to wait for another program to finish writing.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
/// xmlstage's writers queue at this lock, and so wait for one another without a time limit.
const WRITER_LOCK: i64 = 0;
const PARAMETERS_PER_STATEMENT: usize = 600;

pub struct SqliteConnection {
    connection: rusqlite::Connection,
    /// `None` for a temporary database, which no other connection can reach.
    locks: Option<FileLocks>,
    path: PathBuf,
    is_read_only: bool,
}

impl SqliteConnection {
    pub fn open(path: &Path, is_read_only: bool) -> Result<Self> {
        let failed = |cause: rusqlite::Error| {
            Error::Database(format!("cannot open the SQLite database {}: {cause}", path.display()))
        };
        let flags = OpenFlags::SQLITE_OPEN_NO_MUTEX
            | match is_read_only {
                true => OpenFlags::SQLITE_OPEN_READ_ONLY,
                false => OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE,
            };
        // With a folder in front, names such as `:memory:` and `file:x` are ordinary files.
        let connection = rusqlite::Connection::open_with_flags(Path::new(".").join(path), flags).map_err(failed)?;
        configure(&connection).map_err(failed)?;
        let mut sqlite = Self { connection, locks: Some(FileLocks::new(path)), path: path.to_owned(), is_read_only };
        // In WAL mode readers and a load do not block each other. A database that the user created keeps its own mode.
        if sqlite.connection.query_row("PRAGMA page_count", [], |row| row.get::<usize, i64>(0)).map_err(failed)? == 0
            && !is_read_only
        {
            sqlite.execute("PRAGMA journal_mode = WAL")?;
        }
        Ok(sqlite)
    }

    /// Opens a private database that SQLite spills to a temporary file, and deletes even if the process is killed.
    pub fn temporary() -> Result<Self> {
        let open = || {
            let connection = rusqlite::Connection::open("")?;
            configure(&connection)?;
            connection.execute_batch("PRAGMA cache_size = -6000").map(|()| connection)
        };
        let connection = open().map_err(|cause| Error::Disk(format!("cannot open a temporary database: {cause}")))?;
        Ok(Self { connection, locks: None, path: PathBuf::from("a temporary database"), is_read_only: false })
    }

    /// Runs one statement or several.
    fn try_execute(&self, sql: &str) -> Result<u64, Failure> {
        let mut statements = Batch::new(&self.connection, sql);
        while let Some(mut statement) = statements.next().map_err(Failure::Preparing)? {
            let mut rows = statement.raw_query();
            while rows.next()?.is_some() {}
        }
        Ok(self.connection.changes())
    }

    fn try_query(&self, sql: &str, collector: &mut PageCollector<'_>) -> Result<Result<()>, Failure> {
        let mut statement = self.connection.prepare(sql).map_err(Failure::Preparing)?;
        let mut rows = statement.raw_query();
        let mut scratch = String::new();
        while let Some(row) = rows.next()? {
            for (index, &wanted) in collector.types.iter().enumerate() {
                collector.rows.push(decode(row.get_ref(index)?, wanted, &mut scratch));
            }
            if let Err(error) = collector.end_row() {
                return Ok(Err(error));
            }
        }
        Ok(Ok(()))
    }

    fn try_insert(&self, table: &TableName, bindings: &[ColumnBinding<'_>], rows: &Rows) -> Result<u64, Failure> {
        let mut rows = rows.iter();
        let mut written = 0;
        for count in [(PARAMETERS_PER_STATEMENT / bindings.len().max(1)).max(1), 1] {
            if rows.len() < count {
                continue;
            }
            // OR FAIL spares SQLite a journal for each statement; the transaction is rolled back anyway.
            let sql = format!("INSERT OR FAIL {}", insert_target(table, bindings, count));
            let mut statement = self.connection.prepare_cached(&sql).map_err(Failure::Preparing)?;
            while rows.len() >= count {
                let values = rows
                    .by_ref()
                    .take(count)
                    .flat_map(|row| bindings.iter().map(move |&(column, index)| encode(row.get(index), column)));
                values
                    .zip(1_usize..)
                    .try_for_each(|(value, position)| statement.raw_bind_parameter(position, value))?;
                written += statement.raw_execute()? as u64;
            }
        }
        Ok(written)
    }

    /// Runs `work` under the writer lock, which stays held while a transaction is open.
    fn with_writer_lock<T>(&mut self, work: impl FnOnce(&Self) -> Result<T, Failure>) -> Result<T> {
        if self.connection.is_autocommit() && !self.is_read_only {
            self.lock(WRITER_LOCK, true)?;
        }
        let outcome = work(self).map_err(|failure| failure.into_error(&self.path));
        if self.connection.is_autocommit() {
            self.unlock(WRITER_LOCK)?;
        }
        outcome
    }
}

/// Sets a new connection's options, and registers the functions that xmlstage's SQL calls.
fn configure(connection: &rusqlite::Connection) -> rusqlite::Result<()> {
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(64);
    connection
        .execute_batch("PRAGMA foreign_keys = ON; PRAGMA cache_size = -3000; PRAGMA journal_size_limit = 16000000")?;
    let as_text =
        |call: &mut Context<'_>| Ok(decode(call.get_raw(0), ColumnType::Text, &mut String::new()).to_string());
    connection.create_scalar_function("xmlstage_text", 1, FunctionFlags::SQLITE_UTF8, as_text)?;
    let as_real = |call: &mut Context<'_>| Ok(call.get::<String>(0)?.parse::<f64>().ok());
    connection.create_scalar_function("xmlstage_real", 1, FunctionFlags::SQLITE_DETERMINISTIC, as_real)?;
    connection.create_scalar_function(order::FUNCTION, 1, FunctionFlags::SQLITE_DETERMINISTIC, order::call)
}

impl Connection for SqliteConnection {
    fn capacity(&self) -> Capacity {
        Capacity { engine: "SQLite", nan: false, row_bytes: (999_000_000, "size of a row"), ..Capacity::UNLIMITED }
    }

    fn execute(&mut self, sql: &str) -> Result<u64> {
        self.with_writer_lock(|sqlite| sqlite.try_execute(sql))
    }

    fn query(&mut self, sql: &str, collector: &mut PageCollector<'_>) -> Result<()> {
        self.try_query(sql, collector).map_err(|failure| failure.into_error(&self.path))?
    }

    fn describe(&mut self, sql: &str) -> Result<Vec<(String, String)>> {
        let statement =
            self.connection.prepare(sql).map_err(|cause| Failure::Preparing(cause).into_error(&self.path))?;
        let describe = |column: rusqlite::Column<'_>| {
            (column.name().to_owned(), column.decl_type().unwrap_or_default().to_lowercase())
        };
        Ok(statement.columns().map(describe).collect())
    }

    fn insert(&mut self, table: &TableName, bindings: &[ColumnBinding<'_>], rows: &Rows) -> Result<u64> {
        self.with_writer_lock(|sqlite| sqlite.try_insert(table, bindings, rows))
    }

    fn insert_returning(&mut self, sql: &str, key: &StoredColumn) -> Result<Rows> {
        first_column(self, &format!("{sql} RETURNING {}", Sql::of(Ident(&key.name))), key.column_type)
    }

    fn begin(&mut self) -> Result<()> {
        self.execute("BEGIN IMMEDIATE").map(drop)
    }

    fn end(&mut self, commit: bool) -> Result<()> {
        let committed = if commit { self.execute("COMMIT").map(drop) } else { Ok(()) };
        // After some errors SQLite has rolled back by itself, and after a refused COMMIT it has not.
        if !self.connection.is_autocommit() {
            self.execute("ROLLBACK")?;
        }
        self.unlock(WRITER_LOCK)?;
        committed
    }

    fn lock(&mut self, key: i64, wait: bool) -> Result<bool> {
        let Some(locks) = &mut self.locks else { return Ok(true) };
        locks
            .lock(key, wait)
            .map_err(|cause| Error::Disk(format!("cannot use a lock file beside {}: {cause}", self.path.display())))
    }

    fn unlock(&mut self, key: i64) -> Result<()> {
        if let Some(locks) = &mut self.locks {
            locks.unlock(key);
        }
        Ok(())
    }
}
