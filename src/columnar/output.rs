//! The folder that Parquet files are written to.
//!
//! Parts are made in `_temporary`, under names that no reader takes, and moved to their tables' folders once all are
//! whole. `_xmlstage` lists them before they move, so that `--force` knows what it may remove.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::part::PartWriter;
use super::schema::TableSchema;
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
    is_published: bool,
}

impl Output {
    /// With `force`, what an earlier run wrote there is removed.
    pub fn claim(folder: &Path, force: bool) -> Result<Self> {
        let shown = folder.display();
        if folder.to_string_lossy().contains("://") {
            return Err(Error::Usage(format!("{shown} is a URL, but the output must be a folder of the file system")));
        }
        match fs::read_dir(folder).map(|mut entries| entries.next().is_some()) {
            Ok(true) if !force => {
                return Err(Error::Usage(format!(
                    "{shown} is not empty; --force replaces what xmlstage wrote there, and leaves all else"
                )));
            }
            Err(cause) if cause.kind() == ErrorKind::NotADirectory => {
                return Err(Error::Usage(format!("{shown} is not a folder")));
            }
            _ => fs::create_dir_all(folder).map_err(|cause| unwritable(folder, cause))?,
        }
        let (path, mut options) = (folder.join(MANIFEST), File::options());
        if let Some(name) = [TEMPORARY, SUCCESS].into_iter().find(|name| folder.join(name).exists() && !path.exists()) {
            return Err(Error::Usage(format!(
                "{shown} holds the output of another program, with its {name}; name another folder"
            )));
        }
        let manifest = options
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(&path)
            .map_err(|cause| unwritable(&path, cause))?;
        // Some network file systems have no locks.
        if let Err(TryLockError::WouldBlock) = manifest.try_lock() {
            return Err(Error::Usage(format!("another run is writing to {shown}")));
        }
        let mut output = Self { folder: folder.to_owned(), manifest, is_published: true };
        output.clear().map_err(|cause| unwritable(folder, cause))?;
        output.is_published = false;
        Ok(output)
    }

    fn clear(&mut self) -> io::Result<()> {
        let mut listed = String::new();
        self.manifest.read_to_string(&mut listed)?;
        unless_absent(fs::remove_file(self.folder.join(SUCCESS)))?;
        for relative in listed.lines().map(Path::new).filter(|relative| is_part_name(relative)) {
            let path = self.folder.join(relative);
            let Some(table) = path.parent().filter(|table| !table.is_symlink()) else { continue };
            unless_absent(fs::remove_file(&path))?;
            // It stays while it holds anything.
            let _ = fs::remove_dir(table);
        }
        self.manifest.set_len(0)?;
        self.manifest.rewind()?;
        unless_absent(fs::remove_dir_all(self.temporary()))?;
        fs::create_dir(self.temporary())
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

    /// Moves the parts into place, in their order. Each of the `tables` that has none gets an empty one.
    pub fn publish(mut self, mut parts: Vec<Part>, tables: &[TableSchema], is_success: bool) -> Result<()> {
        let workplace = Self::workplace(&self.temporary())?;
        let filled: HashSet<String> = parts.iter().map(|part| part.table.clone()).collect();
        for table in tables.iter().filter(|table| !filled.contains(&table.name)) {
            let path = PartWriter::create(Part::path_in(&workplace, &table.name, 0), &table.arrow)?.close()?;
            parts.push(Part { table: table.name.clone(), path });
        }
        let names = self.name_parts(&parts)?;
        let listed: String = names.iter().map(|name| format!("{name}\n")).collect();
        let written = self.manifest.write_all(listed.as_bytes()).and_then(|()| self.manifest.sync_data());
        written.map_err(|cause| unwritable(&self.folder, cause))?;
        self.is_published = true;
        for (part, path) in parts.iter().zip(names.iter().map(|name| self.folder.join(name))) {
            let moved = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::rename(&part.path, &path));
            moved.map_err(|cause| unwritable(&path, cause))?;
        }
        if is_success {
            let path = self.folder.join(SUCCESS);
            File::create(&path).map_err(|cause| unwritable(&path, cause))?;
        }
        Ok(())
    }

    /// For each, its path within the folder. None may take the place of someone else's file.
    fn name_parts(&self, parts: &[Part]) -> Result<Vec<String>> {
        let (mut counts, mut names, mut shared) = (HashMap::<&str, usize>::new(), Vec::new(), Vec::new());
        for Part { table, .. } in parts {
            let (own, number) = (file_name(table), counts.entry(table).or_default());
            let (folder, name) = (self.folder.join(&own), format!("{own}/part-{number:05}.parquet"));
            let in_the_way = [&folder].into_iter().find(|path| path.is_symlink() || path.is_file()).cloned();
            if let Some(path) =
                in_the_way.or_else(|| Some(self.folder.join(&name)).filter(|path| path.symlink_metadata().is_ok()))
            {
                return Err(Error::Usage(format!("{} is in the way, and xmlstage did not write it", path.display())));
            }
            shared.extend((*number == 0 && folder.exists()).then_some(own));
            names.push(name);
            *number += 1;
        }
        if !shared.is_empty() {
            tracing::warn!(
                "files that xmlstage did not write stay in these folders, where a reader may take them too: {}",
                some_of(shared)
            );
        }
        Ok(names)
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(self.temporary());
        if !self.is_published && !self.temporary().exists() {
            let _ = fs::remove_file(self.folder.join(MANIFEST));
        }
    }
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
