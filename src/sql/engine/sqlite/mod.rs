//! The engine for embedded SQLite.

mod cascades;
mod catalog;
mod columns;
mod connection;
mod ddl;
mod errors;
mod locks;
mod order;
mod sql;
mod types;
mod url;
mod values;

pub use connection::SqliteConnection;

pub use self::url::{path_of, warn_of_misleading_name};
use super::{Capabilities, Engine, Privileges, RowSize};

pub struct Sqlite;

impl Engine for Sqlite {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            has_transactional_ddl: true,
            has_temporary_tables: true,
            has_concurrent_writers: false,
            has_server_wide_locks: false,
            has_hash_joins: false,
            has_slow_inserts: false,
            compares_text_timestamps: true,
            checks_keys_row_by_row: false,
            reuses_ids: true,
            has_schemas: false,
            default_schema: Some("main"),
            max_joins: 61,
            max_row_size: RowSize { inline: 7900, declared: usize::MAX },
        }
    }

    fn privileges(&self) -> Option<&dyn Privileges> {
        None
    }
}
