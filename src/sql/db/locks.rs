//! The locks by which processes take turns.

use std::collections::BTreeSet;

use super::Db;
use crate::error::Result;
use crate::shape::table::TableName;
use crate::value::ColumnType;

/// Something that processes take turns at. Every lock dies with its process.
#[derive(Debug, Clone, Copy)]
pub enum Lock<'a> {
    /// Migrating the ledger.
    Ledger,
    /// DDL, the `staged` mark and merges of the feed with this name.
    Feed(&'a str),
    /// Writing a table of the user's, which several feeds may share. It is taken after the feed's lock.
    Table(&'a TableName),
    /// Held while the loads that name this stager are being staged.
    Stager(i64),
    /// An attempt to stage, for another process, the loads from this one on.
    Task(i64),
    /// A sync of the feed with this name, from reading its marks to its merge.
    Sync(&'a str),
    /// A dry run whose scratch tables are created by a second connection.
    DryRunTables,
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

    /// Runs `work` under the locks of some tables. They are taken in the order of their keys, so that no two runs
    /// deadlock. A dry run takes none: it keeps nothing, and their holder could be waiting for its rows.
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

    pub fn lock(&mut self, lock: Lock<'_>) -> Result<()> {
        match lock {
            Lock::Feed(name) if self.is_dry_run() => self.lock_feed_for_dry_run(name, self.key(lock)),
            // A dry run that creates the ledger holds this lock from its start to its end.
            Lock::Ledger if self.is_dry_run() => Ok(()),
            _ => self.connection.lock(self.key(lock), true).map(drop),
        }
    }

    pub fn unlock(&mut self, lock: Lock<'_>) -> Result<()> {
        match lock {
            Lock::Feed(_) | Lock::Ledger if self.is_dry_run() => Ok(()),
            _ => self.connection.unlock(self.key(lock)),
        }
    }

    /// Runs `work` under a lock if that is free now.
    pub fn if_free<T>(&mut self, lock: Lock<'_>, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        if !self.connection.lock(self.key(lock), false)? {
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

    /// Processes of different releases must agree on these keys.
    fn key(&self, lock: Lock<'_>) -> i64 {
        let name = match lock {
            Lock::Ledger => "ledger".to_owned(),
            Lock::Feed(name) => format!("feed {name}"),
            Lock::Table(table) => format!("table {}", table.name.to_lowercase()),
            Lock::Stager(id) => format!("stager {id}"),
            Lock::Task(id) => format!("task {id}"),
            Lock::Sync(name) => format!("sync {name}"),
            Lock::DryRunTables => "dry-run tables".to_owned(),
        };
        // Feeds with different ledgers may share a table, and may or may not name its schema.
        let scope = match lock {
            Lock::Table(table) if self.engine.abilities().has_server_wide_locks => {
                table.schema.as_deref().unwrap_or(&self.lock_scope)
            }
            Lock::Table(_) => "",
            _ => &self.lock_scope,
        };
        let hash = blake3::hash(format!("xmlstage\0{scope}\0{name}").as_bytes());
        hash.as_bytes().first_chunk().map_or(0, |&bytes| i64::from_be_bytes(bytes))
    }
}
