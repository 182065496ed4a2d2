//! The operations of a [`super::Location`] on a local disk.

use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::time::UNIX_EPOCH;

use tempfile::TempPath;

use super::{FileInfo, MoveOutcome};

impl From<&fs::Metadata> for FileInfo {
    fn from(metadata: &fs::Metadata) -> Self {
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(metadata);
        #[cfg(not(unix))]
        let inode = 0;
        let since_epoch = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        let modified = since_epoch.and_then(|elapsed| elapsed.as_nanos().try_into().ok());
        Self { size: metadata.len(), modified, inode, etag: None }
    }
}

pub fn info(path: &Path) -> Option<FileInfo> {
    fs::metadata(path).ok().filter(fs::Metadata::is_file).as_ref().map(FileInfo::from)
}

pub fn files(folder: &Path) -> io::Result<Vec<(OsString, FileInfo)>> {
    let entries = match fs::read_dir(folder) {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(Vec::new()),
        entries => entries?.collect::<io::Result<Vec<fs::DirEntry>>>()?,
    };
    Ok(entries.iter().filter_map(|entry| Some((entry.file_name(), info(&entry.path())?))).collect())
}

/// The file appears whole or not at all.
pub fn write_new(path: &Path, content: &[u8]) -> io::Result<bool> {
    if fs::read(path).is_ok_and(|written| written == content) {
        return Ok(true);
    }
    #[cfg_attr(not(unix), expect(unused_mut))]
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let mut file = builder.tempfile_in(path.parent().unwrap_or(Path::new(".")))?;
    file.write_all(content)?;
    match file.persist_noclobber(path) {
        Err(refusal) if refusal.error.kind() == ErrorKind::AlreadyExists => Ok(false),
        other => other.map(|_| true).map_err(|refusal| refusal.error),
    }
}

pub fn move_file(from: &Path, to: &Path, expected: &FileInfo) -> io::Result<MoveOutcome> {
    match rename(from, to) {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => return Ok(MoveOutcome::NameTaken),
        Err(cause) if cause.kind() == ErrorKind::NotFound && !from.exists() => return Ok(MoveOutcome::Moved),
        renamed => renamed?,
    }
    if info(to).is_none_or(|found| found.is_same_version(expected)) {
        return Ok(MoveOutcome::Moved);
    }
    rename(to, from).map(|()| MoveOutcome::Changed).map_err(|cause| {
        io::Error::other(format!(
            "it was replaced meanwhile, and a version that is not loaded is now {}: {cause}",
            to.display()
        ))
    })
}

/// Unlike `fs::rename`, this fails if `to` exists.
fn rename(from: &Path, to: &Path) -> io::Result<()> {
    let mut source = TempPath::try_from_path(from)?;
    source.disable_cleanup(true);
    source.persist_noclobber(to).map_err(|refusal| refusal.error)
}
