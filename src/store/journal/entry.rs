//! `xmlstage_journal`: one entry for each merge, with everything that an undo needs to know about the merge's plan.
//! The entry is a stored format.

use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};

use super::shadow::CopyKind;
use crate::error::{Error, Result};
use crate::shape::plan::Follower;
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::ledger::mappings::Mapping;
use crate::table::Validity;
use crate::value::ColumnType::{self, BigInt, Text, Timestamp};
use crate::value::{Row, Rows, Value, time};

const COLUMNS: [(&str, ColumnType); 5] =
    [("feed_id", BigInt), ("id", BigInt), ("last_load_id", BigInt), ("written_at", Timestamp), ("content", Text)];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct JournalEntry {
    /// The load ids in ascending order, never empty. No two of these loads have changed the same row.
    pub loads: Vec<i64>,
    /// The first load's timestamp in history tables. Each further load is one microsecond later.
    pub now: i64,
    pub plan: EntryPlan,
    #[serde(skip, default = "time::now")]
    pub written_at: i64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryPlan {
    /// The default plan only inserts rows. Their ids are `first_id` or higher.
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
    /// The id range of the new rows in a managed table, which therefore need no copies. `None` for a user table.
    pub new_ids: Option<Range<i64>>,
    /// One shadow for each part. Empty if the merge could only insert rows into a managed table.
    pub shadows: Vec<String>,
    /// The columns that identify a stored row, if there are any.
    pub identity: Vec<String>,
    /// Whether the identity is only the parent's id, because a load rewrites all of a parent's children.
    pub shares_identity: bool,
    /// The mapped columns.
    pub columns: Vec<String>,
    /// The columns of the first part that are copied when a row is updated or soft-deleted. Release 0.2 copied all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copied_on_update: Option<Vec<String>>,
    pub key: Vec<String>,
    pub parent: Option<ParentEntry>,
    pub history: Option<HistoryEntry>,
    pub edit: Option<MappingEdit>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub provisional: Vec<ProvisionalColumn>,
    /// Set for an `scd2` table, whose `key` here ends with `valid_from`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub versions: Option<VersionsEntry>,
    /// The columns that a late version of a dimension may change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub followers: Vec<Follower>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct VersionsEntry {
    pub key: Vec<String>,
    pub validity: Validity,
    pub facts: Vec<FactsEntry>,
}

/// A column of facts that the merge may have pointed at other versions. The shadow has only a few of their columns.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FactsEntry {
    pub table: String,
    pub column: String,
    pub as_of: String,
    pub id: Option<String>,
    pub shadow: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub provisional: Vec<ProvisionalColumn>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ParentEntry {
    /// The parent's index among the entry's tables.
    pub table: usize,
    /// The child's column that has the value of the parent's column `id`.
    pub link: String,
    pub id: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HistoryEntry {
    pub name: String,
    pub was_empty: bool,
    /// The history's latest timestamp, if history had been switched off and this merge has caught it up.
    pub stopped_at: Option<i64>,
}

/// Records that the merge has replaced the table's stored mapping.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MappingEdit {
    pub old_mapping: Option<Mapping>,
}

/// A column whose values in a dry run would differ in another run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ProvisionalColumn {
    pub column: String,
    /// A query for the provisional values, as `_new`, and their type. `None` if all values are provisional.
    pub values: Option<(String, ColumnType)>,
}

/// A table that lookups insert rows into. The shadow holds only the keys of those rows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LookupEntry {
    pub table: String,
    pub keys: Vec<String>,
    pub shadow: String,
}

impl TableEntry {
    pub fn is_managed(&self) -> bool {
        self.new_ids.is_some()
    }

    pub fn facts(&self) -> &[FactsEntry] {
        self.versions.as_ref().map_or(&[], |versions| &versions.facts)
    }

    /// Whether a column bounds the versions of an `scd2` table.
    pub fn is_bound(&self, column: &str) -> bool {
        self.versions.as_ref().is_some_and(|versions| versions.validity.has_column(column))
    }

    pub fn is_follower(&self, column: &str) -> bool {
        self.followers.iter().any(|follower| follower.column == column)
    }

    /// Whether the copies of a kind hold a column of the table's first part. Columns that are not copied hold NULL.
    pub fn is_copied(&self, kind: CopyKind, column: &str) -> bool {
        let is_update = matches!(kind, CopyKind::Updated | CopyKind::Written | CopyKind::SoftDeleted);
        !is_update || self.copied_on_update.as_ref().is_none_or(|names| names.iter().any(|name| name == column))
    }

