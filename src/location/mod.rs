//! Where a file or a folder is: on a local disk, in a bucket, or on a web or SFTP server.
//!
//! A [`Location`] is a path or a `url`. A URL's server is reached through a `store`, which the `remote` folder implements
//! for each protocol. Inputs are read from local `downloads`, so that each is transferred once however often it is read.

mod downloads;
mod local;
#[cfg(feature = "remote")]
mod remote;
mod spool;
mod store;
mod temporary;
mod url;

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use self::downloads::{Download, Downloaded};
pub use self::store::{Entry, FileInfo};
pub use self::temporary::TemporaryFolder;
pub use self::url::{Protocol, RemoteUrl, require_local, without_secrets};
use crate::error::{Error, Result};

/// Displays without passwords and tokens.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Location {
    Local(PathBuf),
    Remote(RemoteUrl),
}

impl Location {
    /// Parses a path or a URL that the user has given.
    pub fn parse(text: &Path) -> Result<Self> {
        Ok(RemoteUrl::parse(text)?.map_or_else(|| Self::Local(text.to_owned()), Self::Remote))
    }

    /// Parses what a location has displayed as. Unlike a URL from the user, it may have a `?` in an object's name.
    pub fn parse_displayed(text: &str) -> Result<Self> {
        Ok(RemoteUrl::parse_displayed(text)?.map_or_else(|| Self::Local(text.into()), Self::Remote))
    }

    pub fn as_path(&self) -> Option<&Path> {
        if let Self::Local(path) = self { Some(path) } else { None }
    }

    pub fn protocol(&self) -> Option<Protocol> {
        if let Self::Remote(url) = self { Some(url.protocol()) } else { None }
    }

    pub fn is_stdin(&self) -> bool {
        self.as_path() == Some(Path::new("-"))
    }

    /// The text that [`Self::parse_displayed`] takes, with a local path's bytes unchanged.
    pub fn to_path_buf(&self) -> PathBuf {
        self.as_path().map_or_else(|| self.to_string().into(), Path::to_owned)
    }

    /// `name` may have several steps.
    pub fn join(&self, name: impl AsRef<Path>) -> Self {
        match self {
            Self::Local(path) => Self::Local(path.join(name)),
            Self::Remote(url) => {
                Self::Remote(name.as_ref().iter().fold(url.clone(), |url, step| url.join(&step.to_string_lossy())))
            }
        }
    }

    pub fn parent(&self) -> Option<Self> {
        match self {
            Self::Local(path) => path.parent().map(|parent| Self::Local(parent.to_owned())),
            Self::Remote(url) => url.parent().map(Self::Remote),
        }
    }

    pub fn file_name(&self) -> OsString {
        match self {
            Self::Local(path) => path.file_name().unwrap_or(path.as_os_str()).to_owned(),
            Self::Remote(url) => url.file_name().into(),
        }
    }

    /// The location of a file in the same folder, whose name has a suffix added.
    pub fn with_suffix(&self, suffix: &str) -> Self {
        let mut name = self.file_name();
        name.push(OsStr::new(suffix));
        self.parent().map_or_else(|| Self::Local(name.clone().into()), |folder| folder.join(&name))
    }

    /// Returns `None` for anything but a regular file.
    pub fn info(&self) -> Result<Option<FileInfo>> {
        match self {
            Self::Local(path) => Ok(local::info(path)),
            Self::Remote(url) => Ok(url.stat()?.and_then(Entry::into_file)),
        }
    }

    /// The names of the files in a folder, with what is known of each. A missing folder has none.
    pub fn files(&self) -> Result<Vec<(OsString, FileInfo)>> {
        match self {
            Self::Local(path) => local::files(path).map_err(|cause| self.failure("read", cause)),
            Self::Remote(url) => {
                let entries = url.list()?.unwrap_or_default().into_iter();
                Ok(entries.filter_map(|(name, entry)| Some((name.into(), entry.into_file()?))).collect())
            }
        }
    }

    /// Creates a folder and its parents. A bucket needs none.
    pub fn create_folder(&self) -> Result<()> {
        match self {
            Self::Local(path) => std::fs::create_dir_all(path).map_err(|cause| self.failure("make the folder", cause)),
            Self::Remote(url) => url.create_folder(),
        }
    }

    /// Whether anything has this name.
    pub fn is_taken(&self) -> Result<bool> {
        match self {
            Self::Local(path) => Ok(path.symlink_metadata().is_ok()),
            Self::Remote(url) => Ok(url.stat()?.is_some()),
        }
    }

    /// Writes a small file. Returns `false`, and writes nothing, if the name is taken by different content.
    pub fn write_new(&self, content: &[u8]) -> Result<bool> {
        match self {
            Self::Local(path) => local::write_new(path, content).map_err(|cause| self.failure("write", cause)),
            Self::Remote(url) => match url.read()? {
                Some(written) => Ok(written == content),
                None => url.write(&mut &*content).map(|()| true),
            },
        }
    }

    /// Moves a file within its disk or server, unless it is no longer the version `expected` or `to` is taken.
    pub fn move_to(&self, to: &Self, expected: &FileInfo) -> Result<MoveOutcome> {
        match (self, to) {
            (Self::Local(from), Self::Local(to)) => {
                local::move_file(from, to, expected).map_err(|cause| self.failure("move", cause))
            }
            (Self::Remote(from), Self::Remote(to)) => from.move_to(to, expected),
            _ => Err(Error::internal("a file is moved between a disk and a server")),
        }
    }

    /// Copies a file, replacing any at `to`. One of the two must be local.
    pub fn copy_to(&self, to: &Self) -> Result<()> {
        match (self, to) {
            (Self::Local(from), Self::Local(path)) => {
                std::fs::copy(from, path).map(drop).map_err(|cause| to.failure("write", cause))
            }
            (Self::Local(from), Self::Remote(url)) => {
                url.write(&mut std::fs::File::open(from).map_err(|cause| self.failure("read", cause))?)
            }
            (Self::Remote(url), Self::Local(path)) => {
                url.save(&mut std::fs::File::create(path).map_err(|cause| to.failure("write", cause))?)
            }
            (Self::Remote(_), Self::Remote(_)) => Err(Error::Usage(format!("{self} or {to} must be a local path"))),
        }
    }

    /// How many requests for files here are made at a time.
    pub fn concurrency(&self) -> usize {
        self.protocol().map_or(1, Protocol::concurrency)
    }

    fn failure(&self, verb: &str, cause: std::io::Error) -> Error {
        Error::Disk(format!("cannot {verb} {self}: {cause}"))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MoveOutcome {
    /// The file is no longer at its old location.
    Moved,
    /// Another file has the new name.
    NameTaken,
    /// The file has been replaced, and the new version stays where it is.
    Changed,
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local(path) => path.display().fmt(out),
            Self::Remote(url) => url.fmt(out),
        }
    }
}

/// A location in a message to another process, which needs its secrets too. Such messages are never stored.
#[derive(Serialize, Deserialize)]
enum Message {
    /// An `OsString`, because a `PathBuf` that is not UTF-8 cannot be serialized.
    Local(OsString),
    Remote(String),
}

impl Serialize for Location {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Local(path) => Message::Local(path.into()),
            Self::Remote(url) => Message::Remote(url.with_secrets()),
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Location {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Message::deserialize(deserializer)? {
            Message::Local(path) => Ok(Self::Local(path.into())),
            Message::Remote(url) => Self::parse_displayed(&url).map_err(serde::de::Error::custom),
        }
    }
}
