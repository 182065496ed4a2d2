//! `xmlstage_journal`: one entry for each merge, with all that an undo needs to know of its plan. A stored format.

use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};

use super::shadow::Kind;
use crate::error::{Error, Result};
use crate::sql::db::Db;
use crate::store::ledger::mappings::Mapping;
use crate::value::ColumnType::{self, BigInt, Text, Timestamp};
use crate::value::{Row, Rows, Value, time};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    /// By rising id, and never empty. No two of them have changed one row.
    pub loads: Vec<i64>,
    /// The first load's time in the history. Each further one is a microsecond later.
    pub now: i64,
    pub plan: Planned,
    #[serde(skip, default = "time::now")]
    pub written_at: i64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Planned {
    /// The loads have only added rows, whose ids are this one or higher.
    Default {
        first_id: i64,
    },
    Written {
        tables: Vec<TableEntry>,
        lookups: Vec<LookupEntry>,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TableEntry {
    pub name: String,
    /// In a table of ours, the new rows have their ids in this range, and need no copies. `None` in one of the user's.
    pub new_ids: Option<Range<i64>>,
    /// One for each part. None if the merge could only add rows to a table of ours.
    pub shadows: Vec<String>,
    /// The columns that a stored row is found by, if there are any.
    pub identity: Vec<String>,
    /// The identity is only the parent's id, since a load rewrites all of a parent's children.
    pub shares_identity: bool,
    /// The mapped ones.
    pub columns: Vec<String>,
    /// The columns of the first part that are copied when a row is updated or marked as deleted. Release 0.2 copied all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copied_on_update: Option<Vec<String>>,
    pub key: Vec<String>,
    pub parent: Option<Parent>,
    pub history: Option<History>,
    pub edit: Option<Edit>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub provisional: Vec<Provisional>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Parent {
    /// Its index among the entry's tables.
    pub table: usize,
    /// The child's column that has the value of the parent's column `id`.
    pub link: String,
    pub id: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct History {
    pub name: String,
    pub was_empty: bool,
    /// Its latest time, if it was off for a while and the merge has brought it up to date.
    pub stopped_at: Option<i64>,
}

/// The merge has stored another mapping for the table.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Edit {
    pub old_mapping: Option<Mapping>,
}

/// In a dry run: a column with values that another run would not give again.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Provisional {
    pub column: String,
    /// A query for those values, as `_new`, and their type. `None` if all are such.
    pub values: Option<(String, ColumnType)>,
}

/// A table that lookups add rows to. Its shadow has only their keys.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LookupEntry {
    pub table: String,
    pub keys: Vec<String>,
    pub shadow: String,
}

impl TableEntry {
    pub fn is_ours(&self) -> bool {
        self.new_ids.is_some()
    }

    /// Whether the copies of a kind hold a column of the table's first part. In other columns they have NULL.
    pub fn copies(&self, kind: Kind, column: &str) -> bool {
        let is_update = matches!(kind, Kind::Updated | Kind::Written | Kind::Marked);
        !is_update || self.copied_on_update.as_ref().is_none_or(|names| names.iter().any(|name| name == column))
    }

    /// The columns that tell its rows apart in a file, if it has a key.
    pub fn full_key(&self) -> Vec<String> {
        let link = self.parent.iter().map(|parent| &parent.link).filter(|_| !self.key.is_empty());
        link.chain(&self.key).cloned().collect()
    }
}

impl Entry {
    pub fn new(loads: Vec<i64>, now: i64, plan: Planned) -> Self {
        Self { loads, now, plan, written_at: time::now() }
    }

    pub fn id(&self) -> i64 {
        self.loads[0]
    }

    /// From the load with this id, or from its first if that is later.
    pub fn loads_from(&self, first: i64) -> RangeInclusive<i64> {
        first.max(self.id())..=self.loads[self.loads.len() - 1]
    }

    pub fn tables(&self) -> &[TableEntry] {
        if let Planned::Written { tables, .. } = &self.plan { tables } else { &[] }
    }

    /// The name of a table's parent in the feed.
    pub fn parent_of(&self, name: &str) -> Option<&String> {
        let parent = self.tables().iter().find(|table| table.name == name)?.parent.as_ref()?;
        Some(&self.tables()[parent.table].name)
    }

    pub fn lookups(&self) -> &[LookupEntry] {
        if let Planned::Written { lookups, .. } = &self.plan { lookups } else { &[] }
    }

    /// The names of its tables, and of the tables that its lookups add rows to.
    pub fn written_tables(&self) -> impl Iterator<Item = &String> {
        self.tables().iter().map(|table| &table.name).chain(self.lookups().iter().map(|lookup| &lookup.table))
    }

    pub fn shadows(&self) -> impl Iterator<Item = &String> {
        let of_tables = self.tables().iter().flat_map(|table| &table.shadows);
        of_tables.chain(self.lookups().iter().map(|lookup| &lookup.shadow))
    }

    pub fn save(&self, db: &mut Db, feed_id: i64) -> Result<()> {
        let (json, mut row) = (serde_json::to_string(self).map_err(|cause| Error::internal(cause))?, Rows::new(5));
        let last = *self.loads_from(0).end();
        row.push_row(&[
            feed_id.into(),
            self.id().into(),
            last.into(),
            Value::Timestamp(self.written_at),
            json.as_str().into(),
        ]);
        let columns = [
            ("feed_id", BigInt),
            ("id", BigInt),
            ("last_load_id", BigInt),
            ("written_at", Timestamp),
            ("content", Text),
        ];
        db.insert_into("xmlstage_journal", &columns, &row)
    }

    fn read(row: Row<'_>) -> Result<Self> {
        let entry = serde_json::from_str::<Self>(row.text(2)).ok().filter(Self::is_sound);
        let damaged = || Error::damaged_ledger(format_args!("the journal of load {} cannot be read", row.integer(0)));
        Ok(Self { written_at: row.integer(1), ..entry.ok_or_else(damaged)? })
    }

    fn is_sound(&self) -> bool {
        let mut tables = self.tables().iter().enumerate();
        let parents_come_first =
            tables.all(|(index, table)| table.parent.as_ref().is_none_or(|parent| parent.table < index));
        !self.loads.is_empty() && parents_come_first
    }
}

/// Passes on those of a feed's entries that meet a condition, oldest first.
pub(super) fn each(db: &mut Db, feed_id: i64, condition: &str, mut take: impl FnMut(Entry)) -> Result<()> {
    let sql = format!(
        "SELECT id, written_at, content FROM xmlstage_journal WHERE feed_id = {feed_id} AND {condition} ORDER BY id"
    );
    db.spool(&sql, &[BigInt, Timestamp, Text])?.for_each_row(|row| Entry::read(row).map(&mut take))
}

/// The entries of a load and of those after it, oldest first.
pub fn from_load(db: &mut Db, feed_id: i64, load_id: i64) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    each(db, feed_id, &format!("last_load_id >= {load_id}"), |entry| entries.push(entry)).map(|()| entries)
}

pub fn of_load(db: &mut Db, feed_id: i64, load_id: i64) -> Result<Option<Entry>> {
    let id = format!("id = (SELECT max(id) FROM xmlstage_journal WHERE feed_id = {feed_id} AND id <= {load_id})");
    let mut found = None;
    each(db, feed_id, &id, |entry| found = Some(entry))?;
    Ok(found.filter(|entry| entry.loads.contains(&load_id)))
}
