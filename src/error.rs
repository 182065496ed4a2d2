//! What stops a whole run. What is wrong with one file is a [`crate::problem::Problem`].

/// Sorted by what the user should do next.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The arguments, the feed or the XSD must change.
    #[error("{0}")]
    Usage(String),
    /// The database failed, so a retry may help.
    #[error("{0}")]
    Database(String),
    /// The database refused a value or a row, so a retry will not help.
    #[error("{0}")]
    Data(String),
    /// The disk failed, so a retry may help.
    #[error("{0}")]
    Disk(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn thread(cause: std::io::Error) -> Self {
        Self::Disk(format!("cannot start a thread: {cause}"))
    }

    pub fn temporary_file(cause: std::io::Error) -> Self {
        let folder = std::env::temp_dir();
        Self::Disk(format!("cannot use a temporary file in {}: {cause}", folder.display()))
    }
}
