//! Reads a table's mapped rows, and gives each column its value before any cast: pointers and lookups are resolved here.

mod lookups;
mod outcomes;
mod reader;
mod slots;

pub use lookups::Misses;
pub use outcomes::{Elements, Outcomes, STATE_WIDTH, read_states};
pub use reader::Reader;
pub use slots::{InputRow, Page, Pointee};
