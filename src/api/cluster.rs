//! Conversions and loads whose files are read by other machines, such as Spark's executors.
//!
//! The result is the same as with one process. All machines must have the same release, and see the inputs and the
//! output at the same absolute paths. The feed and its XSDs are sent with the job.

use std::path::{self, Path, PathBuf};

use super::{Error, Feed, Report, paths, reported, run};
use crate::columnar::check_not_url;
use crate::command::cluster;
use crate::command::convert::ConvertOptions;
use crate::error;

/// Schedules and retries tasks. An error from any of its methods ends the run.
pub trait Cluster: Send {
    /// How many tasks the cluster runs at a time.
    fn slots(&self) -> usize;

    /// Calls [`run_task`] with the job and each task, on any machine and as often as needed, and returns one answer for
    /// each task, in order. The job may contain the database's password.
    fn run(&mut self, job: &str, tasks: Vec<String>) -> Result<Vec<String>, String>;

    /// Deduplicates Parquet files that share a schema, writing the first row with each `_id` to new files in `folder`.
    /// Returns the new files with their row counts.
    fn distinct(&mut self, files: &[PathBuf], folder: &Path) -> Result<Vec<(PathBuf, u64)>, String>;
}

/// [`Feed::convert`] on a cluster.
pub fn convert(
    cluster: &mut dyn Cluster,
    feed: &Feed,
    inputs: impl IntoIterator<Item: AsRef<Path>>,
    out: impl AsRef<Path>,
    replace: bool,
) -> Result<Report, Error> {
    let inputs = paths(inputs);
    let out = out.as_ref();
    reported(|report| {
        let files = shared_files(feed, &inputs)?;
        let out = absolute(out)?;
        let options = ConvertOptions { out: &out, force: replace, state: feed.row_state };
        cluster::convert(&feed.reading, &files, &options, &mut Adapter(cluster), report)
    })
}

/// [`Feed::load`] with its staging on a cluster. This process merges.
pub fn load(
    cluster: &mut dyn Cluster,
    feed: &Feed,
    inputs: impl IntoIterator<Item: AsRef<Path>>,
    database: &str,
) -> Result<Report, Error> {
    let inputs = paths(inputs);
    reported(|report| {
        let files = shared_files(feed, &inputs)?;
        cluster::load(&feed.reading, &files, database, feed.options, &mut Adapter(cluster), report)
    })
}

/// Runs one task, and returns its answer. After an error, another attempt may succeed.
pub fn run_task(job: &str, task: &str) -> Result<String, Error> {
    run(|| cluster::run_task(job, task))
}

/// The path or URL of the database that [`run_task`] connects to for this job, if it needs one.
pub fn database_of(job: &str) -> Result<Option<String>, Error> {
    run(|| cluster::database_of(job))
}

fn absolute(path: &Path) -> error::Result<PathBuf> {
    check_not_url(path)?;
    let reason = match path::absolute(path) {
        _ if path == Path::new("-") => "standard input, which no other machine has".to_owned(),
        Ok(absolute) => return Ok(absolute),
        Err(cause) => format!("no path: {cause}"),
    };
    Err(error::Error::Usage(format!("{} is {reason}", path.display())))
}

fn shared_files(feed: &Feed, inputs: &[PathBuf]) -> error::Result<Vec<PathBuf>> {
    feed.reading.files(&inputs.iter().map(|input| absolute(input)).collect::<error::Result<Vec<PathBuf>>>()?)
}

struct Adapter<'a>(&'a mut dyn Cluster);

/// Reports a cluster failure as transient: the cluster has exhausted its retries, but the whole run may be retried.
fn failure(reason: String) -> error::Error {
    error::Error::Disk(format!("the cluster has failed: {reason}"))
}

impl cluster::Cluster for Adapter<'_> {
    fn slots(&self) -> usize {
        self.0.slots()
    }

    fn run(&mut self, job: &str, tasks: Vec<String>) -> error::Result<Vec<String>> {
        self.0.run(job, tasks).map_err(failure)
    }

    fn distinct(&mut self, files: &[PathBuf], folder: &Path) -> error::Result<Vec<(PathBuf, u64)>> {
        self.0.distinct(files, folder).map_err(failure)
    }
}
