//! A MySQL connection through sqlx. Rows are written by multi-row INSERTs, since LOAD DATA silently truncates values.

use futures_util::TryStreamExt;
use sqlx::mysql::{MySqlArguments, MySqlColumn, MySqlConnectOptions, MySqlConnection, MySqlQueryResult};
use sqlx::{Arguments, AssertSqlSafe, Column, Executor, Row, SqlSafeStr, Statement, TypeInfo};
use tokio::runtime::Runtime;

use super::Mysql;
use super::errors::{classify, is_wrong_login};
use super::types::decimal_size;
use crate::error::{Error, Result};
use crate::sql::engine::connection::{ColumnBinding, Connection, PageCollector, first_column};
use crate::sql::engine::server::{self, ServerUrl};
use crate::sql::engine::standard::{insert_target, parse, timestamp_text};
use crate::table::{StoredColumn, TableName};
use crate::value::{Capacity, ColumnType, Rows, Value};

/// The bytes of a packet that are reserved for everything but the values of a row.
const PACKET_OVERHEAD: usize = 64 << 10;
const ROWS_PER_STATEMENT: usize = 500;
const MAX_PARAMETERS: usize = 65_535;
const BYTES_PER_STATEMENT: usize = 1 << 20;

/// Strict mode makes the server refuse a value that it would otherwise truncate, and an id of 0 stays 0. No global
/// setting may shorten a result or sort checksums by their first bytes. READ COMMITTED keeps a merge from locking
/// the staging rows that other processes are adding to.
const SESSION: [&str; 2] = [
    "SET SESSION sql_mode = \
     'ANSI_QUOTES,NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION,NO_AUTO_VALUE_ON_ZERO', \
     autocommit = 1, sql_safe_updates = 0, sql_big_selects = 1, sql_select_limit = 18446744073709551615, \
     sql_auto_is_null = 0, max_sort_length = 1024, sort_buffer_size = 8388608, optimizer_search_depth = 0",
    "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
];
/// MySQL and MariaDB have different names for this setting.
const REQUIRES_PRIMARY_KEY: &str =
    "SHOW VARIABLES WHERE variable_name IN ('sql_require_primary_key', 'innodb_force_primary_key') AND value = 'ON'";

pub struct MysqlConnection {
    connection: MySqlConnection,
    runtime: Runtime,
    packet_bytes: usize,
}

impl MysqlConnection {
    pub fn open(url: &ServerUrl) -> Result<(Self, &'static Mysql)> {
        if url.0.path().len() <= 1 {
            return Err(Error::Usage(format!("the URL {url} names no database")));
        }
        let adjust = |options: MySqlConnectOptions| options.charset("utf8mb4").timezone("+00:00".to_owned());
        let (runtime, connection) = server::connect(url, adjust, classify, is_wrong_login)?;
        let mut mysql = Self { connection, runtime, packet_bytes: usize::MAX };
        SESSION.iter().try_for_each(|sql| mysql.execute(sql).map(drop))?;
        let is_mariadb = mysql.integer("SELECT version() LIKE '%MariaDB%'")? == Some(1);
        if is_mariadb {
            // The subquery cache compares by the column's collation, so it can ignore case.
            mysql.execute("SET SESSION optimizer_switch = 'subquery_cache=off'")?;
        }
        if let Some(bytes) = mysql.integer("SELECT @@max_allowed_packet")? {
            mysql.packet_bytes = bytes.try_into().unwrap_or(usize::MAX);
        }
        let requires_primary_key = !first_column(&mut mysql, REQUIRES_PRIMARY_KEY, ColumnType::Text)?.is_empty();
        Ok((mysql, Mysql::of_server(is_mariadb, requires_primary_key)))
    }

    fn integer(&mut self, sql: &str) -> Result<Option<i64>> {
        Ok(first_column(self, sql, ColumnType::BigInt)?.first().and_then(|row| row.get(0).as_integer()))
    }

    fn run(&mut self, sql: &str) -> Result<MySqlQueryResult> {
        self.runtime.block_on(self.connection.execute(AssertSqlSafe(sql))).map_err(classify)
    }
}

impl Connection for MysqlConnection {
    fn capacity(&self) -> Capacity {
        Capacity {
            engine: "MySQL",
            infinity: false,
            nan: false,
            digits: |column| {
                let (precision, scale) = decimal_size(column);
                (precision - scale, scale)
            },
            row_bytes: (self.packet_bytes.saturating_sub(PACKET_OVERHEAD), "the server's max_allowed_packet"),
            ..Capacity::UNLIMITED
        }
    }

    fn execute(&mut self, sql: &str) -> Result<u64> {
        self.run(sql).map(|done| done.rows_affected())
    }

