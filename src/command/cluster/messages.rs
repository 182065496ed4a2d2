//! What the driver and the executors tell one another. It is never stored.

use std::ffi::OsString;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::packed_feed::PackedFeed;
use crate::columnar::Part;
use crate::command::convert::{Outline, TaskOutcome};
use crate::command::input_file::Survey;
use crate::error::{Error, Result};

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
    /// Gives a [`Converted`].
    Convert { outline: Outline, temporary: PathBuf },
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
pub struct Converted {
    pub outcome: TaskOutcome,
    pub parts: Vec<Part>,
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
        Some((RELEASE, json)) => serde_json::from_str(json).map_err(Error::broken),
        _ => Err(Error::Usage(format!("the driver and the executors must all have xmlstage {RELEASE}"))),
    }
}
