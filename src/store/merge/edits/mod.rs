//! Makes an edited feed give right rows, or refuses it.
//!
//! The ledger has each table's mapping as of its last merge. Where the plan's differs, `refusals` turn down what would
//! double rows, `checksums` and the history are brought up to date, and `overlap` allows for the columns that older
//! rows lack. `former_key` finds the rows that were stored under a shorter key.

mod abandoned;
mod checksums;
mod former_key;
mod overlap;
mod pinned;
mod refusals;
mod review;
mod subject;

pub use abandoned::abandoned_columns;
pub use former_key::{Digest, FormerRows, document_digest};
pub use pinned::keep_pinned_types;
pub use review::{carry_out, review};
