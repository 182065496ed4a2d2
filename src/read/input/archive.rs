//! Finds the documents in a file, which may be an archive or nested archives. Member names are never used as paths.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;

use zip::ZipArchive;

use super::compression::{ContainerFormat, decompress};
use super::read_ahead::{self, read_ahead};
use super::selection::{MemberRule, is_macos_metadata};
use super::tar_reader::TarIndex;
use super::{InputSelection, natural_order, tar_reader, unreadable, zip_check};
use crate::error::Error;
use crate::problem::Violation;
use crate::read::xml::Stop;

/// The maximum nesting of archives, counting the outermost.
const MAX_DEPTH: usize = 4;

pub trait Seekable: Read + Seek + Send {}
impl<T: Read + Seek + Send> Seekable for T {}

/// A document's bytes, or the reason that they cannot be read.
type DocumentContent<'a> = Result<&'a mut dyn Read, Stop>;

/// Receives a document's member name, if it is in an archive, and its content.
pub type OnDocument<'a> = dyn FnMut(Option<&str>, DocumentContent<'_>) -> Result<(), Stop> + 'a;

/// What a walk found in an archive, up to the point where the walk ended.
#[derive(Debug, Clone, Default)]
pub struct ArchiveSummary {
    pub skipped: Vec<String>,
    /// The members of a tar that also appear in it in a later version.
    pub superseded: Vec<String>,
    /// Whether there may be more than one document.
    pub may_have_several: bool,
    documents: usize,
    /// The index of the file, if it is a tar. Indexing takes a full pass, so later walks reuse the result.
    tar_index: Option<Arc<TarIndex>>,
}

impl ArchiveSummary {
    /// The initial state for another walk of the same file.
    pub fn for_next_walk(&self) -> Self {
        Self { tar_index: self.tar_index.clone(), ..Self::default() }
    }
}

pub struct ArchiveWalk<'a, 'v> {
    pub selection: &'a InputSelection,
    pub visit: &'a mut OnDocument<'v>,
    pub summary: ArchiveSummary,
}

/// The location of an archive, which may be nested in others.
#[derive(Clone, Copy)]
struct ArchivePath<'a> {
    /// The archive's file name, or its member name in the enclosing archive.
    name: &'a str,
    /// The prefix with which the names of its members are displayed.
    prefix: &'a str,
    depth: usize,
}

impl ArchiveWalk<'_, '_> {
    pub fn run(&mut self, name: &str, file: &mut dyn Seekable) -> Result<(), Stop> {
        self.file(ArchivePath { name, prefix: "", depth: 1 }, file)?;
        if self.summary.documents > 0 {
            return Ok(());
        }
        let mut violation = Violation::new("read", format!("the archive holds no {}", self.selection.expected_files()));
        if !self.summary.skipped.is_empty() {
            violation = violation.hint("--include GLOB says which members are read");
        }
        Err(violation.of_file().into())
    }

    fn file(&mut self, parent: ArchivePath<'_>, file: &mut dyn Seekable) -> Result<(), Stop> {
        if parent.depth > MAX_DEPTH {
            let message =
                format!("archives are nested past the depth limit of {MAX_DEPTH} levels; unpack the outer ones");
            return Err(Violation::new("limit", message).of_file().into());
        }
        let is_large = self.is_large(file.seek(SeekFrom::End(0)).map_err(unreadable)?);
        file.rewind().map_err(unreadable)?;
        let mut content = decompress(&mut *file).map_err(unreadable)?;
        match content.format {
            ContainerFormat::Document if content.was_compressed && is_large => {
                drop(content);
                read_ahead(|| unpacked(file), |content| self.document(None, Ok(content)))
            }
            ContainerFormat::Document => self.document(None, Ok(&mut content.stream)),
            ContainerFormat::Zip if content.was_compressed => self.zip(parent, &mut spool(&mut content.stream)?),
            ContainerFormat::Zip => {
                drop(content);
                self.zip(parent, file)
            }
            ContainerFormat::Tar => {
                drop(content);
                self.tar(parent, file)
            }
        }
    }

