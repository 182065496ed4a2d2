//! Computes a table's change set: `fill` casts and checksums the delivered rows into the work table, `classify`
//! compares them with the stored rows, and `deletions` finds the stored rows to delete.

mod announced;
mod casting;
mod checksums;
mod classify;
mod deletions;
mod duplicate_keys;
mod duplicates;
mod fill;
mod key_groups;
mod logged_keys;
mod pages;
mod partial;
mod repeats;
mod retried;
mod scopes;
mod shortcuts;
mod stored_rows;
mod unchanged;
mod work_rows;

pub use announced::{DeletedKeys, for_each_delete};
pub use checksums::Checksummer;
pub use classify::{classify, count_by_load, count_states, read_states};
pub use deletions::{announced_deletions, count_stale_deletes, deletions, page_deletions, with_descendants};
pub use duplicate_keys::{Duplicate, DuplicateKeys};
pub use fill::{FillResult, fill};
pub use key_groups::{KeyGroups, RowsOfKey, WorkRowView, WorkSpool};
pub use logged_keys::store_logged_keys;
pub use pages::OutdatedPages;
pub use partial::{complete_partial_rows, complete_values};
pub use retried::{has_older_loaded_rows, reinstate_newer_rows, withdraw_older_rows};
pub use scopes::{floor, forget_marks_if_empty};
pub use shortcuts::{WorkRowSink, WrittenRows};
pub use unchanged::OmittedRows;
pub use work_rows::{FillInputs, RowFilter};
