//! Loads vendor XML feeds into SQLite, PostgreSQL or MySQL: every value exactly, or a report of
//! which one it did not, where it stands and why.
//!
//! A [`Feed`] checks, loads, converts and replays files as the `xmlstage` commands of those names do. A [`Database`]
//! shows what a load has changed, and takes it back.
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
mod problem;
mod progress;
mod read;
mod rows;
mod shape;
mod sql;
mod store;
mod value;
mod workers;

pub use api::{
    Action, ArrowStream, Change, Counts, Database, Diff, Difference, Error, Feed, FileReport, Problem, Report, Status,
    Table, UndoOptions, cluster,
};
#[doc(hidden)]
pub use cli::main as run_command_line;
