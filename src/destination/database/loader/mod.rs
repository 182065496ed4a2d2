//! The loader, which takes groups of files through staging and then has them merged.
//!
//! `state` defines [`Loader`], and each other file implements one phase: `run` forms the groups, `registration` enters
//! them in the ledger, `staging` reads their rows, and `merging` finishes them. `remote` does the same on a cluster.

mod merging;
mod registration;
mod remote;
mod run;
mod staging;
mod state;

pub use state::{LoadOptions, Loader};