    /// Whether compressed data of this size is decompressed on a separate thread.
    fn is_large(&self, bytes: u64) -> bool {
        self.selection.unpacks_ahead && bytes >= read_ahead::MIN_BYTES
    }

    fn document(&mut self, member: Option<&str>, content: DocumentContent<'_>) -> Result<(), Stop> {
        self.summary.documents += 1;
        (self.visit)(member, content)
    }

    /// Visits the members in the natural order of their names.
    fn zip(&mut self, parent: ArchivePath<'_>, mut file: &mut dyn Seekable) -> Result<(), Stop> {
        if let Some(defect) = zip_check::defect(&mut file).map_err(unreadable)? {
            // A member of a split archive reports every defect as a failure to read it.
            if self.selection.splits_archives && parent.depth > 1 {
                return Err(unreadable(defect));
            }
            return Err(Violation::new("read", defect).of_file().into());
        }
        let mut archive = ZipArchive::new(file).map_err(unreadable)?;
        let names = archive.file_names().map(|name| name.map(String::from).unwrap_or_default());
        let mut members: Vec<(usize, String)> = names.enumerate().filter(|(_, name)| !name.ends_with('/')).collect();
        members.sort_by(|(_, a), (_, b)| natural_order(a, b));
        let rule = self.rule(parent, members.iter().map(|(_, name)| name.as_str()));
        members.retain(|(_, name)| self.select_or_skip(parent, rule, name));
        self.summary.may_have_several |= members.len() > 1;
        for (index, name) in members {
            if archive.by_index_raw(index).is_ok_and(|member| self.is_large(member.compressed_size())) {
                read_ahead(
                    || archive.by_index(index).map_err(|cause| io::Error::other(cause.to_string())),
                    |content| self.member(parent, &name, Ok(content)),
                )?;
                continue;
            }
            match archive.by_index(index) {
                Ok(mut content) => self.member(parent, &name, Ok(&mut content))?,
                Err(cause) => self.member(parent, &name, Err(unreadable(cause)))?,
            }
        }
        Ok(())
    }

    /// Visits the members in stored order. The rules are tried one by one, since the index keeps no names.
    fn tar(&mut self, parent: ArchivePath<'_>, file: &mut dyn Seekable) -> Result<(), Stop> {
        self.summary.may_have_several = true;
        let tar_index = self.index_tar(parent, file)?;
        let first = self.selection.rules_for(parent.name).first().copied();
        let documents = self.summary.documents;
        let skipped = self.summary.skipped.len();
        self.tar_members(parent, first, &tar_index, file)?;
        if self.summary.documents > documents {
            return Ok(());
        }
        let names = self.summary.skipped[skipped..].iter().map(|name| &name[parent.prefix.len()..]);
        let Some(rule) = self.rule(parent, names).filter(|&rule| Some(rule) != first) else { return Ok(()) };
        self.summary.skipped.truncate(skipped);
        self.tar_members(parent, Some(rule), &tar_index, file)
    }

    /// Indexes a tar. This also verifies that the archive is complete, before any member becomes a separate load.
    fn index_tar(&mut self, parent: ArchivePath<'_>, file: &mut dyn Seekable) -> Result<Arc<TarIndex>, Stop> {
        if self.selection.skips_tar_index {
            return Ok(Arc::default());
        }
        let is_outermost = parent.depth == 1;
        if is_outermost && let Some(tar_index) = &self.summary.tar_index {
            return Ok(tar_index.clone());
        }
        let tar_index = Arc::new(TarIndex::of(unpacked(file).map_err(unreadable)?)?);
        if is_outermost {
            self.summary.tar_index = Some(tar_index.clone());
        }
        Ok(tar_index)
    }

