//! SQL text, connections and the three engines. Nothing here knows of feeds.

pub mod db;
pub mod engine;
mod text;

pub use text::*;
