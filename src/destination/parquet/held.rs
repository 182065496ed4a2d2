//! The mapped rows of converted files, kept until it is known whether they need a merge.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::columnar::Workspace;
use crate::destination::scratch::HeldLoad;
use crate::error::{Error, Result};
use crate::ingest::InputFile;
use crate::location::Location;
use crate::rows::{Conflicts, MappedFile, has_repeats};
use crate::shape::plan::Plan;
use crate::value::{Rows, Spool};

pub struct HeldFiles {
    pub(super) loads: Vec<HeldLoad>,
    pub(super) rows: MappedFile,
    pub needs_merge: bool,
    /// The hashes of the rows' keys and scopes.
    hashes: Spool,
}

impl HeldFiles {
    pub(super) fn new(plan: &Plan) -> Self {
        Self { loads: Vec::new(), rows: MappedFile::new(Some(plan)), needs_merge: false, hashes: Spool::new(1) }
    }

    pub(super) fn add(&mut self, file: &InputFile, rows: MappedFile) -> Result<()> {
        self.loads.push(HeldLoad::of(file));
        self.rows.absorb(rows)
    }

    pub(super) fn with_conflicts(self, conflicts: Conflicts) -> Result<Self> {
        let (conflict, hashes) = conflicts.finish()?;
        Ok(Self { needs_merge: conflict.is_some(), hashes, ..self })
    }

    /// Writes the rows to files in the workspace, for the driver of a cluster.
    pub fn save(self, workspace: &Workspace) -> Result<SavedFiles> {
        let folder = workspace.new_folder()?;
        let mut files = HashMap::new();
        let mut write = |name: &str, pages: &mut dyn Iterator<Item = Result<Rows>>| {
            write_pages(&folder.join(name), pages)?;
            workspace.share(&folder.join(name)).map(|location| drop(files.insert(name.to_owned(), location)))
        };
        for (index, stream) in self.rows.streams.iter().enumerate() {
            write(&index.to_string(), &mut stream.pages())?;
        }
        write("members", &mut std::iter::once(Ok(self.rows.members.0)))?;
        write("rejects", &mut self.rows.rejects.pages())?;
        write("hashes", &mut self.hashes.pages())?;
        Ok(SavedFiles { files, loads: self.loads, needs_merge: self.needs_merge })
    }

    /// Reads back the files of all tasks, in task order. Returns `None` if they need no merge.
    pub fn restore(plan: &Plan, tasks: Vec<SavedFiles>, workspace: &Workspace) -> Result<Option<Self>> {
        let mut all = Self::new(plan);
        if !tasks.iter().any(|task| task.needs_merge) {
            tasks.iter().try_for_each(|task| task.read(workspace, "hashes", |page| all.hashes.append(page)))?;
            if !has_repeats(&all.hashes)? {
                return Ok(None);
            }
        }
        for task in tasks {
            for (index, stream) in all.rows.streams.iter_mut().enumerate() {
                task.read(workspace, &index.to_string(), |page| stream.append(page))?;
            }
            task.read(workspace, "rejects", |page| all.rows.rejects.append(page))?;
            task.read(workspace, "members", |page| {
                all.rows.members.0.append(&page);
                Ok(())
            })?;
            all.loads.extend(task.loads);
        }
        Ok(Some(Self { needs_merge: true, ..all }))
    }
}

/// The held files of one task, in the workspace that the driver shares.
#[derive(Serialize, Deserialize)]
pub struct SavedFiles {
    files: HashMap<String, Location>,
    loads: Vec<HeldLoad>,
    needs_merge: bool,
}

impl SavedFiles {
    fn read(&self, workspace: &Workspace, name: &str, mut on_page: impl FnMut(Rows) -> Result<()>) -> Result<()> {
        let shared = self.files.get(name).ok_or_else(|| Error::internal("a task has not saved all its rows"))?;
        workspace.with_file(shared, |path| {
            let failed = |cause| failure(path, cause);
            let mut file = BufReader::new(File::open(path).map_err(failed)?);
            while !file.fill_buf().map_err(failed)?.is_empty() {
                on_page(Rows::restore(&mut file).map_err(failed)?)?;
            }
            Ok(())
        })
    }
}

fn write_pages(path: &Path, pages: impl Iterator<Item = Result<Rows>>) -> Result<()> {
    let failed = |cause| failure(path, cause);
    let mut file = BufWriter::new(File::create(path).map_err(failed)?);
    for page in pages {
        page?.store(&mut file).map_err(failed)?;
    }
    file.flush().and_then(|()| file.get_ref().sync_all()).map_err(failed)
}

fn failure(path: &Path, cause: io::Error) -> Error {
    Error::Disk(format!("cannot use the temporary file {}: {cause}", path.display()))
}
