//! Tables as Arrow data and as Parquet files. No database and no XML.
//!
//! The `writer` receives rows for tables that have a `schema`, and buffers them as `arrays` in each table's `buffer`
//! until they fill a row group of a `part` file. Once all parts are complete, an atomic `switch` publishes them in the
//! `output` folder.

mod arrays;
mod buffer;
mod output;
mod part;
mod scales;
mod schema;
mod spill;
mod switch;
mod views;
mod writer;

pub use output::{OutputFolder, ParquetPart, check_not_url, check_table_name, file_name};
pub use scales::unify_scales;
pub use schema::{CAPACITY, ParquetColumn, TableSchema};
pub use views::VIEWS;
pub use writer::ParquetWriter;

use crate::error::Error;

fn unwritable(path: &std::path::Path, cause: impl std::fmt::Display) -> Error {
    Error::Disk(format!("cannot write {}: {cause}", path.display()))
}
