//! SQL fragments that the journal's modules share.

use std::ops::RangeInclusive;

use crate::sql::engine::Engine;
use crate::sql::{Fragment, Ident, Sql};
use crate::table::StoredColumn;
use crate::value::ColumnType;

/// `BETWEEN first AND last`
pub fn between(range: &RangeInclusive<i64>) -> Sql {
    sql!("BETWEEN {} AND {}", range.start(), range.end())
}

/// `alias."column"`
pub fn qualified(alias: impl Fragment, column: &str) -> Sql {
    sql!("{alias}.{}", Ident(column), alias)
}

/// Returns the `SELECT` clause that reads columns of `alias`, and the types of the results.
pub fn select(engine: &dyn Engine, alias: &'static str, columns: &[&StoredColumn]) -> (Sql, Vec<ColumnType>) {
    let outputs = Sql::list(columns.iter().map(|column| engine.read(&qualified(alias, &column.name), column)));
    (sql!("SELECT {outputs}", outputs), columns.iter().map(|column| column.column_type).collect())
}
