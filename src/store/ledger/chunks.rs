//! `xmlstage_merges` and `xmlstage_chunks`: how far a merge in chunks has come.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::sql::db::Db;
use crate::value::ColumnType::{BigInt, Text};
use crate::value::Rows;

/// The chunks of one family of tables in one load.
#[derive(Debug, Clone, Copy)]
pub struct Chunks {
    pub load_id: i64,
    pub family: usize,
}

fn damaged(cause: serde_json::Error) -> Error {
    Error::damaged_ledger(format_args!("an unfinished merge cannot be read: {cause}"))
}

pub fn start(db: &mut Db, load_id: i64, progress: &impl Serialize) -> Result<()> {
    let mut row = Rows::new(2);
    row.push_row(&[load_id.into(), serde_json::to_string(progress).map_err(damaged)?.as_str().into()]);
    db.insert_into("xmlstage_merges", &[("load_id", BigInt), ("content", Text)], &row)
}

/// What [`start`] stored, if the load's merge is unfinished.
pub fn resume<T: DeserializeOwned>(db: &mut Db, load_id: i64) -> Result<Option<T>> {
    let rows = db.fetch(&format!("SELECT content FROM xmlstage_merges WHERE load_id = {load_id}"), &[Text])?;
    rows.first().map(|row| serde_json::from_str(row.text(0)).map_err(damaged)).transpose()
}

pub fn forget(db: &mut Db, load_id: i64) -> Result<()> {
    db.execute(&format!("DELETE FROM xmlstage_chunks WHERE load_id = {load_id}"))?;
    db.execute(&format!("DELETE FROM xmlstage_merges WHERE load_id = {load_id}")).map(drop)
}

impl Chunks {
    fn condition(self) -> String {
        format!("load_id = {} AND family = {}", self.load_id, self.family)
    }

    /// Enters each `_chunk` of a table. Its remainder by `parts` is its part.
    pub fn enter(self, db: &mut Db, table: &str, parts: u64) -> Result<()> {
        db.execute(&format!(
            "INSERT INTO xmlstage_chunks (load_id, family, part, chunk)\nSELECT DISTINCT {}, {}, _chunk % {parts}, _chunk FROM {table}",
            self.load_id, self.family
        ))
        .map(drop)
    }

    /// A query for the chunks that are written.
    pub fn written(self) -> String {
        format!("SELECT chunk FROM xmlstage_chunks WHERE {} AND deleted IS NOT NULL", self.condition())
    }

    pub fn open_parts(self, db: &mut Db) -> Result<Vec<i64>> {
        let sql = format!(
            "SELECT DISTINCT part FROM xmlstage_chunks WHERE {} AND deleted IS NULL ORDER BY 1",
            self.condition()
        );
        Ok(db.fetch(&sql, &[BigInt])?.iter().map(|row| row.integer(0)).collect())
    }

    /// The first open chunk of a part that comes after `last`.
    pub fn next(self, db: &mut Db, part: i64, last: i64) -> Result<Option<i64>> {
        db.integer(&format!(
            "SELECT chunk FROM xmlstage_chunks WHERE {} AND part = {part} AND chunk > {last} AND deleted IS NULL ORDER BY chunk LIMIT 1",
            self.condition()
        ))
    }

    /// Marks a chunk as written, in the transaction that wrote it. `false` if it was already, which a killed
    /// process's last commit can bring about.
    pub fn close(self, db: &mut Db, part: i64, chunk: i64, deleted: &[u64]) -> Result<bool> {
        let deleted = serde_json::to_string(deleted).map_err(damaged)?;
        let sql = format!(
            "UPDATE xmlstage_chunks SET deleted = '{deleted}' WHERE {} AND part = {part} AND chunk = {chunk} AND deleted IS NULL",
            self.condition()
        );
        Ok(db.execute(&sql)? > 0)
    }

    /// The rows that the written chunks deleted from each of the family's tables.
    pub fn deleted(self, db: &mut Db, tables: usize) -> Result<Vec<u64>> {
        let mut sums = vec![0; tables];
        db.query(&format!("SELECT deleted FROM xmlstage_chunks WHERE {}", self.condition()), &[Text], &mut |page| {
            for row in page.iter() {
                let counts: Vec<u64> = serde_json::from_str(row.text(0)).map_err(damaged)?;
                sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
            }
            Ok(())
        })?;
        Ok(sums)
    }
}
