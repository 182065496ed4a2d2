//! Takes files from their paths to a [`Destination`], and reports what became of each. Nothing here speaks SQL.
//!
//! Each `file` is surveyed for its roots and its hash, checked for `repeats`, and admitted to a `draft` of its feed's
//! layout. A `task` then reads the admitted files and hands their rows on. A database keeps track of all this in its
//! ledger; a run without one does so in a `manifest`, which ends in an `outline` of the tables.

mod background;
mod bisect;
mod draft;
mod feed_check;
mod file;
mod manifest;
mod outline;
mod parallel;
mod reading;
mod repeats;
mod report;
mod survey;
mod task;

pub use background::in_background;
pub use bisect::{Bisection, bisect};
pub use draft::{Draft, layout_of};
pub use feed_check::mapped_roots;
pub use file::{InputFile, Place, Survey, reading_task};
pub use manifest::{Manifest, TaskInput};
pub use outline::{CompiledFeed, Outline, Shaping};
pub use reading::Reading;
pub use repeats::{DuplicateStatus, FileIdentity, LoadHistory};
pub use report::{FileReport, Origin, Report};
pub use survey::{SurveyedFiles, each_assigned, scan_all};
pub use task::{Destination, FeedTarget, Submit, read_files};
