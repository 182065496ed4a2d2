//! Traces the database's refusal of a statement to the row at fault, by halving the rows that the statement takes.
//! That is done only on a second try, since the first should cost nothing for it.

use crate::error::{Error, Result};
use crate::problem::{Position, Violation};
use crate::sql::db::Db;
use crate::value::ColumnType::BigInt;

/// The rows that a statement takes.
pub struct Origin<'a> {
    /// `FROM … WHERE …` for them.
    pub rows: String,
    /// SQL for a row's number, there and in the statement, and for its line.
    pub number: &'a str,
    pub line: &'a str,
    pub path: &'a str,
    /// The table that they are bound for.
    pub table: String,
    /// The rows may refer to each other.
    pub is_order_sensitive: bool,
    /// A refusal is to be traced.
    pub is_traced: bool,
}

impl Origin<'_> {
    pub fn refusal(&self, reason: &str, line: u64) -> Error {
        let violation = Violation::new("database", format!("{reason} (for {})", self.table));
        Error::RefusedRow(Box::new(violation.at(Position { line, column: 0 }, self.path)))
    }
}

/// Runs a statement, and returns how many rows it wrote. `statement` takes a further condition, which starts with AND.
pub fn execute(db: &mut Db, origin: &Origin<'_>, statement: impl Fn(&str) -> String) -> Result<u64> {
    if !origin.is_traced {
        return db.execute(&statement(""));
    }
    let reason = match db.try_writing(|db| db.execute(&statement("")))? {
        Ok(count) => return Ok(count),
        Err(reason) => reason,
    };
    let Origin { rows, number, line, .. } = origin;
    let ends = db.fetch(&format!("SELECT min({number}), max({number}) {rows}"), &[BigInt, BigInt])?;
    let Some((mut first, mut last)) = ends.first().map(|ends| (ends.integer(0), ends.integer(1))) else {
        return Err(Error::Data(reason));
    };
    let mut write =
        |first: i64, last: i64| db.attempt(&[statement(&format!(" AND {number} BETWEEN {first} AND {last}"))]);
    // What goes through stays, so that a row which clashes with an earlier one is refused in its turn.
    while first < last {
        let middle = first.midpoint(last);
        match write(first, middle)? {
            Some(_) => last = middle,
            None => first = middle + 1,
        }
    }
    let Some(own_reason) = write(first, last)? else { return Err(Error::Data(reason)) };
    // A row that refers to a later one is refused by itself, though it is not at fault.
    if origin.is_order_sensitive && own_reason != reason {
        return Err(Error::Data(reason));
    }
    let line = db.integer(&format!("SELECT {line} {rows} AND {number} = {first}"))?.unwrap_or(0).unsigned_abs();
    Err(origin.refusal(&own_reason, line))
}

/// The error of a tracing pass, unless it says less than the refusal that it was to trace.
pub fn more_telling(traced: Error, refusal: String) -> Error {
    if traced.is_transient() || matches!(traced, Error::RefusedRow(_)) { traced } else { Error::Data(refusal) }
}
