//! Feeds: each one's catalog, ids, tables and stored settings.

use std::collections::HashMap;
use std::ops::Range;
use std::time::Duration;

use super::{draw, draw_from_counter};
use crate::error::{Error, Result};
use crate::shape::catalog::Catalog;
use crate::shape::feed::{Keys, Settings, StoredSettings};
use crate::shape::table::TableName;
use crate::sql::db::Db;
use crate::sql::text_literal;
use crate::store::privacy;
use crate::value::ColumnType::{BigInt, Integer, Text};
use crate::value::Rows;

/// Small enough for any server's packet size.
const PIECE_BYTES: usize = 512 << 10;

/// Whoever changes a feed holds its lock, and has refreshed it since taking the lock.
#[derive(Debug, Default)]
pub struct Feed {
    pub name: String,
    /// 0 until it is stored.
    pub id: i64,
    pub catalog: Catalog,
    revision: i64,
}

impl Feed {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// A copy with no catalog, for drawing ids and claiming tables.
    pub fn handle(&self) -> Self {
        Self { id: self.id, ..Self::named(&self.name) }
    }

    /// Each feed's name by its id.
    pub fn names(db: &mut Db) -> Result<HashMap<i64, String>> {
        Ok(db
            .fetch("SELECT id, name FROM xmlstage_feeds", &[BigInt, Text])?
            .iter()
            .map(|row| (row.integer(0), row.text(1).to_owned()))
            .collect())
    }

    /// The names of the feeds that have loads waiting to be merged or cleared away.
    pub fn with_pending_loads(db: &mut Db) -> Result<Vec<String>> {
        let sql = "SELECT name FROM xmlstage_feeds f WHERE EXISTS (SELECT 1 FROM xmlstage_loads WHERE feed_id = f.id AND status IN ('staging', 'staged')) ORDER BY id";
        Ok(db.fetch(sql, &[Text])?.iter().map(|row| row.text(0).to_owned()).collect())
    }

    /// Takes in what other processes have stored.
    pub fn refresh(&mut self, db: &mut Db) -> Result<()> {
        self.find(db)?;
        let sql = format!(
            "SELECT revision, content FROM xmlstage_feeds JOIN xmlstage_catalog ON feed_id = id WHERE id = {} AND revision <> {} ORDER BY piece",
            self.id, self.revision
        );
        let pieces = db.fetch(&sql, &[BigInt, Text])?;
        let Some(first) = pieces.first() else { return Ok(()) };
        let json: String = pieces.iter().map(|piece| piece.text(1)).collect();
        let catalog = serde_json::from_str::<Catalog>(&json).ok().filter(|catalog| catalog.layout.is_sound());
        self.catalog = catalog.ok_or_else(|| {
            Error::damaged_ledger(format_args!("the catalog of the feed {} cannot be read", self.name))
        })?;
        self.catalog.layout.adopt_former_sources();
        self.revision = first.integer(0);
        Ok(())
    }

    /// Learns the feed's id, if it is stored. A feed that has been dropped meanwhile starts afresh.
    pub fn find(&mut self, db: &mut Db) -> Result<()> {
        let sql = format!("SELECT id, name FROM xmlstage_feeds WHERE name = {}", text_literal(&self.name));
        let feeds = db.fetch(&sql, &[BigInt, Text])?;
        // Compared here, since MySQL would overlook trailing spaces.
        let id = feeds.iter().find(|row| row.text(1) == self.name).map_or(0, |row| row.integer(0));
        if id != self.id {
            *self = Self { id, ..Self::named(&self.name) };
        }
        Ok(())
    }

    pub fn create(&mut self, db: &mut Db) -> Result<()> {
        if self.id == 0 {
            self.id = db.transaction(|db| {
                let id = draw_from_counter(db, "feed", 1)?;
                db.execute(&format!(
                    "INSERT INTO xmlstage_feeds (id, name, next_id, revision) VALUES ({id}, {}, 1, 0)",
                    text_literal(&self.name)
                ))?;
                Ok(id)
            })?;
        }
        Ok(())
    }

    /// Stores a catalog, together with whatever `also` writes.
    pub fn save(&mut self, db: &mut Db, catalog: Catalog, also: impl FnOnce(&mut Db) -> Result<()>) -> Result<()> {
        if catalog == self.catalog {
            return db.transaction(also);
        }
        let json = serde_json::to_string(&catalog)
            .map_err(|cause| Error::Usage(format!("the catalog cannot be stored: {cause}")))?;
        let (mut pieces, mut rest) = (Rows::new(3), json.as_str());
        while !rest.is_empty() {
            let piece;
            (piece, rest) = rest.split_at(rest.floor_char_boundary(PIECE_BYTES));
            pieces.push_row(&[self.id.into(), (pieces.len() as i64).into(), piece.into()]);
        }
        db.transaction(|db| {
            db.execute(&format!("DELETE FROM xmlstage_catalog WHERE feed_id = {}", self.id))?;
            db.insert_into("xmlstage_catalog", &[("feed_id", BigInt), ("piece", Integer), ("content", Text)], &pieces)?;
            also(db)?;
            db.execute(&format!("UPDATE xmlstage_feeds SET revision = {} WHERE id = {}", self.revision + 1, self.id))
        })?;
        (self.catalog, self.revision) = (catalog, self.revision + 1);
        Ok(())
    }

