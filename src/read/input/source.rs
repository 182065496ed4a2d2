//! The input of one load: a file, what came through a pipe, or a member of an archive.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use super::archive::{Contents, Seekable, Visitor, Walk, spool};
use super::database_files::open_input;
use super::selection::base_name;
use super::{Selection, unreadable};
use crate::error::{Error, Result};
use crate::interrupt::Interrupt;
use crate::problem::{Problem, Violation, Warning, some_of};
use crate::progress::{self, Unit};
use crate::read::xml::{self, Divisible, Handler, ReadOptions, Repairs, Stop};

/// Files up to this size are read once and held, which makes many small files cheap.
const SMALL: u64 = 64 * 1024;
/// The same for members, each of which otherwise holds a temporary file open.
const SMALL_MEMBER: u64 = 1 << 20;

#[derive(Debug)]
enum Bytes {
    Held(Vec<u8>),
    OnDisk(PathBuf),
    Spooled(File),
    Unreadable(Box<Problem>),
}

/// It can be read as often as a load needs, and holds no open file unless it is spooled.
#[derive(Debug)]
pub struct Source {
    /// The path as the user gave it, and then the member's.
    pub label: String,
    pub file_name: String,
    pub size: u64,
    /// Nanoseconds since 1970.
    pub modified: Option<i64>,
    /// No later source comes from the same file.
    pub is_last_of_file: bool,
    is_member: bool,
    bytes: Bytes,
    /// What the latest reading found.
    contents: RefCell<Contents>,
    repairs: RefCell<Vec<Warning>>,
}

type Taker<'a> = &'a mut dyn FnMut(Source) -> Result<ControlFlow<()>>;

impl Source {
    /// Passes on a file as one source, or its members as one each if the selection splits archives.
    /// What cannot be opened is no error here: it fails as a load of its own when it is read.
    pub fn each_in(path: &Path, selection: &Selection, take: Taker<'_>) -> Result<ControlFlow<()>> {
        let file = Self::open(path)?;
        if selection.splits_archives { file.split(selection, take) } else { take(file) }
    }

    fn new(label: String, file_name: String, bytes: Bytes) -> Self {
        let (contents, repairs) = Default::default();
        Self {
            label,
            file_name,
            size: 0,
            modified: None,
            is_last_of_file: true,
            is_member: false,
            bytes,
            contents,
            repairs,
        }
    }

    /// One that another process has read. Here it has no content.
    pub fn elsewhere(label: String, file_name: String, size: u64, modified: Option<i64>) -> Self {
        let problem = Violation::new("io", "the file is read by another process").of_file();
        Self { size, modified, ..Self::new(label, file_name, Bytes::Unreadable(Box::new(problem))) }
    }

    fn open(path: &Path) -> Result<Self> {
        let label = path.to_string_lossy().into_owned();
        let file_name = path.file_name().map_or(label.clone(), |name| name.to_string_lossy().into_owned());
        let mut source = Self::new(label, file_name, Bytes::OnDisk(path.to_owned()));
        if path == Path::new("-") {
            return source.filled_from(&mut io::stdin().lock(), SMALL);
        }
        match open_input(path).and_then(|file| Ok((file.metadata()?, file))) {
            Ok((metadata, mut file)) if !metadata.is_file() => source.filled_from(&mut file, SMALL),
            Ok((metadata, mut file)) => {
                source.size = metadata.len();
                source.modified = metadata
                    .modified()
                    .ok()
                    .and_then(|time| time.duration_since(UNIX_EPOCH).ok()?.as_nanos().try_into().ok());
                if source.size <= SMALL { source.filled_from(&mut file, SMALL) } else { Ok(source) }
            }
            Err(cause) => source.failed(unreadable(cause)),
        }
    }

