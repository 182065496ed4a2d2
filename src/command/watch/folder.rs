//! Tracks which files in a drop folder have stopped changing, and the order in which they load.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant, SystemTime};

use notify::{RecommendedWatcher, RecursiveMode, Watcher};

use super::WatchOptions;
use super::truncation::is_truncated;
use crate::error::{Error, Result};
use crate::read::input::{FolderListing, natural_order};
use crate::read::xml::ReadOptions;

pub const DONE: &str = "done";
pub const FAILED: &str = "failed";
/// Network shares send no events, so the folder is always scanned at this interval.
const SCAN_EVERY: Duration = Duration::from_secs(2);
/// Debounces events, so that a burst causes one scan and one batch.
const SHORTEST_WAIT: Duration = Duration::from_millis(100);
/// An incomplete upload counts as abandoned once it has been unchanged for this many times `--settle`.
const ABANDON_FACTOR: u32 = 100;
/// `--once` waits at most this long for an incomplete upload to count as abandoned, and otherwise leaves it to the next
/// run.
const LONGEST_WAIT_ONCE: Duration = Duration::from_secs(10);
/// The suffixes that upload programs add to a name until the file is complete.
const UPLOAD_ENDINGS: [&str; 5] = [".part", ".partial", ".filepart", ".tmp", ".crdownload"];

/// File metadata that changes when a file is modified or replaced.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fingerprint {
    size: u64,
    modified: Option<SystemTime>,
    inode: u64,
}

impl Fingerprint {
    /// Returns `None` for anything but a regular file, since reading a pipe would block the service.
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
pub struct DroppedFile {
    pub path: PathBuf,
    /// The drop folder. The file may be in a subfolder of it.
    pub folder: PathBuf,
    pub fingerprint: Fingerprint,
}

impl DroppedFile {
    pub fn is_unchanged(&self) -> bool {
        Fingerprint::of(&self.path) == Some(self.fingerprint)
    }
}

/// What is known about a file since its fingerprint last changed.
#[derive(Clone, Copy)]
struct FileObservation {
    fingerprint: Fingerprint,
    since: Instant,
    /// How long the file had been unmodified when it was first seen.
    age: Duration,
    /// `None` until the file has settled.
    is_truncated: Option<bool>,
    /// Whether the user has been warned that the file is incomplete.
    is_reported: bool,
}

impl FileObservation {
    fn new(fingerprint: Fingerprint, earlier: Option<&Self>) -> Self {
        let age = match earlier {
            Some(earlier) if earlier.fingerprint == fingerprint => return *earlier,
            Some(_) => Duration::ZERO,
            None => fingerprint.modified.and_then(|time| time.elapsed().ok()).unwrap_or_default(),
        };
        Self { fingerprint, since: Instant::now(), age, is_truncated: None, is_reported: false }
    }
}

/// A file to load, or an upload that still has a temporary name.
struct Candidate {
    path: PathBuf,
    /// The path that a temporary file will be renamed to, which determines its position in the load order.
    final_path: Option<PathBuf>,
}

impl Candidate {
    fn is_temporary(&self) -> bool {
        self.final_path.is_some()
    }

    fn sort_name(&self) -> Cow<'_, str> {
        self.final_path.as_ref().unwrap_or(&self.path).to_string_lossy()
    }
}

enum Readiness {
    Ready,
    /// The file may still be written to.
    Pending,
    Abandoned,
}

pub struct DropFolder {
    path: PathBuf,
    read_options: ReadOptions,
    settle: Duration,
    is_drained_once: bool,
    keeps_order: bool,
    /// The skipped or unreadable files that the user has been warned about, and that are still present.
    reported: HashSet<String>,
    seen: HashMap<PathBuf, FileObservation>,
    /// When the next file will have settled.
    next_due: Option<Instant>,
    events: Option<(RecommendedWatcher, Receiver<()>)>,
}

