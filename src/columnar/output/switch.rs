//! Replaces all the tables of an output folder in one atomic step.
//!
//! A rename replaces one folder, and a run has many. So for a moment each table is a link that leads through one shared
//! link, `current`, and replacing that link switches them all:
//!
//! ```text
//! TABLE -> _xmlstage_switch/current/TABLE
//! _xmlstage_switch/current -> old, and then -> new
//! ```
//!
//! No other step changes what a reader sees, and every step can be repeated, so the next run finishes a switch that was
//! killed. Where the file system has no links, all old tables move out before any new one moves in. A reader may then
//! miss a table, but never finds half of one, or tables of two runs.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

const SWITCH: &str = "_xmlstage_switch";
const CURRENT: &str = "current";
const OLD: &str = "old";
const NEW: &str = "new";
/// The parts of each generation, one path a line.
const OLD_LIST: &str = "old.list";
const NEW_LIST: &str = "new.list";

/// A part to publish.
pub struct PartMove<'a> {
    pub from: &'a Path,
    /// `TABLE/FILE`, within the output folder.
    pub to: &'a str,
}

pub struct Switch {
    output: PathBuf,
    root: PathBuf,
}

impl Switch {
    pub fn new(output: &Path) -> Self {
        Self { output: output.to_owned(), root: output.join(SWITCH) }
    }

    /// Whether a switch has begun and has not been removed yet.
    pub fn is_pending(&self) -> bool {
        is_real_folder(&self.root)
    }

    /// Collects the new tables in the empty folder `draft`, and commits to the switch once they are synced to disk.
    pub fn begin(&self, draft: &Path, parts: &[PartMove<'_>], old_parts: &HashSet<PathBuf>) -> io::Result<()> {
        let new = draft.join(NEW);
        fs::create_dir(&new)?;
        fs::create_dir(draft.join(OLD))?;
        // A table that the new run lacks is replaced by an empty folder, which is removed at the end.
        let old_tables = old_parts.iter().filter_map(|part| part.parent());
        let new_tables = parts.iter().filter_map(|part| Path::new(part.to).parent());
        let tables: HashSet<&Path> =
            old_tables.filter(|table| is_real_folder(&self.output.join(table))).chain(new_tables).collect();
        tables.iter().try_for_each(|table| fs::create_dir(new.join(table)))?;
        for part in parts {
            // A cluster may have written the part without fsync.
            sync(part.from)?;
            fs::rename(part.from, new.join(part.to))?;
        }
        write_list(&draft.join(OLD_LIST), old_parts.iter().map(PathBuf::as_path))?;
        write_list(&draft.join(NEW_LIST), parts.iter().map(|part| Path::new(part.to)))?;
        link_if_supported(Path::new(OLD), &draft.join(CURRENT))?;
        tables.iter().try_for_each(|table| sync(&new.join(table)))?;
        sync(&new)?;
        sync(draft)?;
        fs::rename(draft, &self.root)?;
        sync(&self.output)
    }

    /// Performs the remaining steps. Returns the new parts, one path per line.
    pub fn complete(&self) -> io::Result<String> {
        let old_list = fs::read_to_string(self.root.join(OLD_LIST))?;
        let old_parts: HashSet<&Path> = old_list.lines().map(Path::new).collect();
        let mut tables = names_in(&self.root.join(NEW))?;
        tables.retain(|table| is_real_folder(&self.root.join(NEW).join(table)));

        for table in &tables {
            self.retire(table)?;
            self.share_foreign_files(table, &old_parts)?;
        }
        self.sync_folders()?;
        self.point_to_new()?;
        for table in &tables {
            self.move_foreign_files(table, &old_parts)?;
            self.install(table)?;
        }
        self.sync_folders()?;
        fs::read_to_string(self.root.join(NEW_LIST))
    }

    /// Moves the switch folder, including the old parts, into `trash`.
    pub fn remove(&self, trash: &Path) -> io::Result<()> {
        fs::rename(&self.root, trash.join(SWITCH))?;
        sync(&self.output)
    }

    /// Moves a table's folder to `old`, and leaves a link in its place.
    fn retire(&self, table: &OsStr) -> io::Result<()> {
        let public = self.output.join(table);
        let old = self.root.join(OLD).join(table);
        let target = link_target(table);
        if is_real_folder(&public) {
            remove_link(&old)?;
            link_if_supported(&target, &old)?;
            if exchange(&public, &old).is_ok() {
                return Ok(());
            }
            remove_link(&old)?;
            fs::rename(&public, &old)?;
        }
        if public.is_symlink() { Ok(()) } else { link_if_supported(&target, &public) }
    }

    /// Keeps the user's files in a table's folder visible across the switch, where hard links can.
    fn share_foreign_files(&self, table: &OsStr, old_parts: &HashSet<&Path>) -> io::Result<()> {
        for file in self.foreign_files(table, old_parts)? {
            // Whatever cannot be linked is moved after the switch.
            let _ = fs::hard_link(self.root.join(OLD).join(&file), self.root.join(NEW).join(&file));
        }
        Ok(())
    }

    fn move_foreign_files(&self, table: &OsStr, old_parts: &HashSet<&Path>) -> io::Result<()> {
        let files = self.foreign_files(table, old_parts)?;
        for file in &files {
            fs::rename(self.root.join(OLD).join(file), self.root.join(NEW).join(file))?;
        }
        if files.is_empty() { Ok(()) } else { sync(&self.root.join(NEW).join(table)) }
    }

    /// The files in a table's old folder that are not parts, as `TABLE/NAME`.
    fn foreign_files(&self, table: &OsStr, old_parts: &HashSet<&Path>) -> io::Result<Vec<PathBuf>> {
        let old = self.root.join(OLD).join(table);
        let names = if is_real_folder(&old) { names_in(&old)? } else { Vec::new() };
        let paths = names.into_iter().map(|name| Path::new(table).join(name));
        Ok(paths.filter(|path| !old_parts.contains(path.as_path())).collect())
    }

    fn point_to_new(&self) -> io::Result<()> {
        let next = self.root.join("next");
        remove_link(&next)?;
        link_if_supported(Path::new(NEW), &next)?;
        if next.is_symlink() {
            fs::rename(next, self.root.join(CURRENT))?;
        }
        sync(&self.root)
    }

    /// Replaces a table's link with its new folder.
    fn install(&self, table: &OsStr) -> io::Result<()> {
        let public = self.output.join(table);
        let new = self.root.join(NEW).join(table);
        let is_empty = names_in(&new)?.is_empty();
        if fs::read_link(&public).is_ok_and(|target| target == link_target(table)) {
            if !is_empty && exchange(&public, &new).is_ok() {
                return Ok(());
            }
            fs::remove_file(&public)?;
        }
        if is_empty { fs::remove_dir(new) } else { fs::rename(new, public) }
    }

    fn sync_folders(&self) -> io::Result<()> {
        sync(&self.root.join(OLD))?;
        sync(&self.root.join(NEW))?;
        sync(&self.output)
    }
}

/// The target of a table's link, relative to the output folder.
fn link_target(table: &OsStr) -> PathBuf {
    Path::new(SWITCH).join(CURRENT).join(table)
}

fn is_real_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}

