//! A PostgreSQL connection through sqlx. Rows are written by binary COPY.

use futures_util::TryStreamExt;
use sqlx::postgres::{PgColumn, PgConnectOptions, PgConnection};
use sqlx::{AssertSqlSafe, Column, Executor, Row, SqlSafeStr, Statement, ValueRef};
use tokio::runtime::Runtime;

use super::errors::{classify, is_wrong_login};
use super::{Postgres, binary};
use crate::error::{Error, Result};
use crate::read::xml::encoding_named;
use crate::sql::engine::connection::{ColumnBinding, Connection, PageCollector, first_column};
use crate::sql::engine::server::{self, ServerUrl};
use crate::sql::engine::{Expressions, standard};
use crate::sql::{Ident, Sql};
use crate::table::{StoredColumn, TableName};
use crate::value::{Capacity, ColumnType, Repertoire, Rows, Value};

/// COPY data is sent in chunks of this size, so that the server works while the next is encoded.
const CHUNK_BYTES: usize = 64 << 10;

/// The merge's statements are planned once and run once, so compiling them never pays. Statistics
/// on ids need few samples, and the index pages that a merge reads are mostly cached.
const SESSION: &str = "SET standard_conforming_strings = on; SET client_min_messages = error; SET jit = off; \
    SET work_mem = '64MB'; SET temp_buffers = '256MB'; SET default_statistics_target = 10; SET random_page_cost = 1.1; \
    SET default_transaction_isolation = 'read committed'; SET extra_float_digits = 2";

pub struct PostgresConnection {
    connection: PgConnection,
    runtime: Runtime,
    repertoire: Repertoire,
}

impl PostgresConnection {
    pub fn open(url: &ServerUrl) -> Result<Self> {
        let adjust = |options: PgConnectOptions| {
            // PgBouncer refuses this as a start-up parameter, so it is set with the session.
            let options = options.extra_float_digits(None);
            if options.get_application_name().is_some() { options } else { options.application_name("xmlstage") }
        };
        let (runtime, connection) = server::connect(url, adjust, classify, is_wrong_login)?;
        let mut postgres = Self { connection, runtime, repertoire: Repertoire::Unicode };
        postgres.execute(SESSION)?;
        // Lets the server see that a killed process is gone, and free its locks, in the middle of a
        // long statement. Releases before 14, and those for Windows, do not have the setting.
        let _ = postgres.execute("SET client_connection_check_interval = '1s'");
        let encoding = first_column(&mut postgres, "SELECT current_setting('server_encoding')", ColumnType::Text)?;
        if let Some(encoding) = encoding.first() {
            postgres.repertoire = repertoire(encoding.text(0)?);
        }
        Ok(postgres)
    }
}

fn repertoire(encoding: &str) -> Repertoire {
    // PostgreSQL's own names are labels of the Encoding Standard once they are spelt out.
    let label = encoding.replace("WIN", "cp").replace("ISO_8859_", "iso-8859-").replace("KOI8", "koi8-");
    match encoding {
        "UTF8" => Repertoire::Unicode,
        "SQL_ASCII" => Repertoire::Bytes,
        "LATIN1" => Repertoire::Latin1,
        _ => Repertoire::Legacy(encoding_named(&label).filter(|encoding| encoding.is_single_byte())),
    }
}

impl Connection for PostgresConnection {
    fn capacity(&self) -> Capacity {
        Capacity {
            engine: "PostgreSQL",
            nul: false,
            digits: |_| (131_072, 16_383),
            repertoire: self.repertoire,
            ..Capacity::UNLIMITED
        }
    }

    fn execute(&mut self, sql: &str) -> Result<u64> {
        self.runtime
            .block_on(self.connection.execute(AssertSqlSafe(sql)))
            .map(|done| done.rows_affected())
            .map_err(classify)
    }

