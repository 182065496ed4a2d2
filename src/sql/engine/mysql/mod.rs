//! MySQL and MariaDB.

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
use super::{Abilities, Engine, Privileges};

pub struct Mysql {
    is_mariadb: bool,
    requires_primary_key: bool,
}

/// For a script, since MySQL and MariaDB take the same DDL.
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
    fn abilities(&self) -> Abilities {
        Abilities {
            has_transactional_ddl: false,
            // MySQL cannot open one twice in a statement, and MariaDB cannot in all statements.
            has_temporary_tables: false,
            has_concurrent_writers: true,
            has_server_wide_locks: true,
            joins_by_hashing: false,
            takes_rows_slowly: true,
            reads_times_in_text: false,
            checks_keys_row_by_row: true,
            max_joins: 61,
        }
    }

    /// A grant on the database covers all its tables, and no table can be exempted.
    fn privileges(&self) -> Option<&dyn Privileges> {
        None
    }
}
