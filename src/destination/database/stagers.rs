//! The interface to remote processes that read a run's files and stage them under load ids from the driver.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::ingest::InputFile;
use crate::problem::{Problems, Warning};
use crate::read::input::Input;
use crate::shape::account::ValueReport;

pub trait Stagers {
    /// Surveys the first few files, and removes them from the list.
    fn survey(&mut self, files: &mut &[Input]) -> Result<Vec<InputFile>>;
    /// Returns for each live input the problems that fail it, if any.
    fn validate(&mut self, inputs: &[InputFile]) -> Result<Vec<Option<Problems>>>;
    /// Stages the live inputs and returns a result for each. The rest of each outcome is in the ledger.
    fn stage(&mut self, feed: &str, inputs: &[InputFile]) -> Result<Vec<StagedFile>>;
}

/// The parts of a staged file's report that the ledger does not store.
#[derive(Serialize, Deserialize)]
pub struct StagedFile {
    pub load_id: i64,
    pub rejected_records: u64,
    pub warnings: Vec<Warning>,
    pub values: ValueReport,
    pub mapped_rows: Vec<u64>,
}

/// Has the stagers validate the live inputs, and fails the invalid ones.
pub(super) fn prevalidate_remotely(stagers: &mut dyn Stagers, inputs: &mut [InputFile]) -> Result<()> {
    let verdicts = stagers.validate(inputs)?;
    for (input, verdict) in inputs.iter_mut().filter(|input| input.is_live()).zip(verdicts) {
        if let Some(problems) = verdict {
            input.load.fail(problems);
        }
    }
    Ok(())
}
