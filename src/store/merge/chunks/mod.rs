//! A merge in chunks: the change set is committed first, and then written a slice at a time, so that it can be resumed.

mod progress;
mod writer;

pub use progress::{Progress, abandon, drop_change_sets, enter};
pub use writer::write;
