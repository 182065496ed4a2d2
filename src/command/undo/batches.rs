//! Turns loads into the runs that load their files again, each with the settings that it had.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::files::{FileFinder, refusal};
use crate::destination::database::LoadOptions;
use crate::error::{Error, Result};
use crate::ingest::Reading;
use crate::load::Load;
use crate::read::input::Input;
use crate::shape::feed::Settings;
use crate::sql::db::Db;
use crate::store::ledger::Feed;
use crate::store::ledger::runs::{self, RunContext};

/// Consecutive loads that one run can repeat.
pub struct Batch {
    pub reading: Rc<Reading>,
    pub options: LoadOptions,
    pub files: Vec<Input>,
}

/// Fails unless every load's file is found with the content that it had.
pub fn batches_of(db: &mut Db, feed: &Feed, loads: &[Load]) -> Result<Vec<Batch>> {
    let mut batches: Vec<Batch> = Vec::new();
    let mut finder = FileFinder::default();
    let mut readings = HashMap::new();
    for group in loads.chunk_by(|a, b| a.stager == b.stager && a.settings_hash == b.settings_hash) {
        let first = &group[0];
        let context = first.stager.map(|stager| runs::of_stager(db, stager)).transpose()?.flatten().unwrap_or_default();
        let reading = match readings.entry((first.settings()?, context.clone())) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => {
                slot.insert(Rc::new(reading_for(feed.settings(db, first.settings()?)?, context, first)?))
            }
        };
        for load in group {
            let options = options_for(load);
            let open = batches.pop_if(|batch| Rc::ptr_eq(&batch.reading, reading) && batch.options == options);
            let mut batch = open.unwrap_or_else(|| Batch { reading: reading.clone(), options, files: Vec::new() });
            finder.add(load, reading, &mut batch.files)?;
            batches.push(batch);
        }
    }
    Ok(batches)
}

/// A load that repeats no other was either new or forced, and forcing a new file changes nothing.
fn options_for(load: &Load) -> LoadOptions {
    let retry_rejects = load.retry_of.is_some();
    LoadOptions {
        merge: true,
        force: load.repeat_of.is_none() && !retry_rejects,
        retry_rejects,
        ..LoadOptions::default()
    }
}

fn reading_for(settings: Settings, context: RunContext, load: &Load) -> Result<Reading> {
    if settings.file.is_for_sync() {
        return Err(Error::Usage(refusal(load, "it was a sync; use --and-later, and run the sync again")));
    }
    let mut located = settings.clone();
    let keys = &mut located.stored.keys;
    keys.xsd.iter_mut().chain(&mut keys.dtd).for_each(|path| *path = in_folder(&context.folder, path));
    let reading =
        Reading::new(located, context.limits).map_err(|error| error.reworded(|cause| refusal(load, &cause)))?;
    // The new loads get the settings and the folder of the old ones, so that they can be replayed in turn.
    let working_folder =
        if context.folder.as_os_str().is_empty() { reading.working_folder.clone() } else { context.folder };
    Ok(Reading { settings, working_folder, ..reading })
}

/// A path from the folder that its run had, or else from the current folder, in case the whole tree has been moved.
fn in_folder(folder: &Path, path: &Path) -> PathBuf {
    Some(folder.join(path)).filter(|path| path.exists()).unwrap_or_else(|| path.to_owned())
}
