//! The input of one load: a file, the content of a pipe, or a member of an archive.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::archive::{ArchiveSummary, ArchiveWalk, OnDocument, Seekable, spool};
use super::database_files::open_input;
use super::selection::base_name;
use super::{Alias, Input, InputSelection, unreadable};
use crate::error::{Error, Result};
use crate::interrupt::Interrupt;
use crate::location::{Downloaded, FileInfo, Location};
use crate::problem::{Problem, Violation, Warning, abbreviated_list};
use crate::progress::{self, Unit};
use crate::read::xml::chunks::{self, with_chunk};
use crate::read::xml::{self, Handler, ParallelHandler, ReadOptions, Repairs, Stop};

/// Files up to this size are read once and kept in memory, which makes many small files cheap.
const MAX_IN_MEMORY_FILE: u64 = 64 * 1024;
/// The limit is higher for archive members, since each would otherwise keep a temporary file open.
const MAX_IN_MEMORY_MEMBER: u64 = 1 << 20;

#[derive(Debug)]
enum SourceBytes {
    InMemory(Vec<u8>),
    OnDisk(PathBuf),
    Spooled(File),
    Downloaded(Arc<Downloaded>),
    Unreadable(Box<Problem>),
}

/// A source can be read repeatedly, and keeps no file open unless it is spooled.
#[derive(Debug)]
pub struct Source {
    /// The path as the user gave it, or the URL without its secrets, followed by the member name if there is one.
    pub label: String,
    pub file_name: String,
    pub size: u64,
    /// Nanoseconds since 1970.
    pub modified: Option<i64>,
    /// No later source comes from the same file.
    pub is_last_of_file: bool,
    /// The name within its archive, if the source is one member that has been split off.
    pub member: Option<String>,
    bytes: SourceBytes,
    /// What the latest read found.
    summary: RefCell<ArchiveSummary>,
    repairs: RefCell<Vec<Warning>>,
}

type OnSource<'a> = &'a mut dyn FnMut(Source) -> Result<ControlFlow<()>>;

impl Source {
    /// Passes a file to `take` as one source, or as one source per member if the selection splits archives.
    /// A local file that cannot be opened is not an error here: its load fails when the source is read.
    pub fn each_in(input: &Input, selection: &InputSelection, take: OnSource<'_>) -> Result<ControlFlow<()>> {
        let file = Self::open(input, u64::MAX, &selection.interrupt)?;
        match &input.members {
            _ if !selection.splits_archives => take(file),
            None => file.split(selection, take),
            Some(labels) => file.split(selection, &mut |member| match labels.contains(&member.label) {
                true => take(member),
                false => Ok(ControlFlow::Continue(())),
            }),
        }
    }

    fn new(label: String, file_name: String, bytes: SourceBytes) -> Self {
        Self {
            label,
            file_name,
            size: 0,
            modified: None,
            is_last_of_file: true,
            member: None,
            bytes,
            summary: RefCell::default(),
            repairs: RefCell::default(),
        }
    }

    /// Creates a placeholder, with no content, for a source that another process has read.
    pub fn placeholder(label: String, file_name: String, size: u64, modified: Option<i64>) -> Self {
        let problem = Violation::new("io", "the file is read by another process").of_file();
        Self { size, modified, ..Self::new(label, file_name, SourceBytes::Unreadable(Box::new(problem))) }
    }

    /// Of a pipe or a remote file, at most `limit` bytes are kept.
    pub(super) fn open(input: &Input, limit: u64, interrupt: &Interrupt) -> Result<Self> {
        let file_name = input.location.file_name().to_string_lossy().into_owned();
        let unopened = |bytes| Self::new(input.location.to_string(), file_name, bytes);
        let source = match (&input.location, &input.download) {
            (Location::Local(path), _) => unopened(SourceBytes::OnDisk(path.clone())).open_local(path, limit)?,
            (Location::Remote(url), download) => {
                let copy = match download {
                    Some(download) if limit == u64::MAX => download.wait(interrupt)?,
                    _ => Arc::new(Downloaded::head(url, limit)?),
                };
                unopened(SourceBytes::Downloaded(copy.clone())).with_info(&copy.info, &mut copy.reader())?
            }
        };
        Ok(match input.alias.clone() {
            Some(Alias { label, file_name, modified }) => Self { label, file_name, modified, ..source },
            None => source,
        })
    }