    /// Holds the stream's bytes, or spools them if there are more than `most`.
    fn filled_from(mut self, stream: &mut dyn Read, most: u64) -> Result<Self> {
        let mut held = Vec::with_capacity(self.size as usize);
        if let Err(cause) = stream.take(most + 1).read_to_end(&mut held) {
            return self.failed(unreadable(cause));
        }
        if held.len() as u64 <= most {
            (self.size, self.bytes) = (held.len() as u64, Bytes::Held(held));
            return Ok(self);
        }
        match spool(&mut held.as_slice().chain(stream)) {
            Ok(file) => {
                self.size = file.metadata().map_err(Error::temporary_file)?.len();
                Ok(Self { bytes: Bytes::Spooled(file), ..self })
            }
            Err(stop) => self.failed(stop),
        }
    }

    fn failed(self, stop: Stop) -> Result<Self> {
        match stop {
            Stop::Problem(problem) => Ok(Self { bytes: Bytes::Unreadable(problem), ..self }),
            Stop::Failed(error) => Err(*error),
            Stop::Enough => Err(Error::internal("the opening of a file has been given up")),
        }
    }

    /// Each member is held back until it is known whether another follows.
    fn split(self, selection: &Selection, take: Taker<'_>) -> Result<ControlFlow<()>> {
        let (mut latest, mut is_archive): (Option<Self>, bool) = (None, true);
        let walked = self.each_document(selection, true, &mut |name, content| {
            is_archive = name.is_some();
            let name = name.ok_or(Stop::Enough)?;
            let member =
                Self::new(format!("{}/{name}", self.label), base_name(name).to_owned(), Bytes::Held(Vec::new()));
            let member =
                Self { modified: self.modified, is_member: true, ..member }.filled_from(content, SMALL_MEMBER)?;
            match latest.replace(member).map(|earlier| take(Self { is_last_of_file: false, ..earlier })).transpose()? {
                Some(ControlFlow::Break(())) => Err(Stop::Enough),
                _ => Ok(()),
            }
        });
        match (walked, latest) {
            (Err(Stop::Enough), _) if is_archive => Ok(ControlFlow::Break(())),
            (Err(Stop::Enough), _) => take(self),
            (Err(stop), latest) => {
                let flow = latest.map(|member| take(Self { is_last_of_file: false, ..member })).transpose()?;
                if flow == Some(ControlFlow::Break(())) { Ok(ControlFlow::Break(())) } else { take(self.failed(stop)?) }
            }
            (Ok(()), latest) => {
                self.passed_over().into_iter().for_each(|warning| tracing::warn!("{}", warning.describe(&self.label)));
                take(latest.ok_or_else(|| Error::internal("an archive has been read with no member"))?)
            }
        }
    }

    /// The hash of the content, which is the same whether or not it comes packed.
    pub fn hash(&self, selection: &Selection) -> Result<blake3::Hash, Stop> {
        let mut hasher = blake3::Hasher::new();
        self.each_document(selection, false, &mut |member, document| {
            self.hash_names(member, selection, &mut hasher);
            hasher.update_reader(document).map(drop).map_err(unreadable)
        })?;
        Ok(hasher.finalize())
    }

    /// Comes before each document.
    fn hash_names(&self, member: Option<&str>, selection: &Selection, hasher: &mut blake3::Hasher) {
        let file = selection.hashed_names.file.then_some(self.file_name.as_str());
        for name in file.into_iter().chain(member.filter(|_| selection.hashed_names.members)) {
            hasher.update(blake3::hash(name.as_bytes()).as_bytes());
        }
    }

    /// Reads every document, and returns the hash of what was read.
    pub fn read(&self, options: &ReadOptions, handler: &mut impl Handler) -> Result<blake3::Hash, Stop> {
        self.read_by(options, handler, |document, handler| xml::read(document, options, handler))
    }

    /// The same, on as many threads as the options give.
    pub fn read_divided(&self, options: &ReadOptions, handler: &mut impl Divisible) -> Result<blake3::Hash, Stop> {
        self.read_by(options, handler, |document, handler| xml::read_divided(document, options, handler))
    }

