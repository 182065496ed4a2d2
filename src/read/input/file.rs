//! A file that a run is to read, wherever it is.

use std::collections::HashSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::location::{Download, FileInfo, Location};

#[derive(Clone, Serialize, Deserialize)]
pub struct Input {
    pub location: Location,
    /// What a listing has shown of a remote file, which must still be that version when it is read.
    pub listed: Option<FileInfo>,
    /// What the file is recorded as, if not by its location.
    pub alias: Option<Alias>,
    /// The labels of the archive members to read, if the others are left out.
    pub members: Option<HashSet<String>>,
    /// The copy of a remote file is never released, since several runs read it.
    pub keeps_copy: bool,
    #[serde(skip)]
    pub(super) download: Option<Download>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Alias {
    pub label: String,
    pub file_name: String,
    /// Nanoseconds since 1970.
    pub modified: Option<i64>,
}

impl Input {
    pub fn new(location: Location, listed: Option<FileInfo>) -> Self {
        Self { location, listed, alias: None, members: None, keeps_copy: false, download: None }
    }

    pub fn local(path: PathBuf) -> Self {
        Self::new(Location::Local(path), None)
    }

    /// Has the remote files downloaded side by side, in this order, once the first of them is opened. Each is then
    /// transferred once, however often it is opened before its [`Self::release`].
    pub fn queue_downloads<'a>(inputs: impl IntoIterator<Item = &'a mut Self>) {
        let mut slots = Vec::new();
        let mut files = Vec::new();
        for input in inputs {
            if let Location::Remote(url) = &input.location
                && input.download.is_none()
            {
                files.push((url.clone(), input.listed.clone()));
                slots.push(&mut input.download);
            }
        }
        for (slot, download) in slots.into_iter().zip(Download::queue(files)) {
            *slot = Some(download);
        }
    }

    /// Frees the copy of a remote file, after the run's last pass has opened it.
    pub fn release(&self) {
        self.download.iter().filter(|_| !self.keeps_copy).for_each(Download::release);
    }

    pub fn label(&self) -> String {
        self.alias.as_ref().map_or_else(|| self.location.to_string(), |alias| alias.label.clone())
    }

    /// Whether the content can be read only once.
    pub fn is_pipe(&self) -> bool {
        self.location.is_stdin() || self.location.as_path().is_some_and(|path| !path.is_file())
    }

    /// Returns `None` for a pipe, and for a file on a web server.
    pub fn info(&self) -> Option<FileInfo> {
        match &self.location {
            Location::Local(_) => self.location.info().ok().flatten(),
            Location::Remote(_) => self.listed.clone(),
        }
    }

    /// The size in bytes, or 0 if it is unknown.
    pub fn size(&self) -> u64 {
        self.info().map_or(0, |info| info.size)
    }
}
