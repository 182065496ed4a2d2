//! The folder that Parquet files are written to.
//!
//! Parts are made in `_temporary`, under names that no reader takes, and switched into place once all are
//! whole. `_xmlstage` lists them, so that `--force` knows what it may remove.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::Display;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::part::PartWriter;
use super::schema::TableSchema;
use super::switch::{Move, Switch, sync};
use crate::error::{Error, Result};
use crate::problem::some_of;

const MANIFEST: &str = "_xmlstage";
const TEMPORARY: &str = "_temporary";
const SUCCESS: &str = "_SUCCESS";

pub fn unwritable(path: &Path, cause: impl Display) -> Error {
    Error::Disk(format!("cannot write {}: {cause}", path.display()))
}

/// A table's name as that of a file, which leads nowhere and is not hidden.
pub fn file_name(table: &str) -> String {
    let spell = |(index, c): (usize, char)| {
        let is_special = c.is_control() || "/\\:*?\"<>|%".contains(c) || (index == 0 && c == '.');
        if is_special { format!("%{:02X}", u32::from(c)) } else { c.to_string() }
    };
    table.chars().enumerate().map(spell).collect()
}

/// A whole Parquet file that is still in `_temporary`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Part {
    pub table: String,
    pub path: PathBuf,
}

impl Part {
    pub(super) fn path_in(folder: &Path, table: &str, number: usize) -> PathBuf {
        folder.join(format!("{}-{number}.part", &blake3::hash(table.as_bytes()).to_hex()[..16]))
    }
}

/// When it is dropped, all that is temporary goes.
pub struct Output {
    folder: PathBuf,
    /// Locked, so that no other run takes the folder meanwhile.
    manifest: File,
    /// The parts of an earlier run, within the folder. They stay until there are others to take their place.
    earlier: HashSet<PathBuf>,
}