    fn read_by<H: Handler>(
        &self,
        options: &ReadOptions,
        handler: &mut H,
        read: impl Fn(Hashing<'_>, &mut H) -> Result<Repairs, Stop>,
    ) -> Result<blake3::Hash, Stop> {
        let (mut hasher, mut repairs) = (blake3::Hasher::new(), Repairs::default());
        self.each_document(&options.selection, !self.is_member, &mut |member, document| {
            self.hash_names(member, &options.selection, &mut hasher);
            handler.document(member);
            repairs.absorb(read(Hashing(document, &mut hasher), handler)?, member);
            Ok(())
        })?;
        self.repairs.replace(repairs.into_warnings());
        Ok(hasher.finalize())
    }

    /// Reads each document until the handler has had enough of it.
    pub fn skim(&self, options: &ReadOptions, handler: &mut impl Handler) -> Result<(), Stop> {
        self.each_document(&options.selection, false, &mut |member, document| {
            handler.document(member);
            match xml::read(document, options, handler) {
                Ok(_) | Err(Stop::Enough) => Ok(()),
                Err(stop) => Err(stop),
            }
        })
    }

    /// Writes its bytes as they are, and nothing if it cannot be read.
    pub fn copy_to(&self, path: &Path) -> io::Result<()> {
        let Ok(mut reader) = self.reader() else { return Ok(()) };
        reader.rewind()?;
        io::copy(&mut reader, &mut File::create(path)?).map(drop)
    }

    /// What reading it has passed over or repaired.
    pub fn warnings(&self) -> Vec<Warning> {
        let passed_over = self.passed_over().into_iter().map(|first| Warning { first, count: 1 });
        passed_over.chain(self.repairs.borrow().iter().cloned()).collect()
    }

    /// Whether it is an archive in which some documents might load without the others.
    pub fn may_be_split(&self) -> bool {
        self.contents.borrow().may_have_several
    }

    fn passed_over(&self) -> Vec<Problem> {
        let Contents { passed_over, superseded, .. } = &*self.contents.borrow();
        let mut messages = Vec::new();
        if !passed_over.is_empty() {
            let names = some_of(passed_over);
            messages
                .push(format!("these members of the archive were not read: {names}; --include GLOB says which are"));
        }
        if !superseded.is_empty() {
            let names = some_of(superseded);
            messages
                .push(format!("the archive has later versions of these members, and only the last is read: {names}"));
        }
        messages.into_iter().map(|message| Violation::new("archive", message).of_load()).collect()
    }

    fn reader(&self) -> Result<Box<dyn Seekable + '_>, Stop> {
        Ok(match &self.bytes {
            Bytes::Held(bytes) => Box::new(io::Cursor::new(bytes)),
            Bytes::OnDisk(path) => Box::new(File::open(path).map_err(unreadable)?),
            Bytes::Spooled(file) => Box::new(file),
            Bytes::Unreadable(problem) => return Err(Stop::Problem(problem.clone())),
        })
    }

    fn each_document(&self, selection: &Selection, shows_progress: bool, visit: &mut Visitor<'_>) -> Result<(), Stop> {
        let mut reader = Metered { inner: self.reader()?, shows_progress, interrupt: &selection.interrupt };
        let mut walk = Walk { selection, visit, contents: self.contents.borrow().for_next_walk() };
        let outcome = walk.run(&self.label, &mut reader);
        self.contents.replace(walk.contents);
        selection.interrupt.check()?;
        outcome
    }
}

struct Hashing<'a>(&'a mut dyn Read, &'a mut blake3::Hasher);

impl Read for Hashing<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let amount = self.0.read(buffer)?;
        self.1.update(&buffer[..amount]);
        Ok(amount)
    }
}

/// Counts the bytes of the file itself, packed or not, as progress if it is told to.
struct Metered<'a, R> {
    inner: R,
    shows_progress: bool,
    interrupt: &'a Interrupt,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.interrupt.check().map_err(io::Error::other)?;
        self.inner
            .read(buffer)
            .inspect(|&amount| progress::advance(Unit::Bytes, if self.shows_progress { amount } else { 0 }))
    }
}

impl<R: Seek> Seek for Metered<'_, R> {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.inner.seek(to)
    }
}
