//! Inputs: files, folders, standard input, and the documents inside gzip and zip archives.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use tempfile::tempfile;
use zip::ZipArchive;

use super::gzip::Gzip;
use super::{Handler, ReadOptions, Stop, read, zip_check};
use crate::error::{Error, Result};
use crate::problem::{Problem, Violation};
use crate::progress::{self, Unit};

/// Each input in turn, a folder giving its XML files and archives in natural order.
pub fn expand_inputs(inputs: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for input in inputs {
        let unusable = |cause: io::Error| Error::Usage(format!("cannot read {}: {cause}", input.display()));
        if input == Path::new("-") || !fs::metadata(input).map_err(unusable)?.is_dir() {
            files.push(input.clone());
            continue;
        }
        let found = files_in(input).map_err(unusable)?;
        if found.is_empty() {
            tracing::warn!("{} holds no .xml, .gz or .zip file", input.display());
        }
        files.extend(found);
    }
    Ok(files)
}

/// A folder's XML files and archives, with `2.xml` before `10.xml`.
pub fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut found: Vec<(String, PathBuf)> = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_folder =
            || entry.file_type().is_ok_and(|kind| kind.is_dir() || (kind.is_symlink() && entry.path().is_dir()));
        if is_wanted(&name, &[".xml", ".gz", ".zip"]) && !is_folder() {
            found.push((name, entry.path()));
        }
    }
    found.sort_by(|(a, _), (b, _)| natural_order(a, b));
    Ok(found.into_iter().map(|(_, path)| path).collect())
}

/// Hidden files are left out: macOS puts a `._a.xml` beside each `a.xml`.
fn is_wanted(file_name: &str, endings: &[&str]) -> bool {
    let name = file_name.to_ascii_lowercase();
    !name.starts_with('.') && endings.iter().any(|ending| name.ends_with(ending))
}

fn natural_order(a: &str, b: &str) -> std::cmp::Ordering {
    natord::compare_ignore_case(a, b).then_with(|| a.cmp(b))
}

/// Files up to this size are read once and held, which makes many small files cheap.
const SMALL: u64 = 64 * 1024;

#[derive(Debug)]
enum Bytes {
    Held(Vec<u8>),
    OnDisk(PathBuf),
    /// What came through a pipe. The file has no name, so it goes with the process.
    Spooled(File),
    Unreadable(Arc<io::Error>),
}

/// One input, which can be read as often as a load needs. It holds no open file unless it was piped.
#[derive(Debug)]
pub struct Source {
    /// The path as the user gave it.
    pub label: String,
    pub file_name: String,
    pub size: u64,
    /// Nanoseconds since 1970.
    pub modified: Option<i64>,
    bytes: Bytes,
}

impl Source {
    /// A file that cannot be opened is no error here: it fails as a load of its own when it is read.
    pub fn open(path: &Path) -> Result<Self> {
        let label = path.to_string_lossy().into_owned();
        let file_name = path.file_name().map_or(label.clone(), |name| name.to_string_lossy().into_owned());
        let mut source = Self { label, file_name, size: 0, modified: None, bytes: Bytes::OnDisk(path.to_owned()) };
        if path == Path::new("-") {
            return source.spool(io::stdin().lock());
        }
        let opened = File::open(path).and_then(|file| Ok((file.metadata()?, file)));
        match opened {
            Ok((metadata, file)) if !metadata.is_file() => return source.spool(file),
            Ok((metadata, mut file)) => {
                source.size = metadata.len();
                source.modified = metadata
                    .modified()
                    .ok()
                    .and_then(|time| time.duration_since(UNIX_EPOCH).ok()?.as_nanos().try_into().ok());
                let mut held = Vec::new();
                if source.size <= SMALL {
                    source.bytes = file
                        .read_to_end(&mut held)
                        .map_or_else(|cause| Bytes::Unreadable(cause.into()), |_| Bytes::Held(held));
                }
            }
            Err(cause) => source.bytes = Bytes::Unreadable(cause.into()),
        }
        Ok(source)
    }

    fn spool(mut self, mut pipe: impl Read) -> Result<Self> {
        let mut file = tempfile().map_err(Error::temporary_file)?;
        self.size = io::copy(&mut pipe, &mut file).map_err(Error::temporary_file)?;
        self.bytes = Bytes::Spooled(file);
        Ok(self)
    }

    /// The hash of the content, which is the same whether or not it comes packed.
    pub fn hash(&self) -> Result<blake3::Hash, Stop> {
        let mut hasher = blake3::Hasher::new();
        self.each_document(false, &mut |_, document| hasher.update_reader(document).map(drop).map_err(unreadable))?;
        Ok(hasher.finalize())
    }

