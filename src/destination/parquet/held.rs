//! The mapped rows of converted files, kept until it is known whether they need a merge.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::destination::scratch::HeldLoad;
use crate::error::{Error, Result};
use crate::ingest::InputFile;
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

    /// Writes the rows to files in `folder`, for the driver of a cluster.
    pub fn save(self, folder: &Path) -> Result<SavedFiles> {
        let saved = SavedFiles { folder: folder.to_owned(), loads: self.loads, needs_merge: self.needs_merge };
        for (index, stream) in self.rows.streams.iter().enumerate() {
            saved.write(&index.to_string(), stream.pages())?;
        }
        saved.write("members", std::iter::once(Ok(self.rows.members.0)))?;
        saved.write("rejects", self.rows.rejects.pages())?;
        saved.write("hashes", self.hashes.pages())?;
        Ok(saved)
    }

    /// Reads back the files of all tasks, in task order. Returns `None` if they need no merge.
    pub fn restore(plan: &Plan, tasks: Vec<SavedFiles>) -> Result<Option<Self>> {
        let mut all = Self::new(plan);
        if !tasks.iter().any(|task| task.needs_merge) {
            tasks.iter().try_for_each(|task| task.read("hashes", |page| all.hashes.append(page)))?;
            if !has_repeats(&all.hashes)? {
                return Ok(None);
            }
        }
        for task in tasks {
            for (index, stream) in all.rows.streams.iter_mut().enumerate() {
                task.read(&index.to_string(), |page| stream.append(page))?;
            }
            task.read("rejects", |page| all.rows.rejects.append(page))?;
            task.read("members", |page| {
                all.rows.members.0.append(&page);
                Ok(())
            })?;
            all.loads.extend(task.loads);
        }
        Ok(Some(Self { needs_merge: true, ..all }))
    }
}

/// The held files of one task, on storage that the driver shares.
#[derive(Serialize, Deserialize)]
pub struct SavedFiles {
    folder: PathBuf,
    loads: Vec<HeldLoad>,
    needs_merge: bool,
}

impl SavedFiles {
    fn write(&self, name: &str, pages: impl Iterator<Item = Result<Rows>>) -> Result<()> {
        let failed = |cause| self.failure(cause);
        let mut file = BufWriter::new(File::create(self.folder.join(name)).map_err(failed)?);
        for page in pages {
            page?.store(&mut file).map_err(failed)?;
        }
        file.flush().and_then(|()| file.get_ref().sync_all()).map_err(failed)
    }

    fn read(&self, name: &str, mut on_page: impl FnMut(Rows) -> Result<()>) -> Result<()> {
        let failed = |cause| self.failure(cause);
        let mut file = BufReader::new(File::open(self.folder.join(name)).map_err(failed)?);
        while !file.fill_buf().map_err(failed)?.is_empty() {
            on_page(Rows::restore(&mut file).map_err(failed)?)?;
        }
        Ok(())
    }

    fn failure(&self, cause: io::Error) -> Error {
        Error::Disk(format!("cannot use a temporary file in {}: {cause}", self.folder.display()))
    }
}
