//! What the driver and the executors tell one another. It is never stored.

use std::ffi::OsString;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::packed_feed::PackedFeed;
use crate::columnar::Part;
use crate::destination::parquet::{RowState, SavedFiles, TaskOutcome};
use crate::error::{Error, Result};
use crate::ingest::{Outline, Survey};

/// What all tasks of a round share.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub feed: PackedFeed,
    pub step: Step,
}

#[derive(Serialize, Deserialize)]
pub enum Step {
    /// Its tasks have no tickets, and give the [`Surveys`] of each file.
    Survey,
    /// Gives a [`ConvertedTask`].
    Convert { outline: Outline, state: RowState, temporary: PathBuf },
    /// Gives the problems that fail each source, if any do.
    Validate,
    /// Gives a `StagedFile` for each source.
    Stage { database: String, feed: String },
}

/// One file of a task, with one ticket or none for each of its sources in turn.
#[derive(Serialize, Deserialize)]
pub struct Assignment<T> {
    /// JSON has no room for a `PathBuf` that is not UTF-8.
    pub path: OsString,
    pub tickets: Vec<Option<T>>,
}

pub type Surveys = Vec<Survey>;

#[derive(Serialize, Deserialize)]
pub struct ConvertedTask {
    pub outcome: TaskOutcome,
    pub parts: Vec<Part>,
    /// `None` if no rows can need a merge.
    pub held: Option<SavedFiles>,
}

/// A task's result, or why no further attempt would have one.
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
