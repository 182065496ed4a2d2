//! Tells which files in a drop folder have stopped changing, and whose turn it is.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant, SystemTime};

use notify::{RecommendedWatcher, RecursiveMode, Watcher};

use super::WatchOptions;
use super::cut_off::is_cut_off;
use crate::error::{Error, Result};
use crate::read::input::{Listing, natural_order};
use crate::read::xml::ReadOptions;

pub const DONE: &str = "done";
pub const FAILED: &str = "failed";
/// Network shares send no events, so the folder is read this often anyway.
const SCAN_EVERY: Duration = Duration::from_secs(2);
/// A burst of events makes one scan, and one batch.
const SHORTEST_WAIT: Duration = Duration::from_millis(100);
/// An upload that is not finished counts as abandoned once it has stood still for this many times `--settle`.
const PATIENCE: u32 = 100;
/// `--once` leaves an unfinished upload to the next run, rather than wait longer than this to give it up.
const LONGEST_WAIT_ONCE: Duration = Duration::from_secs(10);
/// What upload programs add to a name until the file is whole.
const UPLOAD_ENDINGS: [&str; 5] = [".part", ".partial", ".filepart", ".tmp", ".crdownload"];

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

/// A file in one of its states.
#[derive(Clone, Copy)]
struct Sighting {
    fingerprint: Fingerprint,
    since: Instant,
    /// How long it had been unmodified when it was first seen.
    age: Duration,
    /// Unknown until it has settled.
    is_cut_off: Option<bool>,
    /// The user has heard that it is not finished.
    is_reported: bool,
}

impl Sighting {
    fn new(fingerprint: Fingerprint, earlier: Option<&Self>) -> Self {
        let age = match earlier {
            Some(earlier) if earlier.fingerprint == fingerprint => return *earlier,
            Some(_) => Duration::ZERO,
            None => fingerprint.modified.and_then(|time| time.elapsed().ok()).unwrap_or_default(),
        };
        Self { fingerprint, since: Instant::now(), age, is_cut_off: None, is_reported: false }
    }
}

/// A file to load, or the upload of one under a temporary name.
struct Candidate {
    path: PathBuf,
    /// What a temporary file will be called, which gives it its turn.
    final_path: Option<PathBuf>,
}

impl Candidate {
    fn is_temporary(&self) -> bool {
        self.final_path.is_some()
    }

    fn name_in_order(&self) -> Cow<'_, str> {
        self.final_path.as_ref().unwrap_or(&self.path).to_string_lossy()
    }
}

enum Readiness {
    Ready,
    /// The file may still be written to.
    Pending,
    Abandoned,
}

pub struct Folder {
    path: PathBuf,
    reading: ReadOptions,
    settle: Duration,
    is_drained_once: bool,
    keeps_order: bool,
    /// What the user has been told is passed over or cannot be read, and is still there.
    reported: HashSet<String>,
    seen: HashMap<PathBuf, Sighting>,
    /// When the next file will have settled.
    next_due: Option<Instant>,
    events: Option<(RecommendedWatcher, Receiver<()>)>,
}

impl Folder {
    pub fn open(path: &Path, reading: &ReadOptions, options: WatchOptions, keeps_order: bool) -> Result<Self> {
        fs::read_dir(path).map_err(|cause| Error::Usage(format!("cannot watch {}: {cause}", path.display())))?;
        let subscribed = (!options.once).then(|| {
            subscribe(path, reading.selection.is_recursive).inspect_err(|cause| {
                tracing::warn!("{} is only scanned, since it sends no events: {cause}", path.display())
            })
        });
        Ok(Self {
            path: path.to_owned(),
            reading: reading.clone(),
            settle: options.settle,
            is_drained_once: options.once,
            keeps_order,
            reported: HashSet::new(),
            seen: HashMap::new(),
            next_due: None,
            events: subscribed.and_then(Result::ok),
        })
    }

    /// The first `most` of the files that can be loaded now, in the order in which they load. Where order matters,
    /// they end before the first file that is `held` or may still be written to.
    pub fn ready(&mut self, held: &HashSet<PathBuf>, most: usize) -> Result<Vec<Dropped>> {
        let candidates = self.scan()?;
        let mut ready = Vec::new();
        self.next_due = None;
        for candidate in candidates {
            let Some(mut sighting) = self.seen.get(&candidate.path).copied() else { continue };
            let readiness = match held.contains(&candidate.path) {
                true => Readiness::Pending,
                false => self.judge(&candidate, &mut sighting),
            };
            self.seen.insert(candidate.path.clone(), sighting);
            match readiness {
                Readiness::Ready => {
                    let fingerprint = sighting.fingerprint;
                    ready.push(Dropped { path: candidate.path, folder: self.path.clone(), fingerprint });
                }
                Readiness::Pending if self.keeps_order => break,
                Readiness::Pending | Readiness::Abandoned => {}
            }
            if ready.len() == most {
                break;
            }
        }
        Ok(ready)
    }