fn names_in(folder: &Path) -> io::Result<Vec<OsString>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
}

fn write_list<'a>(path: &Path, parts: impl Iterator<Item = &'a Path>) -> io::Result<()> {
    let text: String = parts.map(|part| format!("{}\n", part.display())).collect();
    let mut file = File::create_new(path)?;
    file.write_all(text.as_bytes())?;
    file.sync_data()
}

fn remove_link(path: &Path) -> io::Result<()> {
    if path.is_symlink() { fs::remove_file(path) } else { Ok(()) }
}

/// Does nothing on a file system that has no symbolic links.
fn link_if_supported(target: &Path, link: &Path) -> io::Result<()> {
    match symlink(target, link) {
        Err(cause) if matches!(cause.kind(), ErrorKind::Unsupported | ErrorKind::PermissionDenied) => Ok(()),
        other => other,
    }
}

#[cfg(unix)]
fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

#[cfg(not(unix))]
fn symlink(_: &Path, _: &Path) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

/// Swaps two paths atomically. Some file systems cannot, NFS among them.
#[cfg(any(target_os = "linux", target_os = "macos"))]
fn exchange(first: &Path, second: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    Ok(renameat_with(CWD, first, CWD, second, RenameFlags::EXCHANGE)?)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn exchange(_: &Path, _: &Path) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

/// Flushes a file, or a folder's entries, to the disk. Windows and some mounts cannot do that for a folder.
pub fn sync(path: &Path) -> io::Result<()> {
    if cfg!(not(unix)) {
        return Ok(());
    }
    match File::open(path)?.sync_all() {
        Err(cause) if matches!(cause.kind(), ErrorKind::Unsupported | ErrorKind::InvalidInput) => Ok(()),
        other => other,
    }
}
