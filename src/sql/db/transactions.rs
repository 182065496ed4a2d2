//! Transactions, savepoints and snapshots.

use super::Db;
use crate::error::{Error, Result};

impl Db {
    /// Commits what `work` did if it succeeds. Within another transaction it just joins in.
    pub fn transaction<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.transaction_if(work, |_| true)
    }

    /// Like [`Self::transaction`], but `keep` may still have it rolled back.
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
            self.begin_dry_step()?;
        } else {
            self.connection.begin()?;
        }
        self.in_transaction = true;
        let outcome = work(self);
        self.in_transaction = false;
        let commit = outcome.as_ref().is_ok_and(keep);
        tracing::debug!("{}", if commit { "COMMIT" } else { "ROLLBACK" });
        let ended = if self.is_dry_run() { self.end_dry_step(commit) } else { self.connection.end(commit) };
        outcome.and_then(|value| ended.map(|()| value))
    }

    /// Within a transaction, undoes what `work` did unless `keep` says otherwise.
    pub fn tentatively<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T>,
        keep: impl FnOnce(&T) -> bool,
    ) -> Result<T> {
        self.execute("SAVEPOINT xmlstage")?;
        let outcome = work(self)?;
        if !keep(&outcome) {
            self.execute("ROLLBACK TO SAVEPOINT xmlstage")?;
        }
        self.execute("RELEASE SAVEPOINT xmlstage").map(|_| outcome)
    }

    /// Within a transaction, runs all the statements or, if the database refuses a value, none. Returns its reason.
    pub fn attempt(&mut self, statements: &[String]) -> Result<Option<String>> {
        Ok(self.try_writing(|db| db.execute_all(statements))?.err())
    }

    /// Within a transaction, keeps what `work` did or, if the database refuses a value, gives its reason.
    pub fn try_writing<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<Result<T, String>> {
        let run = |db: &mut Self| match work(db) {
            Err(Error::Data(reason)) => Ok(Err(reason)),
            other => other.map(Ok),
        };
        self.tentatively(run, Result::is_ok)
    }

    /// Within a transaction, why its deferred constraints would refuse the commit, where the engine can tell.
    pub fn deferred_refusal(&mut self) -> Result<Option<String>> {
        match self.engine.check_deferred_constraints() {
            Some(check) => self.attempt(&[check.to_owned()]),
            None => Ok(None),
        }
    }

    /// A transaction that need not outlast a crash of the server until a later one commits.
    pub fn async_commit_transaction<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.transaction(|db| {
            db.execute_any(db.engine.commit_asynchronously())?;
            work(db)
        })
    }

    /// Runs `work` on one unchanging view of the database.
    pub fn snapshot<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        for sql in self.engine.begin_snapshot() {
            self.execute(sql)?;
        }
        // After an error the connection may be in the middle of a long result, and is of no further use.
        let value = work(self)?;
        self.execute("ROLLBACK").map(|_| value)
    }

    /// Runs DDL, all at once where the engine can.
    pub fn change_schema(&mut self, statements: &[String]) -> Result<()> {
        match statements {
            [] => Ok(()),
            _ if self.engine.abilities().has_transactional_ddl => self.transaction(|db| db.execute_all(statements)),
            _ => self.execute_all(statements),
        }
    }
}
