//! Tables as Arrow data and as Parquet files. No database and no XML.
//!
//! A `writer` takes rows for tables that have a `schema`, and holds them as `arrays` in each table's `backlog` until
//! they fill a row group of a `part`. The `output` folder gets the parts once all are whole, by a
//! `switch` from the old tables to the new.

mod arrays;
mod backlog;
mod output;
mod part;
mod schema;
mod switch;
mod writer;

pub use output::{Output, Part, check_not_url, check_table_name, file_name};
pub use schema::{CAPACITY, Column, TableSchema};
pub use writer::Writer;
