//! Which files have been loaded before.

use std::collections::HashMap;

use crate::error::{Error, Result};
use crate::ingest::{DuplicateStatus, FileIdentity, InputFile, LoadHistory};
use crate::load::{Load, Status};
use crate::shape::feed::Settings;
use crate::shape::table::TableName;
use crate::sql::db::Db;
use crate::store::ledger;
use crate::store::ledger::{Feed, loads, rejects};

/// What the ledger knows of the content of some files.
struct EarlierLoads {
    history: LoadHistory,
    by_id: HashMap<i64, Load>,
    takes_snapshots: bool,
}

impl EarlierLoads {
    fn read(db: &mut Db, feed_id: i64, inputs: &[InputFile], takes_snapshots: bool) -> Result<Self> {
        let live = inputs.iter().filter(|input| input.is_live());
        let hashes: Vec<&str> = live.filter_map(|input| input.load.content_hash.as_deref()).collect();
        let mut history = LoadHistory::default();
        let mut by_id = HashMap::new();
        for load in loads::with_content(db, feed_id, &hashes)? {
            let file = FileIdentity { name: load.file_name.clone(), modified: load.file_modified };
            match (load.status, load.repeat_of, &load.content_hash) {
                (Status::Skipped, Some(repeated), Some(hash)) => history.add_copy(hash, repeated, file),
                (Status::Staged | Status::Loaded, _, Some(hash)) if load.retry_of.is_none() => {
                    history.add(hash, load.id, file);
                    by_id.insert(load.id, load);
                }
                _ => {}
            }
        }
        Ok(Self { history, by_id, takes_snapshots })
    }

    fn status_of(&self, db: &mut Db, load: &Load) -> Result<DuplicateStatus> {
        let Some(hash) = &load.content_hash else { return Ok(DuplicateStatus::New) };
        let file = FileIdentity { name: db.as_in_ledger(&load.file_name)?, modified: load.file_modified };
        Ok(self.history.status_of(hash, &file, self.takes_snapshots))
    }
}

/// Gives a file its bare hash if the ledger has it under that: from release 0.2, or from before its name identified
/// rows. The names of its members were not recorded then, so only the very same file counts, or a retry by its name.
pub fn adopt_bare_hashes(db: &mut Db, feed_id: i64, inputs: &mut [InputFile], is_retry: bool) -> Result<()> {
    let hashes: Vec<&str> = inputs.iter().filter_map(|input| input.bare_hash.as_deref()).collect();
    let earlier = loads::with_content(db, feed_id, &hashes)?;
    for input in inputs.iter_mut().filter(|input| input.is_live() && !earlier.is_empty()) {
        let file_name = db.as_in_ledger(&input.load.file_name)?;
        let is_this_file = |load: &Load| {
            load.status != Status::Skipped
                && load.content_hash == input.bare_hash
                && load.file_name == file_name
                && (is_retry || load.file_modified == input.load.file_modified)
        };
        if earlier.iter().any(is_this_file) {
            input.load.content_hash = input.bare_hash.clone();
        }
    }
    Ok(())
}

/// What [`skip_repeats`] will make of each file, if none repeats the load that is the latest by then.
pub fn duplicate_statuses(
    db: &mut Db,
    feed_id: i64,
    inputs: &[InputFile],
    settings: &Settings,
) -> Result<Vec<DuplicateStatus>> {
    let earlier = EarlierLoads::read(db, feed_id, inputs, settings.takes_snapshots())?;
    inputs.iter().map(|input| earlier.status_of(db, &input.load)).collect()
}

