//! The engine for PostgreSQL.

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
use super::{Capabilities, Engine, Privileges, RowSize};

pub struct Postgres;

impl Engine for Postgres {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            has_transactional_ddl: true,
            has_temporary_tables: true,
            has_concurrent_writers: true,
            has_server_wide_locks: false,
            has_hash_joins: true,
            has_slow_inserts: false,
            compares_text_timestamps: false,
            checks_keys_row_by_row: false,
            reuses_ids: false,
            has_schemas: true,
            default_schema: Some("public"),
            max_joins: usize::MAX,
            max_row_size: RowSize { inline: 7900, declared: usize::MAX },
        }
    }

    fn privileges(&self) -> Option<&dyn Privileges> {
        Some(self)
    }
}
