//! Classifies SQLite's errors as transient, set-up or data errors.
//! Most errors have one general code, so the class depends on whether the statement had begun to run.

use std::path::Path;

use rusqlite::ErrorCode;

use crate::error::Error;

pub enum Failure {
    /// The schema does not allow the statement, for example because its table is a view.
    Preparing(rusqlite::Error),
    /// A row was refused: by a constraint, a trigger or the expression of an index.
    Running(rusqlite::Error),
}

impl From<rusqlite::Error> for Failure {
    fn from(cause: rusqlite::Error) -> Self {
        Self::Running(cause)
    }
}

impl Failure {
    pub fn into_error(self, database: &Path) -> Error {
        let (Self::Preparing(cause) | Self::Running(cause)) = &self;
        let message = match cause {
            // This error's `Display` would repeat the whole statement.
            rusqlite::Error::SqlInputError { msg, .. } => format!("{}: {msg}", database.display()),
            _ => format!("{}: {cause}", database.display()),
        };
        match (cause.sqlite_error_code(), &self) {
            (Some(code), _) if is_transient(code) => Error::Database(message),
            (Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase), _) => Error::SetUp(message),
            (_, Self::Preparing(_)) => Error::SetUp(message),
            (_, Self::Running(_)) => Error::Data(message),
        }
    }
}

fn is_transient(code: ErrorCode) -> bool {
    use ErrorCode as E;
    let is_lock = matches!(code, E::DatabaseBusy | E::DatabaseLocked | E::FileLockingProtocolFailed | E::SchemaChanged);
    let is_disk = matches!(code, E::SystemIoFailure | E::DiskFull | E::CannotOpen | E::ReadOnly | E::PermissionDenied);
    is_lock || is_disk || matches!(code, E::OutOfMemory | E::OperationInterrupted)
}
