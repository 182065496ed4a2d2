//! Computes the change set of a type-2 dimension, whatever the order in which its files arrive.
//!
//! Each delivered row, announced delete and snapshot is an observation of a key at a moment. The stored versions and
//! the ledger give the earlier observations. For each key that the load touches, `timeline` lays all of them out in
//! time order and derives the versions, `placement` assigns those to stored rows, and `writes` turns the difference
//! into work rows, which `apply` writes like any others. A row that equals a `current` version skips all that.

mod changes;
mod children;
mod contents;
mod copies;
mod current;
mod deletes;
mod following;
mod given;
mod key_history;
mod placement;
mod recorded;
mod referrers;
mod snapshots;
mod stored_faults;
mod timeline;
mod writes;

pub use changes::{VersionInputs, find_changes};
pub use children::ChildDigests;
pub use copies::PendingCopies;
pub use current::CurrentVersions;
pub use deletes::Closings;
pub use following::Following;
pub use recorded::{begin_observations, finish_observations, load_time, note_touched};
pub use referrers::refusal_to_remove;
pub use snapshots::Snapshots;
pub use writes::VersionChanges;
