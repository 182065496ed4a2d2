//! Lists the files to read in a folder, and the entries that are skipped.

use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::WalkDir;

use super::selection::{base_name, is_hidden, is_macos_metadata};
use super::{Alias, Input, InputSelection, natural_order};
use crate::error::{Error, Result};
use crate::file_identity::is_same_file;
use crate::location::{Entry, FileInfo, Location, Protocol, RemoteUrl};
use crate::problem::abbreviated_list;
use crate::workers::map_concurrently;

/// Returns the inputs in order, with each folder replaced by its files in natural order.
pub fn expand_inputs(given: &[PathBuf], selection: &InputSelection) -> Result<Vec<Input>> {
    let locations = given.iter().map(|text| Location::parse(text)).collect::<Result<Vec<Location>>>()?;
    if selection.stdin_name.is_some() && !locations.iter().any(Location::is_stdin) {
        return Err(Error::Usage("--stdin-name names standard input, but no input is -".to_owned()));
    }
    let concurrency = locations.iter().map(Location::concurrency).max().unwrap_or(1);
    let found = map_concurrently(&locations, concurrency, look_up)?;
    let mut files = Vec::new();
    for ((text, location), found) in given.iter().zip(locations).zip(found) {
        match found {
            Found::File(_) if location.is_stdin() => files.push(stdin(location, selection)),
            Found::File(listed) => files.push(Input::new(location, listed)),
            Found::Folder => files.extend(list_folder(&location, selection, true)?),
            Found::Prefix => files.extend(list_folder(&location, selection, text.to_string_lossy().ends_with('/'))?),
        }
    }
    Input::queue_downloads(&mut files);
    Ok(files)
}

enum Found {
    File(Option<FileInfo>),
    Folder,
    /// A bucket has no object of this name, but may have some below it.
    Prefix,
}

fn look_up(location: &Location) -> Result<Found> {
    let unusable = |cause: &dyn std::fmt::Display| Error::Usage(format!("cannot read {location}: {cause}"));
    match location {
        _ if location.is_stdin() || location.protocol() == Some(Protocol::Web) => Ok(Found::File(None)),
        Location::Local(path) => match fs::metadata(path) {
            Ok(metadata) => Ok(if metadata.is_dir() { Found::Folder } else { Found::File(None) }),
            Err(cause) => Err(unusable(&cause)),
        },
        // A login that may list only a prefix is refused the object of the prefix's own name.
        Location::Remote(url) if url.protocol().is_bucket() => match url.stat() {
            // An empty object may mark a folder, as in an Azure account with a hierarchical namespace.
            Ok(Some(Entry::File(info))) if info.size > 0 || !has_entries(url) => Ok(Found::File(Some(info))),
            Err(error) if error.is_transient() || !has_entries(url) => Err(error),
            _ => Ok(if location.parent().is_none() { Found::Folder } else { Found::Prefix }),
        },
        Location::Remote(url) => match url.stat()? {
            Some(Entry::File(info)) => Ok(Found::File(Some(info))),
            Some(Entry::Folder) => Ok(Found::Folder),
            None => Err(unusable(&"there is no such file or folder")),
        },
    }
}

fn has_entries(url: &RemoteUrl) -> bool {
    url.list().is_ok_and(|entries| entries.is_some_and(|entries| !entries.is_empty()))
}

fn stdin(location: Location, selection: &InputSelection) -> Input {
    let alias = |name: &String| Alias { label: name.clone(), file_name: base_name(name).to_owned(), modified: None };
    Input { alias: selection.stdin_name.as_ref().map(alias), ..Input::new(location, None) }
}

/// Unless the location `is_folder` for certain, an empty one is taken for a misspelt file name.
fn list_folder(folder: &Location, selection: &InputSelection, is_folder: bool) -> Result<Vec<Input>> {
    let listing = FolderListing::of(folder, selection, &[])?;
    if !is_folder && listing.files.is_empty() && listing.skipped.is_empty() {
        let wildcard = if folder.to_string().contains('*') { "; --include GLOB takes a pattern" } else { "" };
        return Err(Error::Usage(format!("cannot read {folder}: there is no such object or prefix{wildcard}")));
    }
    listing.faults.iter().for_each(|error| tracing::warn!("{error}"));
    let subject = match listing.files.is_empty() {
        true => format!("{folder} holds no {}", selection.expected_files()),
        false => folder.to_string(),
    };
    if let Some(notice) = listing.notice(selection) {
        tracing::warn!("{subject}: {notice}");
    } else if listing.files.is_empty() {
        tracing::warn!("{subject}");
    }
    Ok(listing.files)
}

#[derive(Default)]
pub struct FolderListing {
    pub files: Vec<Input>,
    pub skipped: Vec<SkippedEntry>,
    /// Messages about subfolders that could not be walked.
    pub faults: Vec<String>,
}

pub struct SkippedEntry {
    /// The name relative to the folder. That of a subfolder ends in `/`.
    pub name: String,
    pub input: Input,
}

/// A listing that is being made.
struct FolderWalk<'a> {
    listing: FolderListing,
    selection: &'a InputSelection,
    reserved_names: &'a [&'a str],
}

impl FolderListing {
    /// `reserved_names` are entries of `folder` that the program manages and that are not inputs.
    pub fn of(folder: &Location, selection: &InputSelection, reserved_names: &[&str]) -> Result<Self> {
        let mut walk = FolderWalk { listing: Self::default(), selection, reserved_names };
        match folder {
            Location::Local(path) => {
                walk.add_local(path).map_err(|cause| Error::Usage(format!("cannot read {folder}: {cause}")))?;
            }
            Location::Remote(url) => walk.add_remote(url)?,
        }
        let FolderListing { files, mut skipped, faults } = walk.listing;
        let mut files: Vec<(String, Input)> = files.into_iter().map(|file| (file.label(), file)).collect();
        files.sort_by(|a, b| natural_order(&a.0, &b.0));
        skipped.sort_by(|a, b| natural_order(&a.name, &b.name));
        Ok(Self { files: files.into_iter().map(|(_, file)| file).collect(), skipped, faults })
    }

