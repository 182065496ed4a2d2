//! Merges staged loads into the main tables, with the same code for all engines. The caller holds the feed's lock.
//!
//! `copy` runs the default plan. Under a written plan, `strategy` decides how each table is merged, and a `pass`
//! takes the tables in turn: `order` finds the rows that arrive late, `diff` computes a `change_set`, each `guard`
//! checks it, and `apply` writes it, at once or in `chunks`. For a type-2 dimension, `scd2` computes the change set.
//! The `journal` records how to undo the merge.

mod apply;
mod change_set;
mod chunks;
mod conditions;
mod copy;
mod counts;
mod delivery;
mod diff;
mod documents;
mod edits;
mod extract;
mod failure;
mod finish;
mod groups;
mod guard;
mod job;
mod journal;
mod lookups;
mod older_rows;
mod order;
mod pass;
mod passes;
mod pinned;
mod refusals;
mod retries;
mod revision;
mod run;
mod scd2;
mod scratch;
mod stored_hashes;
mod strategy;
mod target;
mod workspace;

pub use copy::CopyMerge;
pub use counts::MergeResult;
pub use diff::floor;
pub use extract::{Extract, LogState, locate_by_key};
pub use failure::record_failure;
pub use groups::GroupSizer;
pub use guard::{is_mass_delete, mass_delete_violation};
pub use job::MergePurpose;
pub use run::{Merge, RowSource};
