//! Checks keys, unique constraints, keyrefs, IDs and references to IDs.
//!
//! Whether a key is a duplicate, or a reference has its key, is known only at the end of a file. So one pass *collects*
//! a digest of each key and reference under a serial number, and the log then tells which numbers are faults. If there
//! are any, another pass gives out the same numbers, and *reports* each fault with its location and its value.

mod key_log;
mod matcher;
mod tracker;

pub use key_log::KeyFaults;
pub use matcher::TypedText;
pub use tracker::KeyTracker;
