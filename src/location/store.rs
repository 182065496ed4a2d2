//! What each kind of server must be able to do, and the operations on a [`RemoteUrl`] that are built from that.

use std::io::{Read, Write};
use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use super::{MoveOutcome, RemoteUrl};
use crate::error::{Error, Result};

/// Metadata that changes when a file is modified or replaced.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct FileInfo {
    pub size: u64,
    /// Nanoseconds since 1970. A server's times are whole seconds, since a listing and a download differ beyond those.
    pub modified: Option<i64>,
    pub(super) inode: u64,
    pub(super) etag: Option<String>,
}

impl FileInfo {
    pub fn is_same_version(&self, other: &Self) -> bool {
        self.size == other.size
            && match (&self.etag, &other.etag) {
                (Some(etag), Some(other_etag)) => etag == other_etag,
                _ => self.modified == other.modified && self.inode == other.inode,
            }
    }
}

#[derive(Debug, Clone)]
#[cfg_attr(not(feature = "remote"), expect(dead_code))]
pub enum Entry {
    File(FileInfo),
    Folder,
}

impl Entry {
    pub fn into_file(self) -> Option<FileInfo> {
        if let Self::File(info) = self { Some(info) } else { None }
    }
}

/// Takes the content of a download.
#[cfg_attr(not(feature = "remote"), expect(dead_code))]
pub trait Receiver {
    /// `has_size` is false if the server has not said how long the content is.
    fn begin(&mut self, _info: FileInfo, _has_size: bool) -> Result<()> {
        Ok(())
    }

    fn write(&mut self, bytes: &[u8]) -> Result<ControlFlow<()>>;
}

/// A connection to one bucket or server. Each call blocks. An error is [`Error::Disk`] if a retry may help, and
/// [`Error::Usage`] otherwise. Its message has only the cause, and never a secret.
pub trait Store: Send + Sync {
    /// A bucket has no folders, so it returns `None` for a prefix.
    fn stat(&self, path: &str) -> Result<Option<Entry>>;

    /// The entries of one folder, by name. `None` if there is no such folder.
    fn list(&self, path: &str) -> Result<Option<Vec<(String, Entry)>>>;

    /// Passes on one version of a file. Returns `false` if there is no such file.
    fn download(&self, path: &str, receiver: &mut dyn Receiver) -> Result<bool>;

    fn upload(&self, path: &str, content: &mut dyn Read) -> Result<()>;

    /// See [`super::Location::move_to`].
    fn move_file(&self, from: &str, to: &str, expected: &FileInfo) -> Result<MoveOutcome>;

    /// A file that is missing is no error.
    fn remove(&self, path: &str) -> Result<()>;

    fn create_folder(&self, _path: &str) -> Result<()> {
        Ok(())
    }

    /// Whether the connection has ended for good, so that a new one is needed.
    fn is_closed(&self) -> bool {
        false
    }
}

impl RemoteUrl {
    pub fn stat(&self) -> Result<Option<Entry>> {
        self.request("read", |store, path| store.stat(path))
    }

    /// Returns `None` if there is no such folder.
    pub fn list(&self) -> Result<Option<Vec<(String, Entry)>>> {
        self.request("list", |store, path| store.list(path))
    }

    pub(super) fn download(&self, receiver: &mut dyn Receiver) -> Result<bool> {
        self.request("read", |store, path| store.download(path, receiver))
    }

    /// Returns the content of a small file, or `None` if there is no such file.
    pub fn read(&self) -> Result<Option<Vec<u8>>> {
        let mut content = Vec::new();
        Ok(self.download(&mut WriterReceiver(&mut content))?.then_some(content))
    }

    pub(super) fn save(&self, out: &mut dyn Write) -> Result<()> {
        match self.download(&mut WriterReceiver(out))? {
            true => Ok(()),
            false => Err(Error::Disk(format!("cannot read {self}: it has been removed"))),
        }
    }

    pub fn write(&self, content: &mut dyn Read) -> Result<()> {
        self.request("write", |store, path| store.upload(path, content))
    }

    pub fn move_to(&self, to: &Self, expected: &FileInfo) -> Result<MoveOutcome> {
        self.request("move", |store, path| store.move_file(path, &to.request_path(), expected))
    }

    pub fn remove(&self) -> Result<()> {
        self.request("remove", |store, path| store.remove(path))
    }

    pub(super) fn create_folder(&self) -> Result<()> {
        self.request("make the folder", |store, path| store.create_folder(path))
    }

    fn request<T>(&self, verb: &str, work: impl FnOnce(&dyn Store, &str) -> Result<T>) -> Result<T> {
        let outcome = self.store().and_then(|store| work(&*store, &self.request_path()));
        outcome.map_err(|error| error.reworded(|cause| format!("cannot {verb} {self}: {cause}")))
    }
}

pub(super) struct WriterReceiver<'a>(pub &'a mut dyn Write);

impl Receiver for WriterReceiver<'_> {
    fn write(&mut self, bytes: &[u8]) -> Result<ControlFlow<()>> {
        self.0.write_all(bytes).map(ControlFlow::Continue).map_err(Error::temporary_file)
    }
}

/// The cause of a failed download whose file is not the version that was expected, or not one version throughout.
pub(super) fn changed_while_read() -> Error {
    Error::Disk("it has changed while it was being read".to_owned())
}
