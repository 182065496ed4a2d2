//! Finds the file of an earlier load: where it was read, or where `watch` has filed it.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;

use crate::command::watch::{DONE, FAILED, filing_folder, load_id_in};
use crate::error::{Error, Result};
use crate::ingest::{InputFile, Reading};
use crate::load::Load;
use crate::location::{FileInfo, Location, Protocol};
use crate::read::input::{Alias, Input};

#[derive(Default)]
pub struct FileFinder {
    /// The files of each folder in `done/` or `failed/` that has been listed.
    listings: HashMap<Location, HashMap<OsString, FileInfo>>,
    /// The content hashes of the last file that was added, by the label of each of its sources.
    last_hashes: HashMap<String, Vec<String>>,
}

impl FileFinder {
    /// Adds the load's file to `files`. A further member of the last file is added to that file.
    pub fn add(&mut self, load: &Load, reading: &Reading, files: &mut Vec<Input>) -> Result<()> {
        if let Some(members) = files.last_mut().and_then(|file| file.members.as_mut())
            && self.has_content_of(load)
            && members.insert(load.file_path.clone())
        {
            return Ok(());
        }
        let mut has_other_content = false;
        for label in file_labels(load, reading) {
            for mut file in self.candidates(label, load, reading)? {
                let is_member = label != load.file_path;
                let file_name = if is_member { file_name_of(label)? } else { load.file_name.clone() };
                file.alias = Some(Alias { label: label.to_owned(), file_name, modified: load.file_modified });
                Input::queue_downloads([&mut file]);
                self.last_hashes =
                    hashes_in(&file, reading).map_err(|error| error.reworded(|cause| unfound(load, &cause)))?;
                if self.has_content_of(load) {
                    file.members = is_member.then(|| HashSet::from([load.file_path.clone()]));
                    files.push(file);
                    return Ok(());
                }
                has_other_content = true;
            }
        }
        let path = &load.file_path;
        let finding =
            if has_other_content { "has changed since it was loaded" } else { "is neither there nor in done/" };
        let remedy = "put the file back, or use --and-later and load the later files yourself";
        Err(Error::Usage(unfound(load, &format!("{path} {finding}; {remedy}"))))
    }

    fn has_content_of(&self, load: &Load) -> bool {
        self.last_hashes
            .get(&load.file_path)
            .zip(load.content_hash.as_ref())
            .is_some_and(|(found, hash)| found.contains(hash))
    }

    /// The existing files that may be the one with this label, the likeliest first.
    fn candidates(&mut self, label: &str, load: &Load, reading: &Reading) -> Result<Vec<Input>> {
        let given = Location::parse_displayed(label)?;
        if given.protocol() == Some(Protocol::Web) {
            return Ok(vec![Input::new(given, None)]);
        }
        let in_run_folder = given.as_path().map(|path| Location::Local(reading.working_folder.join(path)));
        let mut found = Vec::new();
        for place in in_run_folder.into_iter().chain([given]) {
            if let Some(info) = place.info()? {
                found.push(listed(place.clone(), info));
            }
            let levels = if reading.options.selection.is_recursive { usize::MAX } else { 1 };
            for drop_folder in std::iter::successors(place.parent(), Location::parent).take(levels) {
                for outcome in [DONE, FAILED] {
                    found.extend(self.filed_as(&place, filing_folder(&place, &drop_folder, outcome), load)?);
                }
            }
            if !found.is_empty() {
                break;
            }
        }
        // The size of a member says nothing about its archive.
        found.sort_by_key(|file| label == load.file_path && file.size() != load.file_size);
        Ok(found)
    }

    /// The files in `folder` that have the name of `file`, with or without a load's number.
    fn filed_as(&mut self, file: &Location, folder: Location, load: &Load) -> Result<Vec<Input>> {
        if !self.listings.contains_key(&folder) {
            // A folder above the drop folder may be closed to this login.
            let files = folder.files().or_else(|error| {
                if error.is_transient() && folder.protocol().is_some() { Err(error) } else { Ok(Vec::new()) }
            })?;
            self.listings.insert(folder.clone(), files.into_iter().collect());
        }
        let name = file.file_name();
        let text = name.to_string_lossy();
        let distance = |filed: &OsString| match *filed == name {
            true => Some(1),
            false => load_id_in(filed.to_str()?, &text).map(|id| id.abs_diff(load.id).saturating_mul(2)),
        };
        let files = self.listings.get(&folder).into_iter().flatten();
        let mut ranked: Vec<_> = files.filter_map(|(filed, info)| Some((distance(filed)?, filed, info))).collect();
        ranked.sort_by_key(|&(distance, filed, _)| (distance, filed));
        Ok(ranked.into_iter().map(|(_, filed, info)| listed(folder.join(filed), info.clone())).collect())
    }
}

fn listed(location: Location, info: FileInfo) -> Input {
    let listed = location.protocol().map(|_| info);
    Input::new(location, listed)
}

/// The labels that the load's file may have had. That of an archive member has the member's name after the file's.
fn file_labels<'a>(load: &'a Load, reading: &Reading) -> Vec<&'a str> {
    let path = load.file_path.as_str();
    let after_host = path.find("://").and_then(|scheme| Some(scheme + 4 + path[scheme + 3..].find('/')?)).unwrap_or(1);
    let ends = path.rmatch_indices('/').map(|(end, _)| end).filter(|&end| end > after_host);
    let archives = ends.map(|end| &path[..end]).filter(|_| reading.options.selection.splits_archives);
    std::iter::once(path).chain(archives).collect()
}

fn file_name_of(label: &str) -> Result<String> {
    Ok(Location::parse_displayed(label)?.file_name().to_string_lossy().into_owned())
}

/// A load of release 0.2 may have the hash of its content alone, so a source may have two.
fn hashes_in(file: &Input, reading: &Reading) -> Result<HashMap<String, Vec<String>>> {
    let mut hashes = HashMap::<String, Vec<String>>::new();
    reading.each_source(std::slice::from_ref(file), |source| {
        let mut input = InputFile::new(source);
        input.identify(reading);
        hashes
            .entry(input.source.label)
            .or_default()
            .extend(input.load.content_hash.into_iter().chain(input.content_only_hash));
        Ok(())
    })?;
    Ok(hashes)
}

fn unfound(load: &Load, cause: &str) -> String {
    match Location::parse_displayed(&load.file_path).map(|location| location.protocol()) {
        Ok(Some(Protocol::Web)) => {
            refusal(load, &format!("{cause} (the ledger keeps a URL without its query and password)"))
        }
        _ => refusal(load, cause),
    }
}

pub fn refusal(load: &Load, cause: &str) -> String {
    format!("{} cannot be replayed, so nothing is undone: {cause}", load.title())
}