impl DropFolder {
    pub fn open(path: &Path, read_options: &ReadOptions, options: WatchOptions, keeps_order: bool) -> Result<Self> {
        fs::read_dir(path).map_err(|cause| Error::Usage(format!("cannot watch {}: {cause}", path.display())))?;
        let mut events = None;
        if !options.once {
            match subscribe(path, read_options.selection.is_recursive) {
                Ok(subscription) => events = Some(subscription),
                Err(cause) => tracing::warn!("{} is only scanned, since it sends no events: {cause}", path.display()),
            }
        }
        Ok(Self {
            path: path.to_owned(),
            read_options: read_options.clone(),
            settle: options.settle,
            is_drained_once: options.once,
            keeps_order,
            reported: HashSet::new(),
            seen: HashMap::new(),
            next_due: None,
            events,
        })
    }

    /// Returns up to `limit` files that can be loaded now, in load order. If order matters, the list ends before the
    /// first file that is `held` or may still be written to.
    pub fn ready(&mut self, held: &HashSet<PathBuf>, limit: usize) -> Result<Vec<DroppedFile>> {
        let candidates = self.scan()?;
        let mut ready = Vec::new();
        self.next_due = None;
        for candidate in candidates {
            let Some(mut observation) = self.seen.get(&candidate.path).copied() else { continue };
            let readiness = match held.contains(&candidate.path) {
                true => Readiness::Pending,
                false => self.readiness(&candidate, &mut observation),
            };
            self.seen.insert(candidate.path.clone(), observation);
            match readiness {
                Readiness::Ready => {
                    let fingerprint = observation.fingerprint;
                    ready.push(DroppedFile { path: candidate.path, folder: self.path.clone(), fingerprint });
                }
                Readiness::Pending if self.keeps_order => break,
                Readiness::Pending | Readiness::Abandoned => {}
            }
            if ready.len() == limit {
                break;
            }
        }
        Ok(ready)
    }

