//! `xmlstage_mappings`: how each written table was last filled, which shows what an edit of the feed has changed.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::sql::db::Db;
use crate::sql::text_literal;
use crate::value::ColumnType::{self, BigInt, Text};
use crate::value::Rows;

/// A stored format.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Mapping {
    /// `append`, `replace`, `upsert`, `dimension` or `child`.
    pub mode: String,
    pub parent: Option<String>,
    pub key: Vec<String>,
    pub scope: Vec<String>,
    pub watermark: Vec<String>,
    pub history: bool,
    pub columns: BTreeMap<String, ColumnMapping>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ColumnMapping {
    /// The widest type that spells its values alike.
    pub family: ColumnType,
    pub is_checksummed: bool,
    /// For a column that was added to an `append` table: the highest watermark value of the rows that were there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub added_at: Option<String>,
}

/// By the table's name.
pub fn of_feed(db: &mut Db, feed_id: i64) -> Result<HashMap<String, Mapping>> {
    let sql = format!("SELECT table_name, content FROM xmlstage_mappings WHERE feed_id = {feed_id}");
    let mut mappings = HashMap::new();
    for row in db.fetch(&sql, &[Text, Text])?.iter() {
        let mapping = serde_json::from_str(row.text(1))
            .map_err(|cause| Error::damaged_ledger(format_args!("the mapping of {}: {cause}", row.text(0))))?;
        mappings.insert(row.text(0).to_owned(), mapping);
    }
    Ok(mappings)
}

pub fn save(db: &mut Db, feed_id: i64, table: &str, mapping: &Mapping) -> Result<()> {
    let json = serde_json::to_string(mapping)
        .map_err(|cause| Error::Usage(format!("the mapping of {table} cannot be stored: {cause}")))?;
    let mut row = Rows::new(3);
    row.push_row(&[feed_id.into(), table.into(), json.as_str().into()]);
    forget(db, feed_id, table)?;
    db.insert_into("xmlstage_mappings", &[("feed_id", BigInt), ("table_name", Text), ("content", Text)], &row)
}

pub fn forget(db: &mut Db, feed_id: i64, table: &str) -> Result<()> {
    let name = text_literal(table);
    db.execute(&format!("DELETE FROM xmlstage_mappings WHERE feed_id = {feed_id} AND table_name = {name}")).map(drop)
}
