//! Reads SQL tables and queries as the source of a load.

mod audit;
mod connections;
mod reader;
pub mod relation;
mod signature;
pub mod window;

pub use audit::Audit;
pub use connections::{Connections, in_source};
pub use reader::{ReadColumn, SourceReader, SourceStager};
