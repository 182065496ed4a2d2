//! `stage` and `load`. Consecutive files of one feed go through the steps together, as a group,
//! so that many small files cost little more than one large one.

mod admission;
mod grouping;
mod loader;
mod repeats;
mod stagers;

pub use grouping::{MAX_BYTES, MAX_FILES};
pub use loader::{LoadOptions, Loader};
pub use stagers::{StagedFile, Stagers};
