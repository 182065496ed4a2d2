//! The sink that stages loads in the database, and the ways back out of staging.

mod channel;
mod clear;
mod elements;
mod log;
mod mapped;
mod writer;

pub use channel::run;
pub use clear::{clear_failed, clear_log, clear_older, recover};
pub use elements::{Shortfall, StagedElements};
pub use log::{ensure_log, log_name};
pub use mapped::{MappedRows, read_mapped};
