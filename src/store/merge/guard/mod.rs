//! Guards read a change set and find what is wrong with it. None writes to a main table.
//!
//! A new guard is a file here, and a line in the steps of `pass`.

mod breach;
mod cascade;
mod constraints;
mod limits;
mod mass_delete;
mod values;

pub use constraints::{check_constraints, report_ambiguous};
pub use limits::LimitGuard;
pub use mass_delete::{MassDeleteGuard, is_mass_delete, mass_delete};
pub use values::check_values;
