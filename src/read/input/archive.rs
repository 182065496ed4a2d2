//! Finds the documents in a file, which may be an archive, or one of archives. No member's name is ever used as a path.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;

use zip::ZipArchive;

use super::compression::{Format, decompress};
use super::read_ahead::{self, read_ahead};
use super::selection::{Rule, is_finder_data};
use super::tar_reader::Listing;
use super::{Selection, natural_order, tar_reader, unreadable, zip_check};
use crate::error::Error;
use crate::problem::Violation;
use crate::read::xml::Stop;

/// Archives within archives, the outermost included.
const MAX_DEPTH: usize = 4;

pub trait Seekable: Read + Seek + Send {}
impl<T: Read + Seek + Send> Seekable for T {}

/// Takes a document, and its name if it is a member of an archive.
pub type Visitor<'a> = dyn FnMut(Option<&str>, &mut dyn Read) -> Result<(), Stop> + 'a;

/// What a walk has seen of an archive, as far as it got.
#[derive(Debug, Clone, Default)]
pub struct Contents {
    pub passed_over: Vec<String>,
    /// Members of a tar that it also holds in a later version.
    pub superseded: Vec<String>,
    /// Whether there may be more than one document.
    pub may_have_several: bool,
    documents: usize,
    /// If the file itself is a tar. Listing it takes a pass over all of it, so later walks reuse the result.
    listing: Option<Arc<Listing>>,
}

impl Contents {
    /// What another walk of the same file starts from.
    pub fn for_next_walk(&self) -> Self {
        Self { listing: self.listing.clone(), ..Self::default() }
    }
}

pub struct Walk<'a, 'v> {
    pub selection: &'a Selection,
    pub visit: &'a mut Visitor<'v>,
    pub contents: Contents,
}

/// Where an archive stands.
#[derive(Clone, Copy)]
struct Place<'a> {
    /// As a file, or as a member of the archive around it.
    name: &'a str,
    /// What the names of its members are shown with.
    prefix: &'a str,
    depth: usize,
}

impl Walk<'_, '_> {
    pub fn run(&mut self, name: &str, file: &mut dyn Seekable) -> Result<(), Stop> {
        self.file(Place { name, prefix: "", depth: 1 }, file)?;
        if self.contents.documents > 0 {
            return Ok(());
        }
        let mut violation = Violation::new("read", format!("the archive holds no {}", self.selection.wanted()));
        if !self.contents.passed_over.is_empty() {
            violation = violation.hint("--include GLOB says which members are read");
        }
        Err(violation.of_file().into())
    }

    fn file(&mut self, place: Place<'_>, file: &mut dyn Seekable) -> Result<(), Stop> {
        if place.depth > MAX_DEPTH {
            let message =
                format!("archives are nested past the depth limit of {MAX_DEPTH} levels; unpack the outer ones");
            return Err(Violation::new("limit", message).of_file().into());
        }
        let is_large = self.is_large(file.seek(SeekFrom::End(0)).map_err(unreadable)?);
        file.rewind().map_err(unreadable)?;
        let mut content = decompress(&mut *file).map_err(unreadable)?;
        match content.format {
            Format::Document if content.was_compressed && is_large => {
                drop(content);
                read_ahead(|| unpacked(file), |content| self.document(None, content))
            }
            Format::Document => self.document(None, &mut content.stream),
            Format::Zip if content.was_compressed => self.zip(place, &mut spool(&mut content.stream)?),
            Format::Zip => {
                drop(content);
                self.zip(place, file)
            }
            Format::Tar => {
                drop(content);
                self.tar(place, file)
            }
        }
    }

    /// Whether so many packed bytes are decompressed on a thread of their own.
    fn is_large(&self, bytes: u64) -> bool {
        self.selection.unpacks_ahead && bytes >= read_ahead::LEAST_BYTES
    }

    fn document(&mut self, member: Option<&str>, content: &mut dyn Read) -> Result<(), Stop> {
        self.contents.documents += 1;
        (self.visit)(member, content)
    }

    /// In the natural order of their names.
    fn zip(&mut self, place: Place<'_>, mut file: &mut dyn Seekable) -> Result<(), Stop> {
        if let Some(fault) = zip_check::fault(&mut file).map_err(unreadable)? {
            return Err(Violation::new("read", fault).of_file().into());
        }
        let mut archive = ZipArchive::new(file).map_err(unreadable)?;
        let names = archive.file_names().map(|name| name.map(String::from).unwrap_or_default());
        let mut members: Vec<(usize, String)> = names.enumerate().filter(|(_, name)| !name.ends_with('/')).collect();
        members.sort_by(|(_, a), (_, b)| natural_order(a, b));
        let rule = self.rule(place, members.iter().map(|(_, name)| name.as_str()));
        members.retain(|(_, name)| self.takes(place, rule, name));
        self.contents.may_have_several |= members.len() > 1;
        for (index, name) in members {
            if archive.by_index_raw(index).is_ok_and(|member| self.is_large(member.compressed_size())) {
                read_ahead(
                    || archive.by_index(index).map_err(|cause| io::Error::other(cause.to_string())),
                    |content| self.member(place, &name, content),
                )?;
                continue;
            }
            match archive.by_index(index) {
                Ok(mut content) => self.member(place, &name, &mut content)?,
                Err(cause) => self.member(place, &name, &mut Broken(cause.to_string()))?,
            }
        }
        Ok(())
    }

