//! Points stored facts at the version of their own time, after the versions of an `scd2` table have changed.
//!
//! The ledger's mappings say which columns follow which table, so the facts may be those of any feed. Their new values
//! are worked out from the stored versions alone, which lets a merge and an undo use the same code.

mod dimension;
mod fact_column;
mod moves;

pub use dimension::{ChangedKeys, Dimension, Leaving};
pub use fact_column::FactColumn;
pub use moves::Moves;
