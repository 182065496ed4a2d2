//! Tracks which files in a drop folder have stopped changing, and the order in which they load.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant, UNIX_EPOCH};

use notify::{RecommendedWatcher, RecursiveMode, Watcher};

use super::WatchOptions;
use super::disposal::{DONE, FAILED};
use super::truncation::is_truncated;
use crate::error::{Error, Result};
use crate::location::{FileInfo, Location, Protocol};
use crate::read::input::{FolderListing, Input, SkippedEntry, natural_order};
use crate::read::xml::ReadOptions;

/// Network shares send no events, so the folder is always scanned at this interval.
const SCAN_EVERY: Duration = Duration::from_secs(2);
/// Each listing of a bucket is billed.
const SCAN_REMOTE_EVERY: Duration = Duration::from_secs(5);
/// A batch of remote files ends at this size, since all its files may be in the temporary folder at once.
const MAX_REMOTE_BATCH_BYTES: u64 = 1 << 30;
/// Debounces events, so that a burst causes one scan and one batch.
const SHORTEST_WAIT: Duration = Duration::from_millis(100);
/// An incomplete upload counts as abandoned once it has been unchanged for this many times `--settle`.
const ABANDON_FACTOR: u32 = 100;
/// `--once` waits at most this long for an incomplete upload to count as abandoned, and otherwise leaves it to the next
/// run.
const LONGEST_WAIT_ONCE: Duration = Duration::from_secs(10);
/// The suffixes that upload programs add to a name until the file is complete.
const UPLOAD_ENDINGS: [&str; 5] = [".part", ".partial", ".filepart", ".tmp", ".crdownload"];

pub struct DroppedFile {
    pub input: Input,
    /// The drop folder. The file may be in a subfolder of it.
    pub folder: Location,
    /// The version that has settled.
    pub info: FileInfo,
}

impl DroppedFile {
    /// A file counts as present if its server does not answer.
    pub fn is_present(&self) -> bool {
        !matches!(self.input.location.info(), Ok(None))
    }
}

/// What is known about a file since it last changed.
struct FileObservation {
    /// Keeps the copy of a remote file from the check for truncation to the load.
    input: Input,
    info: FileInfo,
    since: Instant,
    /// How long the file had been unmodified when it was first seen.
    age: Duration,
    /// `None` until the file has settled.
    is_truncated: Option<bool>,
    /// Whether the user has been warned that the file is incomplete.
    is_reported: bool,
}

impl FileObservation {
    fn new(input: Input, info: FileInfo, earlier: Option<Self>) -> Self {
        let age = match earlier {
            Some(earlier) if earlier.info.is_same_version(&info) => return earlier,
            Some(_) => Duration::ZERO,
            None => age_of(&info).unwrap_or_default(),
        };
        // An object appears in a bucket only once its upload is complete.
        let is_truncated = input.location.protocol().is_some_and(Protocol::is_bucket).then_some(false);
        Self { input, info, since: Instant::now(), age, is_truncated, is_reported: false }
    }
}

fn age_of(info: &FileInfo) -> Option<Duration> {
    (UNIX_EPOCH + Duration::from_nanos(info.modified?.try_into().ok()?)).elapsed().ok()
}

/// A file to load, or an upload that still has a temporary name.
struct Candidate {
    input: Input,
    is_temporary: bool,
    /// Determines the position in the load order. For a temporary file, this is the name that it will be given.
    sort_name: String,
}

enum Readiness {
    Ready,
    /// The file may still be written to.
    Pending,
    Abandoned,
}

pub struct DropFolder {
    pub location: Location,
    read_options: ReadOptions,
    settle: Duration,
    is_drained_once: bool,
    keeps_order: bool,
    /// The skipped or unreadable files that the user has been warned about, and that are still present.
    reported: HashSet<String>,
    seen: HashMap<Location, FileObservation>,
    /// When the next file will have settled.
    next_due: Option<Instant>,
    events: Option<(RecommendedWatcher, Receiver<()>)>,
    /// Whether the folder has ever been listed.
    is_reachable: bool,
}

