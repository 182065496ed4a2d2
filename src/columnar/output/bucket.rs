//! An output in a bucket, which has no lock and no rename.
//!
//! The manifest's first line names the run that has claimed the output last, and any other run gives up. The old parts
//! are removed before the first new one is put in place, so the parts of two runs are never mixed, and only `_SUCCESS`
//! says that all are there. A part's name has its run's id, so a late request of an overtaken run removes no newer part.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use super::{MANIFEST, OutputTarget, SUCCESS, TEMPORARY, check_entries, listed_parts};
use crate::error::{Error, Result};
use crate::location::{Entry, Location, MoveOutcome, RemoteUrl};
use crate::workers::map_concurrently;

pub struct BucketOutput {
    url: RemoteUrl,
    run_id: String,
    /// The parts that the manifest lists.
    listed: HashSet<String>,
}

impl BucketOutput {
    pub fn claim(url: &RemoteUrl, force: bool) -> Result<Self> {
        let names = names_in(url)?;
        check_entries(&Location::Remote(url.clone()), &names, force)?;
        let run_id = format!("{:016x}", RandomState::new().hash_one(jiff::Timestamp::now()));
        let listed = listed_parts(&read_manifest(url)?);
        let output = Self { url: url.clone(), run_id, listed };
        output.write_manifest()?;
        url.join(SUCCESS).remove()?;
        output.remove_temporary()?;
        Ok(output)
    }

    /// The manifest's first line while this run has the output.
    fn claim_line(&self) -> String {
        format!("# run {}\n", self.run_id)
    }

    fn write_manifest(&self) -> Result<()> {
        let mut names: Vec<&String> = self.listed.iter().collect();
        names.sort();
        let content = names.into_iter().fold(self.claim_line(), |content, name| content + name + "\n");
        self.url.join(MANIFEST).write(&mut content.as_bytes())
    }

    fn check_claim(&self) -> Result<()> {
        match read_manifest(&self.url)?.starts_with(&self.claim_line()) {
            true => Ok(()),
            false => Err(Error::Usage(format!("another run is writing to {}", self.url))),
        }
    }

    fn remove_all(&self, objects: &[RemoteUrl]) -> Result<()> {
        map_concurrently(objects, self.url.protocol().concurrency(), RemoteUrl::remove).map(drop)
    }

    /// A workspace keeps all its objects directly in `_temporary`.
    fn remove_temporary(&self) -> Result<()> {
        let temporary = self.url.join(TEMPORARY);
        self.remove_all(&names_in(&temporary)?.iter().map(|name| temporary.join(name)).collect::<Vec<_>>())
    }

    fn put_in_place(&self, (from, name): &(Location, String)) -> Result<()> {
        let disturbed = || Error::Disk(format!("cannot publish {from}: something else has changed {}", self.url));
        let info = from.info()?.ok_or_else(disturbed)?;
        let to = Location::Remote(self.url.join(name));
        match from.move_to(&to, &info)? {
            MoveOutcome::Moved if to.info()?.is_some_and(|moved| moved.size == info.size) => Ok(()),
            _ => Err(disturbed()),
        }
    }
}

impl OutputTarget for BucketOutput {
    fn old_parts(&self) -> &HashSet<String> {
        &self.listed
    }

    fn names_in(&self, table_folder: &str) -> Result<Vec<String>> {
        // The parts of a run that has overtaken this one would look like files of another program.
        names_in(&self.url.join(table_folder)).and_then(|names| self.check_claim().map(|()| names))
    }

    /// At every step the manifest lists each part that may exist, so that the next run can remove it.
    fn switch(&mut self, parts: &[(Location, String)]) -> Result<()> {
        let with_run_id = |(from, name): &(Location, String)| {
            (from.clone(), format!("{}-{}.parquet", name.trim_end_matches(".parquet"), self.run_id))
        };
        let parts: Vec<(Location, String)> = parts.iter().map(with_run_id).collect();
        self.check_claim()?;
        // A run that this one has overtaken may have written its marker since the claim.
        self.url.join(SUCCESS).remove()?;
        self.remove_all(&self.listed.iter().map(|name| self.url.join(name)).collect::<Vec<_>>())?;
        self.check_claim()?;
        self.listed = parts.iter().map(|(_, name)| name.clone()).collect();
        self.write_manifest()?;
        map_concurrently(&parts, self.url.protocol().concurrency(), |part| self.put_in_place(part)).map(drop)
    }

    fn absolute_location(&self) -> Result<Location> {
        Ok(Location::Remote(self.url.clone()))
    }

    fn write(&self, name: &str, content: &str) -> Result<()> {
        self.check_claim()?;
        self.url.join(name).write(&mut content.as_bytes())
    }
}

impl Drop for BucketOutput {
    fn drop(&mut self) {
        match self.check_claim() {
            Ok(()) if self.remove_temporary().is_ok() && self.listed.is_empty() => {
                drop(self.url.join(MANIFEST).remove())
            }
            // The run that has overtaken this one has finished, so the temporary files are this run's.
            Err(Error::Usage(_)) if matches!(self.url.join(SUCCESS).stat(), Ok(Some(_))) => {
                drop(self.remove_temporary())
            }
            _ => {}
        }
    }
}

fn names_in(folder: &RemoteUrl) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for (name, entry) in folder.list()?.unwrap_or_default() {
        // Some servers go on listing a folder whose objects have been removed.
        if matches!(entry, Entry::File(_)) || folder.join(&name).list()?.is_some_and(|entries| !entries.is_empty()) {
            names.push(name);
        }
    }
    Ok(names)
}

fn read_manifest(url: &RemoteUrl) -> Result<String> {
    Ok(String::from_utf8_lossy(&url.join(MANIFEST).read()?.unwrap_or_default()).into_owned())
}
