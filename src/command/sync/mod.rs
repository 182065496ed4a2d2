//! `sync`: SQL tables as the source of a load, and two tables that follow each other.

mod job;
mod one_way;
mod run;
mod two_way;

pub use job::SyncJob;
