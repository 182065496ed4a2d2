//! The `diff` command, which shows the rows that a load has changed.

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

/// Without a `load_id`, shows the last merged load.
pub fn diff(url: &DbUrl, load_id: Option<i64>, limit: u32) -> Result<Diff> {
    let no_load = || Error::Usage("no load is in the main tables; xmlstage status lists the loads".to_owned());
    let (mut db, load) = match load_id {
        Some(load_id) => open_load(url, load_id)?,
        None => {
            let mut db = open_existing(url)?.ok_or_else(no_load)?;
            let load = loads::last_loaded(&mut db)?.ok_or_else(no_load)?;
            (db, load)
        }
    };
    let mut preview = Preview::default();
    let tables = preview.add(&mut db, &load, limit)?;
    Ok(Diff { load_id: load.id, file_name: load.file_name, tables, preview })
}

impl Preview {
    /// Adds a load's changes until the preview has `limit` of them. Returns the load's counts.
    pub(super) fn add(&mut self, db: &mut Db, load: &Load, limit: u32) -> Result<TableCounts> {
        let unknown =
            |reason: &str| Error::Usage(format!("the changes of {} are not known, since {reason}", load.title()));
        let entry = journal::entry_of(db, load, unknown)?;
        let counts = counts::of_loads(db, &[load.id])?.remove(&load.id);
        let tables =
            counts.ok_or_else(|| Error::damaged_ledger(format_args!("{} has no counts", load.title())))?.tables;
        let remaining = (limit as usize).saturating_sub(self.changes.len());
        if remaining > 0 {
            self.changes.extend(journal::changes(db, load.feed()?, &entry, load.id, &tables, remaining)?);
        }
        self.change_count += tables.values().map(|counts| counts.changed()).sum::<u64>();
        Ok(tables)
    }
}
