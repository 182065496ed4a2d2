//! What xmlstage keeps in a database: the ledger, the staging tables, the main tables and their journal.

pub mod dump;
pub mod evolve;
pub mod facts;
pub mod footprint;
pub mod journal;
mod key_search;
pub mod ledger;
pub mod merge;
mod placeholders;
pub mod privacy;
pub mod removal;
pub mod source;
pub mod stage;
mod table_names;
pub mod two_way;
pub mod upgrade;
