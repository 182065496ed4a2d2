//! All that speaks SQL: the engines, the ledger, the sources of a sync, the staging tables and the merge.

pub mod db;
pub mod dump;
pub mod engine;
pub mod evolve;
pub mod footprint;
pub mod journal;
pub mod ledger;
pub mod merge;
pub mod privacy;
pub mod removal;
pub mod source;
pub mod sql;
pub mod stage;
pub mod two_way;
pub mod upgrade;
