//! The sink that stages loads in the database, and the ways back out of staging.

mod channel;
mod clear;
mod elements;
mod held;
mod log;
mod mapped;
mod writer;

pub use channel::{StagingSink, run, run_holding};
pub use clear::{clear_failed, clear_log, clear_older, recover};
pub use elements::{Shortfall, StagedElements};
pub use held::{Held, Holder};
pub use log::{ensure_log, log_name};
pub use mapped::{MappedRows, read_mapped};
