//! The engine for MySQL and MariaDB.

mod cascades;
mod catalog;
mod columns;
mod connection;
mod ddl;
mod errors;
mod sql;
mod types;
mod url;

pub use connection::MysqlConnection;

pub use self::url::{URL_OPTIONS, with_host};
use super::{Capabilities, Engine, Privileges, RowSize};

pub struct Mysql {
    is_mariadb: bool,
    requires_primary_key: bool,
}

/// The engine to use without a connection, as for a DDL script. MySQL and MariaDB accept the same DDL.
pub const MYSQL: Mysql = Mysql { is_mariadb: false, requires_primary_key: false };

impl Mysql {
    fn of_server(is_mariadb: bool, requires_primary_key: bool) -> &'static Self {
        match (is_mariadb, requires_primary_key) {
            (false, false) => &MYSQL,
            (false, true) => &Self { is_mariadb: false, requires_primary_key: true },
            (true, false) => &Self { is_mariadb: true, requires_primary_key: false },
            (true, true) => &Self { is_mariadb: true, requires_primary_key: true },
        }
    }
}

impl Engine for Mysql {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            has_transactional_ddl: false,
            // MySQL cannot open a temporary table twice in a statement, and MariaDB cannot in all statements.
            has_temporary_tables: false,
            has_concurrent_writers: true,
            has_server_wide_locks: true,
            has_hash_joins: false,
            has_slow_inserts: true,
            compares_text_timestamps: false,
            checks_keys_row_by_row: true,
            reuses_ids: false,
            has_schemas: false,
            default_schema: None,
            max_joins: 61,
            max_row_size: RowSize { inline: 7900, declared: 64_000 },
        }
    }

    /// A grant on the database covers all its tables, and no table can be exempted.
    fn privileges(&self) -> Option<&dyn Privileges> {
        None
    }
}
