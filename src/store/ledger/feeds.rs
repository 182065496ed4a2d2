//! Stores each feed's catalog, row id counter, managed tables and settings.

use std::collections::HashMap;
use std::ops::Range;
use std::time::Duration;

use super::counters;
use crate::error::{Error, Result};
use crate::shape::catalog::FeedCatalog;
use crate::shape::feed::{Keys, Settings, StoredSettings};
use crate::sql::Literal;
use crate::sql::db::Db;
use crate::store::privacy;
use crate::table::TableName;
use crate::value::ColumnType::{BigInt, Integer, Text};
use crate::value::Rows;

/// The catalog is stored in pieces that fit any server's packet size.
const PIECE_BYTES: usize = 512 << 10;

/// A feed as the ledger stores it. To change a feed, take its lock and then call [`Self::refresh`].
#[derive(Debug, Default)]
pub struct Feed {
    pub name: String,
    /// 0 until the feed is stored.
    pub id: i64,
    pub catalog: FeedCatalog,
    revision: i64,
}

impl Feed {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// Returns a copy without the catalog, for allocating ids and claiming tables.
    pub fn without_catalog(&self) -> Self {
        Self { id: self.id, ..Self::named(&self.name) }
    }

    /// Returns the names of all feeds by id.
    pub fn names(db: &mut Db) -> Result<HashMap<i64, String>> {
        let rows = db.fetch(&sql!("SELECT id, name FROM xmlstage_feeds"), &[BigInt, Text])?;
        rows.iter().map(|row| Ok((row.integer(0)?, row.text(1)?.to_owned()))).collect()
    }

    /// Returns the names of the feeds that have loads waiting to be merged or cleaned up.
    pub fn with_pending_loads(db: &mut Db) -> Result<Vec<String>> {
        let pending = "SELECT 1 FROM xmlstage_loads WHERE feed_id = f.id AND status IN ('staging', 'staged')";
        let query = sql!("SELECT name FROM xmlstage_feeds f WHERE EXISTS ({pending}) ORDER BY id", pending);
        db.fetch(&query, &[Text])?.iter().map(|row| Ok(row.text(0)?.to_owned())).collect()
    }

    /// Reloads the id and the catalog, which other processes may have changed.
    pub fn refresh(&mut self, db: &mut Db) -> Result<()> {
        self.find(db)?;
        let query = sql!(
            "SELECT revision, content FROM xmlstage_feeds JOIN xmlstage_catalog ON feed_id = id
             WHERE id = {} AND revision <> {} ORDER BY piece",
            self.id,
            self.revision
        );
        let pieces = db.fetch(&query, &[BigInt, Text])?;
        let Some(first) = pieces.first() else { return Ok(()) };
        let json: String = pieces.iter().map(|piece| piece.text(1)).collect::<Result<_>>()?;
        let catalog = serde_json::from_str::<FeedCatalog>(&json).ok().filter(|catalog| catalog.layout.is_consistent());
        self.catalog = catalog.ok_or_else(|| {
            Error::damaged_ledger(format_args!("the catalog of the feed {} cannot be read", self.name))
        })?;
        self.catalog.layout.upgrade_legacy_sources();
        self.revision = first.integer(0)?;
        Ok(())
    }

    /// Looks up the feed's id. If the feed has been dropped since the last look-up, `self` is reset.
    pub fn find(&mut self, db: &mut Db) -> Result<()> {
        let query = sql!("SELECT id, name FROM xmlstage_feeds WHERE name = {}", Literal(&self.name));
        let feeds = db.fetch(&query, &[BigInt, Text])?;
        // The names are compared again here, because MySQL ignores trailing spaces.
        let found = feeds.iter().find(|row| row.get(1).as_text() == Some(&self.name));
        let id = found.map_or(Ok(0), |row| row.integer(0))?;
        if id != self.id {
            *self = Self { id, ..Self::named(&self.name) };
        }
        Ok(())
    }

    /// Stores the feed, unless it is stored already.
    pub fn create(&mut self, db: &mut Db) -> Result<()> {
        if self.id == 0 {
            self.id = db.transaction(|db| {
                let id = counters::allocate_named(db, "feed", 1)?;
                let values = sql!("{id}, {}, 1, 0", Literal(&self.name), id);
                db.execute(&sql!(
                    "INSERT INTO xmlstage_feeds (id, name, next_id, revision) VALUES ({values})",
                    values
                ))?;
                Ok(id)
            })?;
        }
        Ok(())
    }

    /// Stores a catalog, and runs `other_writes` in the same transaction.
    pub fn save(
        &mut self,
        db: &mut Db,
        catalog: FeedCatalog,
        other_writes: impl FnOnce(&mut Db) -> Result<()>,
    ) -> Result<()> {
        if catalog == self.catalog {
            return db.transaction(other_writes);
        }
        let json = serde_json::to_string(&catalog)
            .map_err(|cause| Error::Usage(format!("the catalog cannot be stored: {cause}")))?;
        let mut pieces = Rows::new(3);
        let mut rest = json.as_str();
        while !rest.is_empty() {
            let (piece, remainder) = rest.split_at(rest.floor_char_boundary(PIECE_BYTES));
            pieces.push_row(&[self.id.into(), (pieces.len() as i64).into(), piece.into()]);
            rest = remainder;
        }
        db.transaction(|db| {
            db.execute(&sql!("DELETE FROM xmlstage_catalog WHERE feed_id = {}", self.id))?;
            db.insert_into_ledger(
                "xmlstage_catalog",
                &[("feed_id", BigInt), ("piece", Integer), ("content", Text)],
                &pieces,
            )?;
            other_writes(db)?;
            db.execute(&sql!("UPDATE xmlstage_feeds SET revision = {} WHERE id = {}", self.revision + 1, self.id))
        })?;
        self.catalog = catalog;
        self.revision += 1;
        Ok(())
    }

