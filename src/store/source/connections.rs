//! The two databases of a sync.

use crate::error::Error;
use crate::sql::db::Db;

pub struct Connections {
    pub target: Db,
    pub source: Db,
}

/// Says which of the two databases an error comes from. A source that fails holds up no load, so any run may try again.
pub fn in_source(error: Error) -> Error {
    match error {
        Error::Database(cause) | Error::Data(cause) | Error::SetUp(cause) => {
            Error::Database(format!("the source failed: {cause}"))
        }
        other => other,
    }
}