    /// A message that names the skipped entries and the flags that would read them.
    pub fn notice(&self, selection: &InputSelection) -> Option<String> {
        let names = || self.skipped.iter().map(|entry| &entry.name);
        let mut notice = format!("passed over {}", abbreviated_list(names()));
        if names().any(|name| name.ends_with('/')) && !selection.is_recursive {
            notice += "; --recursive reads subfolders";
        }
        if names().any(|name| !name.ends_with('/')) {
            notice += "; --include GLOB says which files are read";
        }
        (!self.skipped.is_empty()).then_some(notice)
    }
}

impl FolderWalk<'_> {
    fn add_local(&mut self, folder: &Path) -> io::Result<()> {
        let walk = WalkDir::new(folder).min_depth(1).follow_links(true);
        let mut entries = walk.max_depth(if self.selection.is_recursive { usize::MAX } else { 1 }).into_iter();
        while let Some(entry) = entries.next() {
            let (path, is_folder) = match entry {
                Ok(entry) => (entry.path().to_owned(), entry.file_type().is_dir()),
                Err(error) if error.depth() == 0 => {
                    return Err(error.into_io_error().unwrap_or(io::ErrorKind::Other.into()));
                }
                // A dangling link is listed as a file, and fails later if it is selected.
                Err(error) => match error.path().filter(|path| path.is_symlink() && !path.exists()) {
                    Some(path) => (path.to_owned(), false),
                    None => {
                        self.listing.faults.extend(explain(&error));
                        continue;
                    }
                },
            };
            let name = relative_name(folder, &path);
            if !is_folder {
                self.add_file(name, Input::local(path));
            } else if !self.enters(&name, Location::Local(path)) {
                entries.skip_current_dir();
            }
        }
        Ok(())
    }

    /// Lists one level at a time, so that a reserved or skipped folder costs no request.
    fn add_remote(&mut self, folder: &RemoteUrl) -> Result<()> {
        let is_bucket = folder.protocol().is_bucket();
        let mut level = vec![(String::new(), folder.clone())];
        while !level.is_empty() {
            self.selection.interrupt.check()?;
            let listings = map_concurrently(&level, folder.protocol().concurrency(), |(_, url)| url.list())?;
            for ((prefix, url), entries) in std::mem::take(&mut level).into_iter().zip(listings) {
                if entries.is_none() && prefix.is_empty() {
                    return Err(Error::Usage(format!("cannot read {folder}: there is no such folder")));
                }
                for (step, entry) in entries.unwrap_or_default() {
                    let name = format!("{prefix}{step}");
                    let location = Location::Remote(url.join(&step));
                    let is_wanted = match entry {
                        Entry::File(_) => self.selection.selects_file(&name),
                        Entry::Folder => self.selection.is_recursive,
                    };
                    // The SFTP client replaces the bytes of a name that is not UTF-8, which then names no file.
                    if is_wanted && step.contains(char::REPLACEMENT_CHARACTER) && !is_bucket && !location.is_taken()? {
                        return Err(Error::Usage(format!("cannot read {location}: its name is not UTF-8; rename it")));
                    }
                    match entry {
                        Entry::File(info) => self.add_file(name, Input::new(location, Some(info))),
                        Entry::Folder if self.enters(&name, location) => level.push((name + "/", url.join(&step))),
                        Entry::Folder => {}
                    }
                }
            }
        }
        Ok(())
    }

    /// Whether a subfolder is read. One that is not is listed as skipped.
    fn enters(&mut self, name: &str, location: Location) -> bool {
        let is_reserved = self.reserved_names.contains(&name);
        let is_read =
            !is_reserved && self.selection.is_recursive && !is_hidden(name.rsplit('/').next().unwrap_or(name));
        if !is_read && !is_reserved {
            self.listing.skipped.push(SkippedEntry { name: format!("{name}/"), input: Input::new(location, None) });
        }
        is_read
    }

    fn add_file(&mut self, name: String, input: Input) {
        let is_this = |other: &PathBuf| {
            input
                .location
                .as_path()
                .is_some_and(|path| other.file_name() == path.file_name() && is_same_file(other, path))
        };
        if self.reserved_names.contains(&name.as_str()) {
            return;
        }
        if self.selection.selects_file(&name) {
            self.listing.files.push(input);
        } else if !is_macos_metadata(&name) && !self.selection.feed_files.iter().any(is_this) {
            self.listing.skipped.push(SkippedEntry { name, input });
        }
    }
}

fn relative_name(folder: &Path, path: &Path) -> String {
    let steps = path.strip_prefix(folder).unwrap_or(path).iter().map(|step| step.to_string_lossy());
    steps.collect::<Vec<_>>().join("/")
}

/// Returns `None` for an entry that was removed after it was listed.
fn explain(error: &walkdir::Error) -> Option<String> {
    let path = error.path().unwrap_or(Path::new("a subfolder")).display();
    match (error.loop_ancestor(), error.io_error()) {
        (Some(ancestor), _) => {
            Some(format!("the link {path} loops back to {}, so it is not followed", ancestor.display()))
        }
        (None, Some(cause)) if cause.kind() != io::ErrorKind::NotFound => Some(format!("cannot read {path}: {cause}")),
        (None, _) => None,
    }
}
