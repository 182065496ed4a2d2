//! `xmlstage_versions`: the highest version seen for each delete and snapshot, used to detect late files.

use super::old_rows;
use crate::error::{Error, Result};
use crate::sql::db::Db;
use crate::sql::{Literal, Sql};
use crate::table::TableName;
use crate::value::ColumnType::{self, BigInt, Binary, Text};
use crate::value::{Digest, Rows, Value};

const COLUMNS: [(&str, ColumnType); 5] =
    [("table_name", Text), ("subject_hash", Binary), ("feed_id", BigInt), ("version", Text), ("load_id", BigInt)];

/// The maximum number of subjects in one call.
pub const BATCH_SIZE: usize = 1000;

pub struct StoredVersion {
    pub subject: Digest,
    pub feed_id: i64,
    pub version: String,
}

pub struct NewVersion<'a> {
    pub subject: Digest,
    pub version: &'a str,
    pub load_id: i64,
}

/// Whether any feed has recorded a version for the table.
pub fn any_of_table(db: &mut Db, table: &TableName) -> Result<bool> {
    db.exists(&sql!("SELECT 1 FROM xmlstage_versions WHERE table_name = {}", Literal(&table.to_string())))
}

/// Returns the versions that any feed has recorded for some subjects of a table.
pub fn find(db: &mut Db, table: &TableName, subjects: &[Digest]) -> Result<Vec<StoredVersion>> {
    if subjects.is_empty() {
        return Ok(Vec::new());
    }
    let condition = matches_subjects(db, table, subjects.iter());
    let query = sql!("SELECT subject_hash, feed_id, version FROM xmlstage_versions WHERE {condition}", condition);
    let mut found = Vec::new();
    for row in db.fetch(&query, &[Binary, BigInt, Text])?.iter() {
        let subject = row.get(0).as_array().ok_or_else(|| Error::damaged_ledger("a version has no subject"))?;
        found.push(StoredVersion { subject, feed_id: row.integer(1)?, version: row.text(2)?.to_owned() });
    }
    Ok(found)
}

/// Replaces a feed's versions of some subjects, and archives the old ones under the journal entry `entry_id`.
pub fn replace(
    db: &mut Db,
    feed_id: i64,
    table: &TableName,
    versions: &[NewVersion<'_>],
    entry_id: Option<i64>,
) -> Result<()> {
    if versions.is_empty() {
        return Ok(());
    }
    let condition = matches_subjects(db, table, versions.iter().map(|new| &new.subject));
    old_rows::VERSIONS.delete(db, &sql!("{condition} AND feed_id = {feed_id}", condition, feed_id), entry_id)?;
    let table = table.to_string();
    let mut rows = Rows::new(COLUMNS.len());
    for NewVersion { subject, version, load_id } in versions {
        let subject = Value::Bytes(subject);
        rows.push_row(&[table.as_str().into(), subject, feed_id.into(), (*version).into(), (*load_id).into()]);
    }
    db.insert_into_ledger("xmlstage_versions", &COLUMNS, &rows)
}

/// Restores a feed's versions to their state before a load. `entry_id` must be the feed's last journal entry.
pub fn rewind(db: &mut Db, feed_id: i64, entry_id: i64, load_id: i64) -> Result<()> {
    db.execute(&sql!(
        "DELETE FROM xmlstage_versions WHERE feed_id = {feed_id} AND load_id >= {load_id}",
        feed_id,
        load_id
    ))?;
    // The subquery is scalar so that it probes the primary key, whatever the statistics say.
    let current = sql!(
        "SELECT v.load_id FROM xmlstage_versions AS v
         WHERE v.table_name = o.table_name AND v.subject_hash = o.subject_hash AND v.feed_id = {feed_id}",
        feed_id
    );
    old_rows::VERSIONS.restore(db, entry_id, &sql!("o.load_id < {load_id} AND ({current}) IS NULL", load_id, current))
}

/// Returns the id of the first load after the migration that added `xmlstage_versions`.
pub fn first_load_id(db: &mut Db) -> Result<i64> {
    db.integer(&sql!("SELECT next_id FROM xmlstage_counters WHERE name = 'first_versioned_load'"))?
        .ok_or_else(|| Error::damaged_ledger("xmlstage_counters has no first_versioned_load"))
}

fn matches_subjects<'a>(db: &Db, table: &TableName, subjects: impl Iterator<Item = &'a Digest>) -> Sql {
    let hashes = Sql::list(subjects.map(|subject| db.literal(Value::Bytes(subject))));
    sql!("table_name = {} AND subject_hash IN ({hashes})", Literal(&table.to_string()), hashes)
}
