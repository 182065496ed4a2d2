//! A connection through sqlx. Rows go in by binary COPY.

use futures_util::TryStreamExt;
use sqlx::postgres::{PgColumn, PgConnectOptions, PgConnection};
use sqlx::{AssertSqlSafe, Column, Executor, Row, SqlSafeStr, Statement, ValueRef};
use tokio::runtime::Runtime;

use super::errors::{failure, is_wrong_login};
use super::{Postgres, binary};
use crate::error::{Error, Result};
use crate::read::xml::encoding_named;
use crate::shape::table::{StoredColumn, TableName};
use crate::sql::engine::connection::{Binding, Connection, Pager, first_column};
use crate::sql::engine::url::ServerUrl;
use crate::sql::engine::{Expressions, server};
use crate::sql::{quote, quoted_list};
use crate::value::{Capacity, ColumnType, Repertoire, Rows, Value};

/// COPY data goes out in pieces of this size, so that the server works while the next is encoded.
const PIECE_BYTES: usize = 64 << 10;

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
            // PgBouncer refuses this among the parameters of the start-up, so it is set with the session.
            let options = options.extra_float_digits(None);
            if options.get_application_name().is_some() { options } else { options.application_name("xmlstage") }
        };
        let (runtime, connection) = server::connect(url, adjust, failure, is_wrong_login)?;
        let mut postgres = Self { connection, runtime, repertoire: Repertoire::Unicode };
        postgres.execute(SESSION)?;
        // Lets the server see that a killed process is gone, and free its locks, in the middle of a
        // long statement. Releases before 14, and those for Windows, do not have the setting.
        let _ = postgres.execute("SET client_connection_check_interval = '1s'");
        let encoding = first_column(&mut postgres, "SELECT current_setting('server_encoding')", ColumnType::Text)?;
        if let Some(encoding) = encoding.first() {
            postgres.repertoire = repertoire(encoding.text(0));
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
            .map_err(failure)
    }

    fn query(&mut self, sql: &str, pager: &mut Pager<'_>) -> Result<()> {
        self.runtime.block_on(async {
            let mut rows = sqlx::query(AssertSqlSafe(sql)).persistent(false).fetch(&mut self.connection);
            let (mut scratch, mut oids) = (String::new(), Vec::<u32>::new());
            while let Some(row) = rows.try_next().await.map_err(failure)? {
                if oids.is_empty() {
                    oids.extend(row.columns().iter().map(|column| column.type_info().oid().map_or(0, |oid| oid.0)));
                }
                for (index, (&wanted, &oid)) in pager.types.iter().zip(&oids).enumerate() {
                    let raw = row.try_get_raw(index).map_err(failure)?;
                    let value = match raw.as_bytes() {
                        Ok(bytes) if !raw.is_null() => binary::decode(bytes, oid, wanted, &mut scratch),
                        _ => Some(Value::Null),
                    };
                    pager.rows.push(
                        value.ok_or_else(|| Error::Data(format!("PostgreSQL sent a value that is no {wanted}")))?,
                    );
                }
                pager.end_row()?;
            }
            Ok(())
        })
    }

    /// A type is given by its oid.
    fn describe(&mut self, sql: &str) -> Result<Vec<(String, String)>> {
        let prepared = self.runtime.block_on(self.connection.prepare(AssertSqlSafe(sql).into_sql_str()));
        let oid = |column: &PgColumn| column.type_info().oid().map_or(0, |oid| oid.0).to_string();
        Ok(prepared.map_err(failure)?.columns().iter().map(|column| (column.name().to_owned(), oid(column))).collect())
    }

    fn insert(&mut self, table: &TableName, targets: &[Binding<'_>], rows: &Rows) -> Result<u64> {
        let names: Vec<&str> = targets.iter().map(|(column, _)| column.name.as_str()).collect();
        let sql = format!("COPY {} ({}) FROM STDIN (FORMAT binary)", table.sql(), quoted_list(&names));
        self.runtime.block_on(async {
            let mut copy = self.connection.copy_in_raw(&sql).await.map_err(failure)?;
            let mut piece = binary::HEADER.to_vec();
            for row in rows.iter() {
                piece.extend((targets.len() as i16).to_be_bytes());
                for &(column, index) in targets {
                    if binary::encode(row.get(index), column.column_type, &mut piece).is_none() {
                        // A COPY that is merely dropped ruins its connection.
                        copy.abort("a value does not match its column").await.map_err(failure)?;
                        return Err(Error::Usage(format!(
                            "the column {table}.{} has a type that was not expected, {}",
                            column.name, column.declared
                        )));
                    }
                }
                if piece.len() >= PIECE_BYTES {
                    copy.send(piece.as_slice()).await.map_err(failure)?;
                    piece.clear();
                }
            }
            piece.extend(binary::TRAILER);
            copy.send(piece).await.map_err(failure)?;
            copy.finish().await.map_err(failure)
        })
    }

    fn insert_returning(&mut self, sql: &str, key: &StoredColumn) -> Result<Rows> {
        first_column(self, &format!("{sql} RETURNING {}", Postgres.read(&quote(&key.name), key)), key.column_type)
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
