//! Packs files into tasks by their size, and has the cluster run a round of them.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Cluster;
use super::messages::{self, Answer, ClusterJob, ClusterStep, Surveys, TaskFile};
use super::packed_feed::PackedFeed;
use crate::error::{Error, Result};
use crate::ingest::{InputFile, Reading, SourceLocation};
use crate::read::input::Input;

/// Bounds the work that is lost with a task.
const TASK_BYTES: u64 = 256 << 20;
/// Opening a file costs about as much as reading this much of one.
const BYTES_PER_FILE: u64 = 16 << 10;
/// Bounds the surveys that the driver keeps in memory. Without an XSD, each survey includes a scan.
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

    /// Splits the files into rounds of surveys.
    pub fn rounds<'f>(reading: &Reading, files: &'f [Input]) -> impl Iterator<Item = &'f [Input]> + use<'f> {
        files.chunks(if reading.scans() { SCANS_PER_ROUND } else { SURVEYS_PER_ROUND })
    }

    /// Surveys the files, and returns an input for each of their sources, in order.
    pub fn survey(&mut self, files: &[Input]) -> Result<Vec<InputFile>> {
        let task_files = files.iter().map(|file| TaskFile::<()> { input: file.clone(), arguments: Vec::new() });
        let answers: Vec<Vec<Surveys>> = self.run(ClusterStep::Survey, task_files.collect())?;
        let mut inputs = Vec::new();
        for (file, surveys) in files.iter().zip(answers.into_iter().flatten()) {
            for (source, survey) in surveys.into_iter().enumerate() {
                let location = Some(SourceLocation { file: file.clone(), source });
                inputs.push(InputFile { location, ..survey.into() });
            }
        }
        Ok(inputs)
    }

    /// Runs a step for some sources, each with its own argument. The sources must be in input order.
    pub fn assign<T: Serialize, A: DeserializeOwned>(
        &mut self,
        step: ClusterStep,
        arguments: Vec<(SourceLocation, T)>,
    ) -> Result<Vec<A>> {
        let mut files: Vec<TaskFile<T>> = Vec::new();
        for (SourceLocation { file: input, source }, argument) in arguments {
            let earlier = files.pop_if(|last| last.input.location == input.location && last.arguments.len() <= source);
            let mut file = earlier.unwrap_or(TaskFile { input, arguments: Vec::new() });
            file.arguments.resize_with(source, || None);
            file.arguments.push(Some(argument));
            files.push(file);
        }
        self.run(step, files)
    }

    /// Packs the files into tasks, runs them, and returns each task's answer.
    fn run<T: Serialize, A: DeserializeOwned>(&mut self, step: ClusterStep, files: Vec<TaskFile<T>>) -> Result<Vec<A>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let sizes: Vec<u64> = files.iter().map(|file| BYTES_PER_FILE + file.input.size()).collect();
        let mut tasks = Vec::new();
        let mut rest = files.as_slice();
        for count in pack(&sizes, self.cluster.slots()) {
            let (task_files, others) = rest.split_at(count);
            tasks.push(messages::encode(&task_files)?);
            rest = others;
        }
        let job = messages::encode(&ClusterJob { feed: self.feed.clone(), step })?;
        let count = tasks.len();
        let answers = self.cluster.run(&job, tasks)?;
        if answers.len() != count {
            return Err(Error::Usage(format!("the cluster has given {} answers to {count} tasks", answers.len())));
        }
        answers.iter().map(|answer| messages::decode::<Answer<A>>(answer)?.map_err(Error::Usage)).collect()
    }
}

/// Returns how many consecutive files each task gets, so that tasks have similar sizes and fill all slots evenly.
fn pack(sizes: &[u64], slots: usize) -> Vec<usize> {
    let total: u64 = sizes.iter().sum();
    let slots = slots.max(1) as u64;
    let task_bytes = total.div_ceil(total.div_ceil(TASK_BYTES).next_multiple_of(slots));
    let mut tasks = Vec::new();
    let mut before = 0;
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
