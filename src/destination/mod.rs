//! Where rows go. Each of the three implements [`crate::ingest::Destination`], and none uses another.
//!
//! `nowhere` and `parquet` borrow the merge through `scratch` where rows meet by their keys.

pub mod database;
pub mod nowhere;
pub mod parquet;
mod scratch;
