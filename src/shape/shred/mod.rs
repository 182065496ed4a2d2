//! Shreds XML events into validated rows, one for each element that has a table.

mod batches;
mod binding;
mod content;
mod folder;
mod observer;
mod outstanding;
mod shredder;
mod store;

pub use outstanding::RetryRecords;
pub use shredder::{ForkedFile, ShredConfig, ShredResult, Shredder};