    /// Reads every document, and returns the hash of what was read.
    pub fn read(&self, options: &ReadOptions, handler: &mut impl Handler) -> Result<blake3::Hash, Stop> {
        let mut hasher = blake3::Hasher::new();
        self.each_document(true, &mut |member, document| {
            handler.document(member);
            read(Hashing(document, &mut hasher), options, handler)
        })?;
        Ok(hasher.finalize())
    }

    /// Reads each document until the handler has had enough of it.
    pub fn skim(&self, options: &ReadOptions, handler: &mut impl Handler) -> Result<(), Stop> {
        self.each_document(false, &mut |member, document| {
            handler.document(member);
            match read(document, options, handler) {
                Err(Stop::Enough) => Ok(()),
                other => other,
            }
        })
    }

    /// The members of a zip archive that are not read because they are not XML files.
    pub fn other_members(&self) -> Vec<String> {
        let names = self.reader().ok().and_then(|reader| Some(member_names(&ZipArchive::new(reader).ok()?)));
        let is_other = |name: &String| {
            !base_name(name).starts_with("._")
                && base_name(name) != ".DS_Store"
                && !name.ends_with('/')
                && !is_document(name)
        };
        names.into_iter().flatten().filter(is_other).collect()
    }

    pub fn is_zip(&self) -> bool {
        self.reader().and_then(|mut reader| magic(&mut reader)).is_ok_and(|magic| is_zip(&magic))
    }

    fn reader(&self) -> io::Result<Box<dyn Seekable + '_>> {
        Ok(match &self.bytes {
            Bytes::Held(bytes) => Box::new(io::Cursor::new(bytes)),
            Bytes::OnDisk(path) => Box::new(File::open(path)?),
            Bytes::Spooled(file) => Box::new(file),
            Bytes::Unreadable(cause) => return Err(io::Error::other(cause.clone())),
        })
    }

    fn each_document(&self, shows_progress: bool, visit: &mut Visitor<'_>) -> Result<(), Stop> {
        let mut reader = Metered(self.reader().map_err(unreadable)?, shows_progress);
        match magic(&mut reader).map_err(unreadable)? {
            magic if is_zip(&magic) => each_member(reader, visit),
            magic if magic.starts_with(&[0x1F, 0x8B]) => visit(None, &mut Gzip::new(reader)),
            _ => visit(None, &mut reader),
        }
    }
}

type Visitor<'a> = dyn FnMut(Option<&str>, &mut dyn Read) -> Result<(), Stop> + 'a;

trait Seekable: Read + Seek {}
impl<T: Read + Seek> Seekable for T {}

fn magic(reader: &mut impl Seekable) -> io::Result<Vec<u8>> {
    let mut magic = Vec::new();
    reader.rewind()?;
    reader.by_ref().take(4).read_to_end(&mut magic)?;
    reader.rewind()?;
    Ok(magic)
}

fn is_zip(magic: &[u8]) -> bool {
    matches!(magic, b"PK\x03\x04" | b"PK\x05\x06")
}

fn base_name(member: &str) -> &str {
    member.rsplit(['/', '\\']).next().unwrap_or(member)
}

fn is_document(member: &str) -> bool {
    is_wanted(base_name(member), &[".xml", ".xml.gz"])
}

fn member_names(archive: &ZipArchive<impl Seekable>) -> Vec<String> {
    archive.file_names().map(|name| name.map(String::from).unwrap_or_default()).collect()
}

fn each_member(mut reader: impl Seekable, visit: &mut Visitor<'_>) -> Result<(), Stop> {
    if let Some(fault) = zip_check::fault(&mut reader).map_err(unreadable)? {
        return Err(Violation::new("read", fault).of_file().into());
    }
    let mut archive = ZipArchive::new(reader).map_err(unreadable)?;
    let mut members: Vec<(usize, String)> =
        member_names(&archive).into_iter().enumerate().filter(|(_, name)| is_document(name)).collect();
    members.sort_by(|(_, a), (_, b)| natural_order(a, b));
    if members.is_empty() {
        return Err(Violation::new("read", "the archive holds no .xml file").of_file().into());
    }
    for (index, name) in members {
        let result = archive.by_index(index).map_err(unreadable).and_then(|mut member| {
            match is_wanted(base_name(&name), &[".gz"]) {
                true => visit(Some(&name), &mut Gzip::new(member)),
                false => visit(Some(&name), &mut member),
            }
        });
        match result {
            Err(Stop::Problem(problem)) => return Err(Problem { member: Some(name), ..*problem }.into()),
            other => other?,
        }
    }
    Ok(())
}

fn unreadable(cause: impl std::fmt::Display) -> Stop {
    Violation::new("read", format!("cannot read the file: {cause}")).of_file().into()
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
struct Metered<R>(R, bool);

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&amount| progress::advance(Unit::Bytes, if self.1 { amount } else { 0 }))
    }
}

impl<R: Seek> Seek for Metered<R> {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}
