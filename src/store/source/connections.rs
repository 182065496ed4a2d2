//! The two databases of a sync.

use crate::error::Error;
use crate::sql::db::Db;

pub struct Connections {
    pub target: Db,
    pub source: Db,
}

/// Attributes an error to the source. The error becomes transient, since a failing source blocks no load.
pub fn in_source(error: Error) -> Error {
    match error {
        Error::Database(cause) | Error::Data(cause) | Error::SetUp(cause) => {
            Error::Database(format!("the source failed: {cause}"))
        }
        other => other,
    }
}
