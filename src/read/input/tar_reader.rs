//! Reads a tar, and detects what the tar crate would ignore: truncation, and data after the end of the archive.

use std::cell::Cell;
use std::collections::HashMap;
use std::io::{self, BufReader, Read};

use super::streams::skip_padding;
use super::unreadable;
use crate::read::xml::Stop;

/// Bounds memory use, since the tar crate buffers a member's long name and other extension headers.
const MAX_HEADER_BYTES: u64 = 1 << 20;

pub struct TarMember<'a> {
    /// The zero-based position among the members.
    pub index: usize,
    /// The member's path, without a leading `./`.
    pub name: &'a str,
    /// `None` for a link or other special file.
    pub content: Option<&'a mut dyn Read>,
    identity: blake3::Hash,
}

/// The members of a tar, by name. `tar --update` and `--append` add a new version of a file and leave the old one in.
#[derive(Debug, Default)]
pub struct TarIndex {
    /// The index of the last member with each name.
    latest: HashMap<blake3::Hash, usize>,
}

impl TarIndex {
    pub fn of(stream: impl Read) -> Result<Self, Stop> {
        let mut tar_index = Self::default();
        read(stream, &mut |member| {
            tar_index.latest.insert(member.identity, member.index);
            Ok(())
        })?;
        Ok(tar_index)
    }

    /// Whether unpacking the archive would overwrite this member with a later one.
    pub fn is_superseded(&self, member: &TarMember<'_>) -> bool {
        self.latest.get(&member.identity).is_some_and(|&latest| latest > member.index)
    }
}

/// Returns a value that is equal for two names that unpack to one file. Hashed, since a name may be up to 1 MiB long.
fn identity(name: &[u8]) -> blake3::Hash {
    let steps = name.split(|&byte| byte == b'/').filter(|step| !matches!(step, [] | [b'.']));
    blake3::hash(&steps.collect::<Vec<&[u8]>>().join(&b'/'))
}

pub fn read(stream: impl Read, visit: &mut dyn FnMut(TarMember<'_>) -> Result<(), Stop>) -> Result<(), Stop> {
    let allowance = Cell::new(MAX_HEADER_BYTES);
    let mut archive = tar::Archive::new(TarStream { stream: BufReader::new(stream), allowance: &allowance });
    for (index, entry) in archive.entries().map_err(unreadable)?.enumerate() {
        let mut entry = entry.map_err(unreadable)?;
        allowance.set(u64::MAX);
        let kind = entry.header().entry_type();
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let name = path.trim_start_matches("./");
        let member = TarMember { index, name, content: None, identity: identity(&entry.path_bytes()) };
        // GNU tar stores a file that it is given twice as a hard link to itself.
        let is_link_to_itself =
            kind.is_hard_link() && entry.link_name_bytes().is_some_and(|target| identity(&target) == member.identity);
        if kind.is_file() || kind.is_contiguous() {
            visit(TarMember { content: Some(&mut entry), ..member })?;
        } else if !kind.is_dir() && !kind.is_pax_global_extensions() && !is_link_to_itself {
            visit(member)?;
        }
        // Reading the holes of a sparse file could take unbounded time, and the tar crate skips them anyway.
        if !kind.is_gnu_sparse() {
            io::copy(&mut entry, &mut io::sink()).map_err(unreadable)?;
            allowance.set(MAX_HEADER_BYTES);
        }
    }
    // Reading to the end also makes the decompressor verify its checksum.
    if skip_padding(&mut archive.into_inner().stream).map_err(unreadable)? {
        return Err(unreadable("it has data after the end of its tar archive; give each archive as a file of its own"));
    }
    Ok(())
}

/// Fails at end of file, since a complete tar has an end marker before it, and when the allowance is exceeded.
struct TarStream<'a, R> {
    stream: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for TarStream<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let amount = self.stream.read(buffer)?;
        if amount == 0 && !buffer.is_empty() {
            return Err(io::Error::other("the tar archive is cut off"));
        }
        let left = self.allowance.get().checked_sub(amount as u64);
        self.allowance.set(left.ok_or_else(|| io::Error::other("a tar header is longer than the limit of 1 MiB"))?);
        Ok(amount)
    }
}
