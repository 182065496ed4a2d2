//! The default plan. Its change set needs no working out: every staged row is new and keeps its id.

mod run;
mod select;
mod table;

pub use run::CopyMerge;
