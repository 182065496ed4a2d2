//! What a sync knows of a source besides its rows: which keys it looked at, and how to name a row.

use std::ops::Range;

use crate::problem::{Position, Problem, Quoted};
use crate::store::ledger::watermarks::NewMark;
use crate::value::{Spool, Value};

/// The rows that a sync has read for one table of the plan.
#[derive(Default)]
pub struct Extract {
    /// The source's name, for messages.
    pub label: String,
    /// Its rows are numbered through the whole load. That number is their key, their line and their ordinal.
    pub lines: Range<u64>,
    /// The source's columns that tell a person which row is meant.
    pub naming: Vec<String>,
    /// If only the keys in an audit table were read: those keys, less their constant columns.
    pub logged: Option<Spool>,
    /// The audit table's new mark.
    pub mark: Option<NewMark>,
    /// The source has no rows, within the window or before it.
    pub is_empty: bool,
    pub log: LogState,
}

/// How an audit table stands to its stored mark.
#[derive(Debug, Clone, Copy, Default)]
pub enum LogState {
    #[default]
    Continued,
    Empty,
    /// It ends before the mark.
    Restarted,
}

/// Puts a row's key in the place of its line.
pub fn name_row<'a>(problem: &mut Problem, key: impl Iterator<Item = (&'a str, Value<'a>)>) {
    let parts = key.map(|(name, value)| match value {
        Value::Null => format!("{name} is NULL"),
        Value::Text(text) => format!("{name} = {}", Quoted(text)),
        other => format!("{name} = {other}"),
    });
    problem.violation.message += &format!(", in the row where {}", parts.collect::<Vec<_>>().join(" and "));
    problem.position = Position::default();
}
