//! The journal records what each merge has changed, so that `diff` can show the changes and `undo` can revert them.
//!
//! A merge has one `entry`, and the rows that it overwrote are in each table's `shadow`. `merge::journal` writes both,
//! `changes` and `undo` read them, and `purge` deletes them when they expire.

mod changes;
pub mod entry;
mod fragments;
mod purge;
pub mod shadow;
mod undo;

pub use changes::changes;
pub use purge::{purge, purge_all_feeds};
pub use undo::{UndoOptions, check_undoable, entry_of, feeds_involved, undo};
