//! `convert` and `load` with their reading done by other processes, which a [`Cluster`] schedules.
//!
//! The `driver` has each file surveyed, and decides everything that depends on order: ids, duplicates and the layout.
//! The remaining work is sent as `messages` that an `executor` can run in any order, and more than once.

mod convert;
mod driver;
mod executor;
mod load;
mod messages;
mod packed_feed;

pub use self::convert::convert;
pub use self::executor::{database_of, run_task};
pub use self::load::load;
use crate::error::Result;
use crate::location::Location;

pub trait Cluster {
    /// How many tasks the cluster runs at a time.
    fn slots(&self) -> usize;
    /// Returns the result of [`run_task`] for each task, in order.
    fn run(&mut self, job: &str, tasks: Vec<String>) -> Result<Vec<String>>;
    /// Writes the first row with each `_id` in `files` to new files in `folder`, and returns those with their row
    /// counts.
    fn distinct(&mut self, files: &[Location], folder: &Location) -> Result<Vec<(Location, u64)>>;
}
