//! What a sync knows of a source besides its rows: which keys were read, and how to identify a row in a message.

use std::ops::Range;

use crate::problem::{Position, Problem, Quoted};
use crate::store::ledger::watermarks::NewMark;
use crate::value::{Spool, Value};

/// The rows that a sync has read for one table of the plan.
#[derive(Default)]
pub struct Extract {
    /// The source's name, for messages.
    pub label: String,
    /// Rows are numbered through the whole load. A row's number serves as its key, its line and its ordinal.
    pub lines: Range<u64>,
    /// The source columns that identify a row in a message.
    pub identifying_columns: Vec<String>,
    /// The keys in the audit table, without their constant columns, if only those keys were read.
    pub logged: Option<Spool>,
    /// The audit table's new watermark.
    pub mark: Option<NewMark>,
    /// The source has no rows, within the window or before it.
    pub is_empty: bool,
    pub log: LogState,
}

/// How an audit table relates to its stored watermark.
#[derive(Debug, Clone, Copy, Default)]
pub enum LogState {
    #[default]
    Continued,
    Empty,
    /// The audit table ends before the watermark.
    Restarted,
}

/// Replaces a problem's line by the key of its row.
pub fn locate_by_key<'a>(problem: &mut Problem, key: impl Iterator<Item = (&'a str, Value<'a>)>) {
    let parts = key.map(|(name, value)| match value {
        Value::Null => format!("{name} is NULL"),
        Value::Text(text) => format!("{name} = {}", Quoted(text)),
        other => format!("{name} = {other}"),
    });
    problem.violation.message += &format!(", in the row where {}", parts.collect::<Vec<_>>().join(" and "));
    problem.position = Position::default();
}
