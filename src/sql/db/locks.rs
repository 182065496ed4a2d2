//! Named locks that coordinate xmlstage processes.

use std::collections::BTreeSet;

use super::Db;
use crate::error::Result;
use crate::table::TableName;
use crate::value::ColumnType;

/// A resource that one process at a time may use. Every lock is released when its process exits.
#[derive(Debug, Clone, Copy)]
pub enum Lock<'a> {
    /// Migrating the ledger.
    Ledger,
    /// DDL, the `staged` mark and merges of the feed with this name.
    Feed(&'a str),
    /// Writing a user table, which several feeds may share. This lock is taken after the feed's.
    Table(&'a TableName),
    /// Held while the loads that name this stager are being staged.
    Stager(i64),
    /// An attempt to stage, for another process, the loads from this one on.
    Task(i64),
    /// A sync of the feed with this name, from reading its watermarks to its merge.
    Sync(&'a str),
    /// A batch of the files in the remote drop folder with this URL.
    DropFolder(&'a str),
    /// A dry run whose scratch tables are created by a second connection.
    DryRunTables,
}

impl Db {
    /// Keys the locks on the ledger's schema, which logins with different search paths agree on. No lock may be held.
    pub fn locate_ledger(&mut self) -> Result<()> {
        let scope = self.fetch(&sql!("SELECT {}", self.engine.ledger_schema()), &[ColumnType::Text])?;
        // The schema is NULL if the search path names none that exists.
        self.lock_scope = scope.first().and_then(|row| row.get(0).as_text()).unwrap_or_default().to_owned();
        Ok(())
    }

    /// Runs `work` under a lock, waiting for the lock without a time limit.
    pub fn locked<T>(&mut self, lock: Lock<'_>, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.lock(lock)?;
        let outcome = work(self);
        let released = self.unlock(lock);
        outcome.and_then(|value| released.map(|()| value))
    }

    /// Runs `work` under the locks of some tables, taken in key order so that no two runs deadlock. A dry run takes
    /// no table locks: it commits nothing, and a lock's holder could be waiting for the dry run's rows.
    pub fn with_tables_locked<T>(
        &mut self,
        tables: &[&TableName],
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if self.is_dry_run() {
            return work(self);
        }
        let mut keys = BTreeSet::new();
        for &table in tables {
            // One feed may write through a view to the table that another names.
            let bases =
                if self.engine.is_view(self, table)? { self.engine.base_tables(self, table)? } else { Vec::new() };
            keys.extend(bases.iter().chain([table]).map(|table| self.key(Lock::Table(table))));
        }
        let mut held = Vec::new();
        let locked = keys.into_iter().try_for_each(|key| self.connection.lock(key, true).map(|_| held.push(key)));
        let outcome = locked.and_then(|()| work(self));
        let released = held.into_iter().try_for_each(|key| self.connection.unlock(key));
        outcome.and_then(|value| released.map(|()| value))
    }

    /// Takes a lock for the rest of the connection's life. Taking and releasing it again then does nothing.
    pub fn keep_locked(&mut self, lock: Lock<'_>) -> Result<()> {
        self.lock(lock)?;
        self.kept_locks.insert(self.key(lock));
        Ok(())
    }

    fn is_kept(&self, lock: Lock<'_>) -> bool {
        !self.kept_locks.is_empty() && self.kept_locks.contains(&self.key(lock))
    }

    pub fn lock(&mut self, lock: Lock<'_>) -> Result<()> {
        match lock {
            _ if self.is_kept(lock) => Ok(()),
            Lock::Feed(name) if self.is_dry_run() => self.lock_feed_for_dry_run(name, self.key(lock)),
            // A dry run that creates the ledger holds this lock from its start to its end.
            Lock::Ledger if self.is_dry_run() => Ok(()),
            _ => self.connection.lock(self.key(lock), true).map(drop),
        }
    }

    pub fn unlock(&mut self, lock: Lock<'_>) -> Result<()> {
        match lock {
            _ if self.is_kept(lock) => Ok(()),
            Lock::Feed(_) | Lock::Ledger if self.is_dry_run() => Ok(()),
            _ => self.connection.unlock(self.key(lock)),
        }
    }

    /// Runs `work` under a lock. Returns `None` at once if another connection holds the lock.
    pub fn try_locked<T>(&mut self, lock: Lock<'_>, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        if !self.is_kept(lock) && !self.connection.lock(self.key(lock), false)? {
            return Ok(None);
        }
        let outcome = work(self);
        let released = self.unlock(lock);
        outcome.and_then(|value| released.map(|()| Some(value)))
    }

    /// Whether another connection holds a lock.
    pub fn is_held(&mut self, lock: Lock<'_>) -> Result<bool> {
        if self.connection.lock(self.key(lock), false)? { self.unlock(lock).map(|()| false) } else { Ok(true) }
    }

    /// The number that identifies a lock. Processes of different releases must agree on it.
    fn key(&self, lock: Lock<'_>) -> i64 {
        let name = match lock {
            Lock::Ledger => "ledger".to_owned(),
            Lock::Feed(name) => format!("feed {name}"),
            Lock::Table(table) => format!("table {}", table.name.to_lowercase()),
            Lock::Stager(id) => format!("stager {id}"),
            Lock::Task(id) => format!("task {id}"),
            Lock::Sync(name) => format!("sync {name}"),
            Lock::DropFolder(url) => format!("drop folder {url}"),
            Lock::DryRunTables => "dry-run tables".to_owned(),
        };
        // Feeds with different ledgers may share a table, and may or may not name its schema.
        let scope = match lock {
            Lock::Table(table) if self.engine.capabilities().has_server_wide_locks => {
                table.schema.as_deref().unwrap_or(&self.lock_scope)
            }
            Lock::Table(_) => "",
            _ => &self.lock_scope,
        };
        let hash = blake3::hash(format!("xmlstage\0{scope}\0{name}").as_bytes());
        i64::from_be_bytes(std::array::from_fn(|index| hash.as_bytes()[index]))
    }
}
