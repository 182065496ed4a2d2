//! `sync`: SQL tables as the source of a load, and two tables that follow each other.

mod audit;
mod job;
mod one_way;
mod reader;
mod relation;
mod run;
mod signature;
mod two_way;
mod window;

pub use job::SyncJob;
