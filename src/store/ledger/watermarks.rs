//! `xmlstage_watermarks`: the highest value that each table has taken, within each scope.

use std::collections::HashMap;

use serde::Serialize;

use crate::error::Result;
use crate::shape::table::TableName;
use crate::store::db::Db;
use crate::store::sql::text_literal;
use crate::value::ColumnType::{BigInt, Text};
use crate::value::Rows;

/// Starts what stands for the scope's checksum in the mark of an audit table, of which a table has one.
pub const OF_AUDIT: &str = "changes ";

#[derive(Debug, Clone, Serialize)]
pub struct Watermark {
    pub feed: String,
    pub table: String,
    /// Such as `vendor=ACME`; empty for a table with no scope.
    pub scope: String,
    /// In canonical form.
    pub mark: String,
    pub load_id: i64,
}

/// A table's marks by the checksum of their scope, in hexadecimal.
pub fn of_table(db: &mut Db, feed_id: i64, table: &TableName) -> Result<HashMap<String, String>> {
    let sql = format!(
        "SELECT scope_hash, mark FROM xmlstage_watermarks WHERE feed_id = {feed_id} AND table_name = {}",
        text_literal(&table.to_string())
    );
    Ok(db.fetch(&sql, &[Text, Text])?.iter().map(|row| (row.text(0).to_owned(), row.text(1).to_owned())).collect())
}

/// Each of `marks` is a scope's checksum, its description and its new mark.
pub fn save(db: &mut Db, feed_id: i64, table: &str, load_id: i64, marks: &[[String; 3]]) -> Result<()> {
    let is_audit = marks.iter().any(|[hash, ..]| hash.starts_with(OF_AUDIT));
    let audits = if is_audit { format!(" OR scope_hash LIKE '{OF_AUDIT}%'") } else { String::new() };
    for marks in marks.chunks(1000) {
        let hashes: Vec<String> = marks.iter().map(|[hash, ..]| text_literal(hash)).collect();
        db.execute(&format!(
            "DELETE FROM xmlstage_watermarks WHERE feed_id = {feed_id} AND table_name = {} AND (scope_hash IN ({}){audits})",
            text_literal(table),
            hashes.join(", ")
        ))?;
        let mut rows = Rows::new(6);
        for [hash, scope, mark] in marks {
            rows.push_row(&[
                feed_id.into(),
                table.into(),
                hash.as_str().into(),
                scope.as_str().into(),
                mark.as_str().into(),
                load_id.into(),
            ]);
        }
        db.insert_into(
            "xmlstage_watermarks",
            &[
                ("feed_id", BigInt),
                ("table_name", Text),
                ("scope_hash", Text),
                ("scope", Text),
                ("mark", Text),
                ("load_id", BigInt),
            ],
            &rows,
        )?;
    }
    Ok(())
}

/// Empties a stored mark, which then stands before every value.
pub fn blank(db: &mut Db, feed_id: i64, table: &TableName, scope_hash: &str) -> Result<()> {
    db.execute(&format!("UPDATE xmlstage_watermarks SET mark = '' WHERE {}", one(feed_id, table, scope_hash))).map(drop)
}

pub fn forget(db: &mut Db, feed_id: i64, table: &TableName, scope_hash: &str) -> Result<()> {
    db.execute(&format!("DELETE FROM xmlstage_watermarks WHERE {}", one(feed_id, table, scope_hash))).map(drop)
}

fn one(feed_id: i64, table: &TableName, scope_hash: &str) -> String {
    let (table, scope_hash) = (text_literal(&table.to_string()), text_literal(scope_hash));
    format!("feed_id = {feed_id} AND table_name = {table} AND scope_hash = {scope_hash}")
}

pub fn all(db: &mut Db) -> Result<Vec<Watermark>> {
    let sql = "SELECT f.name, w.table_name, w.scope, w.mark, w.load_id FROM xmlstage_watermarks w JOIN xmlstage_feeds f ON f.id = w.feed_id ORDER BY 1, 2, 3";
    let rows = db.fetch(sql, &[Text, Text, Text, Text, BigInt])?;
    let marks = rows.iter().map(|row| {
        let [feed, table, scope, mark] = [0, 1, 2, 3].map(|column| row.text(column).to_owned());
        Watermark { feed, table, scope, mark, load_id: row.integer(4) }
    });
    Ok(marks.collect())
}