    /// Returns the link to the parent followed by the key columns, or nothing if the table has no key.
    pub fn full_key(&self) -> Vec<String> {
        if self.key.is_empty() {
            return Vec::new();
        }
        self.parent.iter().map(|parent| &parent.link).chain(&self.key).cloned().collect()
    }
}

impl JournalEntry {
    pub fn new(loads: Vec<i64>, now: i64, plan: EntryPlan) -> Self {
        Self { loads, now, plan, written_at: time::now() }
    }

    pub fn id(&self) -> i64 {
        self.loads[0]
    }

    /// Returns the range of the entry's load ids that are `first` or higher.
    pub fn loads_from(&self, first: i64) -> RangeInclusive<i64> {
        first.max(self.id())..=self.loads[self.loads.len() - 1]
    }

    pub fn tables(&self) -> &[TableEntry] {
        if let EntryPlan::Written { tables, .. } = &self.plan { tables } else { &[] }
    }

    /// Returns the name of a table's parent in the feed.
    pub fn parent_of(&self, name: &str) -> Option<&String> {
        let parent = self.tables().iter().find(|table| table.name == name)?.parent.as_ref()?;
        Some(&self.tables()[parent.table].name)
    }

    pub fn lookups(&self) -> &[LookupEntry] {
        if let EntryPlan::Written { lookups, .. } = &self.plan { lookups } else { &[] }
    }

    /// Returns the names of the entry's tables, and of the tables that lookups insert rows into.
    pub fn written_tables(&self) -> impl Iterator<Item = &String> {
        self.tables().iter().map(|table| &table.name).chain(self.lookups().iter().map(|lookup| &lookup.table))
    }

    pub fn shadows(&self) -> impl Iterator<Item = &String> {
        let of_tables = self.tables().iter().flat_map(|table| &table.shadows);
        let of_facts = self.tables().iter().flat_map(TableEntry::facts).map(|facts| &facts.shadow);
        of_tables.chain(of_facts).chain(self.lookups().iter().map(|lookup| &lookup.shadow))
    }

    pub fn save(&self, db: &mut Db, feed_id: i64) -> Result<()> {
        let json = serde_json::to_string(self).map_err(|cause| Error::internal(cause))?;
        let mut row = Rows::new(COLUMNS.len());
        let last = *self.loads_from(0).end();
        let written_at = Value::Timestamp(self.written_at);
        row.push_row(&[feed_id.into(), self.id().into(), last.into(), written_at, json.as_str().into()]);
        db.insert_into_ledger("xmlstage_journal", &COLUMNS, &row)
    }

    fn read(row: Row<'_>) -> Result<Self> {
        let entry = serde_json::from_str::<Self>(row.text(2)?).ok().filter(Self::is_sound);
        let damaged = || Error::damaged_ledger(format_args!("the journal of load {} cannot be read", row.get(0)));
        Ok(Self { written_at: row.integer(1)?, ..entry.ok_or_else(damaged)? })
    }

    fn is_sound(&self) -> bool {
        let mut tables = self.tables().iter().enumerate();
        let parents_come_first =
            tables.all(|(index, table)| table.parent.as_ref().is_none_or(|parent| parent.table < index));
        !self.loads.is_empty() && parents_come_first
    }
}

/// Visits the feed's entries that meet a condition, oldest first.
pub(super) fn for_each(db: &mut Db, feed_id: i64, condition: &Sql, mut visit: impl FnMut(JournalEntry)) -> Result<()> {
    let rows = sql!("FROM xmlstage_journal WHERE feed_id = {feed_id} AND {condition}", feed_id, condition);
    let query = sql!("SELECT id, written_at, content {rows} ORDER BY id", rows);
    db.spool(&query, &[BigInt, Timestamp, Text])?.for_each_row(|row| JournalEntry::read(row).map(&mut visit))
}

/// Returns the entries of a load and of all later loads, oldest first.
pub fn from_load(db: &mut Db, feed_id: i64, load_id: i64) -> Result<Vec<JournalEntry>> {
    let mut entries = Vec::new();
    for_each(db, feed_id, &sql!("last_load_id >= {load_id}", load_id), |entry| entries.push(entry))?;
    Ok(entries)
}

pub fn of_load(db: &mut Db, feed_id: i64, load_id: i64) -> Result<Option<JournalEntry>> {
    let id =
        sql!("SELECT max(id) FROM xmlstage_journal WHERE feed_id = {feed_id} AND id <= {load_id}", feed_id, load_id);
    let mut found = None;
    for_each(db, feed_id, &sql!("id = ({id})", id), |entry| found = Some(entry))?;
    Ok(found.filter(|entry| entry.loads.contains(&load_id)))
}
