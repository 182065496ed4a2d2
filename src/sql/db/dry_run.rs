//! A connection whose every write is rolled back.
//!
//! The whole run is one transaction, and each inner transaction is a savepoint. On an engine where DDL commits, a
//! second connection creates the scratch tables, and all other DDL is refused.

use std::collections::HashSet;

use super::{Db, Lock};
use crate::error::{Error, Result};
use crate::interrupt::Interrupt;
use crate::sql::{Ident, Sql};
use crate::table::TableName;

const SCRATCH_PREFIX: &str = "xmlstage_trial_";
const SAVEPOINT_NAME: &str = "xmlstage_step";

#[derive(Default)]
pub(super) struct DryRun {
    /// Creates the scratch tables, on an engine whose DDL is not transactional.
    ddl_connection: Option<Box<Db>>,
    /// The keys of the feed locks, which are held until the run ends, like the row locks.
    feed_locks: HashSet<i64>,
    /// The transaction holds the ledger's migrations, so it cannot be restarted even before any feed is locked.
    has_migrated: bool,
    /// The ledger's tables were committed for this run alone, and are dropped at its end.
    has_temporary_ledger: bool,
    /// The database has rolled back the whole transaction, so any further write would be committed.
    has_ended: bool,
}

/// The error for DDL that a dry run cannot roll back. `action` completes "the load would".
pub fn ddl_refusal(action: &str) -> Error {
    Error::Usage(format!(
        "the load would {action}, which this database cannot roll back, so there can be no dry run; \
         xmlstage check validates the files without a database"
    ))
}

fn is_ddl(sql: &Sql) -> bool {
    ["CREATE", "ALTER", "DROP", "TRUNCATE"].iter().any(|keyword| sql.strip_keyword(keyword).is_some())
}

impl Db {
    /// From here on, nothing that this connection writes is kept.
    pub fn begin_dry_run(&mut self) -> Result<()> {
        let mut ddl_connection = None;
        if !self.engine.capabilities().has_transactional_ddl {
            self.lock(Lock::DryRunTables)?;
            self.drop_dry_run_tables()?;
            ddl_connection = self.url.as_ref().map(Self::connect).transpose()?.map(Box::new);
        }
        self.connection.begin()?;
        self.dry_run = Some(DryRun { ddl_connection, ..DryRun::default() });
        Ok(())
    }

    /// Begins a dry run in which `migrate` creates the ledger. The caller holds the ledger's lock.
    pub fn begin_dry_run_with(&mut self, migrate: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.begin_dry_run()?;
        migrate(self)?;
        self.dry_run_state()?.has_migrated = true;
        Ok(())
    }

    /// Begins a dry run on an engine whose DDL commits, with a ledger that has only its first `version` migrations. The
    /// caller holds the ledger's lock.
    ///
    /// The missing tables are created, but `xmlstage_migrations` does not say so. Other processes therefore wait for
    /// the lock, and the next run that migrates takes over whatever empty tables are left.
    pub fn begin_dry_run_with_missing_tables(&mut self, version: usize) -> Result<()> {
        let pending = self.engine.migration_statements().skip(version).flatten();
        let unrecorded = pending.filter(|statement| !statement.as_str().contains("xmlstage_migrations"));
        let (definitions, writes): (Vec<Sql>, Vec<Sql>) = unrecorded.partition(is_ddl);
        self.execute_all(&definitions)?;
        self.begin_dry_run_with(|db| db.execute_all(&writes))?;
        self.dry_run_state()?.has_temporary_ledger = version == 0;
        Ok(())
    }

    fn dry_run_state(&mut self) -> Result<&mut DryRun> {
        self.dry_run.as_mut().ok_or_else(|| Error::internal("no dry run is under way"))
    }

    pub fn end_dry_run(mut self) -> Result<()> {
        self.connection.end(false)?;
        let Some(dry_run) = self.dry_run.take() else { return Ok(()) };
        // An interrupted run cleans up too.
        self.interrupt = Interrupt::default();
        if dry_run.ddl_connection.is_some() {
            self.drop_dry_run_tables()?;
        }
        if dry_run.has_temporary_ledger {
            for name in self.engine.ledger_tables() {
                self.execute(&sql!("DROP TABLE IF EXISTS {name}", name))?;
            }
        }
        Ok(())
    }

    pub fn is_dry_run(&self) -> bool {
        self.dry_run.is_some()
    }

    /// Whether this is a dry run on an engine where DDL would commit the transaction.
    pub fn refuses_ddl(&self) -> bool {
        self.dry_run.as_ref().is_some_and(|dry_run| dry_run.ddl_connection.is_some())
    }

    /// The name of a scratch table with this definition, which is dropped when the dry run ends.
    pub fn dry_run_table_name(definition: &str) -> TableName {
        TableName::plain(&format!("{SCRATCH_PREFIX}{}", &blake3::hash(definition.as_bytes()).to_hex()[..16]))
    }

    /// Creates a table named by [`Self::dry_run_table_name`], through the second connection.
    pub fn create_dry_run_table(&mut self, statements: &[Sql]) -> Result<()> {
        let connection = self.dry_run_state()?.ddl_connection.as_mut();
        connection.ok_or_else(|| Error::internal("a dry run has no second connection"))?.execute_all(statements)
    }

    /// Drops all dry-run scratch tables, including any that a killed run left behind.
    fn drop_dry_run_tables(&mut self) -> Result<()> {
        for name in self.table_names()?.iter().filter(|name| name.starts_with(SCRATCH_PREFIX)) {
            self.execute(&sql!("DROP TABLE IF EXISTS {}", Ident(name)))?;
        }
        Ok(())
    }

    /// Fails if the dry run's transaction has ended, since a write would then be committed.
    pub(super) fn check_dry_run_is_open(&self) -> Result<()> {
        if self.dry_run.as_ref().is_some_and(|dry_run| dry_run.has_ended) {
            return Err(Error::Database("the database has ended the dry run's transaction".to_owned()));
        }
        Ok(())
    }

    /// Refuses a statement that would commit the dry run, or be committed itself.
    pub(super) fn check_dry_run_statement(&self, sql: &Sql) -> Result<()> {
        self.check_dry_run_is_open()?;
        if self.refuses_ddl() && is_ddl(sql) {
            return Err(ddl_refusal("create or alter a table"));
        }
        Ok(())
    }

    pub(super) fn begin_dry_run_savepoint(&mut self) -> Result<()> {
        self.check_dry_run_is_open()?;
        self.connection.execute(self.engine.savepoint(SAVEPOINT_NAME).create.as_str()).map(drop)
    }

    pub(super) fn end_dry_run_savepoint(&mut self, commit: bool) -> Result<()> {
        let savepoint = self.engine.savepoint(SAVEPOINT_NAME);
        let rolled_back = if commit { Ok(0) } else { self.connection.execute(savepoint.rollback.as_str()) };
        let ended = rolled_back.and_then(|_| self.connection.execute(savepoint.release.as_str()));
        self.dry_run_state()?.has_ended |= ended.is_err();
        ended.map(drop)
    }

    /// Waits for a feed's lock only if nothing is written yet, since its holder may be waiting for this run's rows.
    pub(super) fn lock_feed_for_dry_run(&mut self, name: &str, key: i64) -> Result<()> {
        let Some(dry_run) = &mut self.dry_run else { return Err(Error::internal("no dry run is under way")) };
        if dry_run.feed_locks.contains(&key) {
            return Ok(());
        }
        if !self.connection.lock(key, false)? {
            if dry_run.has_migrated || !dry_run.feed_locks.is_empty() {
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