    /// In the order in which they are stored. The rules are tried one by one, since the listing keeps no names.
    fn tar(&mut self, place: Place<'_>, file: &mut dyn Seekable) -> Result<(), Stop> {
        self.contents.may_have_several = true;
        let listing = self.tar_listing(place, file)?;
        let first = self.selection.rules_for(place.name).first().copied();
        let (documents, passed_over) = (self.contents.documents, self.contents.passed_over.len());
        self.tar_members(place, first, &listing, file)?;
        if self.contents.documents > documents {
            return Ok(());
        }
        let names = self.contents.passed_over[passed_over..].iter().map(|name| &name[place.prefix.len()..]);
        let Some(rule) = self.rule(place, names).filter(|&rule| Some(rule) != first) else { return Ok(()) };
        self.contents.passed_over.truncate(passed_over);
        self.tar_members(place, Some(rule), &listing, file)
    }

    /// Also shows that the archive is whole, before any member becomes a load of its own.
    fn tar_listing(&mut self, place: Place<'_>, file: &mut dyn Seekable) -> Result<Arc<Listing>, Stop> {
        let is_outermost = place.depth == 1;
        if is_outermost && let Some(listing) = &self.contents.listing {
            return Ok(listing.clone());
        }
        let listing = Arc::new(Listing::of(unpacked(file).map_err(unreadable)?)?);
        if is_outermost {
            self.contents.listing = Some(listing.clone());
        }
        Ok(listing)
    }

    fn tar_members(
        &mut self,
        place: Place<'_>,
        rule: Option<Rule>,
        listing: &Listing,
        file: &mut dyn Seekable,
    ) -> Result<(), Stop> {
        let is_large = self.is_large(file.seek(SeekFrom::End(0)).map_err(unreadable)?);
        let mut read = |stream: &mut dyn Read| {
            tar_reader::read(stream, &mut |member| {
                if listing.is_superseded(&member) {
                    if rule.is_some_and(|rule| self.selection.takes_member(rule, member.name)) {
                        self.contents.superseded.push(format!("{}{}", place.prefix, member.name));
                    }
                    return Ok(());
                }
                match (self.takes(place, rule.filter(|_| member.content.is_some()), member.name), member.content) {
                    (true, Some(content)) => self.member(place, member.name, content),
                    _ => Ok(()),
                }
            })
        };
        if is_large { read_ahead(|| unpacked(file), read) } else { read(&mut unpacked(file).map_err(unreadable)?) }
    }

    fn rule<'n>(&self, place: Place<'_>, names: impl Iterator<Item = &'n str> + Clone) -> Option<Rule> {
        let takes_any = |rule: &Rule| names.clone().any(|name| self.selection.takes_member(*rule, name));
        self.selection.rules_for(place.name).iter().copied().find(takes_any)
    }

    /// Notes a member that is not taken.
    fn takes(&mut self, place: Place<'_>, rule: Option<Rule>, name: &str) -> bool {
        let is_taken = rule.is_some_and(|rule| self.selection.takes_member(rule, name));
        if !is_taken && !is_finder_data(name) {
            self.contents.passed_over.push(format!("{}{name}", place.prefix));
        }
        is_taken
    }

    fn member(&mut self, archive: Place<'_>, name: &str, content: &mut dyn Read) -> Result<(), Stop> {
        let path = format!("{}{name}", archive.prefix);
        let outcome = decompress(content).map_err(unreadable).and_then(|mut content| match content.format {
            Format::Document => self.document(Some(&path), &mut content.stream),
            Format::Zip | Format::Tar => {
                let mut file = spool(&mut content.stream)?;
                drop(content);
                self.file(Place { name, prefix: &format!("{path}/"), depth: archive.depth + 1 }, &mut file)
            }
        });
        match outcome {
            Err(Stop::Problem(problem)) if self.selection.splits_archives && problem.violation.rule != "limit" => {
                let cause = problem.violation.message.trim_start_matches("cannot read the file: ");
                self.document(Some(&path), &mut Broken(cause.to_owned()))
            }
            Err(Stop::Problem(mut problem)) => {
                problem.member.get_or_insert(path);
                Err(Stop::Problem(problem))
            }
            other => other,
        }
    }
}

/// The content of a file, from its start.
fn unpacked(file: &mut dyn Seekable) -> io::Result<Box<dyn Read + '_>> {
    file.rewind()?;
    Ok(decompress(file)?.stream)
}

/// Copies a stream to a temporary file, which has no name and so goes with the process.
pub fn spool(stream: &mut dyn Read) -> Result<File, Stop> {
    let mut file = tempfile::tempfile().map_err(Error::temporary_file)?;
    let mut buffer = vec![0; 64 << 10];
    // A failure to read is the file's fault, and one to write is the disk's.
    loop {
        match stream.read(&mut buffer).map_err(unreadable)? {
            0 => return Ok(file),
            amount => io::Write::write_all(&mut file, &buffer[..amount]).map_err(Error::temporary_file)?,
        }
    }
}

/// A member that cannot be read, and why.
struct Broken(String);

impl Read for Broken {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::other(self.0.clone()))
    }
}
