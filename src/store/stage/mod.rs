//! Writes loads to the staging tables, reads them back for the merge, and clears them.

mod channel;
mod clear;
mod elements;
mod held;
mod log;
mod mapped;
mod sink;
mod writer;

pub use channel::{run, run_buffering};
pub use clear::{clear_failed, clear_log, clear_older, recover};
pub use elements::{Shortfall, StagedElements};
pub use held::{BufferedRows, RowBuffer};
pub use log::ensure_log;
pub use mapped::{MappedRows, read_mapped};
pub use sink::StagingSink;

pub use super::table_names::log_name;
