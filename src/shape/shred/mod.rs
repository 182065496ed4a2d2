//! Events to validated rows, one for each element that has a table.

mod batches;
mod binding;
mod shredder;
mod store;

pub use batches::{Batch, Rejected, Sink};
pub use shredder::{Outstanding, Shredded, Shredder};