    fn query(&mut self, sql: &str, collector: &mut PageCollector<'_>) -> Result<()> {
        self.runtime.block_on(async {
            let mut rows = sqlx::query(AssertSqlSafe(sql)).persistent(false).fetch(&mut self.connection);
            let mut scratch = String::new();
            let mut oids = Vec::<u32>::new();
            while let Some(row) = rows.try_next().await.map_err(classify)? {
                if oids.is_empty() {
                    oids.extend(row.columns().iter().map(|column| column.type_info().oid().map_or(0, |oid| oid.0)));
                }
                for (index, (&wanted, &oid)) in collector.types.iter().zip(&oids).enumerate() {
                    let raw = row.try_get_raw(index).map_err(classify)?;
                    let value = match raw.as_bytes() {
                        Ok(bytes) if !raw.is_null() => binary::decode(bytes, oid, wanted, &mut scratch),
                        _ => Some(Value::Null),
                    };
                    collector.rows.push(
                        value.ok_or_else(|| Error::Data(format!("PostgreSQL sent a value that is no {wanted}")))?,
                    );
                }
                collector.end_row()?;
            }
            Ok(())
        })
    }

    /// A type is given by its oid.
    fn describe(&mut self, sql: &str) -> Result<Vec<(String, String)>> {
        let prepared = self.runtime.block_on(self.connection.prepare(AssertSqlSafe(sql).into_sql_str()));
        let oid = |column: &PgColumn| column.type_info().oid().map_or(0, |oid| oid.0).to_string();
        Ok(prepared.map_err(classify)?.columns().iter().map(|column| (column.name().to_owned(), oid(column))).collect())
    }

    fn insert(&mut self, table: &TableName, bindings: &[ColumnBinding<'_>], rows: &Rows) -> Result<u64> {
        let sql = sql!("COPY {table} {} FROM STDIN (FORMAT binary)", standard::column_list(bindings), table);
        self.runtime.block_on(async {
            let mut copy = self.connection.copy_in_raw(sql.as_str()).await.map_err(classify)?;
            let mut chunk = binary::HEADER.to_vec();
            for row in rows.iter() {
                chunk.extend((bindings.len() as i16).to_be_bytes());
                for &(column, index) in bindings {
                    if binary::encode(row.get(index), column.column_type, &mut chunk).is_none() {
                        // Dropping a COPY without aborting it leaves the connection unusable.
                        copy.abort("a value does not match its column").await.map_err(classify)?;
                        return Err(Error::Usage(format!(
                            "the column {table}.{} has a type that was not expected, {}",
                            column.name, column.declared
                        )));
                    }
                }
                if chunk.len() >= CHUNK_BYTES {
                    copy.send(chunk.as_slice()).await.map_err(classify)?;
                    chunk.clear();
                }
            }
            chunk.extend(binary::TRAILER);
            copy.send(chunk).await.map_err(classify)?;
            copy.finish().await.map_err(classify)
        })
    }

    fn insert_returning(&mut self, sql: &str, key: &StoredColumn) -> Result<Rows> {
        let returned = Postgres.read(&Sql::of(Ident(&key.name)), key);
        first_column(self, &format!("{sql} RETURNING {returned}"), key.column_type)
    }

    fn begin(&mut self) -> Result<()> {
        self.execute("BEGIN").map(drop)
    }

    fn end(&mut self, commit: bool) -> Result<()> {
        self.execute(if commit { "COMMIT" } else { "ROLLBACK" }).map(drop)
    }

    fn lock(&mut self, key: i64, wait: bool) -> Result<bool> {
        if wait {
            return self.execute(&format!("SELECT pg_advisory_lock({key})")).map(|_| true);
        }
        // The tag of a SELECT counts its rows.
        self.execute(&format!("SELECT WHERE pg_try_advisory_lock({key})")).map(|rows| rows == 1)
    }

    fn unlock(&mut self, key: i64) -> Result<()> {
        self.execute(&format!("SELECT pg_advisory_unlock({key})")).map(drop)
    }
}
