//! Tracks which dimension rows have been written, in memory up to a limit and then in a temporary SQLite database.

use indexmap::IndexMap;
use rusqlite::{Connection, OptionalExtension};
use rustc_hash::FxBuildHasher;

use crate::error::{Error, Result};
use crate::rows::dimension_id;

/// About 17 MB.
const IN_MEMORY: usize = 450_000;

#[derive(Default)]
pub struct Dimensions {
    /// Maps a row's table index and id to the next 64 bits of its checksum, which reveal id collisions.
    seen: IndexMap<(u32, i64), i64, FxBuildHasher>,
    /// The length of `seen` at the last commit.
    committed: usize,
    /// The rows beyond [`IN_MEMORY`]. The connection always has an open transaction.
    overflow: Option<Connection>,
}

fn failure(cause: rusqlite::Error) -> Error {
    Error::Disk(format!("cannot use a temporary file for the rows of a dimension: {cause}"))
}

impl Dimensions {
    /// Records a row of the table with this index, and returns whether it is new.
    pub fn is_new(&mut self, table: usize, hash: &[u8; 32]) -> Result<bool> {
        let key = (table as u32, dimension_id(hash));
        let rest = i64::from_be_bytes(std::array::from_fn(|index| hash[8 + index]));
        let known = match self.seen.get(&key) {
            Some(&known) => Some(known),
            None if self.seen.len() < IN_MEMORY => self.seen.insert(key, rest),
            None => self.insert_on_disk(key, rest).map_err(failure)?,
        };
        match known {
            Some(known) if known != rest => {
                Err(Error::Data(format!("two different rows of a dimension would have the id {}", key.1)))
            }
            known => Ok(known.is_none()),
        }
    }

    fn insert_on_disk(&mut self, key: (u32, i64), rest: i64) -> rusqlite::Result<Option<i64>> {
        let db = match &mut self.overflow {
            Some(db) => db,
            none => {
                let db = none.insert(Connection::open("")?);
                db.execute_batch(
                    "PRAGMA cache_size = -16000;
                     CREATE TABLE seen (table_id, id, rest, PRIMARY KEY (table_id, id)) WITHOUT ROWID;
                     BEGIN",
                )?;
                db
            }
        };
        if db.prepare_cached("INSERT OR IGNORE INTO seen VALUES (?, ?, ?)")?.execute((key.0, key.1, rest))? == 1 {
            return Ok(None);
        }
        db.prepare_cached("SELECT rest FROM seen WHERE table_id = ? AND id = ?")?
            .query_row(key, |row| row.get(0))
            .optional()
    }

    pub fn commit(&mut self) -> Result<()> {
        self.committed = self.seen.len();
        self.overflow.iter().try_for_each(|db| db.execute_batch("COMMIT; BEGIN")).map_err(failure)
    }

    /// Forgets the rows since the last commit.
    pub fn abort(&mut self) -> Result<()> {
        self.seen.truncate(self.committed);
        self.overflow.iter().try_for_each(|db| db.execute_batch("ROLLBACK; BEGIN")).map_err(failure)
    }
}
