//! A throwaway database, and its values spelt the same on every engine.

use std::cell::RefCell;
use std::error::Error;
use std::path::Path;
use std::time::Duration;

use rusqlite::types::ValueRef;
use sqlx::mysql::MySqlConnection;
use sqlx::postgres::PgConnection;
use sqlx::{AssertSqlSafe, Column, Connection, Executor, Row, TypeInfo};
use tokio::runtime::{Builder, Runtime};

use super::Engine;

/// `None` is NULL.
pub type Cells = Vec<Option<String>>;
type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub struct Database {
    pub url: String,
    engine: Engine,
    name: String,
    /// Opened on first use, so that a SQLite file exists only if the program made it.
    session: RefCell<Option<Session>>,
}

impl Database {
    /// `folder` has a random name, which the database shares.
    pub fn create(engine: Engine, folder: &Path, encoding: &str) -> Self {
        let name = folder.file_name().unwrap().to_string_lossy().to_lowercase();
        let url = if engine == Engine::Sqlite {
            folder.join("test.db").to_string_lossy().into_owned()
        } else {
            let options = match (engine, encoding) {
                (Engine::Postgres, "UTF8") => "TEMPLATE template0 ENCODING 'UTF8'".to_owned(),
                (Engine::Postgres, _) => format!("TEMPLATE template0 ENCODING '{encoding}' LOCALE 'C'"),
                _ => String::new(),
            };
            administer(engine, &format!("CREATE DATABASE {name} {options}"))
                .unwrap_or_else(|cause| panic!("cannot make a database on {}: {cause}", engine.name()));
            let mut url = engine.admin_url().unwrap();
            url.set_path(&name);
            url.into()
        };
        Self { url, engine, name, session: RefCell::new(None) }
    }

    pub fn query(&self, sql: &str) -> Result<Vec<Cells>> {
        let mut session = self.session.borrow_mut();
        match &mut *session {
            Some(session) => session.query(sql),
            None => session.insert(Session::open(self.engine, &self.url)?).query(sql),
        }
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        self.session.take();
        let options = match self.engine {
            Engine::Sqlite => return,
            Engine::Postgres => "WITH (FORCE)",
            Engine::Mysql => "",
        };
        if let Err(cause) = administer(self.engine, &format!("DROP DATABASE {} {options}", self.name)) {
            eprintln!("the database {} is left behind on {}: {cause}", self.name, self.engine.name());
        }
    }
}

fn administer(engine: Engine, sql: &str) -> Result<()> {
    Session::open(engine, engine.admin_url().ok_or("no URL is set")?.as_str())?.query(sql).map(drop)
}

enum Session {
    Sqlite(rusqlite::Connection),
    Postgres(PgConnection, Runtime),
    Mysql(MySqlConnection, Runtime),
}

impl Session {
    fn open(engine: Engine, url: &str) -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let (mut session, setup) = match engine {
            Engine::Sqlite => {
                let connection = rusqlite::Connection::open(url)?;
                connection.busy_timeout(Duration::from_secs(60))?;
                // Otherwise a quoted name that is no column's would pass as a string.
                connection.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
                (Self::Sqlite(connection), "PRAGMA foreign_keys = ON")
            }
            Engine::Postgres => {
                (Self::Postgres(runtime.block_on(PgConnection::connect(url))?, runtime), "SET TIME ZONE 'UTC'")
            }
            Engine::Mysql => (
                Self::Mysql(runtime.block_on(MySqlConnection::connect(url))?, runtime),
                "SET sql_mode = 'ANSI_QUOTES,PIPES_AS_CONCAT,NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES'",
            ),
        };
        session.query(setup)?;
        Ok(session)
    }

    /// The servers answer a statement with no parameters in text, which is exact for every type.
    fn query(&mut self, sql: &str) -> Result<Vec<Cells>> {
        match self {
            Self::Sqlite(connection) => {
                let mut statement = connection.prepare(sql)?;
                let width = statement.column_count();
                let rows =
                    statement.query_map([], |row| (0..width).map(|i| row.get_ref(i).map(spell_sqlite)).collect());
                Ok(rows?.collect::<rusqlite::Result<_>>()?)
            }
            Self::Postgres(connection, runtime) => {
                spell_rows(&runtime.block_on(connection.fetch_all(AssertSqlSafe(sql)))?, |row, index| {
                    Ok(row.try_get_unchecked::<Option<String>, _>(index)?)
                })
            }
            Self::Mysql(connection, runtime) => {
                spell_rows(&runtime.block_on(connection.fetch_all(AssertSqlSafe(sql)))?, |row, index| {
                    let bytes = row.try_get_unchecked::<Option<&[u8]>, _>(index)?;
                    Ok(bytes.map(|bytes| str::from_utf8(bytes).map_or_else(|_| hex(bytes), str::to_owned)))
                })
            }
        }
    }
}

fn spell_rows<R: Row>(rows: &[R], text: impl Fn(&R, usize) -> Result<Option<String>>) -> Result<Vec<Cells>> {
    let cell = |row: &R, column: &<R::Database as sqlx::Database>::Column| {
        Ok(text(row, column.ordinal())?.map(|text| spell(column.type_info().name(), &text)))
    };
    rows.iter().map(|row| row.columns().iter().map(|column| cell(row, column)).collect()).collect()
}

fn spell(type_name: &str, text: &str) -> String {
    match type_name {
        "BOOL" => u8::from(text == "t").to_string(),
        "NUMERIC" | "DECIMAL" if text.contains('.') => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        "FLOAT8" | "DOUBLE" => text.parse::<f64>().unwrap().to_string(),
        "TIMESTAMPTZ" | "TIMESTAMP" | "DATETIME" => match text.trim_end_matches("+00").split_once('.') {
            Some((seconds, "000000")) => seconds.to_owned(),
            Some((seconds, fraction)) => format!("{seconds}.{fraction:0<6}"),
            None => text.trim_end_matches("+00").to_owned(),
        },
        "BYTEA" => text.trim_start_matches("\\x").to_owned(),
        _ => text.to_owned(),
    }
}

fn spell_sqlite(value: ValueRef<'_>) -> Option<String> {
    match value {
        ValueRef::Null => None,
        ValueRef::Integer(number) => Some(number.to_string()),
        ValueRef::Real(number) => Some(number.to_string()),
        ValueRef::Text(text) => Some(String::from_utf8_lossy(text).into_owned()),
        ValueRef::Blob(bytes) => Some(hex(bytes)),
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
