//! Distinguishes a truncated file, such as a stalled upload, from one that is complete or malformed.

use std::ops::ControlFlow;

use crate::read::input::{Input, Source};
use crate::read::xml::{ReadOptions, Stop};

/// Reads the file to its end, or to its first problem.
pub fn is_truncated(file: &Input, options: &ReadOptions) -> bool {
    let check = &mut |source: Source| {
        let ends_early = match source.read(options, &mut ()) {
            // A truncated archive or compressed file cannot be distinguished from a corrupt one.
            Err(Stop::Problem(problem)) => problem.violation.is_cut_off || problem.violation.rule == "read",
            _ => false,
        };
        Ok(if ends_early { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    };
    // Errors are ignored here, since the load will hit and report them.
    Source::each_in(file, &options.selection, check).is_ok_and(|flow| flow.is_break())
}