    /// Ids for rows, unique across all the feed's tables.
    pub fn draw_ids(&self, db: &mut Db, count: i64) -> Result<Range<i64>> {
        draw(db, "xmlstage_feeds", &format!("id = {}", self.id), count).map(|first| first..first + count)
    }

    /// Gives back the end of a block, unless another has been drawn since.
    pub fn return_ids(&self, db: &mut Db, unused: Range<i64>) -> Result<()> {
        db.execute(&format!(
            "UPDATE xmlstage_feeds SET next_id = {} WHERE id = {} AND next_id = {}",
            unused.start, self.id, unused.end
        ))
        .map(drop)
    }

    /// Records that a table about to be made is this feed's. `false` if it is another's.
    pub fn claim(&self, db: &mut Db, table: &TableName) -> Result<bool> {
        let name = text_literal(&table.to_string());
        match db.integer(&format!("SELECT feed_id FROM xmlstage_tables WHERE name = {name}"))? {
            Some(owner) => Ok(owner == self.id),
            None => {
                match db.execute(&format!("INSERT INTO xmlstage_tables (name, feed_id) VALUES ({name}, {})", self.id)) {
                    Err(Error::Data(_)) => Ok(false),
                    other => other.map(|_| true),
                }
            }
        }
    }

    pub fn owns(&self, db: &mut Db, table: &TableName) -> Result<bool> {
        let sql = format!("SELECT feed_id FROM xmlstage_tables WHERE name = {}", text_literal(&table.to_string()));
        Ok(db.integer(&sql)? == Some(self.id))
    }

    /// Stores a run's settings, and returns the hash that its loads know them by.
    pub fn store_settings(&self, db: &mut Db, settings: &Settings) -> Result<String> {
        let json = settings.to_json()?;
        let hash = blake3::hash(json.as_bytes()).to_hex().to_string();
        if db
            .integer(&format!("SELECT 1 FROM xmlstage_settings WHERE feed_id = {} AND hash = '{hash}'", self.id))?
            .is_none()
        {
            let mut row = Rows::new(3);
            row.push_row(&[self.id.into(), hash.as_str().into(), json.as_str().into()]);
            db.insert_into("xmlstage_settings", &[("feed_id", BigInt), ("hash", Text), ("content", Text)], &row)?;
            // The settings may name a table that fewer roles can read, and its values are about to be staged.
            privacy::restrict_all(db)?;
        } else {
            privacy::restrict_feed(db, self)?;
        }
        Ok(hash)
    }

    /// The settings of the feed's merged loads, each with its hash, the latest last.
    pub fn merged_settings(&self, db: &mut Db) -> Result<Vec<(String, Settings)>> {
        let sql = format!(
            "SELECT settings_hash FROM xmlstage_loads WHERE feed_id = {} AND status = 'loaded' AND settings_hash IS NOT NULL\n\
             GROUP BY settings_hash ORDER BY max(id)",
            self.id
        );
        let hashes = db.fetch(&sql, &[Text])?;
        hashes.iter().map(|row| Ok((row.text(0).to_owned(), self.settings(db, row.text(0))?))).collect()
    }

    pub fn settings(&self, db: &mut Db, hash: &str) -> Result<Settings> {
        Settings::from_json(&self.settings_json(db, hash)?)
    }

    /// Reads no more of the stored settings than this key, since this release may refuse the rest.
    pub fn keep_undo(&self, db: &mut Db, hash: &str) -> Result<Duration> {
        let stored: StoredSettings = serde_json::from_str(&self.settings_json(db, hash)?)
            .map_err(|cause| Error::damaged_ledger(format_args!("a stored feed cannot be read: {cause}")))?;
        let keys = Keys { keep_undo: stored.keys.keep_undo, ..Keys::default() };
        Ok(Settings::from_stored(StoredSettings { keys, ..StoredSettings::default() })?.keep_undo)
    }

    fn settings_json(&self, db: &mut Db, hash: &str) -> Result<String> {
        let sql = format!(
            "SELECT content FROM xmlstage_settings WHERE feed_id = {} AND hash = {}",
            self.id,
            text_literal(hash)
        );
        Ok(db.fetch(&sql, &[Text])?.first().map_or("", |row| row.text(0)).to_owned())
    }
}

/// Each table that xmlstage made, and the name of its feed.
pub fn owners(db: &mut Db) -> Result<HashMap<String, String>> {
    let rows = db.fetch(
        "SELECT t.name, f.name FROM xmlstage_tables t JOIN xmlstage_feeds f ON f.id = t.feed_id",
        &[Text, Text],
    )?;
    Ok(rows.iter().map(|row| (row.text(0).to_owned(), row.text(1).to_owned())).collect())
}