    /// Allocates a block of row ids, which are unique across all the feed's tables.
    pub fn allocate_ids(&self, db: &mut Db, count: i64) -> Result<Range<i64>> {
        counters::allocate(db, "xmlstage_feeds", &sql!("id = {}", self.id), count).map(|first| first..first + count)
    }

    /// Releases the unused end of a block, unless another block has been allocated since.
    pub fn release_ids(&self, db: &mut Db, unused: Range<i64>) -> Result<()> {
        let is_last = sql!("id = {} AND next_id = {}", self.id, unused.end);
        db.execute(&sql!("UPDATE xmlstage_feeds SET next_id = {} WHERE {is_last}", unused.start, is_last)).map(drop)
    }

    /// Registers a table as this feed's before it is created. Returns `false` if another feed owns the table.
    pub fn claim(&self, db: &mut Db, table: &TableName) -> Result<bool> {
        if let Some(owner) = owner_id(db, table)? {
            return Ok(owner == self.id);
        }
        let name = Literal(&table.to_string());
        match db.execute(&sql!("INSERT INTO xmlstage_tables (name, feed_id) VALUES ({name}, {})", self.id, name)) {
            Err(Error::Data(_)) => Ok(false),
            other => other.map(|_| true),
        }
    }

    pub fn owns(&self, db: &mut Db, table: &TableName) -> Result<bool> {
        Ok(owner_id(db, table)? == Some(self.id))
    }

    /// Stores a run's settings, and returns the hash by which loads refer to them.
    pub fn store_settings(&self, db: &mut Db, settings: &Settings) -> Result<String> {
        let json = settings.to_json()?;
        let hash = blake3::hash(json.as_bytes()).to_hex().to_string();
        let query = sql!("SELECT 1 FROM xmlstage_settings WHERE feed_id = {} AND hash = {}", self.id, Literal(&hash));
        if db.integer(&query)?.is_none() {
            let mut row = Rows::new(3);
            row.push_row(&[self.id.into(), hash.as_str().into(), json.as_str().into()]);
            db.insert_into_ledger(
                "xmlstage_settings",
                &[("feed_id", BigInt), ("hash", Text), ("content", Text)],
                &row,
            )?;
            // The settings may name a table that fewer roles can read, and that table's values are about to be staged.
            privacy::restrict_all(db)?;
        } else {
            privacy::restrict_feed(db, self)?;
        }
        Ok(hash)
    }

    /// Returns the hash and the settings that the feed's merged loads ran with, most recently used last.
    pub fn merged_settings(&self, db: &mut Db) -> Result<Vec<(String, Settings)>> {
        let query = sql!(
            "SELECT settings_hash FROM xmlstage_loads
             WHERE feed_id = {} AND status = 'loaded' AND settings_hash IS NOT NULL
             GROUP BY settings_hash ORDER BY max(id)",
            self.id
        );
        let hashes = db.fetch(&query, &[Text])?;
        hashes.iter().map(|row| Ok((row.text(0)?.to_owned(), self.settings(db, row.text(0)?)?))).collect()
    }

    pub fn settings(&self, db: &mut Db, hash: &str) -> Result<Settings> {
        Settings::from_json(&self.settings_json(db, hash)?)
    }

    /// Reads only `keep_undo` from the stored settings, because this release may refuse their other keys.
    pub fn keep_undo(&self, db: &mut Db, hash: &str) -> Result<Duration> {
        let stored: StoredSettings = serde_json::from_str(&self.settings_json(db, hash)?)
            .map_err(|cause| Error::damaged_ledger(format_args!("a stored feed cannot be read: {cause}")))?;
        let keys = Keys { keep_undo: stored.keys.keep_undo, ..Keys::default() };
        Ok(Settings::from_stored(StoredSettings { keys, ..StoredSettings::default() })?.keep_undo)
    }

    /// A missing row gives an empty string, which the callers' parsers report as unreadable settings.
    fn settings_json(&self, db: &mut Db, hash: &str) -> Result<String> {
        let query =
            sql!("SELECT content FROM xmlstage_settings WHERE feed_id = {} AND hash = {}", self.id, Literal(hash));
        Ok(db.fetch(&query, &[Text])?.first().map_or(Ok(""), |row| row.text(0))?.to_owned())
    }
}

/// Allocates row ids for a managed table, from the counter of the feed that owns it.
pub fn allocate_ids_for_table(db: &mut Db, table: &TableName, count: i64) -> Result<Range<i64>> {
    let id = owner_id(db, table)?.ok_or_else(|| Error::internal(format_args!("no feed owns the table {table}")))?;
    Feed { id, ..Feed::default() }.allocate_ids(db, count)
}

fn owner_id(db: &mut Db, table: &TableName) -> Result<Option<i64>> {
    db.integer(&sql!("SELECT feed_id FROM xmlstage_tables WHERE name = {}", Literal(&table.to_string())))
}

/// Maps the name of each managed table to the name of its feed.
pub fn owners(db: &mut Db) -> Result<HashMap<String, String>> {
    let query = sql!("SELECT t.name, f.name FROM xmlstage_tables t JOIN xmlstage_feeds f ON f.id = t.feed_id");
    db.fetch(&query, &[Text, Text])?.iter().map(|row| Ok((row.text(0)?.to_owned(), row.text(1)?.to_owned()))).collect()
}
