//! What a merge does: which main tables it writes, from which staged rows, and how.
//! The default plan and a written one come to the same shape, and one engine runs both.

mod default;
mod route;

pub use default::{default_plan, default_table};
pub use route::{Field, Route, Selector, Step, Test};

use crate::db::{TableName, TableSpec};
use crate::value::ColumnType;

/// Each table stands after those that it rests on.
#[derive(Debug, Default)]
pub struct Plan {
    pub tables: Vec<TablePlan>,
}

#[derive(Debug)]
pub struct TablePlan {
    pub spec: TableSpec,
    pub mode: Mode,
    pub columns: Vec<ColumnPlan>,
    /// Each place in the documents that rows come from, with a source for each column.
    pub inputs: Vec<Input>,
}

#[derive(Debug)]
pub enum Mode {
    /// Appends the staged rows as they are, ids and all. `parents` are the tables that their parents can be in.
    Copy { parents: Vec<String> },
}

#[derive(Debug)]
pub struct ColumnPlan {
    pub name: String,
    pub column_type: ColumnType,
}

#[derive(Debug)]
pub struct Input {
    pub route: Route,
    pub sources: Vec<Source>,
}

#[derive(Debug, Clone)]
pub enum Source {
    Null,
    Constant(String),
    Staged(Selector),
}