    fn open_local(self, path: &Path, pipe_bytes: u64) -> Result<Self> {
        if path == Path::new("-") {
            return self.filled_from(&mut io::stdin().lock().take(pipe_bytes), MAX_IN_MEMORY_FILE);
        }
        match open_input(path).and_then(|file| Ok((file.metadata()?, file))) {
            Ok((metadata, mut file)) if metadata.is_file() => self.with_info(&FileInfo::from(&metadata), &mut file),
            Ok((_, pipe)) => self.filled_from(&mut pipe.take(pipe_bytes), MAX_IN_MEMORY_FILE),
            Err(cause) => self.failed(unreadable(cause)),
        }
    }

    /// Records a file's size and time, and reads a small file into memory.
    fn with_info(self, info: &FileInfo, content: &mut dyn Read) -> Result<Self> {
        let source = Self { size: info.size, modified: info.modified, ..self };
        if info.size <= MAX_IN_MEMORY_FILE { source.filled_from(content, MAX_IN_MEMORY_FILE) } else { Ok(source) }
    }

    /// Keeps the stream's bytes in memory, or spools them if there are more than `max_bytes`.
    fn filled_from(mut self, stream: &mut dyn Read, max_bytes: u64) -> Result<Self> {
        let mut held = Vec::with_capacity(self.size as usize);
        if let Err(cause) = stream.take(max_bytes + 1).read_to_end(&mut held) {
            return self.failed(unreadable(cause));
        }
        if held.len() as u64 <= max_bytes {
            return Ok(Self { size: held.len() as u64, bytes: SourceBytes::InMemory(held), ..self });
        }
        match spool(&mut held.as_slice().chain(stream)) {
            Ok(file) => {
                self.size = file.metadata().map_err(Error::temporary_file)?.len();
                Ok(Self { bytes: SourceBytes::Spooled(file), ..self })
            }
            Err(stop) => self.failed(stop),
        }
    }

    fn failed(self, stop: Stop) -> Result<Self> {
        match stop {
            Stop::Problem(problem) => Ok(Self { bytes: SourceBytes::Unreadable(problem), ..self }),
            Stop::Failed(error) => Err(*error),
            Stop::SkipRest => Err(Error::internal("the opening of a file has been given up")),
        }
    }

    /// Passes on each member as a source. A member is held back until it is known whether another follows.
    fn split(self, selection: &InputSelection, take: OnSource<'_>) -> Result<ControlFlow<()>> {
        let mut latest: Option<Self> = None;
        let mut is_archive = true;
        let walked = self.each_document(selection, true, &mut |name, content| {
            is_archive = name.is_some();
            let name = name.ok_or(Stop::SkipRest)?;
            let label = format!("{}/{name}", self.label);
            let empty = Self::new(label, base_name(name).to_owned(), SourceBytes::InMemory(Vec::new()));
            let member = Self { modified: self.modified, member: Some(name.to_owned()), ..empty };
            let member = match content {
                Ok(content) => member.filled_from(content, MAX_IN_MEMORY_MEMBER)?,
                Err(stop) => member.failed(stop)?,
            };
            match latest.replace(member).map(|earlier| take(Self { is_last_of_file: false, ..earlier })).transpose()? {
                Some(ControlFlow::Break(())) => Err(Stop::SkipRest),
                _ => Ok(()),
            }
        });
        match (walked, latest) {
            (Err(Stop::SkipRest), _) if is_archive => Ok(ControlFlow::Break(())),
            (Err(Stop::SkipRest), _) => take(self),
            (Err(stop), latest) => {
                let flow = latest.map(|member| take(Self { is_last_of_file: false, ..member })).transpose()?;
                if flow == Some(ControlFlow::Break(())) { Ok(ControlFlow::Break(())) } else { take(self.failed(stop)?) }
            }
            (Ok(()), latest) => {
                self.skipped().into_iter().for_each(|warning| tracing::warn!("{}", warning.describe(&self.label)));
                take(latest.ok_or_else(|| Error::internal("an archive has been read with no member"))?)
            }
        }
    }

