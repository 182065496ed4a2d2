//! A bucket of S3, Google Cloud Storage or Azure.

use std::io::{Read, Seek};
use std::sync::Arc;

use futures_util::TryStreamExt;
use object_store::buffered::BufWriter;
use object_store::path::Path;
use object_store::{GetResult, ObjectMeta, ObjectStore, ObjectStoreExt};
use tokio::io::AsyncWriteExt;
use tokio::runtime::Runtime;

use super::errors::{of_name, of_request, unless_missing};
use super::file_info;
use crate::error::{Error, Result};
use crate::location::store::{Receiver, Store, WriterReceiver};
use crate::location::{Entry, FileInfo, MoveOutcome};

/// The size of each part of an upload. S3 takes at most 10,000 parts.
const PART_BYTES: usize = 16 << 20;
const PARTS_AT_A_TIME: usize = 2;
/// S3 copies no larger object within the server.
const MAX_COPY_BYTES: u64 = 5 << 30;

pub struct Bucket {
    store: Arc<dyn ObjectStore>,
    runtime: Runtime,
}

fn key(path: &str) -> Result<Path> {
    Path::parse(path).map_err(|cause| of_name(&cause))
}

fn info_of(meta: &ObjectMeta) -> FileInfo {
    file_info(meta.size, Some(meta.last_modified.timestamp()), meta.e_tag.as_deref())
}

/// Passes on the body of a response. If the connection is cut, object_store resumes the same version or fails.
pub(super) async fn receive(response: GetResult, has_size: bool, receiver: &mut dyn Receiver) -> Result<()> {
    receiver.begin(info_of(&response.meta), has_size)?;
    let mut body = response.into_stream();
    // The server has granted the request, so what fails now is worth another try.
    while let Some(bytes) = body.try_next().await.map_err(|cause| Error::Disk(of_request(&cause).to_string()))? {
        if receiver.write(&bytes)?.is_break() {
            break;
        }
    }
    Ok(())
}

impl Bucket {
    pub fn new(store: impl ObjectStore, runtime: Runtime) -> Self {
        Self { store: Arc::new(store), runtime }
    }

    fn info(&self, path: &str) -> Result<Option<FileInfo>> {
        if path.is_empty() {
            return Ok(None);
        }
        Ok(unless_missing(self.runtime.block_on(self.store.head(&key(path)?)))?.as_ref().map(info_of))
    }

    /// Returns `false` if there is no such object.
    fn copy(&self, from: &str, to: &str, size: u64) -> Result<bool> {
        if size <= MAX_COPY_BYTES {
            return Ok(unless_missing(self.runtime.block_on(self.store.copy(&key(from)?, &key(to)?)))?.is_some());
        }
        let mut file = tempfile::tempfile().map_err(Error::temporary_file)?;
        if !self.download(from, &mut WriterReceiver(&mut file))? {
            return Ok(false);
        }
        file.rewind().map_err(Error::temporary_file)?;
        self.upload(to, &mut file).map(|()| true)
    }

    fn content_hash(&self, path: &str) -> Result<Option<blake3::Hash>> {
        let mut hasher = blake3::Hasher::new();
        Ok(self.download(path, &mut WriterReceiver(&mut hasher))?.then(|| hasher.finalize()))
    }

    fn have_same_content(&self, one: &str, other: &str) -> Result<bool> {
        Ok(self.content_hash(one)? == self.content_hash(other)?)
    }
}

impl Store for Bucket {
    fn stat(&self, path: &str) -> Result<Option<Entry>> {
        Ok(self.info(path)?.map(Entry::File))
    }

    fn list(&self, path: &str) -> Result<Option<Vec<(String, Entry)>>> {
        let prefix = key(path)?;
        let listing = unless_missing(self.runtime.block_on(self.store.list_with_delimiter(Some(&prefix))))?;
        let listing = listing.ok_or_else(|| Error::Usage("there is no such bucket".to_owned()))?;
        let folders = listing.common_prefixes.into_iter().map(|folder| (folder, Entry::Folder));
        let files = listing.objects.iter().map(|meta| (meta.location.clone(), Entry::File(info_of(meta))));
        // A console marks a new folder with an empty object that has the folder's name.
        let entries = folders.chain(files).filter(|(location, _)| *location != prefix);
        Ok(Some(entries.filter_map(|(location, entry)| Some((location.filename()?.to_owned(), entry))).collect()))
    }

    fn download(&self, path: &str, receiver: &mut dyn Receiver) -> Result<bool> {
        self.runtime.block_on(async {
            let Some(response) = unless_missing(self.store.get(&key(path)?).await)? else { return Ok(false) };
            receive(response, true, receiver).await.map(|()| true)
        })
    }

    fn upload(&self, path: &str, content: &mut dyn Read) -> Result<()> {
        let writer = BufWriter::with_capacity(self.store.clone(), key(path)?, PART_BYTES);
        let mut writer = writer.with_max_concurrency(PARTS_AT_A_TIME);
        self.runtime.block_on(async {
            let written = write_all(&mut writer, content).await;
            if written.is_err() {
                // The parts of an abandoned upload are billed until they are removed.
                let _ = writer.abort().await;
                return written;
            }
            writer.shutdown().await.map_err(|cause| match cause.downcast::<object_store::Error>() {
                Ok(cause) => of_request(&cause),
                Err(cause) => Error::Disk(cause.kind().to_string()),
            })
        })
    }

    /// Copies and deletes, since a bucket has no rename. A move that was killed in between is finished.
    fn move_file(&self, from: &str, to: &str, expected: &FileInfo) -> Result<MoveOutcome> {
        let is_copied = match self.info(to)? {
            Some(present) if present.etag.is_some() && present.is_same_version(expected) => true,
            // A copy has another ETag on Azure, and on S3 if the original is encrypted or was uploaded in parts.
            Some(present) if present.size == expected.size && self.have_same_content(to, from)? => true,
            Some(_) => return Ok(MoveOutcome::NameTaken),
            None => false,
        };
        if !is_copied && !self.copy(from, to, expected.size)? {
            return Ok(MoveOutcome::Moved);
        }
        match self.info(from)? {
            Some(present) if !present.is_same_version(expected) => {
                if !is_copied
                    && self.info(to)?.is_some_and(|copy| copy.size == present.size && !copy.is_same_version(expected))
                {
                    self.remove(to)?;
                }
                Ok(MoveOutcome::Changed)
            }
            // Azure may copy in the background, and the copy is empty until then.
            Some(_) if !is_copied && self.info(to)?.is_none_or(|copy| copy.size != expected.size) => {
                Err(Error::Disk("the server has not finished its copy".to_owned()))
            }
            _ => self.remove(from).map(|()| MoveOutcome::Moved),
        }
    }

    fn remove(&self, path: &str) -> Result<()> {
        unless_missing(self.runtime.block_on(self.store.delete(&key(path)?))).map(drop)
    }
}

async fn write_all(writer: &mut BufWriter, content: &mut dyn Read) -> Result<()> {
    loop {
        let mut part = Vec::new();
        if content.take(PART_BYTES as u64).read_to_end(&mut part).map_err(Error::temporary_file)? == 0 {
            return Ok(());
        }
        writer.put(part.into()).await.map_err(|cause| of_request(&cause))?;
    }
}
