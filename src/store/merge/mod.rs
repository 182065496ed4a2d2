//! Staged loads to main tables, written once for all engines. The caller holds the feed's lock.
//!
//! `copy` carries out the default plan. Under a written plan, `strategy` decides how each table is merged, and a `pass`
//! takes the tables in turn: `order` finds those that are late, `diff` works out a `change_set`, each `guard` reads it, and
//! `apply` writes it, at once or in `chunks`. The `journal` keeps what it takes to undo that.

mod apply;
mod change_set;
mod chunks;
mod conditions;
mod copy;
mod counts;
mod delivery;
mod diff;
mod edits;
mod extract;
mod failure;
mod finish;
mod groups;
mod guard;
mod job;
mod journal;
mod lookups;
mod mirror;
mod older_rows;
mod order;
mod pass;
mod passes;
mod pinned;
mod refusals;
mod retries;
mod revision;
mod run;
mod scratch;
mod strategy;
mod target;
mod workspace;

pub use copy::CopyMerge;
pub use counts::Merged;
pub use diff::floor;
pub use extract::{Extract, LogState, name_row};
pub use failure::record_failure;
pub use groups::GroupSizer;
pub use guard::{is_mass_delete, mass_delete};
pub use job::Purpose;
pub use run::{Merge, RowSource};
