//! SQL text, connections and the three engines. Nothing here knows of feeds.

#[macro_use]
mod text;

pub mod db;
pub mod engine;
mod tables;

pub use tables::{Assignment, alter, assignment_list};
pub use text::{Fragment, Ident, Literal, Spelled, Sql};
