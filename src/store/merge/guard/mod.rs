//! Guards check a change set before it is committed. No guard writes to a main table.
//!
//! A new guard is a file here, and a line in the steps of `pass`.

mod cascade;
mod constraints;
mod limits;
mod mass_delete;
mod row_check;
mod values;

pub use constraints::{check_constraints, report_ambiguous};
pub use limits::LimitGuard;
pub use mass_delete::{MassDeleteGuard, is_mass_delete, mass_delete_violation};
pub use values::check_database_casts;
