//! Resumes the loads that the first release left unfinished. Only this module knows that release's formats.

mod change_sets;
mod replay;

pub use change_sets::rekey_change_sets;
pub use replay::{can_replay, map_staged_elements};
