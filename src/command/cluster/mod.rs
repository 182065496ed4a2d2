//! `convert` and `load` with their reading done by other processes, which a [`Cluster`] schedules.
//!
//! The `driver` has each file surveyed, and settles all that depends on order: ids, repeats and the layout. What is
//! left is in `messages` that an `executor` can carry out in any order, and more than once.

mod convert;
mod driver;
mod executor;
mod load;
mod messages;
mod packed_feed;

use std::path::{Path, PathBuf};

pub use self::convert::convert;
pub use self::executor::{database_of, run_task};
pub use self::load::load;
use crate::error::Result;

pub trait Cluster {
    /// How many tasks it runs at a time.
    fn slots(&self) -> usize;
    /// What [`run_task`] gives for each task, in their order.
    fn run(&mut self, job: &str, tasks: Vec<String>) -> Result<Vec<String>>;
    /// Writes the first row with each `_id` among some Parquet files to new ones in `folder`, each with its count.
    fn distinct(&mut self, files: &[PathBuf], folder: &Path) -> Result<Vec<(PathBuf, u64)>>;
}
