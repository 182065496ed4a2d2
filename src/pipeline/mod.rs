//! The order of the steps of each job. The command line is a thin layer over this.

mod admit;
mod check;
mod failure;
mod input;
mod loader;
mod merging;
mod planning;
mod reading;
mod repeats;
mod report;
mod status;
mod waiting;

pub use check::{check, layout_of};
pub use failure::discard;
pub use input::reading_task;
pub use loader::{LoadOptions, Loader};
pub use merging::{Merger, merge_all};
pub use planning::{mapped_roots, trial_plan};
pub use reading::Reading;
pub use report::{FileReport, Report};
pub use status::{LoadSummary, Overview, open_rejects, overview};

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
