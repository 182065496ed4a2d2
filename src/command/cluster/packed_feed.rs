//! A feed with its XSDs and DTD, for a process that has none of those files.

use std::fs;
use std::path::{self, Component, Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::ingest::Reading;
use crate::limits::Limits;
use crate::shape::feed::{Settings, StoredSettings};
use crate::workers::Threads;

#[derive(Clone, Serialize, Deserialize)]
pub struct PackedFeed {
    /// The settings, with absolute paths.
    settings: StoredSettings,
    limits: Limits,
    /// The path of each file, and its content in Base64.
    files: Vec<(PathBuf, String)>,
}

impl PackedFeed {
    pub fn pack(reading: &Reading) -> Result<Self> {
        let unreadable = |path: &Path, cause| Error::Usage(format!("cannot read {}: {cause}", path.display()));
        let mut settings = reading.settings.stored.clone();
        for path in settings.keys.xsd.iter_mut().chain(&mut settings.keys.dtd) {
            *path = path::absolute(&*path).map_err(|cause| unreadable(path, cause))?;
        }
        let mut files = Vec::new();
        for path in reading.schema_files.iter().chain(&settings.keys.xsd).chain(&settings.keys.dtd) {
            let path = path::absolute(path).map_err(|cause| unreadable(path, cause))?;
            if files.iter().all(|(packed, _)| *packed != path) {
                let content = fs::read(&path).map_err(|cause| unreadable(&path, cause))?;
                files.push((path, STANDARD.encode(content)));
            }
        }
        Ok(Self { settings, limits: reading.options.limits, files })
    }

    /// Restores the feed. The files keep their relative locations, so that includes and imports resolve.
    pub fn unpack(self) -> Result<Reading> {
        let Self { mut settings, limits, files } = self;
        let folder = tempfile::tempdir().map_err(Error::temporary_file)?;
        for (path, content) in files {
            let content = STANDARD.decode(content).map_err(|cause| Error::internal(cause))?;
            fs::write(mirror(folder.path(), &path)?, content).map_err(Error::temporary_file)?;
        }
        for path in settings.keys.xsd.iter_mut().chain(&mut settings.keys.dtd) {
            *path = mirror(folder.path(), path)?;
        }
        // A task of a cluster has one core.
        Ok(Reading::new(Settings::from_stored(settings)?, limits)?.with_threads(Threads::new(1)))
    }
}

/// Maps an absolute path into `root`, and creates its parent folders.
fn mirror(root: &Path, path: &Path) -> Result<PathBuf> {
    let mut mirrored = root.to_owned();
    for step in path.components() {
        fs::create_dir_all(&mirrored).map_err(Error::temporary_file)?;
        match step {
            Component::Normal(name) => mirrored.push(name),
            Component::ParentDir if mirrored != root => {
                mirrored.pop();
            }
            _ => {}
        }
    }
    Ok(mirrored)
}
