//! Embedded SQLite.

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

pub use connection::SqliteConnection;

pub use self::url::path_of;
use super::{Abilities, Engine, Privileges};

pub struct Sqlite;

impl Engine for Sqlite {
    fn abilities(&self) -> Abilities {
        Abilities {
            has_transactional_ddl: true,
            has_temporary_tables: true,
            has_concurrent_writers: false,
            has_server_wide_locks: false,
            joins_by_hashing: false,
            takes_rows_slowly: false,
            reads_times_in_text: true,
            checks_keys_row_by_row: false,
            max_joins: 61,
        }
    }

    fn privileges(&self) -> Option<&dyn Privileges> {
        None
    }
}
