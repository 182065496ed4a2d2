//! What each merge has changed, kept for a while so that it can be shown and taken back.
//!
//! A merge has one `entry`, and its old rows are in the `shadow` of each table. `merge::journal` writes both. `changes`
//! and `undo` read them, and `purge` removes them.

mod changes;
pub mod entry;
mod purge;
pub mod shadow;
mod undo;

pub use changes::changes;
pub use purge::{purge, purge_all_feeds};
pub use undo::{UndoOptions, entry_of, feeds_involved, undo};
