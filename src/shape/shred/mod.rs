//! Events to validated rows, one for each element that has a table.

mod batches;
mod binding;
mod content;
mod folder;
mod observer;
mod outstanding;
mod shredder;
mod store;

pub use outstanding::Outstanding;
pub use shredder::{Blueprint, ForkedFile, Shredded, Shredder};
