//! Runs an undo's statements, and checks that each has changed the rows that it was meant to.
//!
//! Rows may have to go in some order, for a unique index or a foreign key of a table to itself. That order is not worked
//! out: what the database refuses is halved, and tried again once the rest has gone through.

use std::ops::RangeInclusive;

use crate::error::{Error, Result};
use crate::shape::table::TableName;
use crate::sql::db::Db;

/// Where a statement or its check takes a further condition on the copies `j`. No name can hold this character.
pub const MORE: &str = "\0";

pub struct Statement {
    pub table: TableName,
    pub sql: String,
    /// The numbers of its copies, if it may be cut into pieces at [`MORE`].
    pub numbers: Option<RangeInclusive<i64>>,
    pub check: Check,
}

/// How to tell that no trigger, rule or policy has ignored a write. Each holds `FROM … WHERE …`.
pub enum Check {
    /// The rows that are still there.
    NotRemoved(String),
    /// The copies whose rows do not have their old values.
    NotRestored(String),
    /// The copies that must each give a row, where a row cannot be found again.
    RowCount(String),
    /// A later statement is checked in its place, or its view neither identifies rows nor counts them.
    None,
}

impl Statement {
    /// Deletes the rows of a table that meet a condition.
    pub fn delete(table: &TableName, condition: &str) -> Self {
        let rows = format!("FROM {} WHERE {condition}", table.sql());
        Self { table: table.clone(), sql: format!("DELETE {rows}"), numbers: None, check: Check::NotRemoved(rows) }
    }

    fn verify(&self, db: &mut Db, more: &str, written: u64) -> Result<()> {
        let (rows, done, verb) = match &self.check {
            Check::NotRemoved(rows) => (rows, 0, "removed"),
            Check::NotRestored(rows) => (rows, 0, "restored"),
            Check::RowCount(rows) => (rows, written, "restored"),
            Check::None => return Ok(()),
        };
        match count(db, &rows.replace(MORE, more))?.saturating_sub(done) {
            0 => Ok(()),
            missed => Err(ignored(&self.table.to_string(), missed, verb)),
        }
    }
}

/// `rows` is `FROM … WHERE …`.
pub fn count(db: &mut Db, rows: &str) -> Result<u64> {
    let count = db.integer(&format!("SELECT count(*) {rows}"))?;
    count.map(i64::unsigned_abs).ok_or_else(|| Error::internal("a count gave no number"))
}

/// The refusal for rows that the database has left as they were.
pub fn ignored(table: &str, count: u64, verb: &str) -> Error {
    let rows = if count == 1 { "row" } else { "rows" };
    Error::Usage(format!("a trigger or a policy keeps {count} {rows} of {table} from being {verb}"))
}

struct Piece {
    /// An index into the queue's statements.
    statement: usize,
    numbers: Option<RangeInclusive<i64>>,
}

impl Piece {
    fn condition(&self) -> String {
        let between = |numbers: &RangeInclusive<i64>| {
            format!(" AND j._undo_row BETWEEN {} AND {}", numbers.start(), numbers.end())
        };
        self.numbers.as_ref().map(between).unwrap_or_default()
    }

    fn halves(&self) -> Option<[Self; 2]> {
        let (first, last) = self.numbers.clone().filter(|numbers| numbers.start() < numbers.end())?.into_inner();
        let middle = first.midpoint(last - 1).min(last - 1);
        let halves = [first..=middle, middle + 1..=last];
        Some(halves.map(|numbers| Self { statement: self.statement, numbers: Some(numbers) }))
    }
}

/// Statements, and the pieces of them that have yet to go through.
pub struct Queue {
    statements: Vec<Statement>,
    /// The last one is tried first.
    pending: Vec<Piece>,
    /// The database's reason for the last piece that it refused in the last round.
    refusal: Option<String>,
    /// As the database counts them.
    pub rows_written: u64,
}

impl Queue {
    pub fn new(db: &mut Db, mut statements: Vec<Statement>) -> Result<Self> {
        let mut pending = Vec::new();
        for (index, statement) in statements.iter_mut().enumerate().rev() {
            statement.sql = db.engine.failing_on_conflict(db, &statement.table, std::mem::take(&mut statement.sql))?;
            pending.push(Piece { statement: index, numbers: statement.numbers.clone() });
        }
        Ok(Self { statements, pending, refusal: None, rows_written: 0 })
    }

    pub fn is_done(&self) -> bool {
        self.pending.is_empty()
    }

    /// Tries all that is pending once, and returns whether any of it went through. The next round goes the other way.
    pub fn advance(&mut self, db: &mut Db) -> Result<bool> {
        let mut refused = Vec::new();
        let mut has_advanced = false;
        self.refusal = None;
        while let Some(piece) = self.pending.pop() {
            let statement = &self.statements[piece.statement];
            let more = piece.condition();
            match (db.try_writing(|db| db.execute(&statement.sql.replace(MORE, &more)))?, piece.halves()) {
                (Ok(written), _) => {
                    statement.verify(db, &more, written)?;
                    self.rows_written += written;
                    has_advanced = true;
                }
                (Err(_), Some(halves)) => self.pending.extend(halves),
                (Err(reason), None) => {
                    refused.push(piece);
                    self.refusal = Some(reason);
                }
            }
        }
        self.pending = refused;
        Ok(has_advanced)
    }

    /// Fails with the database's reason if it has refused anything in the last round.
    pub fn check_done(&self) -> Result<()> {
        self.refusal.clone().map_or(Ok(()), |reason| Err(Error::Data(reason)))
    }
}

/// Runs a statement to its end, and returns how many rows it wrote.
pub fn run(db: &mut Db, statement: Statement) -> Result<u64> {
    let mut queue = Queue::new(db, vec![statement])?;
    while queue.advance(db)? {}
    queue.check_done().map(|()| queue.rows_written)
}
