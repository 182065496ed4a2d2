//! Loads vendor XML feeds into SQLite, PostgreSQL or MySQL. Every value is loaded exactly, or the report says which one
//! was not, where it is and why.
//!
//! A [`Feed`] checks, loads, converts and replays files as the `xmlstage` commands of those names do. A [`Database`]
//! shows what a load has changed, and can undo the load.
//!
//! ```
//! let feed = xmlstage::Feed::with_xsd("schemas/orders.xsd")?;
//! let report = feed.check(["samples/orders/day1.xml"])?;
//! for problem in report.files.iter().flat_map(|file| &file.problems) {
//!     eprintln!("line {}: {}: {}", problem.line, problem.path, problem.message);
//! }
//! assert!(report.is_clean());
//! # Ok::<(), xmlstage::Error>(())
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs)]
// In `sql!`, a bare variable is a named argument, so a `{}` that is meant for it would get another value.
#![deny(named_arguments_used_positionally)]

// Comes first, so that every other module has the macro `sql!`.
#[macro_use]
mod sql;

mod api;
mod changes;
mod cli;
mod columnar;
mod command;
mod destination;
mod error;
mod file_identity;
mod ingest;
mod interrupt;
mod limits;
mod load;
mod location;
mod problem;
mod progress;
mod read;
mod rows;
mod shape;
mod shortcuts;
mod store;
mod table;
mod value;
mod workers;

pub use api::{
    Action, ArrowStream, Change, Counts, Database, Diff, Difference, Error, Feed, FileReport, Overview, Problem,
    Report, Status, Table, UndoOptions, cluster,
};
#[doc(hidden)]
pub use cli::main as run_command_line;