    /// A statement with no parameters is answered in text, which is exact for every type.
    fn query(&mut self, sql: &str, collector: &mut PageCollector<'_>) -> Result<()> {
        self.runtime.block_on(async {
            let mut rows = self.connection.fetch(AssertSqlSafe(sql));
            while let Some(row) = rows.try_next().await.map_err(classify)? {
                for (index, &wanted) in collector.types.iter().enumerate() {
                    collector.rows.push(
                        match row.try_get_unchecked::<Option<&[u8]>, usize>(index).map_err(classify)? {
                            None => Value::Null,
                            Some(bytes) if matches!(wanted, ColumnType::Binary | ColumnType::Checksum) => {
                                Value::Bytes(bytes)
                            }
                            Some(bytes) => {
                                str::from_utf8(bytes).map_or(Value::Bytes(bytes), |text| parse(text, wanted))
                            }
                        },
                    );
                }
                collector.end_row()?;
            }
            Ok(())
        })
    }

    fn describe(&mut self, sql: &str) -> Result<Vec<(String, String)>> {
        let prepared = self.runtime.block_on(self.connection.prepare(AssertSqlSafe(sql).into_sql_str()));
        let describe = |column: &MySqlColumn| (column.name().to_owned(), column.type_info().name().to_lowercase());
        Ok(prepared.map_err(classify)?.columns().iter().map(describe).collect())
    }

    fn insert(&mut self, table: &TableName, bindings: &[ColumnBinding<'_>], rows: &Rows) -> Result<u64> {
        let max_rows = ROWS_PER_STATEMENT.min(MAX_PARAMETERS / bindings.len().max(1));
        let size = |row: crate::value::Row<'_>| bindings.iter().map(|&(_, index)| row.get(index).size()).sum::<usize>();
        let mut rows = rows.iter().map(|row| (row, size(row))).peekable();
        let mut written = 0;
        while rows.peek().is_some() {
            let mut arguments = MySqlArguments::default();
            let mut count = 0;
            let mut bytes = 0;
            while let Some((row, size)) =
                rows.next_if(|&(_, size)| count == 0 || (count < max_rows && bytes + size <= BYTES_PER_STATEMENT))
            {
                for &(column, index) in bindings {
                    bind(&mut arguments, row.get(index), column).map_err(|cause| Error::Data(cause.to_string()))?;
                }
                count += 1;
                bytes += size;
            }
            let sql = format!("INSERT {}", insert_target(table, bindings, count));
            let statement = sqlx::query_with(AssertSqlSafe(sql), arguments).persistent(count == max_rows);
            written +=
                self.runtime.block_on(statement.execute(&mut self.connection)).map_err(classify)?.rows_affected();
        }
        Ok(written)
    }

    fn insert_returning(&mut self, sql: &str, key: &StoredColumn) -> Result<Rows> {
        let id = self.run(sql)?.last_insert_id();
        if id == 0 {
            return Err(Error::Data(format!(
                "MySQL does not say which {} a new row got, since the column is not AUTO_INCREMENT",
                key.name
            )));
        }
        let mut rows = Rows::new(1);
        rows.push(Value::count(id));
        Ok(rows)
    }

    fn begin(&mut self) -> Result<()> {
        self.execute("BEGIN").map(drop)
    }

    fn end(&mut self, commit: bool) -> Result<()> {
        self.execute(if commit { "COMMIT" } else { "ROLLBACK" }).map(drop)
    }

    fn lock(&mut self, key: i64, wait: bool) -> Result<bool> {
        loop {
            match self.integer(&format!("SELECT get_lock('xmlstage_{key:016x}', {})", if wait { 60 } else { 0 }))? {
                Some(0) if wait => {}
                Some(taken) => return Ok(taken == 1),
                None => return Err(Error::Database("the wait for a lock was cancelled".to_owned())),
            }
        }
    }

    fn unlock(&mut self, key: i64) -> Result<()> {
        self.execute(&format!("DO release_lock('xmlstage_{key:016x}')")).map(drop)
    }
}

fn bind(
    arguments: &mut MySqlArguments,
    value: Value<'_>,
    column: &StoredColumn,
) -> Result<(), sqlx::error::BoxDynError> {
    match value {
        // A parameter keeps its type from one statement to the next, which spares the server preparing it again.
        Value::Null if matches!(column.column_type, ColumnType::Integer | ColumnType::BigInt) => {
            arguments.add(None::<i64>)
        }
        Value::Null => arguments.add(None::<&str>),
        Value::Text(text) => arguments.add(text),
        _ if column.column_type.is_text() => arguments.add(value.to_string()),
        Value::Integer(number) => arguments.add(number),
        Value::Double(number) => arguments.add(number),
        Value::Boolean(truth) => arguments.add(truth),
        Value::Decimal(_) | Value::Date(_) => arguments.add(value.to_string()),
        Value::Timestamp(micros) => arguments.add(timestamp_text(micros)),
        Value::Bytes(bytes) => arguments.add(bytes),
    }
}
