//! A connection whose every write is rolled back.
//!
//! The whole run is one transaction, and each inner transaction is a savepoint. On an engine where DDL commits, a
//! second connection creates the scratch tables, and all other DDL is refused.

use std::collections::HashSet;

use super::{Db, Lock};
use crate::error::{Error, Result};
use crate::interrupt::Interrupt;
use crate::shape::table::TableName;

const SCRATCH_PREFIX: &str = "xmlstage_trial_";

pub(super) struct DryRun {
    /// For DDL, where that is not transactional.
    side: Option<Box<Db>>,
    /// The keys of the feeds' locks. They are held to the end, as the locks on the rows are.
    feed_locks: HashSet<i64>,
    /// Something is written that the run needs, though it has no feed's lock yet.
    is_prepared: bool,
    /// The ledger's tables were committed for this run alone, and are dropped at its end.
    has_own_ledger: bool,
    /// The database has rolled all of it back, so any further write would be committed.
    has_ended: bool,
}

/// `action` completes "the load would".
pub fn ddl_refusal(action: &str) -> Error {
    Error::Usage(format!(
        "the load would {action}, which this database cannot roll back, so there can be no dry run; \
         xmlstage check validates the files without a database"
    ))
}

impl Db {
    /// From here on, nothing that this connection writes is kept.
    pub fn begin_dry_run(&mut self) -> Result<()> {
        let mut side = None;
        if !self.engine.abilities().has_transactional_ddl {
            self.lock(Lock::DryRunTables)?;
            self.drop_dry_run_tables()?;
            side = self.url.as_ref().map(Self::connect).transpose()?.map(Box::new);
        }
        self.connection.begin()?;
        self.dry_run = Some(DryRun {
            side,
            feed_locks: HashSet::new(),
            is_prepared: false,
            has_own_ledger: false,
            has_ended: false,
        });
        Ok(())
    }

    /// Begins a dry run in which `migrate` creates the ledger. The caller holds the ledger's lock.
    pub fn begin_dry_run_with(&mut self, migrate: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.begin_dry_run()?;
        migrate(self)?;
        if let Some(dry_run) = &mut self.dry_run {
            dry_run.is_prepared = true;
        }
        Ok(())
    }

    /// Begins a dry run on a database that has no ledger, and whose DDL commits. The caller holds the ledger's lock.
    ///
    /// The ledger is made without its table of versions. So other processes see none and wait for the lock, and after a
    /// kill the next run takes over the empty tables.
    pub fn begin_dry_run_on_own_ledger(&mut self) -> Result<()> {
        for statement in self.engine.migration_statements().flatten() {
            if !statement.contains("xmlstage_migrations") {
                self.execute(&statement)?;
            }
        }
        self.begin_dry_run()?;
        if let Some(dry_run) = &mut self.dry_run {
            dry_run.has_own_ledger = true;
        }
        Ok(())
    }

    pub fn end_dry_run(mut self) -> Result<()> {
        self.connection.end(false)?;
        let Some(dry_run) = self.dry_run.take() else { return Ok(()) };
        // An interrupted run cleans up too.
        self.interrupt = Interrupt::default();
        if dry_run.side.is_some() {
            self.drop_dry_run_tables()?;
        }
        if dry_run.has_own_ledger {
            for name in self.engine.ledger_tables() {
                self.execute(&format!("DROP TABLE IF EXISTS {name}"))?;
            }
        }
        Ok(())
    }

    pub fn is_dry_run(&self) -> bool {
        self.dry_run.is_some()
    }

    /// Whether this is a dry run that DDL would commit.
    pub fn refuses_ddl(&self) -> bool {
        self.dry_run.as_ref().is_some_and(|dry_run| dry_run.side.is_some())
    }

    /// The name of a scratch table with this definition, which is dropped when the dry run ends.
    pub fn dry_run_table_name(definition: &str) -> TableName {
        TableName::plain(&format!("{SCRATCH_PREFIX}{}", &blake3::hash(definition.as_bytes()).to_hex()[..16]))
    }

    /// Creates such a scratch table through the second connection.
    pub fn create_dry_run_table(&mut self, statements: &[String]) -> Result<()> {
        let side = self.dry_run.as_mut().and_then(|dry_run| dry_run.side.as_mut());
        side.ok_or_else(|| Error::internal("a dry run has no second connection"))?.execute_all(statements)
    }

    /// Also those that a killed run has left.
    fn drop_dry_run_tables(&mut self) -> Result<()> {
        for name in self.table_names()?.iter().filter(|name| name.starts_with(SCRATCH_PREFIX)) {
            self.execute(&format!("DROP TABLE IF EXISTS {}", TableName::plain(name).sql()))?;
        }
        Ok(())
    }

    /// Refuses a statement that would commit, or be committed.
    pub(super) fn check_dry_run(&self, sql: &str) -> Result<()> {
        let Some(dry_run) = &self.dry_run else { return Ok(()) };
        if dry_run.has_ended {
            return Err(Error::Database("the database has ended the dry run's transaction".to_owned()));
        }
        let is_ddl = ["CREATE", "ALTER", "DROP", "TRUNCATE"].iter().any(|verb| sql.starts_with(verb));
        if is_ddl && dry_run.side.is_some() {
            return Err(ddl_refusal("create or alter a table"));
        }
        Ok(())
    }

    pub(super) fn begin_dry_step(&mut self) -> Result<()> {
        self.check_dry_run("")?;
        self.connection.execute("SAVEPOINT xmlstage_step").map(drop)
    }

    pub(super) fn end_dry_step(&mut self, commit: bool) -> Result<()> {
        let undone = if commit { Ok(0) } else { self.connection.execute("ROLLBACK TO SAVEPOINT xmlstage_step") };
        let ended = undone.and_then(|_| self.connection.execute("RELEASE SAVEPOINT xmlstage_step"));
        if let Some(dry_run) = &mut self.dry_run {
            dry_run.has_ended |= ended.is_err();
        }
        ended.map(drop)
    }

    /// The lock's holder may be waiting for what this transaction has written, so it waits only with nothing written.
    pub(super) fn lock_feed_for_dry_run(&mut self, name: &str, key: i64) -> Result<()> {
        let Some(dry_run) = &mut self.dry_run else { return Err(Error::internal("no dry run is under way")) };
        if dry_run.feed_locks.contains(&key) {
            return Ok(());
        }
        if !self.connection.lock(key, false)? {
            if dry_run.is_prepared || !dry_run.feed_locks.is_empty() {
                return Err(Error::Database(format!("another run is busy with the feed {name}; try again")));
            }
            dry_run.has_ended = true;
            self.connection.end(false)?;
            self.connection.lock(key, true)?;
            self.connection.begin()?;
            dry_run.has_ended = false;
        }
        dry_run.feed_locks.insert(key);
        Ok(())
    }
}