    /// Lists the folder in load order, and records the state of each file.
    fn scan(&mut self) -> Result<Vec<Candidate>> {
        let mut listing = FolderListing::of(&self.path, &self.read_options.selection, &[DONE, FAILED])
            .map_err(|cause| Error::Disk(format!("cannot read {}: {cause}", self.path.display())))?;
        let files = std::mem::take(&mut listing.files);
        // A file that has just disappeared, for example because another watcher moved it, is not an error.
        let is_irregular = |path: &&PathBuf| {
            Fingerprint::of(path).is_none() && path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file())
        };
        let irregular = files.iter().filter(is_irregular);
        listing.faults.extend(
            irregular.map(|path| format!("{} is passed over, since it leads to no regular file", path.display())),
        );
        let mut candidates: Vec<Candidate> =
            files.into_iter().map(|path| Candidate { path, final_path: None }).collect();
        if self.keeps_order {
            candidates.extend(listing.skipped.iter().filter_map(|name| self.upload(name)));
            candidates.sort_by(|a, b| natural_order(&a.sort_name(), &b.sort_name()));
        }
        self.warn_once(listing);
        let earlier = std::mem::take(&mut self.seen);
        for Candidate { path, .. } in &candidates {
            if let Some(fingerprint) = Fingerprint::of(path) {
                self.seen.insert(path.clone(), FileObservation::new(fingerprint, earlier.get(path)));
            }
        }
        Ok(candidates)
    }

    /// Returns a candidate if `name` is the temporary name of a file that will be loaded once it is renamed.
    fn upload(&self, name: &str) -> Option<Candidate> {
        let without_ending = UPLOAD_ENDINGS.iter().filter_map(|ending| name.strip_suffix(ending)).map(str::to_owned);
        let mut final_names = without_ending.chain(rsync_target(name));
        let final_name = final_names.find(|name| self.read_options.selection.selects_file(name))?;
        Some(Candidate { path: self.path.join(name), final_path: Some(self.path.join(final_name)) })
    }

    fn readiness(&mut self, candidate: &Candidate, observation: &mut FileObservation) -> Readiness {
        let watched = observation.since.elapsed();
        if watched < self.settle {
            self.rescan_in(self.settle - watched);
            return Readiness::Pending;
        }
        let time_left =
            self.settle.saturating_mul(ABANDON_FACTOR).saturating_sub(observation.age.saturating_add(watched));
        if time_left.is_zero() {
            return if candidate.is_temporary() { Readiness::Abandoned } else { Readiness::Ready };
        }
        let is_unfinished = candidate.is_temporary()
            || *observation.is_truncated.get_or_insert_with(|| is_truncated(&candidate.path, &self.read_options));
        if !is_unfinished {
            return Readiness::Ready;
        }
        if !std::mem::replace(&mut observation.is_reported, true) {
            let later_files = if self.keeps_order { ", and later files wait for it" } else { "" };
            tracing::warn!(
                "{} is not complete, so it stays for up to {:.0} s more{later_files}",
                candidate.path.display(),
                time_left.as_secs_f64().ceil()
            );
        }
        if !self.is_drained_once || time_left <= LONGEST_WAIT_ONCE {
            self.rescan_in(time_left);
        }
        Readiness::Pending
    }

    fn rescan_in(&mut self, wait: Duration) {
        let due = Instant::now() + wait.min(SCAN_EVERY);
        self.next_due = Some(self.next_due.map_or(due, |earlier| earlier.min(due)));
    }

    /// Warns once about each skipped or unreadable file. A recently modified file is exempt, since it may still be
    /// renamed.
    fn warn_once(&mut self, mut listing: FolderListing) {
        let is_recent = |name: &String| {
            let modified = Fingerprint::of(&self.path.join(name)).and_then(|fingerprint| fingerprint.modified);
            modified.and_then(|time| time.elapsed().ok()).is_some_and(|age| age < self.settle)
        };
        listing.skipped.retain(|name| self.is_drained_once || !is_recent(name));
        let present = listing.skipped.iter().chain(&listing.faults).cloned().collect();
        let reported = std::mem::replace(&mut self.reported, present);
        listing.skipped.retain(|name| !reported.contains(name));
        listing.faults.iter().filter(|fault| !reported.contains(*fault)).for_each(|fault| tracing::warn!("{fault}"));
        if let Some(notice) = listing.notice(&self.read_options.selection) {
            tracing::warn!("{}: {notice}", self.path.display());
        }
    }

    pub fn is_settling(&self) -> bool {
        self.next_due.is_some()
    }

    /// Waits for a file system event, or until the next scan is due.
    pub fn wait(&self) {
        std::thread::sleep(SHORTEST_WAIT);
        let longest = self.next_due.map_or(SCAN_EVERY, |due| due.saturating_duration_since(Instant::now()));
        match &self.events {
            Some((_, events)) => {
                // An event and a timeout both mean that a scan is due.
                let _ = events.recv_timeout(longest);
            }
            None => std::thread::sleep(longest),
        }
    }

    /// Locks the folder against other watchers, which keeps the files in order. If a folder cannot be locked, the
    /// ledger still ensures that no file is loaded twice.
    pub fn lock(&self) -> Option<File> {
        File::open(&self.path).ok().filter(|folder| folder.lock().is_ok())
    }
}

fn subscribe(path: &Path, is_recursive: bool) -> notify::Result<(RecommendedWatcher, Receiver<()>)> {
    let (sender, events) = mpsc::sync_channel(1);
    // Access events are ignored, since the scans themselves cause them.
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        if !event.is_ok_and(|event| event.kind.is_access()) {
            let _ = sender.try_send(());
        }
    })?;
    watcher.watch(path, if is_recursive { RecursiveMode::Recursive } else { RecursiveMode::NonRecursive })?;
    Ok((watcher, events))
}

/// rsync writes `1.xml` as `.1.xml.` and six random characters.
fn rsync_target(relative_name: &str) -> Option<String> {
    let (folders, name) = relative_name.split_at(relative_name.rfind('/').map_or(0, |slash| slash + 1));
    let (target, random) = name.strip_prefix('.')?.rsplit_once('.')?;
    let is_random = random.len() == 6 && random.bytes().all(|byte| byte.is_ascii_alphanumeric());
    is_random.then(|| format!("{folders}{target}"))
}
