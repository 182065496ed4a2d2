//! Keeps the files of a `watch` batch from overtaking a failed file that will be retried.

use std::collections::HashSet;

use crate::load::{Load, Status};
use crate::problem::{Problem, Violation};

#[derive(Default)]
pub struct OrderGuard {
    /// The ids of the loads that must keep their order.
    loads: HashSet<i64>,
    /// The first tracked load that has failed and will be retried.
    blocker: Option<Load>,
}

impl OrderGuard {
    pub fn track(&mut self, load: &Load) {
        self.loads.insert(load.id);
    }

    /// Makes the load the blocker if it is the first with a retryable failure.
    pub fn record_outcome(&mut self, load: &Load) {
        let will_be_retried = load.status == Status::Failed && load.problems.are_retryable();
        if will_be_retried && self.loads.contains(&load.id) && self.blocking_problem(load).is_none() {
            self.blocker = Some(load.clone());
        }
    }

    pub fn is_blocked(&self) -> bool {
        self.blocker.is_some()
    }

    /// The problem that fails a load because an earlier one blocks it.
    pub fn blocking_problem(&self, load: &Load) -> Option<Problem> {
        let blocker = self.blocker.as_ref().filter(|blocker| blocker.id < load.id && self.loads.contains(&load.id))?;
        Some(
            Violation::new("order", format!("the file waits for {}, which must be loaded first", blocker.file_name))
                .of_load(),
        )
    }
}
