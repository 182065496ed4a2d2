//! Loads vendor XML feeds into SQLite, PostgreSQL or MySQL: every value exactly, or a report of
//! which one it did not, where it stands and why.
//!
//! `docs/architecture.md` says how the modules fit together.

#![forbid(unsafe_code)]

mod cli;
mod db;
mod error;
mod evolve;
mod feed;
mod infer;
mod layout;
mod ledger;
mod limits;
mod merge;
mod model;
mod pipeline;
mod plan;
mod problem;
mod service;
mod shred;
mod stage;
mod sync;
mod value;
mod watch;
mod xml;
mod xsd;

#[doc(hidden)]
pub use cli::main as run_command_line;