    /// Lists the folder in the order of loading, and notes the state of each file.
    fn scan(&mut self) -> Result<Vec<Candidate>> {
        let mut listing = Listing::of(&self.path, &self.reading.selection, &[DONE, FAILED])
            .map_err(|cause| Error::Disk(format!("cannot read {}: {cause}", self.path.display())))?;
        let files = std::mem::take(&mut listing.files);
        // One that has only just gone, to another watcher for instance, is no fault.
        let is_no_file = |path: &&PathBuf| {
            Fingerprint::of(path).is_none() && path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file())
        };
        let no_files = files.iter().filter(is_no_file);
        listing.faults.extend(
            no_files.map(|path| format!("{} is passed over, since it leads to no regular file", path.display())),
        );
        let mut candidates: Vec<Candidate> =
            files.into_iter().map(|path| Candidate { path, final_path: None }).collect();
        if self.keeps_order {
            candidates.extend(listing.passed_over.iter().filter_map(|name| self.upload(name)));
            candidates.sort_by(|a, b| natural_order(&a.name_in_order(), &b.name_in_order()));
        }
        self.warn_once(listing);
        let earlier = std::mem::take(&mut self.seen);
        for Candidate { path, .. } in &candidates {
            if let Some(fingerprint) = Fingerprint::of(path) {
                self.seen.insert(path.clone(), Sighting::new(fingerprint, earlier.get(path)));
            }
        }
        Ok(candidates)
    }

    /// The file as a candidate, if it will be loaded once it has lost its temporary name.
    fn upload(&self, name: &str) -> Option<Candidate> {
        let without_ending = UPLOAD_ENDINGS.iter().filter_map(|ending| name.strip_suffix(ending)).map(str::to_owned);
        let mut final_names = without_ending.chain(rsync_target(name));
        let final_name = final_names.find(|name| self.reading.selection.takes_file(name))?;
        Some(Candidate { path: self.path.join(name), final_path: Some(self.path.join(final_name)) })
    }

    fn judge(&mut self, candidate: &Candidate, sighting: &mut Sighting) -> Readiness {
        let watched = sighting.since.elapsed();
        if watched < self.settle {
            self.look_again_in(self.settle - watched);
            return Readiness::Pending;
        }
        let patience = self.settle.saturating_mul(PATIENCE).saturating_sub(sighting.age.saturating_add(watched));
        if patience.is_zero() {
            return if candidate.is_temporary() { Readiness::Abandoned } else { Readiness::Ready };
        }
        let is_unfinished = candidate.is_temporary()
            || *sighting.is_cut_off.get_or_insert_with(|| is_cut_off(&candidate.path, &self.reading));
        if !is_unfinished {
            return Readiness::Ready;
        }
        if !std::mem::replace(&mut sighting.is_reported, true) {
            let later_files = if self.keeps_order { ", and later files wait for it" } else { "" };
            tracing::warn!(
                "{} is not complete, so it stays for up to {:.0} s more{later_files}",
                candidate.path.display(),
                patience.as_secs_f64().ceil()
            );
        }
        if !self.is_drained_once || patience <= LONGEST_WAIT_ONCE {
            self.look_again_in(patience);
        }
        Readiness::Pending
    }

    fn look_again_in(&mut self, wait: Duration) {
        let due = Instant::now() + wait.min(SCAN_EVERY);
        self.next_due = Some(self.next_due.map_or(due, |earlier| earlier.min(due)));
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
        if let Some(notice) = listing.notice(&self.reading.selection) {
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

/// rsync writes `1.xml` as `.1.xml.` and six random characters.
fn rsync_target(relative_name: &str) -> Option<String> {
    let (folders, name) = relative_name.split_at(relative_name.rfind('/').map_or(0, |slash| slash + 1));
    let (target, random) = name.strip_prefix('.')?.rsplit_once('.')?;
    let is_random = random.len() == 6 && random.bytes().all(|byte| byte.is_ascii_alphanumeric());
    is_random.then(|| format!("{folders}{target}"))
}
