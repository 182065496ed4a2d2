//! Reconciles the stored rows with an edited feed file, or refuses the edit.
//!
//! The ledger has each table's mapping as of its last merge. Where the plan's mapping differs, `refusals` stops edits
//! that would duplicate rows, `checksums` and the history are brought up to date, and `overlap` allows for the columns
//! that older rows lack. `former_key` finds the rows that were stored under a shorter key.

mod abandoned;
mod checksums;
mod former_key;
mod overlap;
mod pinned;
mod refusals;
mod review;
mod table_review;

pub use abandoned::abandoned_columns;
pub use former_key::{DocumentDigest, FormerRows, document_digest};
pub use pinned::keep_pinned_types;
pub use review::{apply_revision, review};
