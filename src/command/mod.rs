//! The order of the steps of each command. The command line and the library are thin layers over this.

mod check;
pub mod cluster;
pub mod convert;
mod diff;
mod discard;
mod dismiss;
mod drop_feed;
mod dry_run;
mod export;
pub mod init;
mod merge;
pub mod peek;
pub mod replay;
pub mod schema;
pub mod service;
mod status;
pub mod sync;
mod undo;
pub mod watch;

pub use check::check;
pub use diff::{Diff, diff};
pub use discard::discard;
pub use dismiss::dismiss_rejects;
pub use drop_feed::{DroppedFeed, drop_feed};
pub use dry_run::dry_run;
pub use export::export;
pub use merge::merge_all;
pub use status::{LoadSummary, Overview, StatusQuery, open_rejects, overview};
pub use undo::{Undone, undo, undo_and_replay};

use crate::error::{Error, Result};
use crate::workers::SCHEMA_STACK_BYTES;

/// Runs a job with the stack that it needs, and outside any async runtime of the caller's.
pub fn on_dedicated_thread<T: Send>(job: impl FnOnce() -> T + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new()
            .stack_size(SCHEMA_STACK_BYTES)
            .spawn_scoped(scope, job)
            .map_err(Error::thread)?;
        Ok(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
