//! Tells whether two paths lead to one file, without opening it.
//!
//! The `same_file` crate opens and closes both files, and closing any descriptor of a SQLite database drops the POSIX
//! locks that this process's connections hold on it.

use std::path::Path;

/// Returns `false` if either path does not exist.
#[cfg(unix)]
pub fn is_same_file(first: &Path, second: &Path) -> bool {
    matches!((first.metadata(), second.metadata()), (Ok(first), Ok(second)) if is_same_inode(&first, &second))
}

/// Locks on Windows belong to one handle, so opening another does no harm.
#[cfg(not(unix))]
pub fn is_same_file(first: &Path, second: &Path) -> bool {
    same_file::is_same_file(first, second).unwrap_or(false)
}

#[cfg(unix)]
pub fn is_same_inode(first: &std::fs::Metadata, second: &std::fs::Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    first.dev() == second.dev() && first.ino() == second.ino()
}

#[cfg(not(unix))]
pub fn is_same_inode(_: &std::fs::Metadata, _: &std::fs::Metadata) -> bool {
    false
}
