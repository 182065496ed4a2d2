//! PostgreSQL.

mod binary;
mod cascades;
mod catalog;
mod columns;
mod composite;
mod connection;
mod ddl;
mod errors;
mod privileges;
mod sql;
mod types;
mod url;

pub use connection::PostgresConnection;

pub use self::url::{URL_OPTIONS, with_login_as_options};
use super::{Abilities, Engine, Privileges};

pub struct Postgres;

impl Engine for Postgres {
    fn abilities(&self) -> Abilities {
        Abilities {
            has_transactional_ddl: true,
            has_temporary_tables: true,
            has_concurrent_writers: true,
            has_server_wide_locks: false,
            joins_by_hashing: true,
            takes_rows_slowly: false,
            reads_times_in_text: false,
            checks_keys_row_by_row: false,
            max_joins: usize::MAX,
        }
    }

    fn privileges(&self) -> Option<&dyn Privileges> {
        Some(self)
    }
}
