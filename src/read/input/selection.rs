//! Selects the files of a folder, and the members of an archive, that are read.

use std::path::PathBuf;

use globset::{GlobBuilder, GlobMatcher};

use crate::interrupt::Interrupt;
use crate::problem::Quoted;

const DOCUMENT_ENDINGS: [&str; 5] = [".xml", ".xml.gz", ".xml.bz2", ".xml.xz", ".xml.zst"];
const ARCHIVE_ENDINGS: [&str; 9] =
    [".zip", ".tar", ".tar.gz", ".tar.bz2", ".tar.xz", ".tar.zst", ".tgz", ".tbz2", ".txz"];

#[derive(Debug, Clone, Default)]
pub struct InputSelection {
    pub is_recursive: bool,
    /// Each member of an archive is a separate source.
    pub splits_archives: bool,
    /// The feed file, XSDs and DTD. These are not reported as skipped if they appear among the inputs.
    pub feed_files: Vec<PathBuf>,
    /// The file name that standard input is recorded under.
    pub stdin_name: Option<String>,
    /// Stops all reading once it is raised.
    pub interrupt: Interrupt,
    /// A large file is decompressed on a separate thread.
    pub unpacks_ahead: bool,
    /// A tar is read without the pass that finds its superseded members and checks that it is complete.
    pub(super) skips_tar_index: bool,
    pub hashed_names: HashedNames,
    globs: Vec<GlobMatcher>,
}

/// The names that count as part of a source's content, since they identify its rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct HashedNames {
    pub file: bool,
    pub members: bool,
}

/// A way to choose among the members of an archive.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum MemberRule {
    Included,
    Documents,
    Archives,
}

impl InputSelection {
    pub fn include(&mut self, glob: &str) -> Result<(), String> {
        let built =
            GlobBuilder::new(glob.trim_start_matches("./")).literal_separator(true).case_insensitive(true).build();
        let glob = built.map_err(|cause| format!("{} is not a valid glob: {}", Quoted(glob), cause.kind()))?;
        self.globs.push(glob.compile_matcher());
        Ok(())
    }

    /// `path` is relative to the folder that was given, with `/` between its steps.
    pub fn selects_file(&self, path: &str) -> bool {
        match self.globs.is_empty() {
            true => has_ending(path, &DOCUMENT_ENDINGS) || has_ending(path, &[".gz", ".zip"]),
            false => self.is_included(path),
        }
    }

    /// The rules for an archive's members. The first rule that selects any member applies.
    pub(super) fn rules_for(&self, archive: &str) -> &'static [MemberRule] {
        if self.globs.is_empty() {
            &[MemberRule::Documents, MemberRule::Archives]
        } else if self.names_archive(archive) {
            &[MemberRule::Included, MemberRule::Documents, MemberRule::Archives]
        } else {
            &[MemberRule::Included, MemberRule::Archives]
        }
    }

    pub(super) fn selects_member(&self, rule: MemberRule, path: &str) -> bool {
        match rule {
            MemberRule::Included => self.is_included(path.replace('\\', "/").trim_start_matches("./")),
            MemberRule::Documents => has_ending(path, &DOCUMENT_ENDINGS),
            MemberRule::Archives => has_ending(path, &ARCHIVE_ENDINGS),
        }
    }

    /// Describes the expected files, for the message that nothing was selected.
    pub(super) fn expected_files(&self) -> &'static str {
        if self.globs.is_empty() { ".xml file" } else { "file that --include names" }
    }

    /// The base folder of a glob that contains `/` is not known here, so every suffix of the path is tried.
    fn names_archive(&self, path: &str) -> bool {
        let mut ends = path.match_indices('/').map(|(index, _)| &path[index + 1..]);
        self.is_included(path) || ends.any(|end| self.is_included(end))
    }

    fn is_included(&self, path: &str) -> bool {
        let name = base_name(path);
        self.globs.iter().any(|matcher| {
            let glob = matcher.glob().glob();
            let may_match = !is_hidden(name) || is_hidden(base_name(glob));
            may_match && matcher.is_match(if glob.contains('/') { path } else { name })
        })
    }
}

pub(super) fn base_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

pub(super) fn is_hidden(name: &str) -> bool {
    name.starts_with('.')
}

/// Whether a path is macOS metadata. Such files hold no user data, so they are skipped without a warning.
pub(super) fn is_macos_metadata(path: &str) -> bool {
    base_name(path).starts_with("._") || base_name(path) == ".DS_Store"
}

fn has_ending(path: &str, endings: &[&str]) -> bool {
    let name = base_name(path).to_ascii_lowercase();
    !is_hidden(&name) && endings.iter().any(|ending| name.ends_with(ending))
}