    /// The hash of the decompressed content, so compression does not affect it.
    pub fn hash(&self, selection: &InputSelection) -> Result<blake3::Hash, Stop> {
        let mut hasher = blake3::Hasher::new();
        self.each_document(selection, false, &mut |member, document| {
            self.hash_names(member, selection, &mut hasher);
            let mut document = HashingReader::new(document?, &mut hasher);
            while with_chunk(&mut document, |bytes, read| read.map(|()| bytes.len())).map_err(unreadable)? > 0 {}
            Ok(())
        })?;
        Ok(hasher.finalize())
    }

    /// Adds the names that identify rows to the hash. Call before hashing each document.
    fn hash_names(&self, member: Option<&str>, selection: &InputSelection, hasher: &mut blake3::Hasher) {
        if selection.hashed_names.file {
            hasher.update(blake3::hash(self.file_name.as_bytes()).as_bytes());
        }
        if selection.hashed_names.members
            && let Some(member) = member.or(self.member.as_deref())
        {
            hasher.update(blake3::hash(member.as_bytes()).as_bytes());
        }
    }

    /// Reads every document, and returns the hash of what was read.
    pub fn read(&self, options: &ReadOptions, handler: &mut impl Handler) -> Result<blake3::Hash, Stop> {
        self.read_with(options, handler, |document, handler| xml::read(document, options, handler))
    }

    /// Reads every document as [`Self::read`] does, on as many threads as the options allow.
    pub fn read_parallel(
        &self,
        options: &ReadOptions,
        handler: &mut impl ParallelHandler,
    ) -> Result<blake3::Hash, Stop> {
        self.read_with(options, handler, |document, handler| xml::read_parallel(document, options, handler))
    }

