//! Unpacks input as it is delivered (folders, files, URLs, pipes, compressed streams, archives) into the bytes of
//! documents.

mod archive;
mod compression;
mod database_files;
mod file;
mod folder;
mod head;
mod read_ahead;
mod selection;
mod source;
mod streams;
mod tar_reader;
mod zip_check;

pub use file::{Alias, Input};
pub use folder::{FolderListing, SkippedEntry, expand_inputs};
pub use head::HeadBudget;
pub use selection::{HashedNames, InputSelection};
pub use source::Source;

use crate::problem::{Problem, Violation};
use crate::read::xml::Stop;

fn unreadable(cause: impl std::fmt::Display) -> Stop {
    Violation::new("read", format!("cannot read the file: {cause}")).of_file().into()
}

/// `2.xml` comes before `10.xml`.
pub fn natural_order(a: &str, b: &str) -> std::cmp::Ordering {
    natord::compare_ignore_case(a, b).then_with(|| a.cmp(b))
}

/// The problem of a file whose content differs between two passes.
pub fn changed_while_read() -> Problem {
    Violation::new("io", "the file has changed while it was being read").of_load()
}
