//! The parts of a table while the planner is still working on it.

use std::ops::Range;

use crate::shape::feed::{AbsolutePath, ColumnSpecs, Meta};
use crate::shape::plan::node::LayoutNodes;
use crate::shape::plan::{ColumnPlan, ColumnSource, FieldReading, PathLabel, PerColumn, TableId};
use crate::shape::xpath::{Expr, PathPattern};
use crate::table::{StoredColumn, TableName};
use crate::value::{ColumnType, Notation};

/// One `from` path of a table, also called an origin. Each origin becomes one input.
#[derive(Clone)]
pub struct FromPath<'f> {
    /// The path as the feed spells it.
    pub text: &'f str,
    pub path: AbsolutePath,
    /// Empty with loose paths, or if no file has had the path's elements yet.
    pub nodes: LayoutNodes,
    /// The columns that only the rows from this path have.
    pub columns: Option<&'f ColumnSpecs>,
}

impl FromPath<'_> {
    /// The location of the elements, for messages.
    pub fn label(&self) -> PathLabel {
        PathLabel::of_rows(self.text, &self.path.patterns)
    }

    pub fn may_be_within(&self, outer: &PathPattern) -> bool {
        self.path.patterns.iter().any(|pattern| outer.may_enclose(pattern))
    }
}

/// An expression as it is evaluated for the rows of one origin.
pub struct BoundExpr {
    pub expression: Expr,
    /// The patterns of the nodes that the expression selects.
    pub patterns: Vec<PathPattern>,
    pub nodes: LayoutNodes,
    /// The location of the value, for messages.
    pub label: PathLabel,
}

/// An entry of `require`, with its test for each origin.
pub struct Requirement {
    pub name: String,
    pub tests: Vec<BoundExpr>,
}

/// What the planner needs of a table to build its inputs.
pub struct TableDraft<'a> {
    /// The prefix of the names of the table's streams.
    pub title: String,
    pub columns: &'a PerColumn<ColumnDraft>,
    /// The columns that a user table lacks now, but may have by the time of the merge.
    pub spare_columns: &'a [ColumnDraft],
    pub parent: Option<TableId>,
    pub requirements: &'a [Requirement],
}

/// The table being planned, with the columns that it has so far.
#[derive(Clone, Copy)]
pub struct PartialTable<'a> {
    pub name: &'a TableName,
    pub columns: &'a [ColumnDraft],
}

/// A column, with a source for each of the table's inputs.
pub struct ColumnDraft {
    pub column: ColumnPlan,
    pub sources: Vec<ColumnSource>,
    /// For each input, the notation of its values if that differs from the notation of the column's cast.
    pub notations: Vec<Option<Notation>>,
    pub span: Range<usize>,
    pub is_listed: bool,
    /// The column's path selects nothing in the layout, so its type is a guess.
    pub is_unseen: bool,
}

impl ColumnDraft {
    /// The column's cast, with the notation of one of its sources.
    pub fn cast_of(&self, input: usize) -> Option<(ColumnType, Notation)> {
        let (column_type, default) = self.column.cast.as_ref()?;
        Some((*column_type, self.notations[input].as_ref().unwrap_or(default).clone()))
    }

    pub fn new(column: ColumnPlan, sources: Vec<ColumnSource>, span: Range<usize>) -> Self {
        Self { column, notations: vec![None; sources.len()], sources, span, is_listed: false, is_unseen: false }
    }

    /// A column that is NULL in each of `inputs` inputs.
    pub fn null(column: ColumnPlan, inputs: usize, span: Range<usize>) -> Self {
        Self::new(column, vec![ColumnSource::Null; inputs], span)
    }

    /// Takes the name and the type of an existing column.
    pub fn adopt(&mut self, stored: &StoredColumn) {
        let planned_type = self.column.stored.column_type;
        if planned_type == ColumnType::Timestamp && stored.column_type == ColumnType::Date {
            self.replace_readings(&[FieldReading::Typed], FieldReading::Day);
        }
        self.column.stored = stored.clone();
        self.note_load_time();
        // A SQLite column with no declared type takes anything.
        if stored.declared.is_empty() && stored.column_type == ColumnType::Numeric {
            self.column.stored.column_type = planned_type;
        }
    }

    fn note_load_time(&mut self) {
        self.column.is_load_time =
            self.sources.iter().all(|source| matches!(source, ColumnSource::Meta(Meta::LoadedAt)));
    }

    pub fn cast_to(&mut self, to: ColumnType, notation: Notation) {
        self.note_load_time();
        match to {
            ColumnType::Date => self.replace_readings(&[FieldReading::Typed], FieldReading::Day),
            ColumnType::Binary => {
                self.replace_readings(&[FieldReading::Typed, FieldReading::AsSent], FieldReading::Bytes)
            }
            _ => {}
        }
        self.column = ColumnPlan { cast: Some((to, notation)), ..ColumnPlan::new(self.column.name(), to) };
    }

    pub fn cast_type(&self) -> Option<ColumnType> {
        self.column.cast.as_ref().map(|&(to, _)| to)
    }

    fn replace_readings(&mut self, old: &[FieldReading], new: FieldReading) {
        for source in &mut self.sources {
            if let ColumnSource::Field(field, _) = source
                && field.selector.as_ref().is_some_and(|selector| old.contains(&selector.reading))
            {
                *field = field.clone().with_reading(new);
            }
        }
    }
}

pub type ColumnDrafts = PerColumn<ColumnDraft>;