impl DropFolder {
    pub fn open(
        location: &Location,
        read_options: &ReadOptions,
        options: WatchOptions,
        keeps_order: bool,
    ) -> Result<Self> {
        let refusal = |cause: &dyn std::fmt::Display| Error::Usage(format!("cannot watch {location}: {cause}"));
        if location.protocol() == Some(Protocol::Web) {
            return Err(refusal(&"a web server has no folders; run xmlstage load on a schedule"));
        }
        let mut events = None;
        if let Some(path) = location.as_path() {
            fs::read_dir(path).map_err(|cause| refusal(&cause))?;
            match (!options.once).then(|| subscribe(path, read_options.selection.is_recursive)).transpose() {
                Ok(subscription) => events = subscription,
                Err(cause) => tracing::warn!("{location} is only scanned, since it sends no events: {cause}"),
            }
        }
        Ok(Self {
            location: location.clone(),
            read_options: read_options.clone(),
            settle: options.settle,
            is_drained_once: options.once,
            keeps_order,
            reported: HashSet::new(),
            seen: HashMap::new(),
            next_due: None,
            events,
            is_reachable: location.protocol().is_none(),
        })
    }

    /// Returns up to `limit` files that can be loaded now, in load order. If order matters, the list ends before the
    /// first file that is `held` or may still be written to.
    pub fn ready(&mut self, held: &HashSet<PathBuf>, limit: usize) -> Result<Vec<DroppedFile>> {
        let mut observed = self.scan()?;
        self.queue_downloads(&mut observed, held, limit);
        let mut ready = Vec::new();
        let mut remote_bytes = 0;
        self.next_due = None;
        for (is_temporary, observation) in &mut observed {
            let readiness = match held.contains(&observation.input.location.to_path_buf()) {
                true => Readiness::Pending,
                false => self.readiness(*is_temporary, observation),
            };
            match readiness {
                Readiness::Ready => {
                    let input = observation.input.clone();
                    remote_bytes += input.listed.as_ref().map_or(0, |info| info.size);
                    ready.push(DroppedFile { input, folder: self.location.clone(), info: observation.info.clone() });
                }
                Readiness::Pending if self.keeps_order => break,
                Readiness::Pending | Readiness::Abandoned => {}
            }
            if ready.len() == limit || remote_bytes >= MAX_REMOTE_BATCH_BYTES {
                break;
            }
        }
        self.seen = observed.into_iter().map(|(_, file)| (file.input.location.clone(), file)).collect();
        Ok(ready)
    }

    /// Queues the first settled files, so that those that are checked for truncation are not downloaded again.
    fn queue_downloads(&self, observed: &mut [(bool, FileObservation)], held: &HashSet<PathBuf>, limit: usize) {
        let files = observed.iter_mut().filter(|(is_temporary, _)| !is_temporary).map(|(_, file)| file);
        let needs_check = |file: &&mut FileObservation| {
            file.is_truncated.is_none()
                && file.since.elapsed() >= self.settle
                && !held.contains(&file.input.location.to_path_buf())
        };
        Input::queue_downloads(files.filter(needs_check).take(limit).map(|file| &mut file.input));
    }

