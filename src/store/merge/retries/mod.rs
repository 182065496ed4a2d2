//! Keeps a retry from undoing what came after its records were set aside.
//!
//! A load stores the key and scope of each row that it sets aside. A later duplicate in the same file, a later load of
//! that key or a later snapshot of that scope supersedes it, and the retry then leaves the row out as stale. A row
//! whose key could not be read has no entry, and goes by the `_load_id` of the stored row. In a table with a `version`, a
//! higher version wins all the same.

mod digests;
mod earlier;
mod identity;
mod own;
mod records;
mod survey;
mod tracker;

pub use digests::Digests;
pub use own::Verdict;
pub use records::Records;
pub use tracker::{RetryNotes, Tracker};
