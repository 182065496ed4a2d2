//! What xmlstage keeps in a database: the ledger, the staging tables, the main tables and their journal.

pub mod dump;
pub mod evolve;
pub mod footprint;
pub mod journal;
pub mod ledger;
pub mod merge;
pub mod privacy;
pub mod removal;
pub mod source;
pub mod stage;
mod table_names;
pub mod two_way;
pub mod upgrade;
