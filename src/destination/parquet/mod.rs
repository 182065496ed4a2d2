//! The destination of `convert` and `read`: Parquet files, or Arrow data in memory.
//!
//! A `conversion` writes rows as they are delivered, and records their keys. Only if those rows turn out to differ from
//! the merged state are the `held` copies merged, and the `merged` tables written instead.

mod conversion;
mod dimensions;
mod held;
mod merged;
mod output;
mod reports;
mod tables;

pub use conversion::{Converted, TaskOutcome, convert_files};
pub use held::{HeldFiles, SavedFiles};
pub use merged::write_merged;
pub use reports::{REJECTS, file_row, files_schema, rejects_schema};
pub use tables::{ParquetTables, RowState};
