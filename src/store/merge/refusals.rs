//! Traces the database's refusal of a statement to the row at fault, by bisecting the rows that the statement writes.
//! Tracing happens only on a second attempt, so that the first pays nothing for it.

use crate::error::{Error, Result};
use crate::problem::{Position, Violation};
use crate::shape::plan::{ColumnId, TablePlan};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::value::ColumnType::BigInt;

pub enum RowPaths<'a> {
    Fixed(String),
    /// The paths of a table's rows, or of their values for a column.
    OfTable(&'a TablePlan, Option<ColumnId>),
}

/// The rows that a statement reads its values from.
pub struct StatementRows<'a> {
    /// `FROM … WHERE …` for the rows.
    pub rows: Sql,
    /// A row's number, both in `rows` and in the statement.
    pub number: Sql,
    /// A row's line in its file.
    pub line: Sql,
    /// A row's number for [`TablePlan::path_at`].
    pub place: Sql,
    pub path: RowPaths<'a>,
    /// The table that the statement writes.
    pub table: String,
    /// Whether the rows may refer to each other.
    pub is_order_sensitive: bool,
    /// Whether a refusal is to be traced.
    pub is_traced: bool,
}

impl StatementRows<'_> {
    pub fn refusal(&self, reason: &str, line: u64, place: Option<i64>) -> Error {
        let path = match &self.path {
            RowPaths::Fixed(path) => path,
            RowPaths::OfTable(table, column) => table.path_at(place, *column),
        };
        let violation = Violation::new("database", format!("{reason} (for {})", self.table));
        Error::RefusedRow(Box::new(violation.at(Position { line, column: 0 }, path)))
    }
}

/// Runs a statement, and returns how many rows it wrote. `statement` takes a filter that is empty or starts with AND.
pub fn execute(db: &mut Db, origin: &StatementRows<'_>, statement: impl Fn(&Sql) -> Sql) -> Result<u64> {
    let unfiltered = statement(&Sql::default());
    if !origin.is_traced {
        return db.execute(&unfiltered);
    }
    let reason = match db.try_writing(|db| db.execute(&unfiltered))? {
        Ok(count) => return Ok(count),
        Err(reason) => reason,
    };
    let StatementRows { rows, number, line, place, .. } = origin;
    let bounds = db.fetch(&sql!("SELECT min({number}), max({number}) {rows}", number, rows), &[BigInt, BigInt])?;
    let Some(bounds) = bounds.first() else { return Err(Error::Data(reason)) };
    // With no rows both bounds are NULL, and any range will do.
    let mut first = bounds.get(0).as_integer().unwrap_or(0);
    let mut last = bounds.get(1).as_integer().unwrap_or(0);
    let mut write = |first: i64, last: i64| {
        db.try_execute_all(&[statement(&sql!(" AND {number} BETWEEN {first} AND {last}", number, first, last))])
    };
    // Accepted rows stay, so that a row which conflicts with an earlier one is refused in its turn.
    while first < last {
        let middle = first.midpoint(last);
        match write(first, middle)? {
            Some(_) => last = middle,
            None => first = middle + 1,
        }
    }
    let Some(row_reason) = write(first, last)? else { return Err(Error::Data(reason)) };
    // A row that refers to a later one is refused when written alone, though it is not at fault.
    if origin.is_order_sensitive && row_reason != reason {
        return Err(Error::Data(reason));
    }
    let mut of_row =
        |value: &Sql| db.integer(&sql!("SELECT {value} {rows} AND {number} = {first}", value, rows, number, first));
    // Line 0 means that the line is unknown.
    Err(origin.refusal(&row_reason, of_row(line)?.map_or(0, i64::unsigned_abs), of_row(place)?))
}

/// Returns the error of a tracing pass, unless that says less than the refusal which the pass was to trace.
pub fn prefer_located_error(traced: Error, refusal: String) -> Error {
    if traced.is_transient() || matches!(traced, Error::RefusedRow(_)) { traced } else { Error::Data(refusal) }
}
