//! Takes up what the first release left half done. Nothing else knows of its ways.

mod change_sets;
mod replay;

pub use change_sets::rekey_change_sets;
pub use replay::{can_replay, map_staged_elements};
