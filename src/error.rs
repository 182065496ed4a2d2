//! Errors that stop a whole run. A fault in one file is a [`crate::problem::Problem`].

use std::panic::Location;

use crate::problem::{Position, Problem, Violation};

/// An error, classified by what the user should do next.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The arguments, the feed or the XSD must change.
    #[error("{0}")]
    Usage(String),
    /// The database refused a statement whatever its rows, so a privilege or a table's definition must change.
    #[error("{0}")]
    SetUp(String),
    /// The database had a transient failure: a lost connection, a lock, a deadlock or a full disk.
    #[error("{0}")]
    Database(String),
    /// The database refused a value or a row, so a retry will not help.
    #[error("{0}")]
    Data(String),
    /// Like [`Self::Data`], with the location of the row in its file.
    #[error("{}", .0.violation.message)]
    RefusedRow(Box<Problem>),
    /// The disk or the network failed, so a retry may help.
    #[error("{0}")]
    Disk(String),
    #[error("interrupted; what was not committed is rolled back")]
    Interrupted,
    /// An invariant of the program is broken, so the work stops before it stores a guess.
    #[error("internal error at {location}: {reason}; please report it")]
    Internal { reason: String, location: &'static Location<'static> },
    /// A worker cannot process its piece of a file, so the piece is read sequentially. This error never ends a run.
    #[error("internal error: a piece of a file cannot be read apart; please report it")]
    Indivisible,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// A usage error for a violation that has no location in a file.
    pub fn refusal(violation: Violation) -> Self {
        Self::Usage([violation.message].into_iter().chain(violation.hint).collect::<Vec<String>>().join("; "))
    }

    /// Whether the same work may succeed later with nothing changed. No other error leaves a load `staged`.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Database(_) | Self::Disk(_) | Self::Interrupted)
    }

    /// Returns the same kind of error with another message.
    pub fn reworded(self, reword: impl FnOnce(String) -> String) -> Self {
        match self {
            Self::Usage(message) => Self::Usage(reword(message)),
            Self::SetUp(message) => Self::SetUp(reword(message)),
            Self::Database(message) => Self::Database(reword(message)),
            Self::Data(message) => Self::Data(reword(message)),
            Self::Disk(message) => Self::Disk(reword(message)),
            Self::Internal { reason, location } => Self::Internal { reason: reword(reason), location },
            Self::Interrupted | Self::Indivisible => self,
            Self::RefusedRow(mut problem) => {
                problem.violation.message = reword(problem.violation.message);
                Self::RefusedRow(problem)
            }
        }
    }

    /// Converts the error to the problem that fails a load. The rule `feed` says that the file itself is not at fault.
    pub fn to_problem(&self) -> Problem {
        let rule = match self {
            Self::RefusedRow(problem) => return (**problem).clone(),
            Self::Usage(_) | Self::SetUp(_) | Self::Internal { .. } | Self::Indivisible => "feed",
            Self::Database(_) | Self::Data(_) | Self::Disk(_) => "database",
            Self::Interrupted => "interrupted",
        };
        Violation::new(rule, self.to_string()).at(Position::default(), "")
    }

    pub fn damaged_ledger(what: impl std::fmt::Display) -> Self {
        Self::Usage(format!("the ledger is damaged: {what}"))
    }

    /// Creates an [`Self::Internal`] error with the caller's source location.
    #[cold]
    #[track_caller]
    pub fn internal(reason: impl std::fmt::Display) -> Self {
        Self::Internal { reason: reason.to_string(), location: Location::caller() }
    }

    pub fn thread(cause: std::io::Error) -> Self {
        Self::Disk(format!("cannot start a thread: {cause}"))
    }

    pub fn temporary_file(cause: std::io::Error) -> Self {
        let folder = std::env::temp_dir();
        Self::Disk(format!("cannot use a temporary file in {}: {cause}", folder.display()))
    }
}