/// Skips the inputs whose content the feed already has, and notes of any other repeat what it repeats.
/// Returns advice for the user if a skipped file was loaded by other settings than these.
pub fn skip_repeats(db: &mut Db, feed: &Feed, inputs: &mut [InputFile], settings: &Settings) -> Result<Option<String>> {
    let mut earlier = EarlierLoads::read(db, feed.id, inputs, settings.takes_snapshots())?;
    if earlier.takes_snapshots && !earlier.history.is_empty() {
        earlier.history.latest_load_id = loads::latest(db, feed.id)?.map(|load| load.id);
    }
    // For the hash of each earlier load's settings: if they map otherwise, whether `drop` would empty all tables.
    let mut edits = HashMap::<&str, Option<bool>>::new();
    let mut advice = None;
    for input in inputs.iter_mut().filter(|input| input.is_live()) {
        let repeated = match earlier.status_of(db, &input.load)? {
            DuplicateStatus::New => {
                input.load.repeat_of = None;
                continue;
            }
            DuplicateStatus::Reloaded { first_load_id } => {
                input.load.repeat_of = Some(first_load_id);
                continue;
            }
            DuplicateStatus::Skipped { load_id, is_new_copy } => {
                input.is_new_copy = is_new_copy;
                earlier.by_id.get(&load_id).ok_or_else(|| Error::internal("a file repeats an unknown load"))?
            }
        };
        let hash = repeated.settings()?;
        if !edits.contains_key(hash) {
            let is_edited = feed.settings(db, hash)?.maps_otherwise(settings);
            edits.insert(hash, is_edited.then(|| has_own_tables(db, feed, settings)).transpose()?);
        }
        let way_out = match edits[hash] {
            Some(drop_empties_all) => {
                let way_out = way_to_start_again(feed, repeated, drop_empties_all);
                advice.get_or_insert_with(|| advice_on_edit(repeated, &way_out));
                format!(", but the feed has changed since; {way_out}")
            }
            None => "; --force loads it again".to_owned(),
        };
        input.load.repeat_of = Some(repeated.id);
        input.load.skip(format!("the same content as {}{way_out}", repeated.title()));
    }
    Ok(advice)
}

/// Whether xmlstage has made all of the feed's tables.
fn has_own_tables(db: &mut Db, feed: &Feed, settings: &Settings) -> Result<bool> {
    let owners = ledger::owners(db)?;
    let is_of_user = |db: &mut Db, name: &str| -> Result<bool> {
        Ok(owners.get(name) != Some(&feed.name) && db.describe(&TableName::parse(name))?.is_some())
    };
    for name in settings.file.tables().keys() {
        if is_of_user(db, name.get_ref())? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// `drop` would leave the rows in the user's tables, to be added a second time.
fn way_to_start_again(feed: &Feed, load: &Load, has_own_tables: bool) -> String {
    let undo = format!("xmlstage undo {} takes that load back", load.id);
    if has_own_tables { format!("{undo}, and xmlstage drop {} starts again", feed.name) } else { undo }
}

fn advice_on_edit(load: &Load, way_out: &str) -> String {
    format!(
        "the feed has changed since {}, and skipped files keep the rows that they were given then; \
         --force loads a file on top, {way_out}",
        load.title()
    )
}

/// Gives each input the records that the last load of its content set aside, and skips it if there are none.
pub fn find_retries(db: &mut Db, feed: &Feed, inputs: &mut [InputFile], settings: &Settings) -> Result<()> {
    for input in inputs.iter_mut().filter(|input| input.is_live()) {
        let mut earlier = loads::with_content(db, feed.id, input.load.content_hash.as_deref().as_slice())?;
        earlier.retain(|load| load.status != Status::Skipped);
        let mut found = None;
        for whole in earlier.iter().rev().filter(|load| load.retry_of.is_none()) {
            if !found.insert((whole, rejects::outstanding(db, whole)?)).1.is_empty() {
                break;
            }
        }
        let Some((whole, outstanding)) = found else {
            input.load.skip("nothing to retry: no load has had this content".to_owned());
            continue;
        };
        input.load.repeat_of = Some(whole.id);
        if let Some(waiting) = earlier.iter().find(|load| load.status == Status::Staged) {
            input.load.skip(format!("nothing to retry until load {} has been merged", waiting.id));
        } else if outstanding.is_empty() || input.outstanding.as_ref().is_some_and(|staged| *staged != outstanding) {
            input.load.skip(format!("nothing to retry: load {} has no record that is still set aside", whole.id));
        } else {
            let unit = feed.settings(db, whole.settings()?)?.rejected_unit;
            if unit != settings.rejected_unit {
                return Err(Error::Usage(format!(
                    "--retry-rejects needs the record that load {} had: --record {}",
                    whole.id,
                    unit.unwrap_or_default()
                )));
            }
            (input.load.retry_of, input.load.repeat_of) = (Some(whole.id), whole.repeat_of.or(Some(whole.id)));
            input.outstanding = Some(outstanding);
        }
    }
    Ok(())
}