    fn read_with<H: Handler>(
        &self,
        options: &ReadOptions,
        handler: &mut H,
        read: impl Fn(HashingReader<'_>, &mut H) -> Result<Repairs, Stop>,
    ) -> Result<blake3::Hash, Stop> {
        let mut hasher = blake3::Hasher::new();
        let mut repairs = Repairs::default();
        self.each_document(&options.selection, self.member.is_none(), &mut |member, document| {
            self.hash_names(member, &options.selection, &mut hasher);
            handler.document(member);
            repairs.absorb(read(HashingReader::new(document?, &mut hasher), handler)?, member);
            Ok(())
        })?;
        self.repairs.replace(repairs.into_warnings());
        Ok(hasher.finalize())
    }

    /// Reads each document until the handler asks to skip the rest of it.
    pub fn skim(&self, options: &ReadOptions, handler: &mut impl Handler) -> Result<(), Stop> {
        self.each_document(&options.selection, false, &mut |member, document| {
            handler.document(member);
            match xml::read(document?, options, handler) {
                Ok(_) | Err(Stop::SkipRest) => Ok(()),
                Err(stop) => Err(stop),
            }
        })
    }

    /// Copies the raw bytes to `path`. Writes nothing if the source is unreadable.
    pub fn copy_to(&self, path: &Path) -> io::Result<()> {
        let Ok(mut reader) = self.reader() else { return Ok(()) };
        reader.rewind()?;
        io::copy(&mut reader, &mut File::create(path)?)?;
        Ok(())
    }

    /// Warnings about what the latest read skipped or repaired.
    pub fn warnings(&self) -> Vec<Warning> {
        let skipped = self.skipped().into_iter().map(|first| Warning { first, count: 1 });
        skipped.chain(self.repairs.borrow().iter().cloned()).collect()
    }

    /// Whether the source is an archive in which some documents might load without the others.
    pub fn may_be_split(&self) -> bool {
        self.summary.borrow().may_have_several
    }

    fn skipped(&self) -> Vec<Problem> {
        let ArchiveSummary { skipped, superseded, .. } = &*self.summary.borrow();
        let mut messages = Vec::new();
        if !skipped.is_empty() {
            let names = abbreviated_list(skipped);
            messages
                .push(format!("these members of the archive were not read: {names}; --include GLOB says which are"));
        }
        if !superseded.is_empty() {
            let names = abbreviated_list(superseded);
            messages
                .push(format!("the archive has later versions of these members, and only the last is read: {names}"));
        }
        messages.into_iter().map(|message| Violation::new("archive", message).of_load()).collect()
    }

    pub(super) fn is_zip(&self) -> bool {
        let mut magic = [0; 4];
        self.reader().is_ok_and(|mut reader| reader.read_exact(&mut magic).is_ok()) && magic == *b"PK\x03\x04"
    }

    fn reader(&self) -> Result<Box<dyn Seekable + '_>, Stop> {
        Ok(match &self.bytes {
            SourceBytes::InMemory(bytes) => Box::new(io::Cursor::new(bytes)),
            SourceBytes::OnDisk(path) => Box::new(File::open(path).map_err(unreadable)?),
            SourceBytes::Spooled(file) => Box::new(file),
            SourceBytes::Downloaded(copy) => Box::new(copy.reader()),
            SourceBytes::Unreadable(problem) => return Err(Stop::Problem(problem.clone())),
        })
    }

    pub(super) fn each_document(
        &self,
        selection: &InputSelection,
        shows_progress: bool,
        visit: &mut OnDocument<'_>,
    ) -> Result<(), Stop> {
        let mut reader = MeteredReader { inner: self.reader()?, shows_progress, interrupt: &selection.interrupt };
        let mut walk = ArchiveWalk { selection, visit, summary: self.summary.borrow().for_next_walk() };
        let outcome = walk.run(&self.label, &mut reader);
        self.summary.replace(walk.summary);
        selection.interrupt.check()?;
        outcome
    }
}

/// Fills each buffer before it is hashed, since BLAKE3 is several times faster on whole chunks.
struct HashingReader<'a> {
    document: &'a mut dyn Read,
    hasher: &'a mut blake3::Hasher,
    /// The error that has cut the latest read short.
    error: Option<io::Error>,
    is_at_end: bool,
}

impl<'a> HashingReader<'a> {
    fn new(document: &'a mut dyn Read, hasher: &'a mut blake3::Hasher) -> Self {
        Self { document, hasher, error: None, is_at_end: false }
    }
}

impl Read for HashingReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !self.is_at_end {
            let (amount, outcome) = chunks::fill(&mut self.document, buffer);
            self.hasher.update(&buffer[..amount]);
            self.is_at_end = amount < buffer.len();
            self.error = outcome.err();
            if amount > 0 {
                return Ok(amount);
            }
        }
        self.error.take().map_or(Ok(0), Err)
    }
}

/// Checks for an interrupt on each read, and optionally reports the file's raw bytes as progress.
struct MeteredReader<'a, R> {
    inner: R,
    shows_progress: bool,
    interrupt: &'a Interrupt,
}

impl<R: Read> Read for MeteredReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.interrupt.check().map_err(io::Error::other)?;
        self.inner
            .read(buffer)
            .inspect(|&amount| progress::advance(Unit::Bytes, if self.shows_progress { amount } else { 0 }))
    }
}

impl<R: Seek> Seek for MeteredReader<'_, R> {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.inner.seek(to)
    }
}
