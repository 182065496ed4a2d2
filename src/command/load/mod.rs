//! `stage` and `load`. Consecutive files of one feed go through the steps together, as a group,
//! so that many small files cost little more than one large one.

mod admission;
mod grouping;
mod loader;
mod repeats;

pub use grouping::MAX_FILES;
pub use loader::{LoadOptions, Loader};