    /// Lists the folder in load order. Returns for each file whether its name is temporary, and what is known of it.
    fn scan(&mut self) -> Result<Vec<(bool, FileObservation)>> {
        let listed = FolderListing::of(&self.location, &self.read_options.selection, &[DONE, FAILED]);
        // A folder that could be read before may be back later, like a share that is not mounted for a while.
        let mut listing =
            listed.map_err(|error| if self.is_reachable { Error::Disk(error.to_string()) } else { error })?;
        if !self.is_reachable && listing.files.is_empty() {
            self.check_unused_prefix()?;
        }
        self.is_reachable = true;
        let files = std::mem::take(&mut listing.files);
        // A file that has just disappeared, for example because another watcher moved it, is not an error.
        let is_irregular =
            |path: &&Path| !path.is_file() && path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file());
        let irregular = files.iter().filter_map(|file| file.location.as_path()).filter(is_irregular);
        listing.faults.extend(
            irregular.map(|path| format!("{} is passed over, since it leads to no regular file", path.display())),
        );
        let mut candidates: Vec<Candidate> =
            files.into_iter().map(|input| Candidate { sort_name: input.label(), input, is_temporary: false }).collect();
        if self.keeps_order {
            candidates.extend(listing.skipped.iter().filter_map(|entry| self.upload(entry)));
            candidates.sort_by(|a, b| natural_order(&a.sort_name, &b.sort_name));
        }
        self.warn_once(listing);
        let observe = |Candidate { input, is_temporary, .. }| {
            let earlier = self.seen.remove(&input.location);
            input.info().map(|info| (is_temporary, FileObservation::new(input, info, earlier)))
        };
        Ok(candidates.into_iter().filter_map(observe).collect())
    }

    /// A bucket lists a misspelt prefix as it does an empty folder.
    fn check_unused_prefix(&self) -> Result<()> {
        if let Location::Remote(url) = &self.location
            && url.protocol().is_bucket()
            && url.list()?.is_none_or(|entries| entries.is_empty())
        {
            if self.location.info()?.is_some_and(|info| info.size > 0) {
                return Err(Error::Usage(format!("cannot watch {url}: it is an object, not a prefix")));
            }
            tracing::warn!("{url} has no objects so far, not even in {DONE}/");
        }
        Ok(())
    }

    /// Returns a candidate if the entry has the temporary name of a file that will be loaded once it is renamed.
    fn upload(&self, SkippedEntry { name, input }: &SkippedEntry) -> Option<Candidate> {
        let without_ending = UPLOAD_ENDINGS.iter().filter_map(|ending| name.strip_suffix(ending)).map(str::to_owned);
        let mut final_names = without_ending.chain(rsync_target(name));
        let final_name = final_names.find(|name| self.read_options.selection.selects_file(name))?;
        Some(Candidate {
            input: input.clone(),
            is_temporary: true,
            sort_name: self.location.join(final_name).to_string(),
        })
    }

    fn readiness(&mut self, is_temporary: bool, observation: &mut FileObservation) -> Readiness {
        let watched = observation.since.elapsed();
        if watched < self.settle {
            self.rescan_in(self.settle - watched);
            return Readiness::Pending;
        }
        let time_left =
            self.settle.saturating_mul(ABANDON_FACTOR).saturating_sub(observation.age.saturating_add(watched));
        if time_left.is_zero() {
            return if is_temporary { Readiness::Abandoned } else { Readiness::Ready };
        }
        let is_unfinished = is_temporary
            || *observation.is_truncated.get_or_insert_with(|| is_truncated(&observation.input, &self.read_options));
        if !is_unfinished {
            return Readiness::Ready;
        }
        if !std::mem::replace(&mut observation.is_reported, true) {
            let later_files = if self.keeps_order { ", and later files wait for it" } else { "" };
            tracing::warn!(
                "{} is not complete, so it stays for up to {:.0} s more{later_files}",
                observation.input.location,
                time_left.as_secs_f64().ceil()
            );
        }
        if !self.is_drained_once || time_left <= LONGEST_WAIT_ONCE {
            self.rescan_in(time_left);
        }
        Readiness::Pending
    }

    fn scan_interval(&self) -> Duration {
        if self.location.protocol().is_some() { SCAN_REMOTE_EVERY } else { SCAN_EVERY }
    }

    fn rescan_in(&mut self, wait: Duration) {
        let due = Instant::now() + wait.min(self.scan_interval());
        self.next_due = Some(self.next_due.map_or(due, |earlier| earlier.min(due)));
    }

    /// Warns once about each skipped or unreadable file. A recently modified file is exempt, since it may still be
    /// renamed.
    fn warn_once(&mut self, mut listing: FolderListing) {
        let is_recent =
            |entry: &SkippedEntry| entry.input.info().as_ref().and_then(age_of).is_some_and(|age| age < self.settle);
        listing.skipped.retain(|entry| self.is_drained_once || !is_recent(entry));
        let present = listing.skipped.iter().map(|entry| &entry.name).chain(&listing.faults).cloned().collect();
        let reported = std::mem::replace(&mut self.reported, present);
        listing.skipped.retain(|entry| !reported.contains(&entry.name));
        listing.faults.iter().filter(|fault| !reported.contains(*fault)).for_each(|fault| tracing::warn!("{fault}"));
        if let Some(notice) = listing.notice(&self.read_options.selection) {
            tracing::warn!("{}: {notice}", self.location);
        }
    }

    pub fn is_settling(&self) -> bool {
        self.next_due.is_some()
    }

    /// Waits for a file system event, or until the next scan is due.
    pub fn wait(&self) {
        std::thread::sleep(SHORTEST_WAIT);
        let longest = self.next_due.map_or(self.scan_interval(), |due| due.saturating_duration_since(Instant::now()));
        match &self.events {
            Some((_, events)) => {
                // An event and a timeout both mean that a scan is due.
                let _ = events.recv_timeout(longest);
            }
            None => std::thread::sleep(longest),
        }
    }

    /// Locks a local folder against other watchers, which keeps the files in order. If a folder cannot be locked, the
    /// ledger still ensures that no file is loaded twice.
    pub fn lock(&self) -> Option<File> {
        File::open(self.location.as_path()?).ok().filter(|folder| folder.lock().is_ok())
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
