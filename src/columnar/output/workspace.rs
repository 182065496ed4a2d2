//! An output's `_temporary`, through which the processes of a run hand files to each other.
//!
//! Files are always written locally: in `_temporary` itself, or for a bucket in a temporary folder, from which they are
//! uploaded when they are shared.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::columnar::part::ParquetPart;
use crate::columnar::scales::scales_of;
use crate::columnar::unwritable;
use crate::error::{Error, Result};
use crate::location::{Location, TemporaryFolder};
use crate::workers::map_concurrently;

/// An upload holds several of its parts in memory.
const UPLOADS_AT_A_TIME: usize = 4;

pub struct Workspace {
    /// Where every process of the run finds the shared files.
    pub location: Location,
    /// Where this process keeps its files, if `location` is in a bucket.
    scratch: Option<TemporaryFolder>,
}

/// A complete Parquet file in `_temporary`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SharedPart {
    pub table: String,
    pub location: Location,
    /// The scale of each column, which is 0 unless it is a decimal.
    pub scales: Vec<i8>,
}

impl Workspace {
    pub fn open(location: Location) -> Result<Self> {
        Ok(Self { scratch: location.protocol().map(|_| TemporaryFolder::new()).transpose()?, location })
    }

    /// Creates a local folder for one writer's files.
    pub fn new_folder(&self) -> Result<PathBuf> {
        match &self.scratch {
            Some(scratch) => create_task_folder(scratch.path()),
            None => create_task_folder(&self.location.to_path_buf()),
        }
    }

    /// Where other processes may put files under unique names.
    pub fn new_shared_folder(&self) -> Result<Location> {
        if self.scratch.is_some() { Ok(self.location.clone()) } else { self.new_folder().map(Location::Local) }
    }

    /// Makes a file from a [`Self::new_folder`] available to the other processes.
    pub fn share(&self, path: &Path) -> Result<Location> {
        let local = Location::Local(path.to_owned());
        let Some(scratch) = &self.scratch else { return Ok(local) };
        // The name of the scratch folder is random, so the object's name is unique among all processes.
        let steps = path.iter().skip(scratch.path().iter().count() - 1).map(|step| step.to_string_lossy());
        let shared = self.location.join(steps.collect::<Vec<_>>().join("-"));
        local.copy_to(&shared)?;
        fs::remove_file(path).map_err(Error::temporary_file)?;
        Ok(shared)
    }

    pub fn share_parts(&self, parts: Vec<ParquetPart>) -> Result<Vec<SharedPart>> {
        map_concurrently(&parts, self.location.concurrency().min(UPLOADS_AT_A_TIME), |ParquetPart { table, path }| {
            Ok(SharedPart { table: table.clone(), scales: scales_of(path)?, location: self.share(path)? })
        })
    }

    /// Calls `work` with the local path of a shared file, or of a copy of it.
    pub fn with_file<T>(&self, shared: &Location, work: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        if let Some(path) = shared.as_path() {
            return work(path);
        }
        let folder = TemporaryFolder::new()?;
        let copy = folder.path().join("copy");
        shared.copy_to(&Location::Local(copy.clone()))?;
        work(&copy)
    }
}

pub(super) fn create_task_folder(temporary: &Path) -> Result<PathBuf> {
    let created = tempfile::Builder::new().prefix("task-").tempdir_in(temporary);
    let created = created.map_err(|cause| unwritable(temporary, cause))?.keep();
    // The process that moves the parts may belong to another user.
    let opened = fs::metadata(temporary).and_then(|parent| fs::set_permissions(&created, parent.permissions()));
    opened.map(|()| created).map_err(|cause| unwritable(temporary, cause))
}
