//! Temporary folders that are removed when the program ends on a signal, too.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempDir;

use crate::error::{Error, Result};

static OPEN: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn open_folders() -> MutexGuard<'static, Vec<PathBuf>> {
    OPEN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A folder that only this user can read. Dropping it removes its content.
pub struct TemporaryFolder(TempDir);

impl TemporaryFolder {
    pub fn new() -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix("xmlstage-").rand_bytes(16).tempdir().map_err(Error::temporary_file)?;
        open_folders().push(folder.path().to_owned());
        Ok(Self(folder))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// For a process that is about to exit without dropping anything.
    pub fn remove_all() {
        for folder in open_folders().drain(..) {
            let _ = std::fs::remove_dir_all(folder);
        }
    }
}

impl Drop for TemporaryFolder {
    fn drop(&mut self) {
        open_folders().retain(|folder| folder != self.path());
    }
}
