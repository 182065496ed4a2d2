//! Makes an edited feed give right rows, or refuses it.
//!
//! The ledger has each table's mapping as of its last merge. Where the plan's differs, `refusals` turn down what would
//! double rows, `checksums` and the history are brought up to date, and `overlap` allows for the columns that older
//! rows lack.

mod abandoned;
mod checksums;
mod overlap;
mod pinned;
mod refusals;
mod review;
mod subject;

pub use abandoned::abandoned_columns;
pub use pinned::keep_pinned_types;
pub use review::{carry_out, review};
