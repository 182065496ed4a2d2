//! Runs an undo's statements, and checks that each has changed the rows that it was meant to.
//!
//! A unique index or a self-referencing foreign key may require rows to be written in a certain order. The order is
//! not computed: a refused statement is bisected, and the refused slices are retried after the others.

use std::ops::RangeInclusive;

use crate::error::{Error, Result};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::journal::fragments::between;
use crate::table::TableName;

pub struct UndoStatement<'a> {
    pub table: TableName,
    /// Builds the SQL for a slice, given as ` AND …` on the copies `j`. The argument is empty for the whole statement.
    pub build: Box<dyn Fn(&Sql) -> Sql + 'a>,
    /// The range of the copies' numbers, if the statement may be bisected.
    pub numbers: Option<RangeInclusive<i64>>,
    pub check: Verification,
}

/// How to tell that no trigger, rule or policy has ignored a write. The SQL is `FROM … WHERE …`, to which the
/// condition of a slice is appended.
pub enum Verification {
    /// Selects the rows that should have been deleted.
    NotRemoved(Sql),
    /// Selects the copies whose rows do not have their old values.
    NotRestored(Sql),
    /// Selects the copies that must each insert a row, in a table whose rows cannot be found again.
    RowCount(Sql),
    /// A later statement is verified instead, or the target is a view that neither identifies rows nor counts them.
    None,
}

impl UndoStatement<'_> {
    /// Creates a statement that is never bisected.
    pub fn whole(table: &TableName, statement: Sql, check: Verification) -> Self {
        Self { table: table.clone(), build: Box::new(move |_| statement.clone()), numbers: None, check }
    }

    /// Deletes the rows of a table that meet a condition.
    pub fn delete(table: &TableName, condition: &Sql) -> Self {
        let rows = sql!("FROM {table} WHERE {condition}", table, condition);
        Self::whole(table, sql!("DELETE {rows}", rows), Verification::NotRemoved(rows))
    }

    fn verify(&self, db: &mut Db, slice: &Sql, written: u64) -> Result<()> {
        let (rows, expected, verb) = match &self.check {
            Verification::NotRemoved(rows) => (rows, 0, "removed"),
            Verification::NotRestored(rows) => (rows, 0, "restored"),
            Verification::RowCount(rows) => (rows, written, "restored"),
            Verification::None => return Ok(()),
        };
        let missed @ 1.. = count(db, &sql!("{rows}{slice}", rows, slice))?.saturating_sub(expected) else {
            return Ok(());
        };
        let rows = if missed == 1 { "row" } else { "rows" };
        Err(Error::Usage(format!("a trigger or a policy keeps {missed} {rows} of {} from being {verb}", self.table)))
    }
}

/// `rows` is `FROM … WHERE …`.
pub fn count(db: &mut Db, rows: &Sql) -> Result<u64> {
    db.count(&sql!("SELECT count(*) {rows}", rows))
}

struct StatementSlice {
    /// An index into the queue's statements.
    statement: usize,
    numbers: Option<RangeInclusive<i64>>,
}

impl StatementSlice {
    fn condition(&self) -> Sql {
        Sql::of(self.numbers.as_ref().map(|numbers| sql!(" AND j._undo_row {}", between(numbers))))
    }

    fn halves(&self) -> Option<[Self; 2]> {
        let (first, last) = self.numbers.clone().filter(|numbers| numbers.start() < numbers.end())?.into_inner();
        let middle = first.midpoint(last - 1).min(last - 1);
        let halves = [first..=middle, middle + 1..=last];
        Some(halves.map(|numbers| Self { statement: self.statement, numbers: Some(numbers) }))
    }
}

/// Statements, and the slices of them that have not succeeded yet.
pub struct StatementQueue<'a> {
    statements: Vec<UndoStatement<'a>>,
    /// A stack: the last slice is tried first.
    pending: Vec<StatementSlice>,
    /// The database's reason for the last slice that it refused in the last round.
    refusal: Option<String>,
    /// The number of affected rows, as the database reports it.
    pub rows_written: u64,
}

impl<'a> StatementQueue<'a> {
    pub fn new(statements: Vec<UndoStatement<'a>>) -> Self {
        let whole = |index: usize| StatementSlice { statement: index, numbers: statements[index].numbers.clone() };
        let pending = (0..statements.len()).rev().map(whole).collect();
        Self { statements, pending, refusal: None, rows_written: 0 }
    }

    pub fn is_done(&self) -> bool {
        self.pending.is_empty()
    }

    /// Tries each pending slice once, and returns whether any succeeded. The next round runs in the reverse order.
    pub fn run_round(&mut self, db: &mut Db) -> Result<bool> {
        let mut refused = Vec::new();
        let mut has_advanced = false;
        self.refusal = None;
        while let Some(slice) = self.pending.pop() {
            let statement = &self.statements[slice.statement];
            let condition = slice.condition();
            let write = db.engine.failing_on_conflict(db, &statement.table, (statement.build)(&condition))?;
            match (db.try_writing(|db| db.execute(&write))?, slice.halves()) {
                (Ok(written), _) => {
                    statement.verify(db, &condition, written)?;
                    self.rows_written += written;
                    has_advanced = true;
                }
                (Err(_), Some(halves)) => self.pending.extend(halves),
                (Err(reason), None) => {
                    refused.push(slice);
                    self.refusal = Some(reason);
                }
            }
        }
        self.pending = refused;
        Ok(has_advanced)
    }

    /// Fails with the database's reason if any slice was refused in the last round.
    pub fn check_done(&self) -> Result<()> {
        self.refusal.clone().map_or(Ok(()), |reason| Err(Error::Data(reason)))
    }
}

/// Runs a statement to completion, and returns the number of rows written.
pub fn run(db: &mut Db, statement: UndoStatement<'_>) -> Result<u64> {
    let mut queue = StatementQueue::new(vec![statement]);
    while queue.run_round(db)? {}
    queue.check_done().map(|()| queue.rows_written)
}
