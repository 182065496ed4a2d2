//! The order of the steps of each command. The command line and the library are thin layers over this.

mod check;
pub mod cluster;
pub mod convert;
mod diff;
mod discard;
mod draft;
mod drop_feed;
mod dry_run;
mod export;
pub mod init;
mod input_file;
mod load;
mod merge;
mod planning;
mod reading;
pub mod replay;
mod report;
pub mod schema;
pub mod service;
mod side_by_side;
mod status;
pub mod sync;
mod turns;
mod undo;
mod waiting;
pub mod watch;

pub use check::check;
pub use diff::{Diff, Preview, diff};
pub use discard::discard;
pub use draft::layout_of;
pub use drop_feed::{Dropped, drop_feed};
pub use dry_run::dry_run;
pub use export::export;
pub use input_file::reading_task;
pub use load::{LoadOptions, Loader};
pub use merge::{Merger, merge_all};
pub use planning::{mapped_roots, trial_plan};
pub use reading::Reading;
pub use report::{FileReport, Origin, Report};
pub use status::{LoadSummary, Overview, open_rejects, overview};
pub use undo::{Undone, undo};

use crate::error::{Error, Result};

/// Schemas and layouts are walked by recursion, to a bounded depth.
const STACK_BYTES: usize = 256 << 20;

/// Runs a job with the stack that it needs, and outside any async runtime of the caller's.
pub fn on_own_thread<T: Send>(job: impl FnOnce() -> T + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let worker =
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, job).map_err(Error::thread)?;
        Ok(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
