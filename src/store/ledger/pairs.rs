//! `xmlstage_pairs`: each key of a two-way table, with its row's checksums on both sides as of the last sync.
//!
//! The source commits after the ledger. So a row that is sent there keeps its old checksums, with the new ones beside
//! them, until that commit is known to have happened.

use crate::error::Result;
use crate::sql::db::Db;
use crate::sql::text_literal;
use crate::value::ColumnType::{BigInt, Checksum, Text};
use crate::value::{Rows, Value};

pub type Hash = [u8; 32];
/// In the target and in the source. A side that has no row has none.
pub type Hashes = [Option<Hash>; 2];

pub struct Entry {
    pub key: Hash,
    pub settled: Hashes,
    pub sent: Option<Hashes>,
}

pub struct Pairs<'a> {
    pub feed_id: i64,
    pub table: &'a str,
}

pub fn hash_value(hash: &Option<Hash>) -> Value<'_> {
    hash.as_ref().map_or(Value::Null, |hash| Value::Bytes(hash))
}

impl Pairs<'_> {
    fn condition(&self) -> String {
        format!("feed_id = {} AND table_name = {}", self.feed_id, text_literal(self.table))
    }

    /// Two queries for a key, a `kind` and two checksums: the settled ones, and those sent.
    pub fn queries(&self, [settled, sent]: [i64; 2]) -> [String; 2] {
        let from = format!("FROM xmlstage_pairs WHERE {}", self.condition());
        [
            format!("SELECT key_hash, {settled}, target_hash, source_hash {from}"),
            format!("SELECT key_hash, {sent}, sent_target_hash, sent_source_hash {from} AND sent_by IS NOT NULL"),
        ]
    }

    pub fn forget(&self, db: &mut Db) -> Result<()> {
        db.execute(&format!("DELETE FROM xmlstage_pairs WHERE {}", self.condition())).map(drop)
    }

    pub fn save(&self, db: &mut Db, load_id: i64, entries: &[Entry]) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let keys: Vec<String> = entries.iter().map(|entry| db.literal(Value::Bytes(&entry.key))).collect();
        db.execute(&format!(
            "DELETE FROM xmlstage_pairs WHERE {} AND key_hash IN ({})",
            self.condition(),
            keys.join(", ")
        ))?;
        let mut rows = Rows::new(8);
        for Entry { key, settled, sent } in entries.iter().filter(|own| own.sent.is_some() || own.settled != [None; 2])
        {
            rows.push_row(&[self.feed_id.into(), self.table.into(), Value::Bytes(key), sent.map(|_| load_id).into()]);
            settled.iter().chain(&sent.unwrap_or_default()).for_each(|hash| rows.push(hash_value(hash)));
        }
        let hashes =
            ["target_hash", "source_hash", "sent_target_hash", "sent_source_hash"].map(|name| (name, Checksum));
        let first = [("feed_id", BigInt), ("table_name", Text), ("key_hash", Checksum), ("sent_by", BigInt)];
        db.insert_into("xmlstage_pairs", &[first, hashes].concat(), &rows)
    }
}

/// Says that the source has committed what a load sent.
pub fn confirm(db: &mut Db, feed_id: i64, load_id: i64) -> Result<()> {
    let sent = format!("feed_id = {feed_id} AND sent_by = {load_id}");
    db.execute(&format!("DELETE FROM xmlstage_pairs WHERE {sent} AND sent_source_hash IS NULL"))?;
    db.execute(&format!(
        "UPDATE xmlstage_pairs SET target_hash = sent_target_hash, source_hash = sent_source_hash,\n  \
         sent_by = NULL, sent_target_hash = NULL, sent_source_hash = NULL\nWHERE {sent}"
    ))
    .map(drop)
}
