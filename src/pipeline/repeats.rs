//! Which files have been loaded before.

use super::input::Input;
use crate::db::Db;
use crate::error::Result;
use crate::ledger::{Load, loads};

/// Skips the inputs whose content the feed already has.
///
/// A snapshot may rightly return to an earlier state. So a feed of snapshots skips only a repeat of
/// its latest load, or the very same file again, and notes of any other repeat what it repeats.
pub fn skip_repeats(db: &mut Db, feed_id: i64, inputs: &mut [Input], takes_snapshots: bool) -> Result<()> {
    let hashes: Vec<&str> =
        inputs.iter().filter(|input| input.is_live()).filter_map(|input| input.load.content_hash.as_deref()).collect();
    let earlier = loads::with_content(db, feed_id, &hashes)?;
    let latest =
        if takes_snapshots && !earlier.is_empty() { loads::latest(db, feed_id)?.map(|load| load.id) } else { None };
    for input in inputs.iter_mut().filter(|input| input.is_live()) {
        let load = &mut input.load;
        let same: Vec<&Load> = earlier.iter().filter(|other| other.content_hash == load.content_hash).collect();
        let is_same_file = |other: &Load| {
            other.file_name == load.file_name
                && other.file_modified == load.file_modified
                && load.file_modified.is_some()
        };
        match same.iter().find(|other| !takes_snapshots || Some(other.id) == latest || is_same_file(other)) {
            Some(other) => {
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
