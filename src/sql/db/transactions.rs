//! Transactions, savepoints and snapshots.

use super::Db;
use crate::error::{Error, Result};
use crate::sql::Sql;

impl Db {
    /// Runs `work` in a transaction, and commits if `work` succeeds. A nested call joins the open transaction.
    pub fn transaction<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.transaction_if(work, |_| true)
    }

    /// Like [`Self::transaction`], but also rolls back if `keep` returns false.
    pub fn transaction_if<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T>,
        keep: impl FnOnce(&T) -> bool,
    ) -> Result<T> {
        if self.in_transaction {
            return work(self);
        }
        tracing::debug!("BEGIN");
        if self.is_dry_run() {
            self.begin_dry_run_savepoint()?;
        } else {
            self.connection.begin()?;
        }
        self.in_transaction = true;
        let outcome = work(self);
        self.in_transaction = false;
        let commit = outcome.as_ref().is_ok_and(keep);
        tracing::debug!("{}", if commit { "COMMIT" } else { "ROLLBACK" });
        let ended = if self.is_dry_run() { self.end_dry_run_savepoint(commit) } else { self.connection.end(commit) };
        outcome.and_then(|value| ended.map(|()| value))
    }

    /// Runs `work` under a savepoint of the open transaction, and rolls back to it if `keep` returns false.
    pub fn with_savepoint<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T>,
        keep: impl FnOnce(&T) -> bool,
    ) -> Result<T> {
        let savepoint = self.engine.savepoint("xmlstage");
        self.execute(&savepoint.create)?;
        let outcome = work(self)?;
        if !keep(&outcome) {
            self.execute(&savepoint.rollback)?;
        }
        self.execute(&savepoint.release).map(|_| outcome)
    }

    /// Like [`Self::try_writing`] for a list of statements. Returns the database's message if it refuses a value.
    pub fn try_execute_all(&mut self, statements: &[Sql]) -> Result<Option<String>> {
        Ok(self.try_writing(|db| db.execute_all(statements))?.err())
    }

    /// Runs `work` in the open transaction. If the database refuses a value, undoes `work` and returns the message.
    pub fn try_writing<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<Result<T, String>> {
        let run = |db: &mut Self| match work(db) {
            Err(Error::Data(reason)) => Ok(Err(reason)),
            other => other.map(Ok),
        };
        self.with_savepoint(run, Result::is_ok)
    }

    /// The violation of a deferred constraint that would fail the open transaction's commit, if the engine can tell.
    pub fn deferred_constraint_violation(&mut self) -> Result<Option<String>> {
        match self.engine.session().check_deferred_constraints {
            Some(check) => self.try_execute_all(&[Sql::of(check)]),
            None => Ok(None),
        }
    }

    /// Runs a transaction whose commit need not survive a server crash until a later transaction commits.
    pub fn async_commit_transaction<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.transaction(|db| {
            db.execute_optional(db.engine.session().commit_asynchronously)?;
            work(db)
        })
    }

    /// Runs `work` on a consistent snapshot of the database.
    pub fn snapshot<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        for sql in self.engine.session().begin_snapshot {
            self.execute(&Sql::of(sql))?;
        }
        // After an error the connection may be in the middle of a long result, and is of no further use.
        let value = work(self)?;
        self.execute(&sql!("ROLLBACK")).map(|_| value)
    }

    /// Runs DDL, atomically if the engine supports that.
    pub fn change_schema(&mut self, statements: &[Sql]) -> Result<()> {
        match statements {
            [] => Ok(()),
            _ if self.engine.capabilities().has_transactional_ddl => self.transaction(|db| db.execute_all(statements)),
            _ => self.execute_all(statements),
        }
    }
}
