//! `sync --two-way`. A key's checksums as of the last sync tell which side has changed its row, and stop the echo.
//!
//! The merge cannot do this: it needs staging tables beside the table that it writes, and the source has none.

pub mod databases;
pub mod exchange;
pub mod pair;
pub mod survey;
