//! Packs files into tasks by their size, and has the cluster run a round of them.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Cluster;
use super::messages::{self, Answer, Assignment, Job, Step, Surveys};
use super::packed_feed::PackedFeed;
use crate::error::{Error, Result};
use crate::ingest::{InputFile, Place, Reading};

/// Bounds the work that is lost with a task.
const TASK_BYTES: u64 = 256 << 20;
/// Opening a file costs about as much as reading this much of one.
const BYTES_PER_FILE: u64 = 16 << 10;
/// The driver holds the surveys of a round, and with no XSD each has a scan.
const SURVEYS_PER_ROUND: usize = 20_000;
const SCANS_PER_ROUND: usize = 5000;

pub struct Driver<'a> {
    pub cluster: &'a mut dyn Cluster,
    feed: PackedFeed,
}

impl<'a> Driver<'a> {
    pub fn new(reading: &Reading, cluster: &'a mut dyn Cluster) -> Result<Self> {
        Ok(Self { cluster, feed: PackedFeed::pack(reading)? })
    }

    /// The files whose surveys go in one round.
    pub fn rounds<'f>(reading: &Reading, files: &'f [PathBuf]) -> impl Iterator<Item = &'f [PathBuf]> + use<'f> {
        files.chunks(if reading.scans() { SCANS_PER_ROUND } else { SURVEYS_PER_ROUND })
    }

    /// One input for each source of the files, in their order.
    pub fn survey(&mut self, files: &[PathBuf]) -> Result<Vec<InputFile>> {
        let assignments = files.iter().map(|path| Assignment::<()> { path: path.into(), tickets: Vec::new() });
        let answers: Vec<Vec<Surveys>> = self.run(Step::Survey, assignments.collect())?;
        let mut inputs = Vec::new();
        for (path, surveys) in files.iter().zip(answers.into_iter().flatten()) {
            for (source, survey) in surveys.into_iter().enumerate() {
                inputs.push(InputFile { place: Some(Place { path: path.clone(), source }), ..survey.into() });
            }
        }
        Ok(inputs)
    }

    /// Has a step done for the sources at some places, which are in the order of the inputs.
    pub fn assign<T: Serialize, A: DeserializeOwned>(
        &mut self,
        step: Step,
        tickets: Vec<(Place, T)>,
    ) -> Result<Vec<A>> {
        let mut assignments: Vec<Assignment<T>> = Vec::new();
        for (Place { path, source }, ticket) in tickets {
            let earlier = assignments.pop_if(|last| last.path == path && last.tickets.len() <= source);
            let mut own = earlier.unwrap_or(Assignment { path: path.into(), tickets: Vec::new() });
            own.tickets.resize_with(source, || None);
            own.tickets.push(Some(ticket));
            assignments.push(own);
        }
        self.run(step, assignments)
    }

    /// Returns each task's answer.
    fn run<T: Serialize, A: DeserializeOwned>(&mut self, step: Step, files: Vec<Assignment<T>>) -> Result<Vec<A>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let sizes: Vec<u64> = files.iter().map(|file| size_of(file.path.as_ref())).collect();
        let (mut tasks, mut rest) = (Vec::new(), files.as_slice());
        for count in pack(&sizes, self.cluster.slots()) {
            let (own, others) = rest.split_at(count);
            tasks.push(messages::encode(&own)?);
            rest = others;
        }
        let (job, count) = (messages::encode(&Job { feed: self.feed.clone(), step })?, tasks.len());
        let answers = self.cluster.run(&job, tasks)?;
        if answers.len() != count {
            return Err(Error::Usage(format!("the cluster has given {} answers to {count} tasks", answers.len())));
        }
        answers.iter().map(|answer| messages::decode::<Answer<A>>(answer)?.map_err(Error::Usage)).collect()
    }
}

/// A file that cannot be read is reported by its task.
fn size_of(path: &Path) -> u64 {
    BYTES_PER_FILE + path.metadata().map_or(0, |metadata| metadata.len())
}

/// How many consecutive files each task gets, so that the tasks are of about one size and fill all slots alike.
fn pack(sizes: &[u64], slots: usize) -> Vec<usize> {
    let (total, slots) = (sizes.iter().sum::<u64>(), slots.max(1) as u64);
    let task_bytes = total.div_ceil(total.div_ceil(TASK_BYTES).next_multiple_of(slots));
    let (mut tasks, mut before) = (Vec::new(), 0);
    for size in sizes {
        tasks.push((before + size / 2) / task_bytes);
        before += size;
    }
    tasks.chunk_by(PartialEq::eq).map(<[u64]>::len).collect()
}

#[cfg(test)]
mod tests {
    use super::{TASK_BYTES, pack};

    #[test]
    fn small_files_share_a_task_and_a_large_one_has_its_own() {
        assert_eq!(pack(&[10; 9], 3), [3, 3, 3]);
        assert_eq!(pack(&[10, 10, 10 * TASK_BYTES, 10, 10], 2), [2, 1, 2]);
        assert_eq!(pack(&[TASK_BYTES / 2; 8], 2), [2, 2, 2, 2]);
        assert_eq!(pack(&[10], 8), [1]);
    }
}
