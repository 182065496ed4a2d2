//! The locks by which processes take turns.

use super::Db;
use crate::error::Result;
use crate::value::ColumnType;

/// Something that processes take turns at. Every lock dies with its process.
#[derive(Debug, Clone, Copy)]
pub enum Lock<'a> {
    /// Migrating the ledger.
    Ledger,
    /// DDL, the `staged` mark and merges of the feed with this name.
    Feed(&'a str),
    /// Held while the loads that name this stager are being staged.
    Stager(i64),
    /// An attempt to stage, for another process, the loads from this one on.
    Task(i64),
    /// A sync of the feed with this name, from reading its marks to its merge.
    Sync(&'a str),
    /// A dry run that makes stand-ins for tables.
    StandIns,
}

impl Db {
    /// Keys the locks on the ledger's schema, which logins with different search paths agree on. No lock may be held.
    pub fn locate_ledger(&mut self) -> Result<()> {
        let scope = self.fetch(&format!("SELECT {}", self.engine.ledger_schema()), &[ColumnType::Text])?;
        self.lock_scope = scope.first().map(|row| row.text(0).to_owned()).unwrap_or_default();
        Ok(())
    }

    /// Runs `work` under a lock, waiting for it as long as it takes.
    pub fn locked<T>(&mut self, lock: Lock<'_>, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.lock(lock)?;
        let outcome = work(self);
        let released = self.unlock(lock);
        outcome.and_then(|value| released.map(|()| value))
    }

    pub fn lock(&mut self, lock: Lock<'_>) -> Result<()> {
        match lock {
            Lock::Feed(name) if self.is_dry_run() => self.lock_feed_for_dry_run(name, self.key(lock)),
            _ => self.connection.lock(self.key(lock), true).map(drop),
        }
    }

    pub fn unlock(&mut self, lock: Lock<'_>) -> Result<()> {
        match lock {
            Lock::Feed(_) if self.is_dry_run() => Ok(()),
            _ => self.connection.unlock(self.key(lock)),
        }
    }

    /// Whether another connection holds a lock.
    pub fn is_held(&mut self, lock: Lock<'_>) -> Result<bool> {
        if self.connection.lock(self.key(lock), false)? { self.unlock(lock).map(|()| false) } else { Ok(true) }
    }

    /// Processes of different releases must agree on these keys.
    fn key(&self, lock: Lock<'_>) -> i64 {
        let name = match lock {
            Lock::Ledger => "ledger".to_owned(),
            Lock::Feed(name) => format!("feed {name}"),
            Lock::Stager(id) => format!("stager {id}"),
            Lock::Task(id) => format!("task {id}"),
            Lock::Sync(name) => format!("sync {name}"),
            Lock::StandIns => "stand-ins".to_owned(),
        };
        let hash = blake3::hash(format!("xmlstage\0{}\0{name}", self.lock_scope).as_bytes());
        hash.as_bytes().first_chunk().map_or(0, |&bytes| i64::from_be_bytes(bytes))
    }
}
