//! Which files have been loaded before.

use crate::command::input_file::InputFile;
use crate::error::{Error, Result};
use crate::shape::feed::Settings;
use crate::store::db::Db;
use crate::store::ledger::{Feed, Load, Status, loads, rejects};

/// Skips the inputs whose content the feed already has.
///
/// A snapshot may rightly return to an earlier state. So a feed of snapshots skips only a repeat of
/// its latest load, or the very same file again, and notes of any other repeat what it repeats.
pub fn skip_repeats(db: &mut Db, feed_id: i64, inputs: &mut [InputFile], takes_snapshots: bool) -> Result<()> {
    let hashes: Vec<&str> =
        inputs.iter().filter(|input| input.is_live()).filter_map(|input| input.load.content_hash.as_deref()).collect();
    let (copies, earlier): (Vec<Load>, Vec<Load>) =
        loads::with_content(db, feed_id, &hashes)?.into_iter().partition(|load| load.status == Status::Skipped);
    let latest =
        if takes_snapshots && !earlier.is_empty() { loads::latest(db, feed_id)?.map(|load| load.id) } else { None };
    for input in inputs.iter_mut().filter(|input| input.is_live()) {
        let load = &mut input.load;
        let same: Vec<&Load> = earlier
            .iter()
            .filter(|other| other.content_hash == load.content_hash && other.retry_of.is_none())
            .collect();
        let file_name = db.as_in_ledger(&load.file_name)?;
        let is_same_file = |other: &Load| {
            other.file_name == file_name && other.file_modified == load.file_modified && load.file_modified.is_some()
        };
        let is_known = |other: &Load| {
            is_same_file(other) || copies.iter().any(|copy| copy.repeat_of == Some(other.id) && is_same_file(copy))
        };
        match same.iter().find(|other| !takes_snapshots || Some(other.id) == latest || is_known(other)) {
            Some(other) => {
                input.is_new_copy =
                    takes_snapshots && load.file_modified.is_some() && !same.iter().any(|other| is_known(other));
                load.repeat_of = Some(other.id);
                load.skip(format!(
                    "the same content as load {} ({}); --force loads it again",
                    other.id, other.file_name
                ));
            }
            None => load.repeat_of = same.first().map(|first| first.id),
        }
    }
    Ok(())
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
            let unit = feed.settings(db, whole.settings_hash.as_deref().unwrap_or_default())?.rejected_unit;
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
