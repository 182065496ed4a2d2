//! The folder that Parquet files are written to.
//!
//! Parts are written to `_temporary`, under names that readers ignore, and published once all are complete. The
//! manifest `_xmlstage` lists them, so that `--force` knows which files it may remove.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::part::PartWriter;
use super::scales::unify_scales;
use super::schema::TableSchema;
use super::switch::{PartMove, Switch, sync};
use super::unwritable;
use super::views::{VIEWS, views_script};
use crate::error::{Error, Result};
use crate::problem::abbreviated_list;

const MANIFEST: &str = "_xmlstage";
const TEMPORARY: &str = "_temporary";
const SUCCESS: &str = "_SUCCESS";

/// Escapes a table name for use as a file name, so that it is neither a path nor a hidden file.
pub fn file_name(table: &str) -> String {
    let escape = |(index, c): (usize, char)| {
        let is_special = c.is_control() || "/\\:*?\"<>|%".contains(c) || (index == 0 && c == '.');
        if is_special { format!("%{:02X}", u32::from(c)) } else { c.to_string() }
    };
    table.chars().enumerate().map(escape).collect()
}

/// A complete Parquet file that is still in `_temporary`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ParquetPart {
    pub table: String,
    pub path: PathBuf,
}

impl ParquetPart {
    pub(super) fn path_in(folder: &Path, table: &str, number: usize) -> PathBuf {
        folder.join(format!("{}-{number}.part", &blake3::hash(table.as_bytes()).to_hex()[..16]))
    }
}

/// An output folder that this run has locked. Dropping it removes the temporary files.
pub struct OutputFolder {
    folder: PathBuf,
    /// The manifest, which is locked to keep other runs out of the folder.
    manifest: File,
    /// The parts of an earlier run, relative to the folder. They are kept until new parts replace them.
    old_parts: HashSet<PathBuf>,
}

impl OutputFolder {
    /// With `force`, the folder may hold an earlier run's output, whose `_SUCCESS` marker is removed immediately.
    pub fn claim(folder: &Path, force: bool) -> Result<Self> {
        check_folder(folder, force)?;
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
        if self.switch().is_pending() {
            self.finish_switch()?;
        }
        let mut listed = String::new();
        self.manifest.rewind()?;
        self.manifest.read_to_string(&mut listed)?;
        self.old_parts = listed.lines().map(PathBuf::from).filter(|relative| is_part_name(relative)).collect();
        Ok(())
    }

    pub fn has_earlier_output(&self) -> bool {
        !self.old_parts.is_empty()
    }

    fn switch(&self) -> Switch {
        Switch::new(&self.folder)
    }

    /// The switch keeps its own list of the new parts until the manifest has them.
    fn finish_switch(&mut self) -> io::Result<()> {
        let switch = self.switch();
        let listed = switch.complete()?;
        self.manifest.set_len(0)?;
        self.manifest.rewind()?;
        self.manifest.write_all(listed.as_bytes())?;
        self.manifest.sync_data()?;
        switch.remove(tempfile::tempdir_in(self.temporary())?.path())
    }

    /// The folder in which any process can create a [`Self::create_task_folder`].
    pub fn temporary(&self) -> PathBuf {
        self.folder.join(TEMPORARY)
    }

    /// Creates a folder for one writer's parts.
    pub fn create_task_folder(temporary: &Path) -> Result<PathBuf> {
        let created = tempfile::Builder::new()
            .prefix("task-")
            .tempdir_in(temporary)
            .map_err(|cause| unwritable(temporary, cause))?
            .keep();
        // The process that moves the parts may belong to another user.
        let opened = fs::metadata(temporary).and_then(|parent| fs::set_permissions(&created, parent.permissions()));
        opened.map(|()| created).map_err(|cause| unwritable(temporary, cause))
    }

    /// Atomically replaces the old parts with `parts`. A table that has no part gets an empty one.
    pub fn publish(mut self, mut parts: Vec<ParquetPart>, tables: &[TableSchema], is_success: bool) -> Result<()> {
        let workplace = Self::create_task_folder(&self.temporary())?;
        let filled: HashSet<String> = parts.iter().map(|part| part.table.clone()).collect();
        for table in tables.iter().filter(|table| !filled.contains(&table.name)) {
            let path = PartWriter::create(ParquetPart::path_in(&workplace, &table.name, 0), &table.arrow)?.close()?;
            parts.push(ParquetPart { table: table.name.clone(), path });
        }
        let names = self.name_parts(&parts)?;
        unify_scales(&parts)?;
        self.warn_of_shared_folders(&parts);
        let moves: Vec<PartMove<'_>> =
            parts.iter().zip(&names).map(|(part, to)| PartMove { from: &part.path, to }).collect();
        let draft = Self::create_task_folder(&self.temporary())?;
        let switched = self.switch().begin(&draft, &moves, &self.old_parts).and_then(|()| self.finish_switch());
        switched.map_err(|cause| unwritable(&self.folder, cause))?;
        self.write_views(&parts, &workplace).map_err(|cause| unwritable(&self.folder.join(VIEWS), cause))?;
        if is_success {
            let path = self.folder.join(SUCCESS);
            File::create(&path).and_then(|_| sync(&self.folder)).map_err(|cause| unwritable(&path, cause))?;
        }
        Ok(())
    }