impl Output {
    /// With `force`, the folder may hold an earlier run's output, which loses its `_SUCCESS` at once.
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
        let mut output = Self { folder: folder.to_owned(), manifest, earlier: HashSet::new() };
        output.prepare().map_err(|cause| unwritable(folder, cause))?;
        Ok(output)
    }

    /// Clears up after a run that was killed, and reads the manifest.
    fn prepare(&mut self) -> io::Result<()> {
        unless_absent(fs::remove_file(self.folder.join(SUCCESS)))?;
        unless_absent(fs::remove_dir_all(self.temporary()))?;
        fs::create_dir(self.temporary())?;
        if self.switch().is_pending() {
            self.finish_switch()?;
        }
        let mut listed = String::new();
        self.manifest.rewind()?;
        self.manifest.read_to_string(&mut listed)?;
        self.earlier = listed.lines().map(PathBuf::from).filter(|relative| is_part_name(relative)).collect();
        Ok(())
    }

    pub fn has_earlier_output(&self) -> bool {
        !self.earlier.is_empty()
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

    /// Where any process can make a [`Self::workplace`].
    pub fn temporary(&self) -> PathBuf {
        self.folder.join(TEMPORARY)
    }

    /// A new folder for one writer's parts.
    pub fn workplace(temporary: &Path) -> Result<PathBuf> {
        let made = tempfile::Builder::new()
            .prefix("task-")
            .tempdir_in(temporary)
            .map_err(|cause| unwritable(temporary, cause))?
            .keep();
        // The process that moves the parts may be another user's.
        let opened = fs::metadata(temporary).and_then(|own| fs::set_permissions(&made, own.permissions()));
        opened.map(|()| made).map_err(|cause| unwritable(temporary, cause))
    }

    /// Puts the parts in the place of the earlier ones, all at once. Each of the `tables` that has none gets an empty one.
    pub fn publish(mut self, mut parts: Vec<Part>, tables: &[TableSchema], is_success: bool) -> Result<()> {
        let workplace = Self::workplace(&self.temporary())?;
        let filled: HashSet<String> = parts.iter().map(|part| part.table.clone()).collect();
        for table in tables.iter().filter(|table| !filled.contains(&table.name)) {
            let path = PartWriter::create(Part::path_in(&workplace, &table.name, 0), &table.arrow)?.close()?;
            parts.push(Part { table: table.name.clone(), path });
        }
        let names = self.name_parts(&parts)?;
        self.warn_of_shared_folders(&parts);
        let moves: Vec<Move<'_>> = parts.iter().zip(&names).map(|(part, to)| Move { from: &part.path, to }).collect();
        let draft = Self::workplace(&self.temporary())?;
        let switched = self.switch().begin(&draft, &moves, &self.earlier).and_then(|()| self.finish_switch());
        switched.map_err(|cause| unwritable(&self.folder, cause))?;
        if is_success {
            let path = self.folder.join(SUCCESS);
            File::create(&path).and_then(|_| sync(&self.folder)).map_err(|cause| unwritable(&path, cause))?;
        }
        Ok(())
    }

    /// For each, its path within the folder. None may take the place of someone else's file.
    fn name_parts(&self, parts: &[Part]) -> Result<Vec<String>> {
        let (mut counts, mut names) = (HashMap::<&str, usize>::new(), Vec::new());
        let in_the_way =
            |path: &Path| Error::Usage(format!("{} is in the way, and xmlstage did not write it", path.display()));
        for Part { table, .. } in parts {
            let (own, number) = (file_name(table), counts.entry(table).or_default());
            let (folder, name) = (self.folder.join(&own), format!("{own}/part-{number:05}.parquet"));
            if folder.is_symlink() || folder.is_file() {
                return Err(in_the_way(&folder));
            }
            let path = self.folder.join(&name);
            if path.symlink_metadata().is_ok() && !self.earlier.contains(Path::new(&name)) {
                return Err(in_the_way(&path));
            }
            names.push(name);
            *number += 1;
        }
        Ok(names)
    }

    /// Comes before any of the parts is in place.
    fn warn_of_shared_folders(&self, parts: &[Part]) {
        let folders: BTreeSet<String> = parts.iter().map(|part| file_name(&part.table)).collect();
        let has_foreign_file = |table: &String| {
            let mut entries = fs::read_dir(self.folder.join(table)).into_iter().flatten().flatten();
            entries.any(|entry| !self.earlier.contains(&Path::new(table).join(entry.file_name())))
        };
        let shared: Vec<String> = folders.into_iter().filter(has_foreign_file).collect();
        if !shared.is_empty() {
            tracing::warn!(
                "files that xmlstage did not write stay in these folders, where a reader may take them too: {}",
                some_of(shared)
            );
        }
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(self.temporary());
        let lists_nothing = self.manifest.metadata().is_ok_and(|own| own.len() == 0);
        if lists_nothing && !self.temporary().exists() && !self.switch().is_pending() {
            let _ = fs::remove_file(self.folder.join(MANIFEST));
        }
    }
}

/// A URL may hold a password, so only its scheme is shown.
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
        _ => match [TEMPORARY, SUCCESS].into_iter().find(is_foreign) {
            Some(name) => format!("holds the output of another program, with its {name}; name another folder"),
            None => return Ok(()),
        },
    };
    Err(Error::Usage(format!("{} {reason}", folder.display())))
}

/// A reader passes over a folder whose name starts with `_`, and the output's own have such names.
pub fn check_table_name(name: &str) -> Result<()> {
    if !name.starts_with('_') {
        return Ok(());
    }
    Err(Error::Usage(format!(
        "the table {name} needs another name, since those that start with _ are kept for _files and the like"
    )))
}

/// Whether a line of the manifest has the form `TABLE/part-….parquet`, whoever has edited it.
fn is_part_name(relative: &Path) -> bool {
    let is_part = |name: &str| name.starts_with("part-") && name.ends_with(".parquet");
    let steps: Vec<Component<'_>> = relative.components().collect();
    matches!(steps.as_slice(), [Component::Normal(_), Component::Normal(name)] if name.to_str().is_some_and(is_part))
}

fn unless_absent(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|cause| if cause.kind() == ErrorKind::NotFound { Ok(()) } else { Err(cause) })
}
