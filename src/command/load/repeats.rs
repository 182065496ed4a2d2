//! Which files have been loaded before.

use std::collections::HashMap;

use crate::command::input_file::InputFile;
use crate::error::{Error, Result};
use crate::shape::feed::Settings;
use crate::shape::table::TableName;
use crate::store::db::Db;
use crate::store::ledger;
use crate::store::ledger::{Feed, Load, Status, loads, rejects};

/// The feed's loads with the content of some files.
struct Earlier {
    /// The staged and loaded ones, less retries, by their content's hash.
    loads: HashMap<String, Vec<Load>>,
    /// The skipped ones, by the load that they repeat.
    copies: HashMap<i64, Vec<Load>>,
}

impl Earlier {
    fn read(db: &mut Db, feed_id: i64, inputs: &[InputFile]) -> Result<Self> {
        let live = inputs.iter().filter(|input| input.is_live());
        let hashes: Vec<&str> = live.filter_map(|input| input.load.content_hash.as_deref()).collect();
        let mut earlier = Self { loads: HashMap::new(), copies: HashMap::new() };
        for load in loads::with_content(db, feed_id, &hashes)? {
            match (load.status, load.repeat_of, load.content_hash.clone()) {
                (Status::Skipped, Some(repeated), _) => earlier.copies.entry(repeated).or_default().push(load),
                (Status::Staged | Status::Loaded, _, Some(hash)) if load.retry_of.is_none() => {
                    earlier.loads.entry(hash).or_default().push(load);
                }
                _ => {}
            }
        }
        Ok(earlier)
    }

    /// Oldest first.
    fn alike(&self, load: &Load) -> &[Load] {
        load.content_hash.as_ref().and_then(|hash| self.loads.get(hash)).map_or(&[], Vec::as_slice)
    }

    /// The ids of those that were of this very file, or that it has been skipped for before.
    fn of_same_file(&self, db: &mut Db, load: &Load) -> Result<Vec<i64>> {
        let file_name = db.as_in_ledger(&load.file_name)?;
        let is_same_file = |other: &Load| {
            other.file_name == file_name && other.file_modified == load.file_modified && load.file_modified.is_some()
        };
        let is_known = |other: &&Load| {
            is_same_file(other) || self.copies.get(&other.id).is_some_and(|own| own.iter().any(is_same_file))
        };
        Ok(self.alike(load).iter().filter(is_known).map(|other| other.id).collect())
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

/// What [`skip_repeats`] will make of a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Novelty {
    New,
    Skipped,
    /// It is skipped only if it repeats the feed's latest load.
    DependsOnLatest,
}

pub fn novelties(db: &mut Db, feed_id: i64, inputs: &[InputFile], takes_snapshots: bool) -> Result<Vec<Novelty>> {
    let earlier = Earlier::read(db, feed_id, inputs)?;
    let novelty = |input: &InputFile| {
        Ok(match earlier.alike(&input.load) {
            [] => Novelty::New,
            _ if takes_snapshots && earlier.of_same_file(db, &input.load)?.is_empty() => Novelty::DependsOnLatest,
            _ => Novelty::Skipped,
        })
    };
    inputs.iter().map(novelty).collect()
}

/// Skips the inputs whose content the feed already has.
///
/// A snapshot may rightly return to an earlier state. So a feed of snapshots skips only a repeat of
/// its latest load, or the very same file again, and notes of any other repeat what it repeats.
///
/// Returns advice for the user if a skipped file was loaded by other settings than these.
pub fn skip_repeats(db: &mut Db, feed: &Feed, inputs: &mut [InputFile], settings: &Settings) -> Result<Option<String>> {
    let (feed_id, takes_snapshots) = (feed.id, settings.takes_snapshots());
    let earlier = Earlier::read(db, feed_id, inputs)?;
    let (mut is_edited, mut advice) = (HashMap::<&str, bool>::new(), None);
    let mut has_own = None;
    let needs_latest = takes_snapshots && !earlier.loads.is_empty();
    let latest = if needs_latest { loads::latest(db, feed_id)?.map(|load| load.id) } else { None };
    for input in inputs.iter_mut().filter(|input| input.is_live()) {
        let load = &mut input.load;
        let (alike, known) = (earlier.alike(load), earlier.of_same_file(db, load)?);
        match alike.iter().find(|other| !takes_snapshots || Some(other.id) == latest || known.contains(&other.id)) {
            Some(other) => {
                input.is_new_copy = takes_snapshots && load.file_modified.is_some() && known.is_empty();
                load.repeat_of = Some(other.id);
                let hash = other.settings()?;
                if !is_edited.contains_key(hash) {
                    is_edited.insert(hash, feed.settings(db, hash)?.maps_otherwise(settings));
                }
                let way_out = if is_edited[hash] {
                    let drop_empties_all = match &mut has_own {
                        Some(known) => known,
                        unknown => unknown.insert(has_own_tables(db, feed, settings)?),
                    };
                    let way_out = way_to_start_again(feed, other, *drop_empties_all);
                    advice.get_or_insert_with(|| advice_on_edit(other, &way_out));
                    format!(", but the feed has changed since; {way_out}")
                } else {
                    "; --force loads it again".to_owned()
                };
                load.skip(format!("the same content as {}{way_out}", other.title()));
            }
            None => load.repeat_of = alike.first().map(|first| first.id),
        }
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
