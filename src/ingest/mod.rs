//! Takes files from their paths to a [`Destination`], and reports the outcome of each. This module uses no SQL.
//!
//! Each `file` is surveyed for its roots and its hash, checked for `repeats`, and admitted to a `draft` of its feed's
//! layout. A `task` then reads the admitted files and passes their rows on. A database tracks all this in its ledger; a
//! run without one uses a `manifest`, which produces an `outline` of the tables.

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
pub use draft::{CatalogDraft, CatalogGrowth, layout_of};
pub use feed_check::mapped_roots;
pub use file::{InputFile, SourceLocation, Survey, reading_task};
pub use manifest::{Manifest, TaskInput};
pub use outline::{CompiledFeed, Outline, Shaping};
pub use reading::Reading;
pub use repeats::{DuplicateStatus, FileIdentity, LoadHistory};
pub use report::{FileReport, Report, ReportOrigin};
pub use survey::{SurveyedFiles, each_assigned, scan_all};
pub use task::{Destination, FeedTarget, Submit, read_files};
