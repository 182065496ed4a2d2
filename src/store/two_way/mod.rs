//! Implements `sync --two-way`. A key's checksums as of the last sync show which side has changed its row, and keep a
//! copied change from being copied back.
//!
//! The merge cannot do this: it needs staging tables beside the table that it writes, and the source has none.

pub mod databases;
pub mod exchange;
pub mod pair;
pub mod survey;
