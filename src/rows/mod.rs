//! Turns mapped rows into the typed rows of their tables, for every command. Nothing here uses a database.
//!
//! A `reader` gives each column its value as it was sent, following links to parents and `ref`s through the `outcomes`
//! of earlier tables. The `builder` casts and checks those values, and reports to the file's `faults`. The merge drives
//! the two itself; where there are no stored rows, `delivered` does, and notes the `conflicts` that need a merge.

mod builder;
mod conflicts;
mod cursor;
mod delivered;
mod faults;
mod lookups;
mod mapped_file;
mod outcomes;
mod reader;
pub mod rejects;
mod slots;
mod state;
mod version;

pub use builder::{RowBuilder, RowRules};
pub use conflicts::{Conflict, Conflicts, dimension_id, has_repeats};
pub use delivered::{BuiltRow, DeliveredRows, RowOutput};
pub use faults::{Faults, RowLocation};
pub use lookups::{LookupSource, MissPolicy};
pub use mapped_file::MappedFile;
pub use outcomes::{Adoptions, Elements, Outcomes, STATE_WIDTH};
pub use reader::Reader;
pub use slots::{InputPage, InputRow, Pointee, Provenance};
pub use state::{State, StateCounts};
pub use version::Version;
