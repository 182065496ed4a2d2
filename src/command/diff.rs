//! The `diff` command.

use serde::Serialize;

use super::status::{open_existing, open_load};
use crate::changes::{Preview, TableCounts};
use crate::error::{Error, Result};
use crate::load::Load;
use crate::sql::db::Db;
use crate::sql::engine::DbUrl;
use crate::store::journal;
use crate::store::ledger::{counts, loads};

#[derive(Debug, Serialize)]
pub struct Diff {
    pub load_id: i64,
    pub file_name: String,
    pub tables: TableCounts,
    #[serde(flatten)]
    pub preview: Preview,
}

/// With no id, of the last load.
pub fn diff(url: &DbUrl, load_id: Option<i64>, limit: u32) -> Result<Diff> {
    let none = || Error::Usage("no load is in the main tables; xmlstage status lists the loads".to_owned());
    let (mut db, load) = match load_id {
        Some(load_id) => open_load(url, load_id)?,
        None => {
            let mut db = open_existing(url)?.ok_or_else(none)?;
            let load = loads::last_loaded(&mut db)?.ok_or_else(none)?;
            (db, load)
        }
    };
    let mut preview = Preview::default();
    let tables = preview.add(&mut db, &load, limit)?;
    Ok(Diff { load_id: load.id, file_name: load.file_name, tables, preview })
}

impl Preview {
    /// Adds a load's changes, up to `limit` in all. Returns its counts.
    pub(super) fn add(&mut self, db: &mut Db, load: &Load, limit: u32) -> Result<TableCounts> {
        let unknown =
            |reason: &str| Error::Usage(format!("the changes of {} are not known, since {reason}", load.title()));
        let entry = journal::entry_of(db, load, unknown)?;
        let counts = counts::of_loads(db, &[load.id])?.remove(&load.id);
        let tables =
            counts.ok_or_else(|| Error::damaged_ledger(format_args!("{} has no counts", load.title())))?.tables;
        let room = (limit as usize).saturating_sub(self.changes.len());
        if room > 0 {
            self.changes.extend(journal::changes(db, load.feed()?, &entry, load.id, &tables, room)?);
        }
        self.change_count += tables.values().map(|own| own.changed()).sum::<u64>();
        Ok(tables)
    }
}
