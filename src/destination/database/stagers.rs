//! Other processes that read a run's files, and stage them under the ids that the run gives them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::ingest::InputFile;
use crate::problem::{Problems, Warning};
use crate::shape::account::Values;

pub trait Stagers {
    /// Takes some files off the front of the list.
    fn survey(&mut self, files: &mut &[PathBuf]) -> Result<Vec<InputFile>>;
    /// For each live input, the problems that fail it, if any do.
    fn validate(&mut self, inputs: &[InputFile]) -> Result<Vec<Option<Problems>>>;
    /// One for each live input. The ledger then has the rest.
    fn stage(&mut self, feed: &str, inputs: &[InputFile]) -> Result<Vec<StagedFile>>;
}

/// What a report says of a staged file, and the ledger does not keep.
#[derive(Serialize, Deserialize)]
pub struct StagedFile {
    pub load_id: i64,
    pub rejected_records: u64,
    pub warnings: Vec<Warning>,
    pub values: Values,
    pub mapped_rows: Vec<u64>,
}
