//! Conversions and loads whose files are read by other machines, such as Spark's executors.
//!
//! The result is the same as with one process. All machines must have the same release. The inputs and the output are
//! URLs, for which each machine has its own credentials, or paths that are the same on all. The feed and its XSDs are
//! sent with the job.

use std::path::{self, Path, PathBuf};

use super::{Error, Feed, Report, paths, reported, run};
use crate::command::cluster;
use crate::command::convert::ConvertOptions;
use crate::error;
use crate::location::Location;
use crate::read::input::Input;

/// Schedules and retries tasks. An error from any of its methods ends the run.
pub trait Cluster: Send {
    /// How many tasks the cluster runs at a time.
    fn slots(&self) -> usize;

    /// Calls [`run_task`] with the job and each task, on any machine and as often as needed, and returns one answer for
    /// each task, in order. The job may contain the database's password, and a task a URL's.
    fn run(&mut self, job: &str, tasks: Vec<String>) -> Result<Vec<String>, String>;

    /// Deduplicates Parquet files that share a schema, writing the first row with each `_id` to new files in `folder`.
    /// Returns the new files with their row counts. If the output is in a bucket, the paths are URLs: see [`copy`].
    /// Other files may be in `folder`, so the new names must be unique.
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
        let out = Location::parse(&absolute(out)?)?;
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

/// Downloads or uploads a file of [`Cluster::distinct`]. One of `from` and `to` must be a local path.
pub fn copy(from: &Path, to: &Path) -> Result<(), Error> {
    run(|| shared_location(from)?.copy_to(&shared_location(to)?))
}

/// The size in bytes of a file of [`Cluster::distinct`].
pub fn file_size(file: &Path) -> Result<u64, Error> {
    let missing = || error::Error::Disk(format!("{} has been removed", file.display()));
    run(|| Ok(shared_location(file)?.info()?.ok_or_else(missing)?.size))
}

fn shared_location(path: &Path) -> error::Result<Location> {
    path.to_str().map_or_else(|| Ok(Location::Local(path.to_owned())), Location::parse_displayed)
}

/// Returns a URL unchanged.
fn absolute(path: &Path) -> error::Result<PathBuf> {
    if Location::parse(path)?.protocol().is_some() {
        return Ok(path.to_owned());
    }
    let reason = match path::absolute(path) {
        _ if path == Path::new("-") => "standard input, which no other machine has".to_owned(),
        Ok(absolute) => return Ok(absolute),
        Err(cause) => format!("no path: {cause}"),
    };
    Err(error::Error::Usage(format!("{} is {reason}", path.display())))
}

fn shared_files(feed: &Feed, inputs: &[PathBuf]) -> error::Result<Vec<Input>> {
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

    fn distinct(&mut self, files: &[Location], folder: &Location) -> error::Result<Vec<(Location, u64)>> {
        let files: Vec<PathBuf> = files.iter().map(Location::to_path_buf).collect();
        let written = self.0.distinct(&files, &folder.to_path_buf()).map_err(failure)?;
        written.into_iter().map(|(path, rows)| Ok((shared_location(&path)?, rows))).collect()
    }
}
