//! Schema evolution: creates and widens tables to match the layout and the plan. The caller holds the feed's lock.
//! Every step is idempotent, so a crash between two steps does no harm.

mod column_copy;
mod companions;
mod local_times;
mod promote;
mod staging;
mod tables;
mod unfold;

pub use companions::CompanionBackfill;
pub use local_times::{respell_local_times, zone_warnings};
pub use promote::Backfill;
pub use staging::{ensure_source_staging, ensure_staging, staging_spec};
pub use tables::{allow_several_parents, check_names, ensure_indexes, ensure_table, fill_parent_tables, managed_table};
pub use unfold::Unfolding;
