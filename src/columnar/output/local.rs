//! An output in a local folder, which is locked against other runs and whose parts are switched atomically.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};

use super::switch::{PartMove, Switch, sync};
use super::workspace::create_task_folder;
use super::{MANIFEST, OutputTarget, SUCCESS, TEMPORARY, check_entries, in_the_way, listed_parts};
use crate::columnar::unwritable;
use crate::error::{Error, Result};
use crate::location::Location;

pub struct LocalOutput {
    folder: PathBuf,
    /// The manifest, which is locked to keep other runs out of the folder.
    manifest: File,
    old_parts: HashSet<String>,
}

impl LocalOutput {
    pub fn claim(folder: &Path, force: bool) -> Result<Self> {
        if folder.as_os_str().is_empty() {
            return Err(Error::Usage("the output folder has no name".to_owned()));
        }
        match names_in(folder) {
            Err(cause) if cause.kind() == ErrorKind::NotADirectory => {
                return Err(Error::Usage(format!("{} is not a folder", folder.display())));
            }
            names => check_entries(&Location::Local(folder.to_owned()), &names.unwrap_or_default(), force)?,
        }
        fs::create_dir_all(folder).map_err(|cause| unwritable(folder, cause))?;
        let path = folder.join(MANIFEST);
        let opened = File::options().read(true).write(true).create(true).truncate(false).open(&path);
        let manifest = opened.map_err(|cause| unwritable(&path, cause))?;
        // Some network file systems have no locks.
        if let Err(TryLockError::WouldBlock) = manifest.try_lock() {
            return Err(Error::Usage(format!("another run is writing to {}", folder.display())));
        }
        let mut output = Self { folder: folder.to_owned(), manifest, old_parts: HashSet::new() };
        output.prepare().map_err(|cause| unwritable(folder, cause))?;
        Ok(output)
    }

    /// Recovers from a run that was killed, and reads the manifest.
    fn prepare(&mut self) -> io::Result<()> {
        ignore_not_found(fs::remove_file(self.folder.join(SUCCESS)))?;
        ignore_not_found(fs::remove_dir_all(self.temporary()))?;
        fs::create_dir(self.temporary())?;
        if Switch::new(&self.folder).is_pending() {
            self.finish_switch()?;
        }
        let mut listed = String::new();
        self.manifest.rewind()?;
        self.manifest.read_to_string(&mut listed)?;
        self.old_parts = listed_parts(&listed);
        Ok(())
    }

    /// The switch keeps its own list of the new parts until the manifest has them.
    fn finish_switch(&mut self) -> io::Result<()> {
        let switch = Switch::new(&self.folder);
        let listed = switch.complete()?;
        self.manifest.set_len(0)?;
        self.manifest.rewind()?;
        self.manifest.write_all(listed.as_bytes())?;
        self.manifest.sync_data()?;
        switch.remove(tempfile::tempdir_in(self.temporary())?.path())
    }

    fn temporary(&self) -> PathBuf {
        self.folder.join(TEMPORARY)
    }
}

impl OutputTarget for LocalOutput {
    fn old_parts(&self) -> &HashSet<String> {
        &self.old_parts
    }

    fn names_in(&self, table_folder: &str) -> Result<Vec<String>> {
        let folder = self.folder.join(table_folder);
        if folder.is_symlink() || folder.is_file() {
            return Err(in_the_way(&Location::Local(folder)));
        }
        match names_in(&folder) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            names => names.map_err(|cause| unwritable(&folder, cause)),
        }
    }

    fn switch(&mut self, parts: &[(Location, String)]) -> Result<()> {
        let paths: Vec<PathBuf> = parts.iter().map(|(location, _)| location.to_path_buf()).collect();
        let moves: Vec<PartMove<'_>> = paths.iter().zip(parts).map(|(from, (_, to))| PartMove { from, to }).collect();
        let old_parts = self.old_parts.iter().map(PathBuf::from).collect();
        let draft = create_task_folder(&self.temporary())?;
        let switched = Switch::new(&self.folder).begin(&draft, &moves, &old_parts).and_then(|()| self.finish_switch());
        switched.map_err(|cause| unwritable(&self.folder, cause))
    }

    fn absolute_location(&self) -> Result<Location> {
        self.folder.canonicalize().map(Location::Local).map_err(|cause| unwritable(&self.folder, cause))
    }

    fn write(&self, name: &str, content: &str) -> Result<()> {
        let draft = self.temporary().join(name);
        let path = self.folder.join(name);
        let write = || {
            let mut file = File::create(&draft)?;
            file.write_all(content.as_bytes())?;
            file.sync_data()?;
            fs::rename(&draft, &path)?;
            sync(&self.folder)
        };
        write().map_err(|cause| unwritable(&path, cause))
    }
}

impl Drop for LocalOutput {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(self.temporary());
        let is_manifest_empty = self.manifest.metadata().is_ok_and(|metadata| metadata.len() == 0);
        if is_manifest_empty && !self.temporary().exists() && !Switch::new(&self.folder).is_pending() {
            let _ = fs::remove_file(self.folder.join(MANIFEST));
        }
    }
}

fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
}

fn ignore_not_found(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|cause| if cause.kind() == ErrorKind::NotFound { Ok(()) } else { Err(cause) })
}
