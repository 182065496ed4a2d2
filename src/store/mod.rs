//! All that speaks SQL: the engines, the ledger, the staging tables and the merge.

pub mod db;
pub mod evolve;
pub mod ledger;
pub mod merge;
pub mod stage;
