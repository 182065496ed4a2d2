//! Tells a file that ends too early, as one does whose upload has stalled, from one that is whole or malformed.

use std::ops::ControlFlow;
use std::path::Path;

use crate::read::input::Source;
use crate::read::xml::{ReadOptions, Stop};

/// Reads the file to its end, or to its first fault.
pub fn is_cut_off(path: &Path, options: &ReadOptions) -> bool {
    let check = &mut |source: Source| {
        let ends_early = match source.read(options, &mut ()) {
            // A compressed file or an archive that is cut off cannot be told from a corrupt one.
            Err(Stop::Problem(problem)) => problem.violation.is_cut_off || problem.violation.rule == "read",
            _ => false,
        };
        Ok(if ends_early { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    };
    // The load meets any error again, and reports it.
    Source::each_in(path, &options.selection, check).is_ok_and(|flow| flow.is_break())
}
