//! Turns XML events into rows: which tables a feed has, and what goes into each. Nothing here opens a database.

pub mod account;
pub mod catalog;
pub mod described;
pub mod feed;
pub mod layout;
pub mod map;
pub mod members;
pub mod plan;
mod shift;
pub mod shred;
pub mod sink;
pub mod xpath;
