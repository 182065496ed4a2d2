//! The order of the steps of each job. The command line is a thin layer over this.

mod admit;
mod check;
mod input;
mod loader;
mod merging;
mod planning;
mod reading;
mod repeats;
mod report;
mod status;

pub use check::check;
pub use loader::{LoadOptions, Loader};
pub use merging::{Merger, merge_all};
pub use planning::trial_plan;
pub use reading::Reading;
pub use report::{FileReport, Report};
pub use status::{LoadSummary, Overview, open_rejects, overview};
