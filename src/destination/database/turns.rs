//! Keeps the files of a `watch` batch from overtaking one that has failed and will be tried again.

use std::collections::HashSet;

use crate::load::{Load, Status};
use crate::problem::{Problem, Violation};

#[derive(Default)]
pub struct Turns {
    /// The ids of the loads that must keep their order.
    loads: HashSet<i64>,
    /// The first of them that has failed and will be tried again.
    blocker: Option<Load>,
}

impl Turns {
    pub fn enter(&mut self, load: &Load) {
        self.loads.insert(load.id);
    }

    /// Takes in how a load has ended, if it has.
    pub fn note(&mut self, load: &Load) {
        let will_be_retried = load.status == Status::Failed && load.problems.are_not_of_the_file();
        if will_be_retried && self.loads.contains(&load.id) && self.objection(load).is_none() {
            self.blocker = Some(load.clone());
        }
    }

    pub fn is_blocked(&self) -> bool {
        self.blocker.is_some()
    }

    /// Why a load may not go ahead.
    pub fn objection(&self, load: &Load) -> Option<Problem> {
        let blocker = self.blocker.as_ref().filter(|blocker| blocker.id < load.id && self.loads.contains(&load.id))?;
        Some(
            Violation::new("order", format!("the file waits for {}, which must be loaded first", blocker.file_name))
                .of_load(),
        )
    }
}
