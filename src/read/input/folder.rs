//! Lists the files to read in a folder, and the entries that are skipped.

use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::WalkDir;

use super::selection::{is_hidden, is_macos_metadata};
use super::{InputSelection, natural_order};
use crate::error::{Error, Result};
use crate::file_identity::is_same_file;
use crate::problem::abbreviated_list;

/// Returns the inputs in order, with each folder replaced by its files in natural order.
pub fn expand_inputs(inputs: &[PathBuf], selection: &InputSelection) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for input in inputs {
        let unusable = |cause: io::Error| Error::Usage(format!("cannot read {}: {cause}", input.display()));
        if input == Path::new("-") || !fs::metadata(input).map_err(unusable)?.is_dir() {
            files.push(input.clone());
            continue;
        }
        let listing = FolderListing::of(input, selection, &[]).map_err(unusable)?;
        listing.faults.iter().for_each(|error| tracing::warn!("{error}"));
        let subject = match listing.files.is_empty() {
            true => format!("{} holds no {}", input.display(), selection.expected_files()),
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
pub struct FolderListing {
    pub files: Vec<PathBuf>,
    /// The skipped entries, relative to the folder. The name of a subfolder ends in `/`.
    pub skipped: Vec<String>,
    /// Messages about subfolders that could not be walked.
    pub faults: Vec<String>,
}

impl FolderListing {
    /// `reserved_names` are entries of `folder` that the program manages and that are not inputs.
    pub fn of(folder: &Path, selection: &InputSelection, reserved_names: &[&str]) -> io::Result<Self> {
        let mut listing = Self::default();
        let walk = WalkDir::new(folder).min_depth(1).follow_links(true);
        let mut entries = walk.max_depth(if selection.is_recursive { usize::MAX } else { 1 }).into_iter();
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
                        listing.faults.extend(explain(&error));
                        continue;
                    }
                },
            };
            let relative = relative_name(folder, &path);
            let is_reserved = reserved_names.contains(&relative.as_str());
            if is_folder {
                let is_skipped = is_reserved
                    || !selection.is_recursive
                    || is_hidden(&path.file_name().unwrap_or_default().to_string_lossy());
                if is_skipped {
                    entries.skip_current_dir();
                    listing.skipped.extend((!is_reserved).then(|| relative + "/"));
                }
            } else if !is_reserved {
                listing.add_file(path, relative, selection);
            }
        }
        listing.files.sort_by(|a, b| natural_order(&a.to_string_lossy(), &b.to_string_lossy()));
        listing.skipped.sort_by(|a, b| natural_order(a, b));
        Ok(listing)
    }

    fn add_file(&mut self, path: PathBuf, relative: String, selection: &InputSelection) {
        let is_this = |other: &PathBuf| other.file_name() == path.file_name() && is_same_file(other, &path);
        if selection.selects_file(&relative) {
            self.files.push(path);
        } else if !is_macos_metadata(&relative) && !selection.feed_files.iter().any(is_this) {
            self.skipped.push(relative);
        }
    }

    /// A message that names the skipped entries and the flags that would read them.
    pub fn notice(&self, selection: &InputSelection) -> Option<String> {
        let (folders, files): (Vec<&String>, Vec<&String>) = self.skipped.iter().partition(|name| name.ends_with('/'));
        let mut notice = format!("passed over {}", abbreviated_list(self.skipped.iter()));
        if !folders.is_empty() && !selection.is_recursive {
            notice += "; --recursive reads subfolders";
        }
        if !files.is_empty() {
            notice += "; --include GLOB says which files are read";
        }
        (!self.skipped.is_empty()).then_some(notice)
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
