//! An SFTP server, spoken to through an `ssh` process.

use std::io::Read;
use std::pin::pin;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{Either, select};
use russh_sftp::client::error::Error as SftpError;
use russh_sftp::client::fs::Metadata;
use russh_sftp::client::{Config, SftpSession};
use russh_sftp::protocol::StatusCode;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::runtime::Runtime;
use url::Url;

use super::file_info;
use super::ssh::{self, Exit, SshProcess};
use crate::error::{Error, Result};
use crate::location::store::{Receiver, Store, changed_while_read};
use crate::location::{Entry, FileInfo, MoveOutcome};

/// Many reads wait in line on a slow connection. `ssh` notices a dead one much sooner.
const REQUEST_TIMEOUT_SECONDS: u64 = 600;
/// How long `ssh` gets to exit, and so to say why, after its connection has failed.
const EXIT_PATIENCE: Duration = Duration::from_secs(2);
const BUFFER_BYTES: usize = 256 << 10;

pub struct SftpServer {
    session: SftpSession,
    exit: Exit,
    runtime: Runtime,
}

/// A URL's path is absolute, unless it starts with `~`. The server resolves a relative path from the login's folder.
fn server_path(path: &str) -> String {
    match path.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => format!(".{rest}"),
        _ => format!("/{path}"),
    }
}

fn info_of(metadata: &Metadata) -> FileInfo {
    file_info(metadata.len(), metadata.mtime.map(i64::from), None)
}

/// Returns `None` for a device, a pipe or a link.
fn entry_of(metadata: &Metadata) -> Option<Entry> {
    match metadata.file_type() {
        kind if kind.is_dir() => Some(Entry::Folder),
        // Some servers send no file mode.
        kind if kind.is_file() || metadata.permissions.is_none() => Some(Entry::File(info_of(metadata))),
        _ => None,
    }
}

/// Waits for a request, or for the end of the connection. Returns `None` if there is no such file.
async fn answer<T>(exit: &Exit, request: impl Future<Output = Result<T, SftpError>>) -> Result<Option<T>> {
    let cause = match select(pin!(request), exit.clone()).await {
        Either::Left((Ok(value), _)) => return Ok(Some(value)),
        Either::Left((Err(cause), _)) => cause,
        Either::Right((log, _)) => return Err(ssh::failure(&log)),
    };
    match cause {
        SftpError::Status(status) => match status.status_code {
            StatusCode::NoSuchFile => Ok(None),
            StatusCode::PermissionDenied | StatusCode::OpUnsupported => {
                Err(Error::Usage(format!("the server answers: {}", status.status_code)))
            }
            _ => Err(Error::Disk(format!("the server answers: {}", status.error_message))),
        },
        _ => Err(match tokio::time::timeout(EXIT_PATIENCE, exit.clone()).await {
            Ok(log) => ssh::failure(&log),
            Err(_) => Error::Disk(format!("the connection has failed: {cause}")),
        }),
    }
}

impl SftpServer {
    pub fn connect(address: &Url, runtime: Runtime) -> Result<Self> {
        let (session, exit) = runtime.block_on(async {
            let SshProcess { stream, exit, askpass: _askpass } = ssh::start(address)?;
            let config = Config { request_timeout_secs: REQUEST_TIMEOUT_SECONDS, ..Config::default() };
            Ok::<_, Error>((answer(&exit, SftpSession::new_with_config(stream, config)).await?, exit))
        })?;
        let session = session.ok_or_else(|| Error::Usage("the server does not offer SFTP".to_owned()))?;
        Ok(Self { session, exit, runtime })
    }

    fn ask<T>(&self, request: impl Future<Output = Result<T, SftpError>>) -> Result<Option<T>> {
        self.runtime.block_on(answer(&self.exit, request))
    }

    fn info(&self, path: &str) -> Result<Option<FileInfo>> {
        Ok(self.stat(path)?.and_then(Entry::into_file))
    }

    fn rename(&self, from: &str, to: &str) -> Result<Option<()>> {
        self.ask(self.session.rename(server_path(from), server_path(to)))
    }
}

