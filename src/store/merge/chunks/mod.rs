//! Merges in chunks: the change set is committed first and then applied one chunk at a time, so the merge can be
//! resumed.

mod progress;
mod writer;

pub use progress::{ChunkedMerge, abandon, drop_change_sets, enter};
pub use writer::write;
