//! Finds duplicate files and retries by their content hashes in the ledger.

use std::collections::HashMap;

use crate::error::{Error, Result};
use crate::ingest::{DuplicateStatus, FileIdentity, InputFile, LoadHistory};
use crate::load::{Load, Status};
use crate::shape::feed::Settings;
use crate::sql::db::Db;
use crate::store::ledger;
use crate::store::ledger::{Feed, loads, rejects};

/// The ledger's loads that have the same content as some of the inputs.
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
        let file = FileIdentity { name: db.escape_for_ledger(&load.file_name)?, modified: load.file_modified };
        Ok(self.history.status_of(hash, &file, self.takes_snapshots))
    }
}

/// Switches a file to its content-only hash if the ledger has it under that hash: from release 0.2, or from before its
/// name identified rows. Member names were not recorded then, so only the identical file matches, or for a retry a file
/// of the same name.
pub fn adopt_content_only_hashes(db: &mut Db, feed_id: i64, inputs: &mut [InputFile], is_retry: bool) -> Result<()> {
    let hashes: Vec<&str> = inputs.iter().filter_map(|input| input.content_only_hash.as_deref()).collect();
    let earlier = loads::with_content(db, feed_id, &hashes)?;
    for input in inputs.iter_mut().filter(|input| input.is_live() && !earlier.is_empty()) {
        let file_name = db.escape_for_ledger(&input.load.file_name)?;
        let is_this_file = |load: &Load| {
            load.status != Status::Skipped
                && load.content_hash == input.content_only_hash
                && load.file_name == file_name
                && (is_retry || load.file_modified == input.load.file_modified)
        };
        if earlier.iter().any(is_this_file) {
            input.load.content_hash = input.content_only_hash.clone();
        }
    }
    Ok(())
}

/// Predicts the result of [`skip_repeats`] for each file, assuming that no file repeats the latest load.
pub fn duplicate_statuses(
    db: &mut Db,
    feed_id: i64,
    inputs: &[InputFile],
    settings: &Settings,
) -> Result<Vec<DuplicateStatus>> {
    let earlier = EarlierLoads::read(db, feed_id, inputs, settings.takes_snapshots())?;
    inputs.iter().map(|input| earlier.status_of(db, &input.load)).collect()
}

/// Skips the inputs whose content the feed already has, and sets `repeat_of` for snapshots that are reloaded. Returns
/// advice for the user if a skipped file was loaded under different settings.
pub fn skip_repeats(db: &mut Db, feed: &Feed, inputs: &mut [InputFile], settings: &Settings) -> Result<Option<String>> {
    let mut earlier = EarlierLoads::read(db, feed.id, inputs, settings.takes_snapshots())?;
    if earlier.takes_snapshots && !earlier.history.is_empty() {
        earlier.history.latest_load_id = loads::latest(db, feed.id)?.map(|load| load.id);
    }
    // By settings hash: `None` if the mapping is unchanged, or else whether `drop` would empty all tables.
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
            let is_edited = feed.settings(db, hash)?.maps_differently(settings);
            edits.insert(hash, is_edited.then(|| are_all_tables_managed(db, feed, settings)).transpose()?);
        }
        let remedy = match edits[hash] {
            Some(drop_empties_all) => {
                let remedy = reload_advice(feed, repeated, drop_empties_all);
                advice.get_or_insert_with(|| advice_on_edit(repeated, &remedy));
                format!(", but the feed has changed since; {remedy}")
            }
            None => "; --force loads it again".to_owned(),
        };
        input.load.repeat_of = Some(repeated.id);
        input.load.skip(format!("the same content as {}{remedy}", repeated.title()));
    }
    Ok(advice)
}

/// Whether the feed writes to no user table.
fn are_all_tables_managed(db: &mut Db, feed: &Feed, settings: &Settings) -> Result<bool> {
    let owners = ledger::owners(db)?;
    let mut feed = Feed::named(&feed.name);
    feed.refresh(db)?;
    let is_user_table = |db: &mut Db, name: &str| -> Result<bool> {
        let table = feed.catalog.layout.qualified(name);
        Ok(owners.get(&table.to_string()) != Some(&feed.name) && db.describe(&table)?.is_some())
    };
    for name in settings.file.tables().keys() {
        if is_user_table(db, name.get_ref())? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Says how to reload. `drop` is not suggested for user tables, whose rows it would leave to be added a second time.
fn reload_advice(feed: &Feed, load: &Load, drop_empties_all: bool) -> String {
    let undo = format!("xmlstage undo {} takes that load back", load.id);
    if drop_empties_all { format!("{undo}, and xmlstage drop {} starts again", feed.name) } else { undo }
}

fn advice_on_edit(load: &Load, remedy: &str) -> String {
    format!(
        "the feed has changed since {}, and skipped files keep the rows that they were given then; \
         --force loads a file on top, {remedy}",
        load.title()
    )
}

/// Gives each input the records that the last load of its content rejected, and skips the input if there are none.
pub fn find_retries(db: &mut Db, feed: &Feed, inputs: &mut [InputFile], settings: &Settings) -> Result<()> {
    for input in inputs.iter_mut().filter(|input| input.is_live()) {
        let mut earlier = loads::with_content(db, feed.id, input.load.content_hash.as_deref().as_slice())?;
        earlier.retain(|load| load.status != Status::Skipped);
        let mut found = None;
        for original in earlier.iter().rev().filter(|load| load.retry_of.is_none()) {
            let outstanding = rejects::outstanding(db, original)?;
            let has_rejects = !outstanding.is_empty();
            found = Some((original, outstanding));
            if has_rejects {
                break;
            }
        }
        let Some((original, outstanding)) = found else {
            input.load.skip("nothing to retry: no load has had this content".to_owned());
            continue;
        };
        input.load.repeat_of = Some(original.id);
        if let Some(waiting) = earlier.iter().find(|load| load.status == Status::Staged) {
            input.load.skip(format!("nothing to retry until load {} has been merged", waiting.id));
        } else if outstanding.is_empty() || input.outstanding.as_ref().is_some_and(|staged| *staged != outstanding) {
            input.load.skip(format!("nothing to retry: load {} has no record that is still set aside", original.id));
        } else {
            let first_settings = feed.settings(db, original.settings()?)?;
            let paths = record_paths_for(input, &first_settings);
            if paths != record_paths_for(input, settings) {
                return Err(Error::Usage(format!(
                    "--retry-rejects needs the record that load {} had: --record {}",
                    original.id,
                    shlex::try_quote(&paths.join(" | ")).unwrap_or_default()
                )));
            }
            input.load.retry_of = Some(original.id);
            input.load.repeat_of = original.repeat_of.or(Some(original.id));
            input.outstanding = Some(outstanding);
        }
    }
    Ok(())
}

/// The record paths that start at one of the file's roots. Those of other roots cannot change its records' ordinals.
fn record_paths_for<'a>(input: &InputFile, settings: &'a Settings) -> Vec<&'a str> {
    let is_root = |local: &str| input.roots.iter().any(|root| *root.name.local == *local);
    let paths = settings.reject_record_paths.iter().map(String::as_str);
    paths.filter(|path| path.split('/').nth(1).is_some_and(is_root)).collect()
}
