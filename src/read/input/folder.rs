//! Lists what a folder holds: the files to read, and what is passed over.

use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::WalkDir;

use super::selection::{is_finder_data, is_hidden};
use super::{Selection, natural_order};
use crate::error::{Error, Result};
use crate::file_identity::is_same_file;
use crate::problem::some_of;

/// Each input in turn, a folder giving its files in natural order.
pub fn expand_inputs(inputs: &[PathBuf], selection: &Selection) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for input in inputs {
        let unusable = |cause: io::Error| Error::Usage(format!("cannot read {}: {cause}", input.display()));
        if input == Path::new("-") || !fs::metadata(input).map_err(unusable)?.is_dir() {
            files.push(input.clone());
            continue;
        }
        let listing = Listing::of(input, selection, &[]).map_err(unusable)?;
        listing.faults.iter().for_each(|fault| tracing::warn!("{fault}"));
        let subject = match listing.files.is_empty() {
            true => format!("{} holds no {}", input.display(), selection.wanted()),
            false => input.display().to_string(),
        };
        if let Some(notice) = listing.notice(selection) {
            tracing::warn!("{subject}: {notice}");
        } else if listing.files.is_empty() {
            tracing::warn!("{subject}");
        }
        files.extend(listing.files);
    }
    Ok(files)
}

#[derive(Debug, Default)]
pub struct Listing {
    pub files: Vec<PathBuf>,
    /// Relative to the folder. That of a subfolder ends in `/`.
    pub passed_over: Vec<String>,
    /// Why the walk ended early at some subfolders.
    pub faults: Vec<String>,
}

impl Listing {
    /// `own_entries` are the names of those in `folder` that are no input.
    pub fn of(folder: &Path, selection: &Selection, own_entries: &[&str]) -> io::Result<Self> {
        let mut listing = Self::default();
        let walk = WalkDir::new(folder).min_depth(1).follow_links(true);
        let mut entries = walk.max_depth(if selection.is_recursive { usize::MAX } else { 1 }).into_iter();
        while let Some(entry) = entries.next() {
            let (path, is_folder) = match entry {
                Ok(entry) => (entry.path().to_owned(), entry.file_type().is_dir()),
                Err(fault) if fault.depth() == 0 => {
                    return Err(fault.into_io_error().unwrap_or(io::ErrorKind::Other.into()));
                }
                // A link that leads nowhere fails as a file, if it is taken.
                Err(fault) => match fault.path().filter(|path| path.is_symlink() && !path.exists()) {
                    Some(path) => (path.to_owned(), false),
                    None => {
                        listing.faults.extend(explain(&fault));
                        continue;
                    }
                },
            };
            let relative = relative_name(folder, &path);
            let is_own = own_entries.contains(&relative.as_str());
            if is_folder {
                let is_closed = is_own
                    || !selection.is_recursive
                    || is_hidden(&path.file_name().unwrap_or_default().to_string_lossy());
                if is_closed {
                    entries.skip_current_dir();
                    listing.passed_over.extend((!is_own).then(|| relative + "/"));
                }
            } else if !is_own {
                listing.add_file(path, relative, selection);
            }
        }
        listing.files.sort_by(|a, b| natural_order(&a.to_string_lossy(), &b.to_string_lossy()));
        listing.passed_over.sort_by(|a, b| natural_order(a, b));
        Ok(listing)
    }

    fn add_file(&mut self, path: PathBuf, relative: String, selection: &Selection) {
        let is_this = |other: &PathBuf| other.file_name() == path.file_name() && is_same_file(other, &path);
        if selection.takes_file(&relative) {
            self.files.push(path);
        } else if !is_finder_data(&relative) && !selection.feed_files.iter().any(is_this) {
            self.passed_over.push(relative);
        }
    }

    /// What was passed over, and the flags that would read it.
    pub fn notice(&self, selection: &Selection) -> Option<String> {
        let (folders, files): (Vec<&String>, Vec<&String>) =
            self.passed_over.iter().partition(|name| name.ends_with('/'));
        let mut notice = format!("passed over {}", some_of(self.passed_over.iter()));
        if !folders.is_empty() && !selection.is_recursive {
            notice += "; --recursive reads subfolders";
        }
        if !files.is_empty() {
            notice += "; --include GLOB says which files are read";
        }
        (!self.passed_over.is_empty()).then_some(notice)
    }
}

fn relative_name(folder: &Path, path: &Path) -> String {
    let steps = path.strip_prefix(folder).unwrap_or(path).iter().map(|step| step.to_string_lossy());
    steps.collect::<Vec<_>>().join("/")
}

/// `None` for what has been taken away since it was listed.
fn explain(fault: &walkdir::Error) -> Option<String> {
    let path = fault.path().unwrap_or(Path::new("a subfolder")).display();
    match (fault.loop_ancestor(), fault.io_error()) {
        (Some(ancestor), _) => {
            Some(format!("the link {path} loops back to {}, so it is not followed", ancestor.display()))
        }
        (None, Some(cause)) if cause.kind() != io::ErrorKind::NotFound => Some(format!("cannot read {path}: {cause}")),
        (None, _) => None,
    }
}
