//! The messages between the driver and the executors, which are never stored.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::packed_feed::PackedFeed;
use crate::columnar::SharedPart;
use crate::destination::parquet::{RowState, SavedFiles, TaskOutcome};
use crate::error::{Error, Result};
use crate::ingest::{Outline, Survey};
use crate::location::Location;
use crate::read::input::Input;

/// The data that all tasks of a round share.
#[derive(Serialize, Deserialize)]
pub struct ClusterJob {
    pub feed: PackedFeed,
    pub step: ClusterStep,
}

#[derive(Serialize, Deserialize)]
pub enum ClusterStep {
    /// Takes no arguments, and returns the [`Surveys`] of each file.
    Survey,
    /// Returns a [`ConvertedTask`].
    Convert { outline: Outline, state: RowState, workspace: Location },
    /// Returns the problems that fail each source, if any.
    Validate,
    /// Returns a `StagedFile` for each source.
    Stage { database: String, feed: String },
}

/// One file of a task. `arguments` is indexed by source, and has `None` for a source to skip.
#[derive(Serialize, Deserialize)]
pub struct TaskFile<T> {
    pub input: Input,
    pub arguments: Vec<Option<T>>,
}

pub type Surveys = Vec<Survey>;

#[derive(Serialize, Deserialize)]
pub struct ConvertedTask {
    pub outcome: TaskOutcome,
    pub parts: Vec<SharedPart>,
    /// `None` if no rows can need a merge.
    pub held: Option<SavedFiles>,
}

/// A task's result, or the message of an error that no retry would fix.
pub type Answer<T> = Result<T, String>;

const RELEASE: &str = env!("CARGO_PKG_VERSION");

pub fn encode(message: &impl Serialize) -> Result<String> {
    let json =
        serde_json::to_string(message).map_err(|cause| Error::Usage(format!("a task cannot be sent: {cause}")))?;
    Ok(format!("{RELEASE} {json}"))
}

pub fn decode<T: DeserializeOwned>(message: &str) -> Result<T> {
    match message.split_once(' ') {
        Some((RELEASE, json)) => serde_json::from_str(json).map_err(|cause| Error::internal(cause)),
        _ => Err(Error::Usage(format!("the driver and the executors must all have xmlstage {RELEASE}"))),
    }
}