    fn tar_members(
        &mut self,
        parent: ArchivePath<'_>,
        rule: Option<MemberRule>,
        tar_index: &TarIndex,
        file: &mut dyn Seekable,
    ) -> Result<(), Stop> {
        let is_large = self.is_large(file.seek(SeekFrom::End(0)).map_err(unreadable)?);
        let mut read = |stream: &mut dyn Read| {
            tar_reader::read(stream, &mut |member| {
                if tar_index.is_superseded(&member) {
                    if rule.is_some_and(|rule| self.selection.selects_member(rule, member.name)) {
                        self.summary.superseded.push(format!("{}{}", parent.prefix, member.name));
                    }
                    return Ok(());
                }
                let rule = if member.content.is_some() { rule } else { None };
                match (self.select_or_skip(parent, rule, member.name), member.content) {
                    (true, Some(content)) => self.member(parent, member.name, Ok(content)),
                    _ => Ok(()),
                }
            })
        };
        if is_large { read_ahead(|| unpacked(file), read) } else { read(&mut unpacked(file).map_err(unreadable)?) }
    }

    fn rule<'n>(&self, parent: ArchivePath<'_>, names: impl Iterator<Item = &'n str> + Clone) -> Option<MemberRule> {
        let selects_any = |rule: &MemberRule| names.clone().any(|name| self.selection.selects_member(*rule, name));
        self.selection.rules_for(parent.name).iter().copied().find(selects_any)
    }

    /// Whether `rule` selects the member. A member that is not selected is recorded as skipped.
    fn select_or_skip(&mut self, parent: ArchivePath<'_>, rule: Option<MemberRule>, name: &str) -> bool {
        let is_selected = rule.is_some_and(|rule| self.selection.selects_member(rule, name));
        if !is_selected && !is_macos_metadata(name) {
            self.summary.skipped.push(format!("{}{name}", parent.prefix));
        }
        is_selected
    }

    fn member(&mut self, archive: ArchivePath<'_>, name: &str, content: DocumentContent<'_>) -> Result<(), Stop> {
        let path = format!("{}{name}", archive.prefix);
        let content = content.and_then(|content| decompress(content).map_err(unreadable));
        let outcome = content.and_then(|mut content| match content.format {
            ContainerFormat::Document => self.document(Some(&path), Ok(&mut content.stream)),
            ContainerFormat::Zip | ContainerFormat::Tar => {
                let mut file = spool(&mut content.stream)?;
                drop(content);
                self.file(ArchivePath { name, prefix: &format!("{path}/"), depth: archive.depth + 1 }, &mut file)
            }
        });
        match outcome {
            // In a split archive, an unreadable member fails as a separate load.
            Err(Stop::Problem(problem)) if self.selection.splits_archives && problem.violation.rule != "limit" => {
                self.document(Some(&path), Err(Stop::Problem(problem)))
            }
            Err(Stop::Problem(mut problem)) => {
                problem.member.get_or_insert(path);
                Err(Stop::Problem(problem))
            }
            other => other,
        }
    }
}

/// The decompressed content of a file, from its start.
fn unpacked(file: &mut dyn Seekable) -> io::Result<Box<dyn Read + '_>> {
    file.rewind()?;
    Ok(decompress(file)?.stream)
}

/// Copies a stream to an anonymous temporary file, which disappears when the process exits.
pub fn spool(stream: &mut dyn Read) -> Result<File, Stop> {
    let mut file = tempfile::tempfile().map_err(Error::temporary_file)?;
    let mut buffer = vec![0; 64 << 10];
    // `io::copy` would not tell a read error, which is a problem of the input, from a write error.
    loop {
        match stream.read(&mut buffer).map_err(unreadable)? {
            0 => return Ok(file),
            amount => io::Write::write_all(&mut file, &buffer[..amount]).map_err(Error::temporary_file)?,
        }
    }
}
