//! The destination of `stage` and `load`. Consecutive files of one feed go through the steps together, as a group,
//! so that many small files cost little more than one large one.

mod admission;
mod foresight;
mod grouping;
mod loader;
mod merge;
mod order_guard;
pub mod planning;
mod repeats;
mod stagers;
mod staging;
mod waiting;

pub use grouping::{MAX_BYTES, MAX_FILES};
pub use loader::{LoadOptions, Loader};
pub use merge::Merger;
pub use stagers::{StagedFile, Stagers};
pub use staging::prevalidate;
pub use waiting::still_staging;
