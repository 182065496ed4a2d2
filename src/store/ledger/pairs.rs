//! `xmlstage_pairs`: each key of a two-way table, with its row's checksums on both sides as of the last sync.
//!
//! The source commits after the ledger does. So a row that is sent to the source keeps its old checksums, with the new
//! ones beside them, until the source's commit is confirmed.

use crate::error::Result;
use crate::sql::db::Db;
use crate::sql::{Literal, Sql};
use crate::value::ColumnType::{BigInt, Checksum, Text};
use crate::value::{Rows, Value};

pub type PairHash = [u8; 32];
/// A row's checksum in the target and in the source, or `None` on a side that lacks the row.
pub type PairHashes = [Option<PairHash>; 2];

pub struct PairState {
    pub key: PairHash,
    pub settled: PairHashes,
    pub sent: Option<PairHashes>,
}

/// The stored checksums of one two-way table.
pub struct Pairs<'a> {
    pub feed_id: i64,
    pub table: &'a str,
}

pub fn hash_value(hash: &Option<PairHash>) -> Value<'_> {
    hash.as_ref().map_or(Value::Null, |hash| Value::Bytes(hash))
}

impl Pairs<'_> {
    fn rows(&self) -> Sql {
        sql!("FROM xmlstage_pairs WHERE feed_id = {} AND table_name = {}", self.feed_id, Literal(self.table))
    }

    /// Builds one query for the settled checksums and one for the sent checksums. Each selects the key, the number
    /// given for that query, and the two checksums.
    pub fn queries(&self, [settled, sent]: [i64; 2]) -> [Sql; 2] {
        let rows = self.rows();
        [
            sql!("SELECT key_hash, {settled}, target_hash, source_hash {rows}", settled, rows),
            sql!(
                "SELECT key_hash, {sent}, sent_target_hash, sent_source_hash {rows} AND sent_by IS NOT NULL",
                sent,
                rows
            ),
        ]
    }

    pub fn delete(&self, db: &mut Db) -> Result<()> {
        db.execute(&sql!("DELETE {}", self.rows())).map(drop)
    }

    /// Replaces the stored checksums of the entries' keys. An entry with no checksums only deletes its key.
    pub fn save(&self, db: &mut Db, load_id: i64, entries: &[PairState]) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let keys = Sql::list(entries.iter().map(|entry| db.literal(Value::Bytes(&entry.key))));
        db.execute(&sql!("DELETE {} AND key_hash IN ({keys})", self.rows(), keys))?;
        let mut rows = Rows::new(8);
        let has_checksums = |entry: &&PairState| entry.sent.is_some() || entry.settled != [None; 2];
        for PairState { key, settled, sent } in entries.iter().filter(has_checksums) {
            rows.push_row(&[self.feed_id.into(), self.table.into(), Value::Bytes(key), sent.map(|_| load_id).into()]);
            settled.iter().chain(&sent.unwrap_or_default()).for_each(|hash| rows.push(hash_value(hash)));
        }
        let hashes =
            ["target_hash", "source_hash", "sent_target_hash", "sent_source_hash"].map(|name| (name, Checksum));
        let first = [("feed_id", BigInt), ("table_name", Text), ("key_hash", Checksum), ("sent_by", BigInt)];
        db.insert_into_ledger("xmlstage_pairs", &[first, hashes].concat(), &rows)
    }
}

/// Records that the source has committed the rows that a load sent.
pub fn confirm(db: &mut Db, feed_id: i64, load_id: i64) -> Result<()> {
    let is_sent = sql!("feed_id = {feed_id} AND sent_by = {load_id}", feed_id, load_id);
    db.execute(&sql!("DELETE FROM xmlstage_pairs WHERE {is_sent} AND sent_source_hash IS NULL", is_sent))?;
    db.execute(&sql!(
        "UPDATE xmlstage_pairs SET target_hash = sent_target_hash, source_hash = sent_source_hash,
           sent_by = NULL, sent_target_hash = NULL, sent_source_hash = NULL
         WHERE {is_sent}",
        is_sent
    ))
    .map(drop)
}
