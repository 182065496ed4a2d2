//! The `sync` command: copies SQL tables in one direction, or keeps two tables in step.

mod job;
mod one_way;
mod run;
mod two_way;

pub use job::SyncJob;
