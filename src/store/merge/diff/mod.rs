//! Works out a table's change set: `fill` casts and checksums the delivered rows into the work table, `classify`
//! compares that with the stored rows, and `deletions` finds those that go.

mod announced;
mod casting;
mod checksums;
mod classify;
mod deletions;
mod duplicates;
mod fill;
mod logged_keys;
mod pages;
mod repeats;
mod scopes;
mod shortcuts;
mod unchanged;
mod values;
mod work_rows;

pub use announced::DeletedKeys;
pub use classify::{classify, count_by_load, count_states};
pub use deletions::{announced_deletions, deletions, page_deletions};
pub use fill::{Filled, Filling, fill};
pub use logged_keys::note_logged_keys;
pub use pages::OutdatedPages;
pub use scopes::floor;
pub use shortcuts::{Destination, Written};
pub use unchanged::Unlisted;
pub use values::Reports;
