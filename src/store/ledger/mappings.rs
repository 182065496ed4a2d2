//! `xmlstage_mappings`: the mapping that last filled each table of a written plan, used to detect edits of the feed.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::shape::plan::{Follower, KeyedTable};
use crate::sql::db::Db;
use crate::sql::{Literal, Sql};
use crate::table::{TableName, Validity};
use crate::value::ColumnType::{self, BigInt, Text};
use crate::value::Rows;

/// How a table is filled. This is a stored format.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Mapping {
    /// `append`, `replace`, `upsert`, `scd2`, `dimension` or `child`.
    pub mode: String,
    pub parent: Option<String>,
    pub key: Vec<String>,
    pub scope: Vec<String>,
    pub watermark: Vec<String>,
    pub history: bool,
    pub columns: BTreeMap<String, ColumnMapping>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub validity: Option<Validity>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub followers: Vec<Follower>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ColumnMapping {
    /// The widest type that formats values the same way as the column's type.
    pub family: ColumnType,
    pub is_checksummed: bool,
    /// For a column that was added to an `append` table: the highest watermark of the rows stored before then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub added_at: Option<String>,
}

/// Returns a feed's mappings by table name.
pub fn of_feed(db: &mut Db, feed_id: i64) -> Result<HashMap<String, Mapping>> {
    Ok(read(db, &sql!("feed_id = {feed_id}", feed_id))?.into_iter().collect())
}

/// Returns the mappings of all feeds that have followers, each with the name of its table.
pub fn with_followers(db: &mut Db) -> Result<Vec<(String, Mapping)>> {
    let mut mappings = read(db, &sql!("content LIKE '%followers%'"))?;
    mappings.retain(|(_, mapping)| !mapping.followers.is_empty());
    Ok(mappings)
}

/// Describes a table that some feed fills in the mode `upsert` or `scd2`. Of several such feeds, `scd2` counts first.
pub fn keyed_table(db: &mut Db, table: &TableName) -> Result<Option<KeyedTable>> {
    let mut mappings = read(db, &sql!("1 = 1"))?;
    mappings
        .retain(|(name, mapping)| TableName::parse(name).may_be(table) && ["upsert", "scd2"].contains(&&*mapping.mode));
    mappings.sort_by_key(|(_, mapping)| mapping.validity.is_none());
    let columns = mappings.iter().flat_map(|(_, mapping)| mapping.columns.keys()).cloned().collect();
    Ok(mappings.into_iter().next().map(|(_, Mapping { key, validity, .. })| KeyedTable { key, columns, validity }))
}

fn read(db: &mut Db, condition: &Sql) -> Result<Vec<(String, Mapping)>> {
    let query =
        sql!("SELECT table_name, content FROM xmlstage_mappings WHERE {condition} ORDER BY feed_id, 1", condition);
    let mut mappings = Vec::new();
    for row in db.fetch(&query, &[Text, Text])?.iter() {
        let table = row.text(0)?;
        let mapping = serde_json::from_str(row.text(1)?)
            .map_err(|cause| Error::damaged_ledger(format_args!("the mapping of {table}: {cause}")))?;
        mappings.push((table.to_owned(), mapping));
    }
    Ok(mappings)
}

pub fn save(db: &mut Db, feed_id: i64, table: &str, mapping: &Mapping) -> Result<()> {
    let json = serde_json::to_string(mapping)
        .map_err(|cause| Error::Usage(format!("the mapping of {table} cannot be stored: {cause}")))?;
    let mut row = Rows::new(3);
    row.push_row(&[feed_id.into(), table.into(), json.as_str().into()]);
    delete(db, feed_id, table)?;
    db.insert_into_ledger("xmlstage_mappings", &[("feed_id", BigInt), ("table_name", Text), ("content", Text)], &row)
}

pub fn delete(db: &mut Db, feed_id: i64, table: &str) -> Result<()> {
    let condition = sql!("feed_id = {feed_id} AND table_name = {}", Literal(table), feed_id);
    db.execute(&sql!("DELETE FROM xmlstage_mappings WHERE {condition}", condition)).map(drop)
}