impl Store for SftpServer {
    fn stat(&self, path: &str) -> Result<Option<Entry>> {
        Ok(self.ask(self.session.metadata(server_path(path)))?.as_ref().and_then(entry_of))
    }

    /// A link to a file is followed. A link to a folder is not, since it may form a loop.
    fn list(&self, path: &str) -> Result<Option<Vec<(String, Entry)>>> {
        let Some(listing) = self.ask(self.session.read_dir(server_path(path)))? else { return Ok(None) };
        let mut entries = Vec::new();
        // A name with a `/` could lead out of the folder, and no honest server sends one.
        for listed in listing.filter(|listed| !listed.file_name().is_empty() && !listed.file_name().contains('/')) {
            let entry = match listed.file_type().is_symlink() {
                true => self.info(&format!("{path}/{}", listed.file_name()))?.map(Entry::File),
                false => entry_of(&listed.metadata()),
            };
            entries.extend(entry.map(|entry| (listed.file_name(), entry)));
        }
        Ok(Some(entries))
    }

    fn download(&self, path: &str, receiver: &mut dyn Receiver) -> Result<bool> {
        let Some(before) = self.info(path)? else { return Ok(false) };
        let Some(mut file) = self.ask(self.session.open(server_path(path)))? else { return Ok(false) };
        // The file is closed by a task of the runtime when it is dropped.
        self.runtime.block_on(async move {
            receiver.begin(before.clone(), true)?;
            let mut buffer = vec![0; BUFFER_BYTES.min(before.size as usize + 1)];
            loop {
                let read = file.read(&mut buffer).map(|read| read.map_err(SftpError::from));
                match answer(&self.exit, read).await? {
                    Some(0) | None => break,
                    Some(amount) if receiver.write(&buffer[..amount])?.is_break() => return Ok(true),
                    Some(_) => {}
                }
            }
            match answer(&self.exit, self.session.metadata(server_path(path))).await? {
                Some(after) if !info_of(&after).is_same_version(&before) => Err(changed_while_read()),
                _ => Ok(true),
            }
        })
    }

    fn upload(&self, path: &str, content: &mut dyn Read) -> Result<()> {
        let mut bytes = Vec::new();
        content.read_to_end(&mut bytes).map_err(Error::temporary_file)?;
        let written = self.ask(async {
            let mut file = self.session.create(server_path(path)).await?;
            file.write_all(&bytes).await?;
            Ok(file.close().await?)
        })?;
        written.ok_or_else(|| Error::Disk("its folder has been removed".to_owned()))
    }

    fn move_file(&self, from: &str, to: &str, expected: &FileInfo) -> Result<MoveOutcome> {
        if self.ask(self.session.symlink_metadata(server_path(to)))?.is_some() {
            return Ok(MoveOutcome::NameTaken);
        }
        match self.info(from)? {
            None => return Ok(MoveOutcome::Moved),
            Some(present) if !present.is_same_version(expected) => return Ok(MoveOutcome::Changed),
            Some(_) => {
                self.rename(from, to)?.ok_or_else(|| Error::Disk("it or its new folder has been removed".to_owned()))?
            }
        }
        match self.info(to)? {
            Some(moved) if !moved.is_same_version(expected) => self.rename(to, from).map(|_| MoveOutcome::Changed),
            _ => Ok(MoveOutcome::Moved),
        }
    }

    fn remove(&self, path: &str) -> Result<()> {
        self.ask(self.session.remove_file(server_path(path))).map(drop)
    }

    fn create_folder(&self, path: &str) -> Result<()> {
        if self.stat(path)?.is_some() {
            return Ok(());
        }
        if let Some((parent, _)) = path.rsplit_once('/') {
            self.create_folder(parent)?;
        }
        // Another request may have created the folder meanwhile.
        let created = self.ask(self.session.create_dir(server_path(path)));
        if created.is_err() && self.stat(path)?.is_some() { Ok(()) } else { created.map(drop) }
    }

    fn is_closed(&self) -> bool {
        self.exit.clone().now_or_never().is_some()
    }
}
