//! Tables as Arrow data and as Parquet files. No database and no XML.
//!
//! The `writer` receives rows for tables that have a `schema`, and buffers them as `arrays` in each table's `buffer`
//! until they fill a row group of a `part` file. Once all parts are complete, they are published in the `output`
//! folder or bucket.

mod arrays;
mod buffer;
mod output;
mod part;
mod scales;
mod schema;
mod spill;
mod writer;

pub use output::{OutputFolder, SharedPart, VIEWS, Workspace, check_table_name, file_name};
pub use part::ParquetPart;
pub use scales::unify_scales;
pub use schema::{CAPACITY, ParquetColumn, TableSchema};
pub use writer::ParquetWriter;

use crate::error::Error;

fn unwritable(path: &std::path::Path, cause: impl std::fmt::Display) -> Error {
    Error::Disk(format!("cannot write {}: {cause}", path.display()))
}