    fn write_views(&self, parts: &[ParquetPart], workplace: &Path) -> io::Result<()> {
        let draft = workplace.join(VIEWS);
        fs::write(&draft, views_script(&self.folder.canonicalize()?, parts))?;
        File::open(&draft)?.sync_data()?;
        fs::rename(draft, self.folder.join(VIEWS))?;
        sync(&self.folder)
    }

    /// Returns each part's final path, relative to the folder. Fails if a file that xmlstage did not write is there.
    fn name_parts(&self, parts: &[ParquetPart]) -> Result<Vec<String>> {
        let mut counts = HashMap::<&str, usize>::new();
        let mut names = Vec::new();
        let in_the_way =
            |path: &Path| Error::Usage(format!("{} is in the way, and xmlstage did not write it", path.display()));
        for ParquetPart { table, .. } in parts {
            let number = counts.entry(table).or_default();
            let folder = self.folder.join(file_name(table));
            let name = format!("{}/part-{number:05}.parquet", file_name(table));
            if folder.is_symlink() || folder.is_file() {
                return Err(in_the_way(&folder));
            }
            let path = self.folder.join(&name);
            if path.symlink_metadata().is_ok() && !self.old_parts.contains(Path::new(&name)) {
                return Err(in_the_way(&path));
            }
            names.push(name);
            *number += 1;
        }
        Ok(names)
    }

    /// Call this before any of the parts is published.
    fn warn_of_shared_folders(&self, parts: &[ParquetPart]) {
        let folders: BTreeSet<String> = parts.iter().map(|part| file_name(&part.table)).collect();
        let has_foreign_file = |table: &String| {
            let mut entries = fs::read_dir(self.folder.join(table)).into_iter().flatten().flatten();
            entries.any(|entry| !self.old_parts.contains(&Path::new(table).join(entry.file_name())))
        };
        let shared: Vec<String> = folders.into_iter().filter(has_foreign_file).collect();
        if !shared.is_empty() {
            tracing::warn!(
                "files that xmlstage did not write stay in these folders, where a reader may take them too: {}",
                abbreviated_list(shared)
            );
        }
    }
}

impl Drop for OutputFolder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(self.temporary());
        let is_manifest_empty = self.manifest.metadata().is_ok_and(|metadata| metadata.len() == 0);
        if is_manifest_empty && !self.temporary().exists() && !self.switch().is_pending() {
            let _ = fs::remove_file(self.folder.join(MANIFEST));
        }
    }
}

/// Refuses a URL. Only its scheme is shown, since a URL may contain a password.
pub fn check_not_url(path: &Path) -> Result<()> {
    match path.to_string_lossy().split_once("://") {
        Some((scheme, _)) => {
            Err(Error::Usage(format!("{scheme}://… is a URL, but a path is needed; mount the storage")))
        }
        None => Ok(()),
    }
}

fn check_folder(folder: &Path, force: bool) -> Result<()> {
    check_not_url(folder)?;
    if folder.as_os_str().is_empty() {
        return Err(Error::Usage("the output folder has no name".to_owned()));
    }
    let is_foreign = |name: &&str| folder.join(name).exists() && !folder.join(MANIFEST).exists();
    let reason = match fs::read_dir(folder).map(|mut entries| entries.next().is_some()) {
        Ok(true) if !force => {
            "is not empty; --force replaces what xmlstage wrote there, and leaves all else".to_owned()
        }
        Err(cause) if cause.kind() == ErrorKind::NotADirectory => "is not a folder".to_owned(),
        _ => match [TEMPORARY, SUCCESS, VIEWS].into_iter().find(is_foreign) {
            Some(name) => format!("holds the output of another program, with its {name}; name another folder"),
            None => return Ok(()),
        },
    };
    Err(Error::Usage(format!("{} {reason}", folder.display())))
}

/// Refuses a name that starts with `_`: readers skip such folders, and xmlstage's metadata tables use such names.
pub fn check_table_name(name: &str) -> Result<()> {
    if !name.starts_with('_') {
        return Ok(());
    }
    Err(Error::Usage(format!(
        "the table {name} needs another name, since those that start with _ are kept for _files and the like"
    )))
}

/// Whether a manifest line has the form `TABLE/part-….parquet`. The manifest may have been edited by hand.
fn is_part_name(relative: &Path) -> bool {
    let is_part = |name: &str| name.starts_with("part-") && name.ends_with(".parquet");
    let steps: Vec<Component<'_>> = relative.components().collect();
    matches!(steps.as_slice(), [Component::Normal(_), Component::Normal(name)] if name.to_str().is_some_and(is_part))
}

fn ignore_not_found(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|cause| if cause.kind() == ErrorKind::NotFound { Ok(()) } else { Err(cause) })
}
