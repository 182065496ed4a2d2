//! Keeps a retry from undoing changes that were made after its records were rejected.
//!
//! A load stores the key and scope of each row that it rejects. A later duplicate in the same file, a later load of
//! that key or a later snapshot of that scope supersedes the row, and the retry then skips it as stale. A row whose
//! key could not be read has no entry, and is judged by the `_load_id` of the stored row. In a table with a `version`,
//! a higher version wins regardless.

mod current_file;
mod digests;
mod earlier_files;
mod identity;
mod records;
mod survey;
mod tracker;

pub use current_file::Verdict;
pub use digests::SortedDigests;
pub use records::RejectedRecords;
pub use tracker::{RetryNotes, RetryTracker};
