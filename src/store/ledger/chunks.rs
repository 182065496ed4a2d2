//! `xmlstage_merges` and `xmlstage_chunks`: the progress of a chunked merge.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::sql::db::Db;
use crate::sql::{Fragment, Literal, Sql};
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
    db.insert_into_ledger("xmlstage_merges", &[("load_id", BigInt), ("content", Text)], &row)
}

/// Returns the progress that [`start`] stored, if the load's merge is unfinished.
pub fn resume<T: DeserializeOwned>(db: &mut Db, load_id: i64) -> Result<Option<T>> {
    let rows = db.fetch(&sql!("SELECT content FROM xmlstage_merges WHERE load_id = {load_id}", load_id), &[Text])?;
    rows.first().map(|row| serde_json::from_str(row.text(0)?).map_err(damaged)).transpose()
}

pub fn delete(db: &mut Db, load_id: i64) -> Result<()> {
    db.execute(&sql!("DELETE FROM xmlstage_chunks WHERE load_id = {load_id}", load_id))?;
    db.execute(&sql!("DELETE FROM xmlstage_merges WHERE load_id = {load_id}", load_id)).map(drop)
}

impl Chunks {
    fn condition(self) -> Sql {
        sql!("load_id = {} AND family = {}", self.load_id, self.family)
    }

    /// Registers each distinct `_chunk` of a table. A chunk's part is its number modulo `parts`.
    pub fn register(self, db: &mut Db, table: impl Fragment, parts: u64) -> Result<()> {
        let values = sql!("{}, {}, _chunk % {parts}, _chunk", self.load_id, self.family, parts);
        let query = sql!("SELECT DISTINCT {values} FROM {table}", values, table);
        db.execute(&sql!("INSERT INTO xmlstage_chunks (load_id, family, part, chunk) {query}", query)).map(drop)
    }

    /// Builds a query for the chunks that have been written.
    pub fn written(self) -> Sql {
        sql!("SELECT chunk FROM xmlstage_chunks WHERE {} AND deleted IS NOT NULL", self.condition())
    }

    /// Returns the parts that still have unwritten chunks.
    pub fn open_parts(self, db: &mut Db) -> Result<Vec<i64>> {
        let is_open = sql!("{} AND deleted IS NULL", self.condition());
        let query = sql!("SELECT DISTINCT part FROM xmlstage_chunks WHERE {is_open} ORDER BY 1", is_open);
        db.fetch(&query, &[BigInt])?.iter().map(|row| row.integer(0)).collect()
    }

    /// Returns a part's first unwritten chunk after `last`.
    pub fn next(self, db: &mut Db, part: i64, last: i64) -> Result<Option<i64>> {
        let is_later = sql!("{} AND part = {part} AND chunk > {last}", self.condition(), part, last);
        let query =
            sql!("SELECT chunk FROM xmlstage_chunks WHERE {is_later} AND deleted IS NULL ORDER BY chunk", is_later);
        db.integer(&db.engine.limited(&query, 1))
    }

    /// Marks a chunk as written, in the transaction that wrote it. Returns `false` if the chunk was already marked,
    /// which the last commit of a killed process can cause.
    pub fn close(self, db: &mut Db, part: i64, chunk: i64, deleted: &[u64]) -> Result<bool> {
        let json = serde_json::to_string(deleted).map_err(damaged)?;
        let is_open =
            sql!("{} AND part = {part} AND chunk = {chunk} AND deleted IS NULL", self.condition(), part, chunk);
        Ok(db.execute(&sql!("UPDATE xmlstage_chunks SET deleted = {} WHERE {is_open}", Literal(&json), is_open))? > 0)
    }

    /// Counts the rows deleted from each of the family's tables. Call after all chunks are written.
    pub fn deleted(self, db: &mut Db, tables: usize) -> Result<Vec<u64>> {
        let mut sums = vec![0; tables];
        db.query(&sql!("SELECT deleted FROM xmlstage_chunks WHERE {}", self.condition()), &[Text], &mut |page| {
            for row in page.iter() {
                let counts: Vec<u64> = serde_json::from_str(row.text(0)?).map_err(damaged)?;
                sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
            }
            Ok(())
        })?;
        Ok(sums)
    }
}
