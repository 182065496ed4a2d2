//! The destinations for rows. Each of the three implements [`crate::ingest::Destination`], and none uses another.
//!
//! Where rows share a key, `nowhere` and `parquet` run the real merge through `scratch`.

pub mod database;
pub mod nowhere;
pub mod parquet;
mod scratch;
