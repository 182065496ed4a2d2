//! Merges under the default plan, which needs no change set: every staged row is new and keeps its id.

mod run;
mod select;
mod table;

pub use run::CopyMerge;
