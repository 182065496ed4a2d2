//! Tells which files in a drop folder have stopped changing.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant, SystemTime};

use notify::{RecommendedWatcher, RecursiveMode, Watcher};

use crate::error::{Error, Result};
use crate::read::input::{Listing, Selection};

pub const DONE: &str = "done";
pub const FAILED: &str = "failed";
/// Network shares send no events, so the folder is read this often anyway.
const SCAN_EVERY: Duration = Duration::from_secs(2);
/// A burst of events makes one scan, and one batch.
const SHORTEST_WAIT: Duration = Duration::from_millis(100);

/// What tells one state of a file from the next, and from another file put in its place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fingerprint {
    size: u64,
    modified: Option<SystemTime>,
    inode: u64,
}

impl Fingerprint {
    /// `None` for anything but a file: reading a pipe would hold up the service.
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(&metadata);
        #[cfg(not(unix))]
        let inode = 0;
        Some(Self { size: metadata.len(), modified: metadata.modified().ok(), inode })
    }
}

#[derive(Debug)]
pub struct Dropped {
    pub path: PathBuf,
    /// The drop folder, of which the file's own may be a subfolder.
    pub folder: PathBuf,
    pub fingerprint: Fingerprint,
}

impl Dropped {
    pub fn is_unchanged(&self) -> bool {
        Fingerprint::of(&self.path) == Some(self.fingerprint)
    }
}

pub struct Folder {
    path: PathBuf,
    selection: Selection,
    settle: Duration,
    is_drained_once: bool,
    /// What the user has been told is passed over or cannot be read, and is still there.
    reported: HashSet<String>,
    /// Each file, and since when it has looked as it does.
    seen: HashMap<PathBuf, (Fingerprint, Instant)>,
    /// When the next file will have settled.
    next_due: Option<Instant>,
    events: Option<(RecommendedWatcher, Receiver<()>)>,
}

impl Folder {
    pub fn open(path: &Path, selection: Selection, settle: Duration, is_drained_once: bool) -> Result<Self> {
        fs::read_dir(path).map_err(|cause| Error::Usage(format!("cannot watch {}: {cause}", path.display())))?;
        let subscribed = (!is_drained_once).then(|| {
            subscribe(path, selection.is_recursive).inspect_err(|cause| {
                tracing::warn!("{} is only scanned, since it sends no events: {cause}", path.display())
            })
        });
        Ok(Self {
            path: path.to_owned(),
            selection,
            settle,
            is_drained_once,
            reported: HashSet::new(),
            seen: HashMap::new(),
            next_due: None,
            events: subscribed.and_then(Result::ok),
        })
    }

    /// The files that have held still long enough, in the order in which they load.
    pub fn settled(&mut self) -> Result<Vec<Dropped>> {
        let mut listing = Listing::of(&self.path, &self.selection, &[DONE, FAILED])
            .map_err(|cause| Error::Disk(format!("cannot read {}: {cause}", self.path.display())))?;
        let files = std::mem::take(&mut listing.files);
        // One that has only just gone, to another watcher for instance, is no fault.
        let is_no_file = |path: &&PathBuf| {
            Fingerprint::of(path).is_none() && path.symlink_metadata().is_ok_and(|own| !own.is_file())
        };
        let no_files = files.iter().filter(is_no_file);
        listing.faults.extend(
            no_files.map(|path| format!("{} is passed over, since it leads to no regular file", path.display())),
        );
        self.warn_once(listing);
        let (now, earlier) = (Instant::now(), std::mem::take(&mut self.seen));
        let mut settled = Vec::new();
        self.next_due = None;
        for path in files {
            let Some(fingerprint) = Fingerprint::of(&path) else { continue };
            let since = earlier.get(&path).filter(|(known, _)| *known == fingerprint).map_or(now, |&(_, since)| since);
            self.seen.insert(path.clone(), (fingerprint, since));
            match now - since >= self.settle {
                true => settled.push(Dropped { path, folder: self.path.clone(), fingerprint }),
                false => {
                    self.next_due =
                        self.next_due.into_iter().chain([now + (self.settle - (now - since)).min(SCAN_EVERY)]).min()
                }
            }
        }
        Ok(settled)
    }

    /// A file that is still being written may yet be given another name.
    fn warn_once(&mut self, mut listing: Listing) {
        let is_young = |name: &String| {
            let modified = Fingerprint::of(&self.path.join(name)).and_then(|own| own.modified);
            modified.and_then(|time| time.elapsed().ok()).is_some_and(|age| age < self.settle)
        };
        listing.passed_over.retain(|name| self.is_drained_once || !is_young(name));
        let present = listing.passed_over.iter().chain(&listing.faults).cloned().collect();
        let reported = std::mem::replace(&mut self.reported, present);
        listing.passed_over.retain(|name| !reported.contains(name));
        listing.faults.iter().filter(|fault| !reported.contains(*fault)).for_each(|fault| tracing::warn!("{fault}"));
        if let Some(notice) = listing.notice(&self.selection) {
            tracing::warn!("{}: {notice}", self.path.display());
        }
    }

    pub fn is_settling(&self) -> bool {
        self.next_due.is_some()
    }

    /// Waits until another scan is worth it.
    pub fn wait(&self) {
        std::thread::sleep(SHORTEST_WAIT);
        let longest = self.next_due.map_or(SCAN_EVERY, |due| due.saturating_duration_since(Instant::now()));
        match &self.events {
            Some((_, events)) => drop(events.recv_timeout(longest)),
            None => std::thread::sleep(longest),
        }
    }

    /// Has the watchers of one folder take turns, which keeps the files in order. Where a folder
    /// cannot be locked, the ledger still sees to it that no file is loaded twice.
    pub fn take_turn(&self) -> Option<File> {
        File::open(&self.path).ok().filter(|folder| folder.lock().is_ok())
    }
}

fn subscribe(path: &Path, is_recursive: bool) -> notify::Result<(RecommendedWatcher, Receiver<()>)> {
    let (sender, events) = mpsc::sync_channel(1);
    // The scans themselves cause events of access.
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        if !event.is_ok_and(|event| event.kind.is_access()) {
            let _ = sender.try_send(());
        }
    })?;
    watcher.watch(path, if is_recursive { RecursiveMode::Recursive } else { RecursiveMode::NonRecursive })?;
    Ok((watcher, events))
}
